"""An orthomosaic as a Raster, streamed from disk in flat memory."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np
import rasterio
from pyproj.exceptions import ProjError
from rasterio.errors import RasterioError

from paddycount.errors import InputError
from paddycount.imagery.mosaic_bands import choose_bands
from paddycount.imagery.mosaic_chunks import (
    MAX_READERS,
    Chunk,
    ChunkCache,
    Level,
    is_striped,
    open_dataset,
    power_of_two_below,
    shrunk,
)
from paddycount.imagery.mosaic_extent import (
    Coverage,
    MosaicExtent,
    read_georeference,
    read_placement,
)
from paddycount.imagery.mosaic_files import is_image, mosaic_files
from paddycount.imagery.raster import Patch, Pixels, Size, Window

MAX_MOSAIC_SIDE_PX = 250_000
CACHE_BYTES = 128 << 20
_STRETCHED_ASPECT = 1.5


def open_mosaic(path: Path, tiles: Sequence[str] = ()) -> "Mosaic":
    """Read the header. Damage further in raises InputError when that part is read.

    For a mosaic in tiles, `path` is the first, and `tiles` names them all within its folder.
    """
    files = mosaic_files(path, tiles)
    with _naming(path), rasterio.Env():
        if not tiles:
            return Mosaic(path, path, files)
        from paddycount.imagery.mosaic_tiles import virtual_mosaic  # this loads SciPy

        return Mosaic(path, virtual_mosaic([path.with_name(tile) for tile in tiles]), files)


class Mosaic:
    """A Raster over a georeferenced image or a VRT. Read it row by row if it may be striped."""

    def __init__(self, path: Path, content: Path | str, files: list[Path]) -> None:
        self.path = path
        striped = [_inspect(file) for file in reversed(files) if is_image(file)]  # sources first
        with open_dataset(content) as dataset:
            self.size = Size(dataset.width, dataset.height)
            if max(self.size) > MAX_MOSAIC_SIDE_PX:
                raise ValueError(
                    f"{self.size.width} × {self.size.height} px is larger than the limit of "
                    f"{MAX_MOSAIC_SIDE_PX:,} px a side for a mosaic"
                )
            bands = choose_bands(dataset)
            crs, transform = read_placement(dataset, path)
            self._place = place = read_georeference(crs, transform, self.size)
            self._transform = tuple(transform[:6])
            overviews = range(len(dataset.overviews(bands.rgb[0])))
            has_strips = dataset.driver == "VRT" and any(striped)
        self._levels = [Level(content, None, bands, has_strips)]
        self._levels += [Level(content, overview, bands, False) for overview in overviews]
        self._coverage = Coverage(self._levels)
        self._cache = ChunkCache()
        self._extent: MosaicExtent | None = None

        self.gsd_mm = None if place is None else 1000 * math.sqrt(place.pixel_area_m2)
        self.notes = bands.notes
        if place is not None and place.pixel_aspect > _STRETCHED_ASPECT:
            self.notes += (
                f"its pixels are {place.pixel_aspect:.1f} times as long as wide on the ground, "
                "which distorts panicles; export it in a UTM zone",
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._cache = ChunkCache()
        for level in self._levels:
            level.close()

    def read(self, zoom: float, window: Window, *, is_alone: bool = False) -> Patch | None:
        """`is_alone` says that no window near this one will be read, so no more of the file is."""
        zoomed = self.size.zoomed(zoom)
        level, shrink = self._source(zoomed)
        left, right = _span(window.left, window.right, zoomed.width, level.size.width / shrink)
        top, bottom = _span(window.top, window.bottom, zoomed.height, level.size.height / shrink)
        read = self._read_alone if is_alone and not level.is_striped else self._assemble
        patch = read(level, shrink, Window(left, top, right, bottom))
        return None if patch is None else patch.resized(window.size)

    def sample(self, zoom: float, window: Window) -> Patch | None:
        """One of a few scattered windows. Only a small mosaic's chunks stay cached for counting."""
        is_large = 4 * math.prod(self.size.zoomed(min(zoom, 1))) > CACHE_BYTES
        return self.read(zoom, window, is_alone=is_large)

    def swath_px(self, zoom: float, window: Size) -> int:
        """How wide a swath to read at a time, in rows of such windows from the top down.

        Over a greater width, the chunks that two rows share would leave the cache between them.
        """
        zoomed = self.size.zoomed(zoom)
        level, shrink = self._source(zoomed)
        if level.is_striped:
            return zoomed.width
        stretch = zoomed.width * shrink / level.size.width
        rows = window.height / stretch + 2 * level.chunk.height / shrink
        columns = CACHE_BYTES / (4 * rows) - 2 * level.chunk.width / shrink
        return max(window.width, round(columns * stretch) - window.width)

    def extent(self) -> MosaicExtent:
        """Reads whatever counting has not, so ask for it afterwards."""
        if self._extent is None:
            level, place = self._coverage.level, self._place
            with ThreadPoolExecutor(MAX_READERS) as pool:
                list(pool.map(lambda w: bool(self._read_chunk(level, w)), self._coverage.missing()))
            outline = self._coverage.outline()
            if outline.is_empty:
                raise InputError(f"{self.path}: holds no imagery, only nodata")
            self._extent = MosaicExtent(
                crs=None if place is None else place.crs,
                transform=self._transform,
                outline=outline.wkt,
                valid_pixels=outline.area,
                area_m2=None if place is None else outline.area * place.pixel_area_m2,
            )
        return self._extent

    def thumbnail(self) -> Pixels:
        """All of the mosaic in at most 2,048 px a side, black where there is no imagery."""
        self.extent()
        return self._coverage.thumbnail

    def _source(self, zoomed: Size) -> tuple[Level, int]:
        """The smallest level that has the detail, and how far to shrink its chunks."""
        detailed = [level for level in self._levels if level.size.width >= 0.99 * zoomed.width]
        level = min(detailed, key=lambda level: level.size.width, default=self._levels[0])
        return level, min(level.max_shrink, power_of_two_below(level.size.width / zoomed.width))

    def _assemble(self, level: Level, shrink: int, window: Window) -> Patch | None:
        """A window of the level, shrunk."""
        width, height = window.size
        budget = CACHE_BYTES
        if level.is_striped:  # hold this row of tiles, or each would decompress its strips again
            rows = height + 2 * level.chunk.height // shrink
            budget = max(budget, 4 * rows * level.chunk.width // shrink)
        keys = [(level, shrink, place) for place in level.chunks_under(window, shrink)]
        chunks = self._cache.get(keys, lambda key: self._load(*key), budget)
        if not any(chunks):
            return None

        pixels, valid = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), bool)
        for (_, _, place), chunk in zip(keys, chunks, strict=True):
            if chunk is not None:
                x, y = place.left // shrink - window.left, place.top // shrink - window.top
                rows, columns = chunk.pixels.shape[:2]
                source = Window(max(-x, 0), max(-y, 0), width - x, height - y).slices
                target = Window(max(x, 0), max(y, 0), x + columns, y + rows).slices
                pixels[target] = chunk.pixels[source]
                valid[target] = True if chunk.valid is None else chunk.valid[source]
        if valid.all():
            return Patch(pixels)
        return Patch(pixels, valid) if valid.any() else None

    def _read_alone(self, level: Level, shrink: int, window: Window) -> Patch | None:
        edges = np.minimum(np.multiply(window, shrink), level.size * 2)
        with _naming(self.path), rasterio.Env():
            return _shrunk_patch(level.read(Window(*edges.tolist())), shrink)

    def _load(self, level: Level, shrink: int, place: Window) -> Patch | None:
        return _shrunk_patch(self._read_chunk(level, place), shrink)

    def _read_chunk(self, level: Level, place: Window) -> Chunk | None:
        with _naming(self.path), rasterio.Env():  # outside an Env, GDAL prints its errors
            chunk = level.read(place)
            if level is self._coverage.level:
                self._coverage.add(place, chunk)
        return chunk


def _shrunk_patch(chunk: Chunk | None, shrink: int) -> Patch | None:
    if chunk is None:
        return None
    valid = None if chunk.mask is None else shrunk(chunk.mask, shrink) > 127
    return Patch(shrunk(chunk.pixels, shrink), valid)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except RasterioError as error:
        cause = error.__cause__ or error
        raise InputError(f"{path}: the file is damaged or truncated ({cause})") from error
    except (ValueError, ProjError) as error:
        raise InputError(f"{path}: {error}") from error


def _inspect(path: Path) -> bool:
    """Whether the file is striped. Refuses one that would send GDAL to a place not checked."""
    with open_dataset(path) as dataset:
        if elsewhere := dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):
            raise ValueError(f"keeps overviews at {elsewhere}; only those beside it are read")
        return is_striped(dataset)


def _span(start: int, stop: int, zoomed_length: int, source_length: float) -> tuple[int, int]:
    """The whole source pixels nearest to a span; of equal length at equal scale, to stay sharp."""
    scale, limit = source_length / zoomed_length, math.ceil(source_length)
    length = min(max(round((stop - start) * scale), 1), limit)
    first = min(round(start * scale), limit - length)
    return first, first + length
