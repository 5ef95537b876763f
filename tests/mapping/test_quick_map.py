"""Photos of a known ground are pieced together, and the map is held to that ground."""

from dataclasses import replace

import numpy as np
import pytest

from paddycount.errors import InputError
from paddycount.imagery.camera import Camera
from paddycount.imagery.lens import Lens
from paddycount.imagery.raster import ArrayRaster, Patch, Size, Window
from paddycount.mapping.pose import Pose, columns
from paddycount.mapping.quick_map import PlacedImage, QuickMap

SIZE = Size(300, 200)


def colour(points):
    """Steep enough that a centimetre's error is 8 levels."""
    east, north = np.moveaxis(points, -1, 0)
    return 128 + 100 * np.stack([np.sin(8 * east), np.sin(8 * north), np.sin(east + north)], -1)


def centres(width, height):
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1) + 0.5


def photo(nadir, yaw_deg=0, distortion=(), flat=None):
    camera = Camera(SIZE, lens=Lens(200, (150, 100), distortion=distortion), yaw_deg=yaw_deg)
    pose = Pose(camera, nadir, 2.0, tilt=0.03 - 0.02j)

    def locate(pixels):
        return columns(pose.project(pixels))

    pixels = colour(locate(centres(*SIZE).reshape(-1, 2))).reshape(200, 300, 3).astype(np.uint8)
    if flat is not None:
        pixels[:] = flat
    return PlacedImage(SIZE, locate, lambda zoom: ArrayRaster(pixels))


def shown_at(quick, east, north):
    x, y = quick.to_pixels(np.array([east, north])).astype(int)
    patch = quick.read(1, Window(x, y, x + 1, y + 1))
    return patch and patch.pixels[0, 0, 0]


@pytest.mark.parametrize("distortion", [(), (-0.2, 0.08, 0.001, -0.001, 0)])
@pytest.mark.parametrize("zoom", [1, 0.5, 0.3])
def test_the_map_shows_the_ground_in_its_true_place(distortion, zoom):
    quick = QuickMap([photo(n + 0.4j * n, 70 * n, distortion) for n in range(4)])
    width, height = quick.size.zoomed(zoom)
    pixels, valid = quick.read(zoom, Window(7, 5, width, height))
    true = colour(quick.to_ground(centres(width, height)[5:, 7:] / zoom))
    assert 0.4 < valid.mean() < 0.9
    assert np.abs(pixels - true)[valid].mean() < 1.5


def test_the_nearest_photo_shows_unless_its_rank_is_worse():
    first, second = photo(0, flat=10), photo(1, flat=20)
    assert [shown_at(QuickMap([first, second]), east, 0) for east in (0.4, 0.8)] == [10, 20]
    quick = QuickMap([first, replace(second, rank=1)])
    assert [shown_at(quick, east, 0) for east in (0.8, 2)] == [10, 20]


def test_a_neighbour_fills_in_for_a_blank_or_damaged_image():
    class Blank:
        def read(self, zoom, window):
            shape = window.size[::-1]
            return Patch(np.zeros((*shape, 3), np.uint8), np.zeros(shape, bool))

    def damaged(zoom):
        raise InputError("truncated")

    for open_ in (damaged, lambda zoom: Blank()):
        quick = QuickMap([photo(0, flat=10), replace(photo(1), open=open_)])
        assert [shown_at(quick, east, 0) for east in (0.8, 2)] == [10, None]
