"""A stand-in for the network that finds yellow dots, and images with a known number of them."""

import csv
import zlib
from pathlib import Path

import cv2
import numpy as np
import rasterio
from PIL import Image

from paddycount.detect.detail import detail
from paddycount.detect.detector import Detector
from paddycount.detect.model import Model, Settings
from paddycount.imagery.raster import Window

GREEN, YELLOW, DULL = (40, 110, 40), (240, 220, 60), (170, 160, 50)
WORKING_GSD_MM = 2.0
WEST, NORTH = 500_000, 3_500_000


class DotDetector(Detector):
    """Yellow dots score 0.94 and dull ones 0.67. `runs` counts the tiles that it has seen."""

    def __init__(self, name="dots"):
        settings = Settings("dots", 0.8, tile_px=256, margin_px=32, working_gsd_mm=WORKING_GSD_MM)
        model = Model(name, Path(name), name.encode(), settings)
        super().__init__(model, workers=2, runtime=self._find)
        self.runs = []

    def examine(self, raster, scale_zoom=None):
        corner = raster.read(1, Window(0, 0, *(min(112, side) for side in raster.size)))
        return scale_zoom or 1.0, corner and detail([corner.pixels])

    def _find(self, images):
        red = images[0, ..., 0]
        self.runs.append(zlib.crc32(images))
        _, _, stats, _ = cv2.connectedComponentsWithStats((red > 140).astype(np.uint8))
        rows = [
            (x + w / 2, y + h / 2, w, h, red[y + h // 2, x + w // 2] / 255)
            for x, y, w, h, _ in stats[1:]
        ]
        return np.array(rows, np.float32).reshape(-1, 5).T[None]


def dot_centres(count, width=320, pitch=40):
    columns = width // pitch
    return [((i % columns) * pitch + 20, (i // columns) * pitch + 20) for i in range(count)]


def dots(count, width=320, height=240, dull=0):
    pixels = np.full((height, width, 3), GREEN, np.uint8)
    for number, (x, y) in enumerate(dot_centres(count + dull, width)):
        pixels[y - 6 : y + 6, x - 6 : x + 6] = YELLOW if number < count else DULL
    return pixels


def save_dots(path, count, dull=0, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(dots(count, dull=dull)).save(path, **{"quality": 95} | options)
    return path


def save_mosaic(path, pixels, gsd_mm=WORKING_GSD_MM, crs="EPSG:32650"):
    height, width, bands = pixels.shape
    transform = rasterio.Affine(gsd_mm / 1000, 0, WEST, 0, -gsd_mm / 1000, NORTH)
    profile = {"width": width, "height": height, "count": bands, "dtype": "uint8", "tiled": True}
    with rasterio.open(path, "w", "GTiff", crs=crs, transform=transform, **profile) as dataset:
        dataset.write(pixels.transpose(2, 0, 1))
    return path


def read_table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def counts(out):
    return {row["image"]: row["count"] for row in read_table(out / "counts.csv")}


def tables(out):
    return {path.name: path.read_bytes() for path in out.glob("*.csv")}
