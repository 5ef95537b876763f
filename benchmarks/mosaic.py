"""Time and memory of counting mosaics of a simulated canopy.

    python benchmarks/mosaic.py [dense | hectare | layouts] [--side PX]

dense: the command on fully covered mosaics at 2 mm/px, with start-up and all its outputs, beside
the network alone on the same tiles. The goal is 1.4 times its time.

hectare: the command on 50,000 px of that canopy, with 5,000 plots. The goal is under 1 GB.

layouts: 50,000 px mosaics against photos. The goals: under 1 GB; with overviews, at most 1.5 times
the time per valid pixel of photos; without, at most that plus the bare rasterio read (every pixel,
block by block, on one thread). Three fifths is nodata. Every count runs in a process of its own,
timed from its files to its report after a warm-up.

The mosaics are real GeoTIFFs whose index points many times at the same few blocks: they take
seconds to build, and as long as any other to decompress.
"""

import argparse
import multiprocessing
import resource
import struct
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import rasterio
import simplejpeg
from measuring import COMMAND, measure, processor
from rasterio.windows import Window

import paddycount
from paddycount.detect.detector import Detector
from paddycount.detect.model import load_model
from paddycount.detect.tiling import pad_to_grid
from paddycount.imagery.mosaic import open_mosaic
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
DENSE_GSD_MM, DENSE_PER_M2, ROUNDS = 2.0, 300, 3
WEST, NORTH = 500_000, 3_500_000
ENCODINGS = {
    "DEFLATE": {"count": 4, "compress": "deflate", "predictor": 2},
    "JPEG": {"count": 3, "compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 90},
}
_STRIP_TAGS, _TILE_TAGS = (273, 279), (324, 325)  # TIFF's offsets and byte counts


def repeated(scene, size):
    height, width = scene.shape[:2]
    return np.tile(scene, (-(-size.height // height), -(-size.width // width), 1))[
        : size.height, : size.width
    ]


def write_repeating(path, scene, side, valid_rows, gsd_mm, is_tiled, encoding="DEFLATE"):
    period = len(scene)
    block = Size(TILE_PX, TILE_PX) if is_tiled else Size(side, STRIP_ROWS)
    written = Size(min(period, side) if is_tiled else side, min(period, side))
    with rasterio.open(
        path,
        "w",
        driver="GTiff",
        width=side,
        height=side,
        dtype="uint8",
        crs="EPSG:32650",
        transform=rasterio.Affine(gsd_mm / 1000, 0, WEST, 0, -gsd_mm / 1000, NORTH),
        tiled=is_tiled,
        blockxsize=block.width,
        blockysize=block.height,
        sparse_ok=True,
        bigtiff="yes",
        **ENCODINGS[encoding],
    ) as dataset:
        rgba = np.dstack([scene, np.full(scene.shape[:2], 255, np.uint8)])
        bands = np.moveaxis(repeated(rgba, written), 2, 0)[: dataset.count]
        dataset.write(bands, window=Window(0, 0, *written))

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


def build_dense(folder, side):
    """A mosaic in each encoding, and plots of about 2 m² over all of it."""
    scenes = (random_scene(seed, SCENE_PX, DENSE_GSD_MM) for seed in range(12))
    wanted = DENSE_PER_M2 * (SCENE_PX * DENSE_GSD_MM / 1000) ** 2
    scene = min(scenes, key=lambda scene: abs(len(scene.boxes) - wanted)).pixels.clip(1, 254)
    for encoding in ENCODINGS:
        write_repeating(folder / f"{encoding}.tif", scene, side, side, DENSE_GSD_MM, True, encoding)
    side_m = side * DENSE_GSD_MM / 1000
    corners = [(WEST, NORTH), (WEST + side_m, NORTH), (WEST + side_m, NORTH - side_m)]
    ids = paddycount.number_plots(round(side_m / 2), round(side_m))
    plots = paddycount.lay_out_plots(corners, ids, crs="EPSG:32650")
    paddycount.write_plots(folder / "plots.gpkg", plots)


def network_alone(path):
    """Seconds on every core, for as many tiles as the command runs, of the same size."""
    detector = Detector(load_model())
    with open_mosaic(path) as mosaic:
        zoom, _ = detector.examine(mosaic, detector.zoom_for(mosaic.gsd_mm))
        tiles = detector.tiles(mosaic.size, zoom)
        pixels = pad_to_grid(mosaic.read(zoom, tiles[0].window).pixels)[None]
    network = detector.warm_up()
    with ThreadPoolExecutor(detector.workers) as pool:
        for some in (range(2 * detector.workers), tiles):  # the first is to warm up
            start = time.perf_counter()
            list(pool.map(lambda _: network(pixels).size, some))
    return time.perf_counter() - start


def command(path, *options):
    with tempfile.TemporaryDirectory() as out:
        return measure(COMMAND, "count", path, "--out", out, *options)


def time_dense(side=16_384):
    with tempfile.TemporaryDirectory() as scratch:
        apart(build_dense, Path(scratch), side)
        paths = [Path(scratch, f"{encoding}.tif") for encoding in ENCODINGS]
        network, runs = [], {path.stem: [] for path in paths}
        for _ in range(ROUNDS):
            network.append(apart(network_alone, paths[0]))
            for path in paths:
                runs[path.stem].append(command(path))
    print(f"| {side:,} px | Seconds | × the network | Peak MB |\n" + "|---" * 4 + "|")
    print(f"| The network alone | {median(network):.1f} | | |")
    for name, some in runs.items():
        seconds = median(run.seconds for run in some)
        ratio = seconds / median(network)
        print(f"| {name} tiles | {seconds:.1f} | {ratio:.2f} | {some[-1].peak_mb:.0f} |")
    print(f"\n{some[-1].output}")


def time_hectare(side=50_000):
    with tempfile.TemporaryDirectory() as scratch:
        apart(build_dense, Path(scratch), side)
        run = command(Path(scratch, "DEFLATE.tif"), "--plots", Path(scratch, "plots.gpkg"))
    print(f"{run.output}\n{run.seconds:.1f} s, and a peak of {run.peak_mb:.0f} MB")


def time_layouts(side=50_000):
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


def main():
    parts = {"dense": time_dense, "hectare": time_hectare, "layouts": time_layouts}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=parts, default="dense")
    parser.add_argument("--side", type=int, help="of the mosaics, 4096 px or more")
    args = parser.parse_args()
    print(f"{processor()}\n")
    parts[args.part](*[args.side] if args.side else [])


if __name__ == "__main__":
    main()
