"""The Ground of one mosaic, or of several that may overlap."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import shapely

from paddycount.boxes import Detections, centres
from paddycount.imagery.mosaic_extent import MosaicExtent
from paddycount.mapping.ground import Ground, local_crs

_BEND_STEP_PX = 2000  # a straight edge in one CRS is a curve in another


def mosaic_ground(mosaics: Mapping[str, tuple[MosaicExtent, Detections | None]]) -> Ground | None:
    """Where mosaics overlap, the finest one counts.

    One that was not counted has None for its panicles. Those with no CRS are left out.
    """
    placed = {name: mosaic for name, mosaic in mosaics.items() if mosaic[0].crs}
    if not placed:
        return None
    extents, detections = zip(*placed.values(), strict=True)
    outlines = [shapely.from_wkt(extent.outline) for extent in extents]
    middle = shapely.get_coordinates(outlines[0].centroid)
    crs = local_crs(*extents[0].locate(middle, "EPSG:4326")[0].tolist())
    footprints = [
        shapely.make_valid(
            shapely.transform(outline.segmentize(_BEND_STEP_PX), partial(extent.locate, crs=crs))
        )
        for extent, outline in zip(extents, outlines, strict=True)
    ]

    # Rounded, so that mosaics of one resolution keep their order.
    pixel_mm2 = [float(f"{1e6 * e.area_m2 / e.valid_pixels:.3g}") for e in extents]
    covered = shapely.Polygon()
    points, scores = [np.empty((0, 2))], [np.empty(0, np.float32)]
    image_index, box_index = [np.empty(0, np.int32)], [np.empty(0, np.intp)]
    for index in sorted(range(len(extents)), key=pixel_mm2.__getitem__):
        if detections[index] is None:
            continue
        found = extents[index].locate(centres(detections[index].boxes), crs)
        is_new = ~shapely.intersects_xy(covered, found)
        points.append(found[is_new])
        scores.append(detections[index].scores[is_new])
        image_index.append(np.full(is_new.sum(), index, np.int32))
        box_index.append(np.flatnonzero(is_new))
        covered |= footprints[index]

    # The local CRS stretches with distance, so far-off fields would get wrong areas.
    is_true = all(
        abs(footprint.area / extent.area_m2 - 1) < 0.005
        for footprint, extent in zip(footprints, extents, strict=True)
    )
    return Ground(
        crs=crs,
        points=np.concatenate(points),
        scores=np.concatenate(scores),
        image_index=np.concatenate(image_index),
        box_index=np.concatenate(box_index),
        images=tuple(placed),
        footprints=tuple(footprints),
        covered=covered,
        no_area=None if is_true else "The mosaics lie too far apart for one map: count each alone.",
    )
