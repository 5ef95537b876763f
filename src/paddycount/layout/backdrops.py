"""What plots are laid out on: a mosaic, a flight's quick map, or a single photo."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import xxhash
from pyproj import CRS, Transformer

from paddycount.imagery.discover import InputImage
from paddycount.imagery.mosaic import open_mosaic
from paddycount.imagery.raster import Patch, Pixels, Raster, Size, Window, resize
from paddycount.mapping.ground import Ground
from paddycount.mapping.mosaic_ground import mosaic_ground
from paddycount.mapping.quick_map import PlacedImage, Points, QuickMap
from paddycount.survey.measuring import Run
from paddycount.survey.mosaics import fingerprint
from paddycount.wording import quantity


@dataclass(frozen=True)
class MapBackdrop:
    """Imagery on the ground, which takes the grid."""

    key: str
    title: str
    quick_map: QuickMap
    ground: Ground
    file_crs: CRS  # in which plots drawn here are written

    @property
    def is_of_photos(self) -> bool:
        return self.ground.position_error_m > 0

    def pixels_of(self, other: "MapBackdrop", pixels: Points) -> Points:
        """Where another backdrop's pixels lie on this one, if the positions of both are right."""
        transformer = Transformer.from_crs(other.ground.crs, self.ground.crs, always_xy=True)
        points = transformer.itransform(other.quick_map.to_ground(pixels).tolist())
        return self.quick_map.to_pixels(np.array(list(points)))


def mosaic_backdrop(image: InputImage, title: str) -> MapBackdrop | None:
    """None for a mosaic with no coordinate system."""
    mosaic = open_mosaic(image.path, image.tiles)
    if mosaic.gsd_mm is None:
        return None
    extent, identity = mosaic.extent(), fingerprint(mosaic)
    ground = mosaic_ground({title: (extent, None)})
    assert ground is not None
    thumbnail = _Thumbnail(mosaic.size, mosaic.thumbnail)

    def source(zoom: float) -> Raster:
        """A mosaic with no overviews is thus read once, and not again for each distant view."""
        return thumbnail if zoom * mosaic.size.width <= mosaic.thumbnail().shape[1] else mosaic

    locate = partial(extent.locate, crs=ground.crs)
    quick_map = QuickMap([PlacedImage(mosaic.size, locate, source, 0, title, identity)])
    return MapBackdrop(identity, title, quick_map, ground, CRS(extent.crs))


def flight_backdrops(run: Run) -> list[MapBackdrop]:
    backdrops = []
    for flight in run.flights:
        if flight.ground and (quick_map := flight.quick_map()):
            key = xxhash.xxh3_64_hexdigest(ascii(flight.name).encode())
            images = quick_map.images
            made_of = images[0].name if len(images) == 1 else quantity(len(images), "image")
            title, crs = f"{flight.name}: {made_of}", _utm_zone(flight.ground.crs)
            backdrops.append(MapBackdrop(key, title, quick_map, flight.ground, crs))
    return backdrops


def _utm_zone(local: CRS) -> CRS:
    """A GIS knows it by name, as it does not a flight's own CRS."""
    longitude, latitude = Transformer.from_crs(local, "EPSG:4326", always_xy=True).transform(0, 0)
    return CRS((32601 if latitude >= 0 else 32701) + int((longitude + 180) // 6) % 60)


@dataclass(frozen=True)
class _Thumbnail:
    size: Size  # of its mosaic
    pixels: Callable[[], Pixels]

    def read(self, zoom: float, window: Window) -> Patch:
        pixels = resize(self.pixels(), self.size.zoomed(zoom))[window.slices]
        return Patch(pixels, pixels.max(axis=2) > 0)
