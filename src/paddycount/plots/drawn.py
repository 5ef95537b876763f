"""Plots that were drawn on a flight's own images, and so share the error of its GPS.

The plot file notes where some images' corners lay at the time. Another range or model moves and
stretches the whole flight, and the plots follow those corners.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import shapely
from pyproj import CRS, Transformer

from paddycount.mapping.ground import Ground
from paddycount.mapping.quick_map import Points, QuickMap
from paddycount.plots.plot_map import PlotMap

_MOST_IMAGES = 60  # of each flight


def image_corners(quick_map: QuickMap, most: int | None = None) -> dict[str, Points]:
    """On the ground, by the images' identities. With `most`, of an even sample."""
    images = quick_map.images
    step = math.ceil(len(images) / most) if most else 1
    return {image.identity: image.corners for image in images[::step]}


def corners_to_note(
    quick_map: QuickMap, to_plots: Callable[[Points], Points], crs: CRS
) -> dict[str, list[list[float]]]:
    """For `DrawnOn`. `to_plots` leads from the flight's ground to that of the plots, in `crs`."""
    to_degrees = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform
    return {
        identity: np.column_stack(to_degrees(*to_plots(corners).T)).round(10).tolist()
        for identity, corners in image_corners(quick_map, _MOST_IMAGES).items()
    }


def follow_images(
    plots: PlotMap, ground: Ground, corners: Mapping[str, Points]
) -> tuple[PlotMap, Ground]:
    """The plots in the ground's CRS, and the ground with the error that is left between them."""
    plots, drawn_on = plots.to_crs(ground.crs), plots.drawn_on
    if drawn_on is None:
        return plots, ground
    shared = sorted(corners.keys() & drawn_on.image_corners.keys())
    if not shared:
        error_m = math.hypot(ground.position_error_m, drawn_on.position_error_m)
        return plots, replace(ground, position_error_m=error_m)

    to_ground = Transformer.from_crs("EPSG:4326", ground.crs, always_xy=True).transform
    degrees = np.concatenate([drawn_on.image_corners[identity] for identity in shared])
    then = np.column_stack(to_ground(*degrees.T))
    now = np.concatenate([corners[identity] for identity in shared])
    move = affine_between(then, now)
    error_m = float(np.quantile(np.hypot(*(move(then) - now).T), 0.9))
    outlines = shapely.transform([plot.outline for plot in plots.plots], move)
    moved = [replace(p, outline=outline) for p, outline in zip(plots.plots, outlines, strict=True)]
    return replace(plots, plots=moved), replace(ground, position_error_m=error_m)


def affine_between(sources: Points, targets: Points) -> Callable[[Points], Points]:
    """The affine map that takes the sources nearest to their targets."""
    source, target = sources.mean(axis=0), targets.mean(axis=0)
    matrix = np.linalg.lstsq(sources - source, targets - target)[0]
    return lambda points: np.asarray((points - source) @ matrix + target)
