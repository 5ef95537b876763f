"""Outlines drawn in a GIS, or kept as WKT in a sheet, into boxes on the images under them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import Transformer
from pyproj.exceptions import ProjError

from paddycount.datasets.finding import ImageFinder
from paddycount.datasets.formats.annotation import (
    CLASS_COLUMNS,
    IMAGE_COLUMNS,
    Annotation,
    ImageLabels,
)
from paddycount.datasets.split_names import split_in_name
from paddycount.datasets.tally import Tally
from paddycount.errors import InputError, UsageError
from paddycount.imagery.mosaic import open_mosaic
from paddycount.imagery.mosaic_bands import NoColourError
from paddycount.imagery.mosaic_chunks import open_dataset
from paddycount.imagery.mosaic_files import is_mosaic
from paddycount.imagery.photo import open_photo
from paddycount.plots.features import read_features
from paddycount.tables import Sheet
from paddycount.tables.ids import columns_named, plain_name, some
from paddycount.tables.values import is_missing

_LEAST_SIDE_PX = 2  # smaller boxes are degrees or metres, mistaken for pixels
Geometries = NDArray[np.object_]


class Outline(NamedTuple):
    image: str  # empty where the file names none
    label: str
    split: str | None
    geometry: Any  # None in a row that only lists its image


def read(path: Path, layer: str | None, finder: ImageFinder, tally: Tally) -> Iterator[ImageLabels]:
    layer_read = read_features(path, layer, "--layer", usual="panicles")

    def cells(names: Sequence[str]) -> list[str]:
        found = columns_named({name for row in layer_read.attributes for name in row}, names)
        if len(found) > 1:
            raise InputError(f"{path}: has both '{found[0]}' and '{found[1]}'; rename one")
        return [row.get(found[0], "") if found else "" for row in layer_read.attributes]

    split = split_in_name(layer or "") or split_in_name(path.stem)
    rows = zip(cells(IMAGE_COLUMNS), cells(CLASS_COLUMNS), layer_read.geometries, strict=True)
    outlines = [Outline(image, label, split, shape) for image, label, shape in rows if shape]
    yield from on_images(path, layer_read.crs, outlines, finder, tally)


def read_wkt(sheet: Sheet, column: str) -> list[Any]:
    geometries = shapely.from_wkt(sheet.columns[column], on_invalid="ignore").tolist()
    for row, geometry in enumerate(geometries):
        if geometry is None and not is_missing(sheet.columns[column][row]):
            raise sheet.error(row, column, "is not WKT, such as POLYGON ((0 0, 9 0, 9 9, 0 0))")
    # DeepForest lists an image with nothing in it by a box of zeros.
    return [g if g and any(g.bounds) else None for g in geometries]


def on_images(
    origin: Path, crs: str | None, outlines: Sequence[Outline], finder: ImageFinder, tally: Tally
) -> Iterator[ImageLabels]:
    groups: dict[tuple[str, str | None], list[Outline]] = defaultdict(list)
    for outline in outlines:
        groups[plain_name(outline.image), outline.split].append(outline)
    for (name, split), group in groups.items():
        drawn = [outline for outline in group if outline.geometry]
        if not drawn:
            yield from [ImageLabels(origin, [name], [], split=split)] if name else []
            continue
        try:
            images = [finder.find([name], origin, split)] if name else _candidates(origin, finder)
            yield from _placed(origin, crs, drawn, images, tally)
        except InputError as error:
            tally.unread.append(str(error))


def _candidates(origin: Path, finder: ImageFinder) -> list[Path]:
    """For a file that names no image: its namesake, or else any mosaic, or the only image."""
    images = finder.index.named(origin.stem)
    if not images:
        mosaics = list(filter(is_mosaic, finder.images))
        images = [path for path in mosaics if not _is_colourless(path)] or mosaics
    if not images and len(finder.images) != 1:
        raise UsageError(f"{origin}: on which image were these drawn? Give `dataset` --images FILE")
    return images or finder.images


def _is_colourless(mosaic: Path) -> bool:
    """As a height model or a run's density map is. A damaged file may be the one that is meant."""
    try:
        with open_mosaic(mosaic):
            return False
    except InputError as error:
        return isinstance(error.__cause__, NoColourError)


def _placed(
    origin: Path, crs: str | None, drawn: list[Outline], images: list[Path], tally: Tally
) -> list[ImageLabels]:
    geometries, placed = np.array([outline.geometry for outline in drawn], object), []
    if not np.isfinite(shapely.get_coordinates(geometries)).all():
        raise InputError(f"{origin}: a coordinate is not a number")
    takers = Counter[int]()
    for image in images:
        pixels, inside, on_map = _in_pixels(geometries, crs, image)
        if numbers := np.flatnonzero(inside).tolist():
            takers.update(numbers)
            shapes = [_annotation(drawn[n].label, pixels[n]) for n in numbers]
            placed.append(ImageLabels(origin, image, shapes, split=drawn[0].split, on_map=on_map))
    if not placed:
        names = some(image.name for image in images)
        raise InputError(f"{origin}: none of its outlines lies on {names}; check its CRS")
    # Panicles move and grow, so boxes fit one flight only. Neighbouring tiles share just a few.
    if 2 * sum(count > 1 for count in takers.values()) > len(takers):
        names = some(Path(str(labels.image)).name for labels in placed)
        raise UsageError(f"{origin}: lies on each of {names}. Give `dataset` --images FILE")
    tally.add("Boxes dropped for lying outside the image", origin, len(drawn) - len(takers))
    return placed


def _in_pixels(
    geometries: Geometries, crs: str | None, image: Path
) -> tuple[Geometries, NDArray[np.bool_], bool]:
    """The geometries in pixels, which of them lie on the image, and whether they were on a map.

    Files in pixels or in the mosaic's own units state no CRS, or a wrong one by default. The
    readings differ so widely that only the right one puts boxes of some size on the image.
    """
    if is_mosaic(image):
        with open_mosaic(image) as mosaic, open_dataset(image) as dataset:
            size, to_pixels, own_crs = mosaic.size, (~dataset.transform)[:6], dataset.crs
    else:
        size, to_pixels, own_crs = open_photo(image).size, (1, 0, 0, 0, -1, 0), None  # as QGIS

    def from_map(points: NDArray[np.float64]) -> NDArray[np.float64]:
        matrix = np.reshape(to_pixels, (2, 3))
        return np.asarray(points @ matrix[:, :2].T + matrix[:, 2], np.float64)

    with np.errstate(all="ignore"):  # a point outside its CRS becomes infinite
        readings = [(geometries, False), (shapely.transform(geometries, from_map), True)]
        if crs and own_crs:
            with suppress(ProjError):
                reproject = Transformer.from_crs(crs, own_crs.to_wkt(), always_xy=True).transform
                moved = shapely.transform(geometries, reproject, interleaved=False)
                readings.insert(0, (shapely.transform(moved, from_map), True))
        for pixels, on_map in readings:
            near, far = np.hsplit(shapely.bounds(pixels), 2)
            inside = np.asarray(((far > 0) & (near < size)).all(1))
            sides = (far - near)[inside & (shapely.get_dimensions(pixels) == 2)]
            if inside.any() and (not len(sides) or np.median(sides) >= _LEAST_SIDE_PX):
                return pixels, inside, on_map
    return geometries, np.zeros(len(geometries), np.bool_), False


def _annotation(label: str, geometry: Any) -> Annotation:
    if shapely.get_dimensions(geometry) < 2:
        return Annotation(label, "line" if geometry.length else "point", place=geometry.bounds)
    is_box = geometry.area > 0.99 * geometry.envelope.area
    return Annotation(label, "box" if is_box else "polygon", geometry.bounds)
