"""Reading a mosaic in chunks that suit its layout on disk, from many threads, each chunk once."""

import math
import queue
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
import rasterio
import rasterio.env
import rasterio.windows
from numpy.typing import NDArray
from rasterio.errors import NotGeoreferencedWarning

from paddycount.imagery.mosaic_bands import Bands, Mask
from paddycount.imagery.raster import Patch, Pixels, Size, Window

GDAL_CACHE_BYTES = 32 << 20  # its default, 5% of the machine's memory, fills with spent blocks
MAX_BLOCK_BYTES = 256 << 20

_TILED_CHUNK = Size(1024, 512)
_STRIPED_CHUNK_PIXELS = 1 << 20
MAX_READERS = 4  # each holds a chunk at the file's own resolution
_warning_filters = threading.Lock()

Key = TypeVar("Key", bound=Hashable)


@contextmanager
def without_georeference_warning() -> Iterator[None]:
    """For rasterio's calls that open a dataset, its own ones in memory included.

    All threads share the warning filters, and `catch_warnings`, which rasterio uses, puts back
    whichever list it found. So these calls take turns, and the filter is never taken away.
    """
    with _warning_filters:
        warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)
        yield


def open_dataset(path: Path | str, overview: int | None = None) -> rasterio.DatasetReader:
    """From a file, or from the text of a VRT."""
    if rasterio.env.get_gdal_config("GDAL_CACHEMAX") > GDAL_CACHE_BYTES:
        rasterio.env.set_gdal_config("GDAL_CACHEMAX", GDAL_CACHE_BYTES)
    options = {} if overview is None else {"overview_level": overview}
    with without_georeference_warning():
        return rasterio.open(path.absolute() if isinstance(path, Path) else path, **options)


def is_striped(dataset: rasterio.DatasetReader) -> bool:
    return bool(dataset.block_shapes[0][1] == dataset.width > _TILED_CHUNK.width)


class Chunk(NamedTuple):
    pixels: Pixels  # black where there is no imagery
    mask: Mask | None  # None where all is imagery


class Level:
    """The file at full size, or one of its overviews."""

    def __init__(
        self, path: Path | str, overview: int | None, bands: Bands, has_strips: bool
    ) -> None:
        self._path, self._overview, self._bands = path, overview, bands
        # A GDAL handle serves one thread at a time.
        self._idle: queue.LifoQueue[rasterio.DatasetReader | None] = queue.LifoQueue()
        for _ in range(MAX_READERS):
            self._idle.put(None)
        with open_dataset(path, overview) as dataset:
            self.size = Size(dataset.width, dataset.height)
            self.is_striped = has_strips or is_striped(dataset)
            rows, columns = dataset.block_shapes[0]
            pixel_bytes = dataset.count * np.dtype(dataset.dtypes[0]).itemsize
        if rows * columns * pixel_bytes > MAX_BLOCK_BYTES:
            raise ValueError(
                f"stored in pieces of {columns} × {rows} px, over the limit of "
                f"{MAX_BLOCK_BYTES >> 20} MiB each; convert it with gdal_translate -of COG"
            )
        # Chunks are whole multiples of this, so that they shrink with no seam.
        self.max_shrink = max(32, power_of_two_above(max(self.size) / 2048))
        if self.is_striped:
            width, height = self.size.width, max(rows, _STRIPED_CHUNK_PIXELS // self.size.width)
        else:
            width, height = max(columns, _TILED_CHUNK.width), max(rows, _TILED_CHUNK.height)
        self.chunk = Size(
            *(-(-side // self.max_shrink) * self.max_shrink for side in (width, height))
        )

    def chunks_under(self, window: Window, shrink: int = 1) -> list[Window]:
        """The chunks, in this level's pixels, under a window of the level shrunk this much."""
        (width, height), (left, top, right, bottom) = self.chunk, (v * shrink for v in window)
        return [
            Window(x, y, min(x + width, self.size.width), min(y + height, self.size.height))
            for y in range(top // height * height, min(bottom, self.size.height), height)
            for x in range(left // width * width, min(right, self.size.width), width)
        ]

    def read(self, window: Window) -> Chunk | None:
        dataset = self._idle.get()
        try:
            dataset = dataset or open_dataset(self._path, self._overview)
            found = self._bands.read(dataset, rasterio.windows.Window.from_slices(*window.slices))
        finally:
            self._idle.put(dataset)
        if found is None:
            return None
        pixels, mask = np.asarray(cv2.merge(list(found[0])), np.uint8), found[1]
        if mask.all():
            return Chunk(pixels, None)
        return Chunk(np.asarray(cv2.copyTo(pixels, mask), np.uint8), mask)

    def close(self) -> None:
        for dataset in [self._idle.get() for _ in range(MAX_READERS)]:
            if dataset is not None:
                dataset.close()
            self._idle.put(None)


class ChunkCache:
    """The most recently used chunks. Threads that want the same ones share the reading."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._chunks: OrderedDict[Hashable, Future[Patch | None]] = OrderedDict()
        self._bytes: dict[Hashable, int] = {}
        self._total_bytes = 0

    def get(
        self, keys: Sequence[Key], load: Callable[[Key], Patch | None], budget_bytes: int
    ) -> list[Patch | None]:
        futures = []
        for key in keys:
            mine: Future[Patch | None] = Future()
            with self._lock:
                futures.append(self._chunks.setdefault(key, mine))
                self._chunks.move_to_end(key)
            if futures[-1] is mine:
                try:
                    mine.set_result(load(key))
                except BaseException as error:
                    mine.set_exception(error)
                    raise
                self._account(key, mine, budget_bytes)
        return [future.result() for future in futures]

    def _account(self, key: Hashable, loaded: Future[Patch | None], budget_bytes: int) -> None:
        # As if it had a mask, so that a budget stands for a fixed number of rows.
        patch = loaded.result()
        size = 4096 if patch is None else patch.pixels.size // 3 * 4
        with self._lock:
            if self._chunks.get(key) is loaded:
                self._bytes[key] = size
                self._total_bytes += size
            while self._total_bytes > budget_bytes:
                self._total_bytes -= self._bytes.pop(self._chunks.popitem(last=False)[0], 0)


def shrunk(image: NDArray[np.uint8], factor: int) -> NDArray[np.uint8]:
    """The mean of each square of a power of two. OpenCV halves far faster than it quarters."""
    while factor > 1:
        height, width = image.shape[:2]
        if height % 2 or width % 2:
            padded = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
            image = np.asarray(padded, np.uint8)
        half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        image, factor = np.asarray(half, np.uint8), factor // 2
    return image


def power_of_two_above(value: float) -> int:
    return 1 << math.ceil(math.log2(max(value, 1)))


def power_of_two_below(value: float) -> int:
    """With 1% to spare, because the sizes of overviews are rounded."""
    return 1 << math.floor(math.log2(max(value * 1.01, 1)))
