"""A simulated trial as an orthomosaic: a GeoTIFF in UTM, seen from straight above everywhere."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
import rasterio.warp
from rasterio.windows import Window

from paddycount.boxes import Boxes, areas, centres, clip
from paddycount.files import replacing
from paddycount.simulate.arrays import Array, Rng, single
from paddycount.simulate.pinhole import Pinhole, camera_axes
from paddycount.simulate.trial import Trial, degrees
from paddycount.simulate.truth import Sighting

_CRS, _UTM_SCALE = "EPSG:32650", 0.9996
_HEIGHT_M = 1000.0  # from here, a tile's parallax is under a millimetre
_TILE_PX = 1024
_BORDER_M = 0.14  # drawn round each tile, so that a panicle on a seam is judged whole

# What a camera sees of a trial: an image for each mosaic, and the panicles.
Look = Callable[[Rng, Pinhole], tuple[Sequence[Array], Sighting]]


@dataclass(frozen=True)
class SimulatedMosaic:
    """The visible panicles: one row each in `panicles`, `boxes` and `points_m`."""

    path: Path
    panicles: Array  # IDs
    boxes: Boxes  # in the mosaic's pixels
    points_m: Array  # east and north of each box's middle
    plot_counts: dict[str, int]  # those whose point lies in each plot


def write_mosaic(
    trial: Trial, path: Path, *, gsd_mm: float = 2.0, margin_m: float = 0.3
) -> SimulatedMosaic:
    """An RGB GeoTIFF of the plots and `margin_m` round them. Memory does not grow with its size."""

    def look(rng: Rng, camera: Pinhole) -> tuple[list[Array], Sighting]:
        pixels, seen = trial.look(rng, camera)
        return [pixels], seen

    return write_mosaics(trial, [path], look, gsd_mm, margin_m)


def write_mosaics(
    trial: Trial, paths: Sequence[Path], look: Look, gsd_mm: float, margin_m: float
) -> SimulatedMosaic:
    """Several of the same ground at once. The result has the last one's path."""
    rng, gsd_m = np.random.default_rng(0), gsd_mm / 1000
    low, high = trial.corners_m.min(axis=0) - margin_m, trial.corners_m.max(axis=0) + margin_m
    width, height = np.rint((high - low) / gsd_m).astype(int).tolist()
    north_west = np.array([low[0], high[1]])

    def on_ground(points_px: Array) -> Array:
        return np.asarray(north_west + points_px * (gsd_m, -gsd_m))

    longitude, latitude = degrees(*north_west)
    (west,), (north,) = rasterio.warp.transform("EPSG:4326", _CRS, [longitude], [latitude])
    step = gsd_m * _UTM_SCALE
    transform = rasterio.Affine(step, 0, west, 0, -step, north)
    layout = {"tiled": True, "compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 92}
    tile_ids, tile_boxes = [], []
    profile = "w", "GTiff", width, height, 3, _CRS, transform, "uint8"
    with ExitStack() as stack:
        partials = [stack.enter_context(replacing(path)) for path in paths]
        files = [stack.enter_context(rasterio.open(p, *profile, **layout)) for p in partials]
        for top in range(0, height, _TILE_PX):
            for left in range(0, width, _TILE_PX):
                size = min(_TILE_PX, width - left), min(_TILE_PX, height - top)
                middle_m = on_ground(np.array([left + size[0] / 2, top + size[1] / 2]))
                images, ids, boxes = _tile(rng, trial, look, middle_m, size, gsd_m)
                for file, pixels in zip(files, images, strict=True):
                    file.write(pixels.transpose(2, 0, 1), window=Window(left, top, *size))
                tile_ids.append(ids)
                tile_boxes.append(boxes + single([left, top, left, top]))

    # Two tiles may both show a panicle; the larger box is the whole one.
    ids, boxes = np.concatenate(tile_ids), clip(np.concatenate(tile_boxes), width, height)
    sizes = areas(boxes)
    largest_first = np.argsort(-sizes)[: np.count_nonzero(sizes)]
    ids, first = np.unique(ids[largest_first], return_index=True)
    boxes = boxes[largest_first[first]]
    points_m = on_ground(centres(boxes))
    return SimulatedMosaic(paths[-1], ids, boxes, points_m, count_by_plot(trial, points_m))


def count_by_plot(trial: Trial, points_m: Array) -> dict[str, int]:
    return {plot.id: int(plot.holds(points_m).sum()) for plot in trial.plots}


def _tile(
    rng: Rng, trial: Trial, look: Look, middle_m: Array, size: tuple[int, int], gsd_m: float
) -> tuple[list[Array], Array, Boxes]:
    border = round(_BORDER_M / gsd_m)
    # Even sides, which supersampling by one and a half keeps whole.
    width, height = (side + 2 * border + side % 2 for side in size)
    east, north = middle_m + np.array([size[0] % 2, -(size[1] % 2)]) * gsd_m / 2
    position = np.array([east, north, _HEIGHT_M + trial.canopy_height_m])
    camera = Pinhole(position, camera_axes(0), _HEIGHT_M / gsd_m, (width, height))
    images, seen = look(rng, camera)
    cropped = [pixels[border:, border:][: size[1], : size[0]] for pixels in images]
    return cropped, seen.panicles, seen.boxes - border
