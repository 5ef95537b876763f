"""The grid of windows on an image, and which window to offer next."""

from collections.abc import Callable, Collection, Iterator
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import centres
from paddycount.corrections.marks import checked_windows
from paddycount.corrections.store import Corrections, Grid, Place
from paddycount.imagery.raster import Size, Window
from paddycount.review.counted import CountedImage, CountedRun

WINDOW_PX = 256  # as the network sees it: about half a metre of rice
_DOUBT_OCTAVES = 0.6  # how far from the threshold a score is still in doubt


def grid_of(image: CountedImage, corrections: Corrections) -> Grid:
    if image.key in corrections.images:
        return corrections.images[image.key].grid
    return Grid(*(max(1, round(length * image.zoom / WINDOW_PX)) for length in image.size))


def cell_window(size: Size, grid: Grid, cell: int) -> Window:
    """Cells are numbered row by row."""
    row, column = divmod(cell, grid.columns)
    left, right = (size.width * edge // grid.columns for edge in (column, column + 1))
    top, bottom = (size.height * edge // grid.rows for edge in (row, row + 1))
    return Window(left, top, right, bottom)


def window_at(size: Size, grid: Grid, x: float, y: float) -> Window:
    """The window that holds a point, or the nearest one."""
    return cell_window(size, grid, int(_cells(size, grid, np.array([[x, y]]))[0]))


def most_instructive(run: CountedRun, passed_over: Collection[Place] = ()) -> Place | None:
    """The unchecked window with the most boxes in doubt, favouring images not yet visited."""
    corrections, threshold = run.corrections, run.threshold
    best, best_worth = None, 0.0
    for image in run.images.values():
        grid = grid_of(image, corrections)
        visited = checked_windows(corrections.marks(image.key))
        visited += [place.window for place in passed_over if place.image == image.key]
        worths = _doubts(run, image.key, grid, threshold) / (1 + len(visited)) ** 0.5
        for cell in np.argsort(-worths, kind="stable")[: len(visited) + 1].tolist():
            window = cell_window(image.size, grid, cell)
            if worths[cell] > best_worth and window not in visited:
                best, best_worth = Place(image.key, window), worths[cell]
    return best


def draw_at_random(run: CountedRun, rng: np.random.Generator) -> Place | None:
    """The drawn window that waits to be checked, or else a new one; None when all are drawn.

    Every window with imagery is as likely as any other. One that turns out to be checked already
    joins the sample as it is: leaving those out would leave out the hard ones.
    """
    corrections = run.corrections
    for place, skipped in corrections.draws.items():
        if place.image in run.images and not skipped and not corrections.is_checked(place):
            return place
    for image, grid, window in _shuffled(run, corrections, rng):
        place = Place(image.key, window)
        if place not in corrections.draws:
            run.store.add_draw(place, image.name, grid)
            if not corrections.is_checked(place):
                return place
    return None


@lru_cache(maxsize=20_000)  # or each offer would read a whole flight's boxes again
def _doubts(run: CountedRun, key: str, grid: Grid, threshold: float) -> NDArray[np.float64]:
    """For each cell, its boxes, each weighted by how near to the threshold it scores."""
    found = run.found(key)
    doubt = np.exp(-((np.log2(found.scores / threshold) / _DOUBT_OCTAVES) ** 2))
    cells = _cells(run.images[key].size, grid, centres(found.boxes))
    return np.bincount(cells, doubt).astype(np.float64)


def _shuffled(
    run: CountedRun, corrections: Corrections, rng: np.random.Generator
) -> Iterator[tuple[CountedImage, Grid, Window]]:
    images = list(run.images.values())
    grids = [grid_of(image, corrections) for image in images]
    starts = np.cumsum([0, *(grid.columns * grid.rows for grid in grids)])
    imagery_test = cache(lambda index: _imagery_test(images[index]))
    for number in rng.permutation(starts[-1]):
        index = int(starts.searchsorted(number, "right")) - 1
        window = cell_window(images[index].size, grids[index], int(number - starts[index]))
        if imagery_test(index)(window):
            yield images[index], grids[index], window


def _imagery_test(image: CountedImage) -> Callable[[Window], bool]:
    if image.result.mosaic is None:
        return lambda _: True
    import shapely

    outline = shapely.from_wkt(image.result.mosaic.extent["outline"])
    shapely.prepare(outline)
    return lambda window: bool(outline.intersects(shapely.box(*window).buffer(-1)))


def _cells(size: Size, grid: Grid, points: NDArray[np.floating]) -> NDArray[np.intp]:
    """The inverse of `cell_window`, rounding included."""
    pixels = np.clip(points, 0, np.subtract(size, 1)).astype(np.intp)
    column, row = (((pixels + 1) * grid - 1) // size).T
    return np.asarray(row * grid.columns + column)
