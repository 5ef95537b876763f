"""Reports made by hand, with no counting."""

import dataclasses

import numpy as np
import shapely
import simplejpeg
from geotiffs import texture

from paddycount.imagery.raster import Size
from paddycount.mapping.ground import Ground, local_crs
from paddycount.plots.counts import PlotCount
from paddycount.report.content import Report
from paddycount.results.flight import Flight
from paddycount.results.pictures import Picture
from paddycount.results.rows import ImageRow

JPEG = simplejpeg.encode_jpeg(texture(600, 400))
BOXES = np.array([[600, 400, 1200, 1000], [2400, 1500, 3000, 2000]], np.float32)
HOSTILE = '<b>x</b>"><img src=x onerror=alert(1)></script>=1+1 稲.jpg'


def photo(name, count=2, jpeg=JPEG, **fields):
    pictures = [Picture(jpeg, Size(3000, 2000), BOXES)]
    return ImageRow(name, count, pictures=lambda: pictures, **fields)


def one_flight(title, images, model, card=(), ground=None, plots=(), *more, **fields):
    flight = Flight("flight", None, images, ground, plots)
    return Report(title, [flight], model, dict(card), *more, **fields)


def with_flight(report, **changes):
    return dataclasses.replace(report, flights=[dataclasses.replace(report.flights[0], **changes)])


def make_ground(names=("a.jpg", "b.jpg"), **fields):
    """Two footprints that share a third of 6 × 4 m, with 10 panicles on each square metre."""
    x, y = np.meshgrid(np.arange(0.1, 6, 0.2), np.arange(0.25, 4, 0.5))
    points = np.column_stack([x.ravel(), y.ravel()])
    footprints = (shapely.box(0, 0, 4, 4), shapely.box(2, 0, 6, 4))
    return Ground(
        local_crs(141, 43),
        points,
        np.ones(len(points), np.float32),
        np.zeros(len(points), np.int32),
        names,
        footprints,
        shapely.union_all(footprints),
        **fields,
    )


def plot(name, west, count, **attributes):
    outline = shapely.box(west, 1, west + 1, 3)
    if count is None:
        return PlotCount(name, outline, attributes, covered=0.0, status="off the imagery")
    return PlotCount(name, outline, attributes, count, 2.0, 1.0, *[count / 2] * 3)


TRIAL = one_flight(
    "Trial",
    [photo("a.jpg", 160), photo("b.jpg", 160)],
    "model",
    ground=make_ground(),
    plots=[plot("10", 0, 2400), plot("9", 2, 180), plot("007", 4, 600), plot("far", 900, None)],
)
