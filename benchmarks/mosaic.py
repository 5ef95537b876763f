"""Time and memory of counting 50,000 px mosaics, against photos of the same simulated canopy.

    python benchmarks/mosaic.py [--side 8192]

The goals: under 1 GB; with overviews, at most 1.5 times the time per valid pixel of photos;
without, at most that plus the bare rasterio read (every pixel, block by block, on one thread).

The mosaics are real RGBA, DEFLATE GeoTIFFs whose index points many times at the same few blocks:
they take seconds to build, and as long as any other to decompress. Three fifths is nodata.
Every count runs in a process of its own, timed from its files to its report after a warm-up.
"""

import argparse
import multiprocessing
import resource
import struct
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import rasterio
import simplejpeg
from rasterio.windows import Window

import paddycount
from paddycount.detect.model import load_model
from paddycount.imagery.raster import Size, resize
from paddycount.simulate.scene import random_scene

SCENE_SEED, SCENE_PX = 1, 512
PHOTO = Size(5376, 3584)
TILE_PX, STRIP_ROWS = 256, 16
VALID_SHARE = 0.4
OVERVIEWS = (2, 4, 8)
ALLOWED_RATIO = 1.5
# Layouts, by how many times finer than the model's working resolution they are. Strips at the
# working resolution need the most memory: the widest rows, and the most panicles.
CASES = {4: ("overviews", "tiles"), 1: ("strips",)}
_STRIP_TAGS, _TILE_TAGS = (273, 279), (324, 325)  # TIFF's offsets and byte counts


def repeated(scene, size):
    height, width = scene.shape[:2]
    return np.tile(scene, (-(-size.height // height), -(-size.width // width), 1))[
        : size.height, : size.width
    ]


def write_repeating(path, scene, side, valid_rows, gsd_mm, is_tiled):
    period = len(scene)
    block = Size(TILE_PX, TILE_PX) if is_tiled else Size(side, STRIP_ROWS)
    written = Size(min(period, side) if is_tiled else side, min(period, side))
    with rasterio.open(
        path,
        "w",
        driver="GTiff",
        width=side,
        height=side,
        count=4,
        dtype="uint8",
        crs="EPSG:32650",
        transform=rasterio.Affine(gsd_mm / 1000, 0, 500_000, 0, -gsd_mm / 1000, 3_500_000),
        tiled=is_tiled,
        blockxsize=block.width,
        blockysize=block.height,
        compress="deflate",
        predictor=2,
        sparse_ok=True,
        bigtiff="yes",
    ) as dataset:
        rgba = np.dstack([scene, np.full(scene.shape[:2], 255, np.uint8)])
        dataset.write(np.moveaxis(repeated(rgba, written), 2, 0), window=Window(0, 0, *written))

    rows, columns = np.ogrid[: -(-side // block.height), : -(-side // block.width)]
    first = rows % (period // block.height) * columns.size + columns % (period // TILE_PX)
    for tag in _TILE_TAGS if is_tiled else _STRIP_TAGS:
        index = tiff_array(path, tag)
        index[:] = (index[first] * (rows * block.height < valid_rows)).ravel()
        index.flush()


def tiff_array(path, wanted_tag):
    """A writable view of an array in a little-endian BigTIFF's first directory."""
    with path.open("rb") as file:
        file.seek(struct.unpack("<8xQ", file.read(16))[0])
        [count] = struct.unpack("<Q", file.read(8))
        entries = struct.iter_unpack("<HHQQ", file.read(20 * count))
    _, kind, length, offset = next(entry for entry in entries if entry[0] == wanted_tag)
    return np.memmap(path, {3: "<u2", 4: "<u4", 16: "<u8"}[kind], "r+", offset, (length,))


def build(folder, fineness, side):
    """Write the photos, the mosaics and a small one to warm up on. Return their resolution."""
    working_mm = load_model().settings.working_gsd_mm
    gsd_mm = working_mm / fineness
    scene = random_scene(SCENE_SEED, SCENE_PX, working_mm).pixels
    scene = resize(scene, Size(SCENE_PX * fineness, SCENE_PX * fineness))
    grain = np.random.default_rng(0).integers(-2, 3, scene.shape)  # or it would compress too well
    scene = (scene + grain).clip(1, 254).astype(np.uint8)

    (folder / "photos").mkdir(parents=True)
    jpeg = simplejpeg.encode_jpeg(repeated(scene, PHOTO).copy(), 92, colorsubsampling="422")
    for number in range(photo_count(fineness, side)):  # bytes after the end make each one new
        (folder / "photos" / f"{number}.jpg").write_bytes(jpeg + bytes(number))
    write_repeating(folder / "warm-up.tif", scene, 1024, 1024, gsd_mm, True)
    for layout in CASES[fineness]:
        path = folder / f"{layout}.tif"
        write_repeating(path, scene, side, valid_rows(side), gsd_mm, layout != "strips")
        for factor in OVERVIEWS if layout == "overviews" else ():
            path = path.with_name(f"{path.name}.ovr")
            small = resize(scene, Size(len(scene) // factor, len(scene) // factor))
            write_repeating(path, small, side // factor, valid_rows(side) / factor, gsd_mm, True)
    return gsd_mm


def valid_rows(side):
    step = TILE_PX * OVERVIEWS[-1]
    return max(1, round(side * VALID_SHARE / step)) * step


def photo_count(fineness, side):
    """Enough to take a few seconds at full size."""
    return max(2, 12 * fineness * side // 50_000)


def count(path, gsd_mm):
    """Seconds, peak bytes and panicles."""
    paddycount.count([path.with_name("warm-up.tif")], path.with_name(f"warm-{path.stem}"))
    start = time.perf_counter()
    run = paddycount.count([path], path.with_name(f"run-{path.stem}"), gsd=gsd_mm)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    panicles = sum(row.count for row in run.report.images)
    return seconds, peak * (1 if sys.platform == "darwin" else 1024), panicles


def bare_read(path):
    start = time.perf_counter()
    with rasterio.Env(GDAL_CACHEMAX=64 << 20), rasterio.open(path) as dataset:
        for _, window in dataset.block_windows(1):
            dataset.read(window=window)
    return time.perf_counter() - start


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--side", type=int, default=50_000, help="of the mosaics, 4096 px or more")
    side = parser.parse_args().side
    print(
        "| Input | mm/px | Valid MP | Panicles | Seconds | ms/MP | × photos "
        "| Bare read, ms/MP | Allowed, ms/MP | Peak, MB |\n" + "|---" * 10 + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for fineness, layouts in CASES.items():
            folder = Path(scratch, str(fineness))
            gsd_mm = apart(build, folder, fineness, side)
            inputs = {"photos": photo_count(fineness, side) * PHOTO.width * PHOTO.height}
            inputs |= {f"{layout}.tif": side * valid_rows(side) for layout in layouts}
            for name, pixels in inputs.items():
                seconds, peak, panicles = apart(count, folder / name, gsd_mm)
                pace, bare, allowed = 1e9 * seconds / pixels, 0, 0
                if name == "photos":
                    photo_pace = pace
                else:
                    if name != "overviews.tif":
                        bare = 1e9 * apart(bare_read, folder / name) / pixels
                    allowed = ALLOWED_RATIO * photo_pace + bare
                print(
                    f"| {name} | {gsd_mm:.2f} | {pixels / 1e6:,.0f} | {panicles:,} "
                    f"| {seconds:.1f} | {pace:.1f} | {pace / photo_pace:.2f} "
                    f"| {f'{bare:.1f}' if bare else ''} | {f'{allowed:.1f}' if allowed else ''} "
                    f"| {peak / 1e6:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
