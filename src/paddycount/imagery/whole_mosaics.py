"""Listing each mosaic once and whole, however many files it is made of."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from paddycount.errors import InputError
from paddycount.imagery.discover import Discovery, InputImage
from paddycount.imagery.mosaic_files import is_mosaic, is_vrt, mosaic_files


def whole_mosaics(found: Discovery) -> Discovery:
    """Without the files that a VRT among them is made of, and with adjoining tiles as one image."""
    parts: set[Path] = set()
    for image in found.sources:
        if is_vrt(image.path):
            with suppress(InputError):  # counting will report it
                parts.update(part.resolve() for part in mosaic_files(image.path)[1:])
    images = {i.path: i for i in found.sources if not parts or i.path.resolve() not in parts}
    mosaics = [path for path in images if not is_vrt(path) and is_mosaic(path)]
    if len(mosaics) > 1:
        from paddycount.imagery.mosaic_tiles import set_name, tile_sets  # this loads GDAL

        names = set()
        for tiles in tile_sets(mosaics):
            first, *_ = [images.pop(tile) for tile in tiles]
            folder, slash, _ = first.name.rpartition("/")
            name = folder + slash + set_name(tiles)
            name = first.name if name in names else name
            names.add(name)
            images[first.path] = InputImage(name, first.path, tuple(tile.name for tile in tiles))
    return replace(found, sources=sorted(images.values(), key=lambda image: image.name))
