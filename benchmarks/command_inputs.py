"""The inputs of commands.py, all cut from one simulated scene.

A script of its own, so that the memory it takes is not charged to the commands.
"""

import json
import math
import sys
from pathlib import Path

import cv2
import numpy as np
import rasterio
import simplejpeg
from mosaic import PHOTO, repeated
from season import simulated_run

import paddycount
from paddycount.boxes import centres, sides
from paddycount.imagery.raster import Size, resize
from paddycount.simulate.flight import write_photo
from paddycount.simulate.pinhole import Pinhole, camera_axes
from paddycount.simulate.scene import random_scene
from paddycount.survey.derived import store_counts

SCENE_SEED, SCENE_PX, GSD_M = 1, 512, 0.002
FRAME_FINENESS = 4
SMALL_PHOTO, FOCAL_PX, OVERLAP, CANOPY_M = Size(480, 320), 320, 0.7, 0.9
PATCH_PX = 128
WEST, NORTH = 500_000, 3_500_000


def write_frames(folder, scene, count):
    """With YOLO labels."""
    folder.mkdir()
    period = SCENE_PX * FRAME_FINENESS
    pixels = repeated(resize(scene.pixels, Size(period, period)), PHOTO)
    jpeg = simplejpeg.encode_jpeg(pixels.copy(), 92, colorsubsampling="422")
    corners = np.mgrid[: PHOTO.width : period, : PHOTO.height : period].reshape(2, -1).T
    boxes = np.concatenate([scene.boxes * FRAME_FINENESS + np.tile(at, 2) for at in corners])
    boxes = boxes[(boxes[:, 2:] <= PHOTO).all(axis=1)]
    rows = np.column_stack([np.zeros(len(boxes)), centres(boxes) / PHOTO, sides(boxes) / PHOTO])
    for number in range(count):  # bytes after the end make each one new
        (folder / f"{number}.jpg").write_bytes(jpeg + bytes(number))
        np.savetxt(folder / f"{number}.txt", rows, "%g")


def write_mosaic(folder, scene, side_px):
    """With a plot file of about one plot to a square metre."""
    transform = rasterio.Affine(GSD_M, 0, WEST, 0, -GSD_M, NORTH)
    layout = {"tiled": True, "compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 92}
    profile = "GTiff", side_px, side_px, 3, "EPSG:32650", transform, "uint8"
    with rasterio.open(folder / "mosaic.tif", "w", *profile, **layout) as file:
        file.write(repeated(scene.pixels, Size(side_px, side_px)).transpose(2, 0, 1))
    side_m = side_px * GSD_M
    corners = [(WEST, NORTH), (WEST + side_m, NORTH), (WEST + side_m, NORTH - side_m)]
    ids = paddycount.number_plots(round(side_m), round(side_m))
    plots = paddycount.lay_out_plots(corners, ids, crs="EPSG:32650")
    paddycount.write_plots(folder / "plots.gpkg", plots)


def patchwork(scene, size):
    """Each patch is turned and cut at random, so that no two places match."""
    rng = np.random.default_rng(0)

    def patch():
        middle = rng.uniform(PATCH_PX, SCENE_PX - PATCH_PX, 2)
        matrix = cv2.getRotationMatrix2D(middle.tolist(), rng.uniform(0, 360), 1)
        matrix[:, 2] += PATCH_PX / 2 - middle
        return cv2.warpAffine(scene.pixels, matrix, (PATCH_PX, PATCH_PX))

    columns, rows = (math.ceil(side / PATCH_PX) for side in size)
    return np.vstack([np.hstack([patch() for _ in range(columns)]) for _ in range(rows)])


def write_flight(folder, scene, count):
    """To and fro over a flat canopy, with RTK."""
    folder.mkdir()
    rng, length = np.random.default_rng(0), math.ceil(math.sqrt(count))
    step = np.rint(np.multiply(SMALL_PHOTO, 1 - OVERLAP)).astype(int)
    field = patchwork(scene, step * length + SMALL_PHOTO)
    for index in range(count):
        strip, stop = divmod(index, length)
        left, top = step * (strip, length - 1 - stop if strip % 2 else stop)
        position = np.array([left * GSD_M, -top * GSD_M, FOCAL_PX * GSD_M + CANOPY_M])
        camera = Pinhole(position, camera_axes(0), FOCAL_PX, SMALL_PHOTO)
        pixels = field[top:, left:][: SMALL_PHOTO.height, : SMALL_PHOTO.width]
        write_photo(folder, index, pixels, camera, rng.normal(position, 0.01), 0, rtk=True)


def main(folder, frames, mosaic_px, photos, plots):
    scene = random_scene(SCENE_SEED, SCENE_PX, 1000 * GSD_M)
    folder.mkdir()
    write_frames(folder / "frames", scene, frames)
    write_mosaic(folder, scene, mosaic_px)
    write_flight(folder / "flight", scene, photos)
    store_counts(simulated_run(folder / "trial", plots, dates=8))
    print(json.dumps({"gsd": 1000 * GSD_M / FRAME_FINENESS, "distance": FOCAL_PX * GSD_M}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
