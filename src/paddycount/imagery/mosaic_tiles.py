"""A mosaic that was exported as tiles, read as one so that no seam cuts a panicle."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import rasterio
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.dtypes import dtype_rev, typename_fwd
from rasterio.enums import MaskFlags
from rasterio.errors import RasterioError
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from paddycount.errors import InputError
from paddycount.imagery.discover import file_stamp
from paddycount.imagery.mosaic_chunks import open_dataset
from paddycount.imagery.mosaic_extent import moved, read_placement
from paddycount.imagery.mosaic_files import mosaic_files

Integers = NDArray[np.int64]

MAX_TILES = 20_000

_DATE = re.compile(r"(?<!\d)20\d\d[-_.]?[01]\d[-_.]?[0-3]\d")
_SAME_PIXEL = 1e-4  # share by which two tiles' pixels may differ in size: world files are rounded


class _Tile(NamedTuple):
    path: Path
    kind: Hashable  # what tiles of one mosaic have in common
    transform: Affine
    width: int
    height: int


def tile_sets(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """The groups of files in one folder that adjoin on one pixel grid, each in the order given."""
    alike: dict[Hashable, list[list[_Tile]]] = defaultdict(list)
    for path in paths:
        try:
            tile = _read_tile(path, ":".join(map(file_stamp, mosaic_files(path))))
        except (InputError, RasterioError, ValueError):
            continue  # counting will report it
        if tile is None:
            continue
        groups = alike[path.parent, tile.kind, *_DATE.findall(path.stem)]
        group = next((group for group in groups if _same_pixels(group[0], tile)), None)
        if group is None:
            groups.append([tile])
        else:
            group.append(tile)
    for groups in alike.values():
        for group in groups:
            yield from ([tile.path for tile in tiles] for tiles in _adjoining(group))


def set_name(paths: Sequence[Path]) -> str:
    """As a shell would name the files: `ortho-*.tif`."""
    start = os.path.commonprefix([path.stem for path in paths])  # noqa: RUF071 (of names)
    return f"{start if _DATE.search(start[-10:]) else start.rstrip('0123456789')}*{paths[0].suffix}"


def virtual_mosaic(paths: Sequence[Path]) -> str:
    """A VRT of the tiles, as text that GDAL opens in place of a file."""
    if len(paths) > MAX_TILES:
        raise ValueError(f"{len(paths):,} tiles are over the limit of {MAX_TILES:,} for a mosaic")
    tiles = [tile for path in paths if (tile := _read_header(path))]
    if len(tiles) < len(paths):
        raise ValueError("one of its tiles has lost its georeference")
    windows = _windows(tiles)
    corner = windows[:, :2].min(axis=0)
    windows -= np.tile(corner, 2)
    width, height = windows[:, 2:].max(axis=0).tolist()
    root = Element("VRTDataset", rasterXSize=str(width), rasterYSize=str(height))
    a, b, _, d, e, _ = tiles[0].transform[:6]
    [(x, y)] = moved([corner], tiles[0].transform).tolist()
    SubElement(root, "GeoTransform").text = ",".join(map(repr, (x, a, b, y, d, e)))

    def add_band(parent: Element, data_type: str, source_band: str, is_masked: bool) -> Element:
        band = SubElement(parent, "VRTRasterBand", dataType=data_type)
        for tile, (left, top, _, _) in zip(tiles, windows.tolist(), strict=True):
            source = SubElement(band, "ComplexSource" if is_masked else "SimpleSource")
            SubElement(source, "SourceFilename").text = str(tile.path.absolute())
            SubElement(source, "SourceBand").text = source_band
            size = {"xSize": str(tile.width), "ySize": str(tile.height)}
            SubElement(source, "SrcRect", size, xOff="0", yOff="0")
            SubElement(source, "DstRect", size, xOff=str(left), yOff=str(top))
            if is_masked:
                SubElement(source, "UseMaskBand").text = "true"
        return band

    # Where tiles overlap, one's transparent margin must not paint over its neighbour.
    overlap = bool(_overlaps(windows)[2].all(axis=1).any())
    with open_dataset(paths[0]) as first:
        if crs := read_placement(first, paths[0])[0]:
            SubElement(root, "SRS").text = crs
        for at, number in enumerate(first.indexes):
            band = add_band(root, typename_fwd[dtype_rev[first.dtypes[at]]], str(number), overlap)
            SubElement(band, "ColorInterp").text = first.colorinterp[at].name
            SubElement(band, "Description").text = first.descriptions[at]
            if first.nodatavals[at] is not None:
                SubElement(band, "NoDataValue").text = repr(first.nodatavals[at])
        if first.mask_flag_enums[0] == [MaskFlags.per_dataset]:
            mask = add_band(SubElement(root, "MaskBand"), "Byte", "mask,1", overlap)
            for source in mask.iterfind("ComplexSource"):
                source.remove(source[-1])
                SubElement(source, "NODATA").text = "0"
    return tostring(root, "unicode")


@lru_cache(maxsize=MAX_TILES)  # watching a folder lists it again and again
def _read_tile(path: Path, stamp: str) -> _Tile | None:
    return _read_header(path)


def _read_header(path: Path) -> _Tile | None:
    with rasterio.Env(), open_dataset(path) as dataset:
        crs, transform = read_placement(dataset, path)
        if transform.is_identity or transform.is_degenerate:
            return None
        bands = dataset.dtypes, dataset.colorinterp, dataset.nodatavals, dataset.mask_flag_enums
        return _Tile(path, (crs, repr(bands)), transform, dataset.width, dataset.height)


def _same_pixels(first: _Tile, second: _Tile) -> bool:
    steps = np.array([(t.a, t.b, t.d, t.e) for t in (first.transform, second.transform)])
    return bool(np.ptp(steps, axis=0).max() < _SAME_PIXEL * abs(steps).max())


def _windows(tiles: Sequence[_Tile]) -> Integers:
    """Left, top, right and bottom of each, in the first one's pixels."""
    corners = np.rint(moved([(t.transform.c, t.transform.f) for t in tiles], ~tiles[0].transform))
    sizes = [(tile.width, tile.height) for tile in tiles]
    return np.hstack([corners, corners + sizes]).astype(np.int64)


def _overlaps(windows: Integers) -> tuple[Integers, Integers, Integers]:
    """The pairs of windows that meet, and the width and height that each pair has in common."""
    boxes = shapely.box(*windows.T)
    a, b = shapely.STRtree(boxes).query(boxes)
    a, b = a[a < b], b[a < b]
    sides = np.minimum(windows[a, 2:], windows[b, 2:]) - np.maximum(windows[a, :2], windows[b, :2])
    return a, b, sides


def _adjoining(tiles: list[_Tile], depth: int = 0) -> Iterator[list[_Tile]]:
    """Tiles abut, or overlap a little on a grid. Where files lie over each other,
    they are several mosaics: those are parted by their names, and else left alone."""
    if len(tiles) < 2:
        return
    windows = _windows(tiles)
    a, b, shared = _overlaps(windows)
    sizes = windows[:, 2:] - windows[:, :2]
    is_narrow = 2 * shared < np.maximum(sizes[a], sizes[b])
    in_line = (shared == sizes[a]) & (shared == sizes[b])
    is_seam = ~shared.all(axis=1) | (is_narrow.any(axis=1) & (is_narrow | in_line).all(axis=1))
    graph = sparse.coo_array((np.ones(len(a)), (a, b)), (len(tiles), len(tiles)))
    labels = connected_components(graph, directed=False)[1]
    stacked = set(labels[a[~is_seam]].tolist())
    label_of = {tile.path: label for tile, label in zip(tiles, labels.tolist(), strict=True)}
    for group in _grouped(tiles, lambda tile: label_of[tile.path]):
        if label_of[group[0].path] not in stacked:
            yield from [group] * (len(group) > 1)
        elif depth < 3:
            for part in _grouped(group, lambda tile: _name_start(tile.path, depth)):
                yield from _adjoining(part, depth + 1)


def _name_start(path: Path, numbers: int) -> Hashable:
    """The name without its numbers, but for the first few."""
    return re.sub(r"\d+", "", path.name), *re.findall(r"\d+", path.name)[:numbers]


def _grouped(tiles: list[_Tile], key: Callable[[_Tile], Hashable]) -> list[list[_Tile]]:
    groups = defaultdict(list)
    for tile in tiles:
        groups[key(tile)].append(tile)
    return list(groups.values())
