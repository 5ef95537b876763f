"""Plot files and flights over fields of dots."""

import json

import numpy as np
from PIL import Image
from pyproj import Transformer
from survey.dots import NORTH, WEST, YELLOW
from tagged import AIR_2S, write_tagged

FOCAL_PX = 8.4 / 13.19 * 684  # of `write_tagged`'s camera


def write_plots(path, **rectangles_m):
    """Each is west, top, east, bottom, from the mosaic's top left corner."""
    to_degrees = Transformer.from_crs(32650, 4326, always_xy=True)
    features = []
    for name, (a, b, c, d) in rectangles_m.items():
        ring = [(a, b), (c, b), (c, d), (a, d), (a, b)]
        degrees = [to_degrees.transform(WEST + x, NORTH - y) for x, y in ring]
        geometry = {"type": "Polygon", "coordinates": [degrees]}
        features.append({"type": "Feature", "geometry": geometry, "properties": {"tag": name}})
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def fly(folder, range_m, altitude_m, day=None, pitch_px=50, gps_off_m=None):
    """Two strips of RTK photos over a flat field of dots, with texture between.

    With `gps_off_m` there is no RTK, and all positions are so far to the east.
    """
    rng, gsd_m = np.random.default_rng(0), range_m / FOCAL_PX
    texture = Image.fromarray(rng.integers(20, 110, (150, 240, 3), np.uint8))
    field = np.array(texture.resize((1200, 750), Image.Resampling.BILINEAR))
    places = [
        (x + rng.integers(-12, 12), y + rng.integers(-12, 12))
        for x in range(30, 1180, pitch_px)
        for y in range(30, 730, pitch_px)
    ]
    for x, y in places:
        field[y - 5 : y + 5, x - 5 : x + 5] = YELLOW
    to_degrees = Transformer.from_crs("+proj=tmerc +lon_0=117 +lat_0=31", 4326, always_xy=True)
    folder.mkdir(parents=True)
    flag = 50 if gps_off_m is None else 0
    exif = AIR_2S | ({"DateTimeOriginal": f"{day} 10:00:00"} if day else {})
    for number, (left, top) in enumerate((x, y) for y in (0, 294) for x in (0, 258, 516)):
        longitude, latitude = to_degrees.transform(left * gsd_m + (gps_off_m or 0), -top * gsd_m)
        where = {"GpsLatitude": latitude, "GpsLongitude": longitude, "RtkFlag": flag}
        path = write_tagged(
            folder / f"{number}.jpg", exif=exif, RelativeAltitude=altitude_m, **where
        )
        with Image.open(path) as tagged:
            tags = {name: tagged.info[name] for name in ("exif", "xmp")}
        Image.fromarray(field[top : top + 456, left : left + 684]).save(path, quality=90, **tags)
    return len(places), 1200 * 750 * gsd_m**2
