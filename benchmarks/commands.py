"""Wall time and peak memory of each command, on a small and a large simulated input.

    python benchmarks/commands.py [--quick]

Each is one run in a new process, start-up included. The goal for the flights: ten times the
photos in at most 11 times the time.
"""

import argparse
import json
import os
import signal
import sys
import tempfile
import time
import urllib.request
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from measuring import COMMAND, measure


class Sizes(NamedTuple):
    frames: int
    mosaic_px: int
    photos: int
    plots: int  # in ranges of ten


SMALL, LARGE = Sizes(1, 2048, 200, 40), Sizes(10, 10_240, 2000, 1000)
TINY = Sizes(1, 1024, 25, 10)
INPUTS = Path(__file__).with_name("command_inputs.py")
COMPONENTS = "--spikelets", 110, "--filled", 0.85, "--grain-weight", 25, "--visible-share", 0.8


def show(name, input_, seconds, peak_mb):
    print(f"| {name} | {input_} | {seconds:.2f} | {peak_mb:.0f} |", flush=True)


def run(input_, name, *arguments):
    measured = measure(COMMAND, name, *arguments)
    show(f"`{name}`", input_, measured.seconds, measured.peak_mb)
    return measured


def review(input_, folder):
    """The page's own requests, without a browser."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    static = Path(str(files("paddycount"))) / "review/static"
    assets = [path.relative_to(static).as_posix() for path in static.rglob("*.[jc]s*")]
    times = [time.perf_counter()]

    def visit(server):
        def get(path):
            with opener.open(link + path, timeout=120) as answer:
                return answer.read()

        try:
            link = server.stdout.readline().split()[-1]
            for path in ("", *assets, "api/status"):
                get(path)
            described = json.loads(get("api/run"))
            get(f"api/counts?threshold={described['threshold']}")
            image = f"api/images/{described['images'][0]['key']}"
            for part in ("sheet", "boxes", "overview"):
                get(f"{image}/{part}")
            times.append(time.perf_counter())
            get(f"{image}/tiles/0/0/0")
            times.append(time.perf_counter())
        finally:
            os.kill(server.pid, signal.SIGTERM)

    peak_mb = measure(COMMAND, "review", folder, "--no-browser", meanwhile=visit).peak_mb
    show("`review`: start and first load", input_, times[1] - times[0], peak_mb)
    show("`review`: first full-size tile", input_, times[2] - times[1], peak_mb)


def run_sized(folder, sizes):
    """Returns the flight's seconds."""
    scale = json.loads(measure(sys.executable, INPUTS, folder, *sizes).output)
    os.chdir(folder)
    frames = f"{sizes.frames} × 19 megapixels"
    run(frames, "count", "frames", "--out", "of-frames", "--gsd", scale["gsd"])
    mosaic = f"A {sizes.mosaic_px:,} px mosaic with plots"
    run(mosaic, "count", "mosaic.tif", "--out", "of-mosaic", "--plots", "plots.gpkg")
    flight = f"{sizes.photos:,} overlapping photos of 480 × 320 px"
    flown = run(flight, "count", "flight", "--out", "of-flight", "--distance", scale["distance"])
    if "Total:" not in flown.output:
        sys.exit(f"The flight was not registered:\n{flown.output}")
    review(mosaic, "of-mosaic")
    review(flight, "of-flight")

    plots, runs = f"{sizes.plots:,} plots", sorted(Path("runs").iterdir())
    corners = [f"--corner={at}" for at in ("117,31", "117.001,31", "117.001,31.001")]
    run(plots, "plots", *corners, "--ranges", sizes.plots // 10, "--columns", 10, "--out", "p.gpkg")
    run(plots, "yield", runs[-1], *COMPONENTS)
    run(f"{plots}, {len(runs)} flights", "season", *runs)
    run(frames, "dataset", "frames", "--out", "tiles")
    run(frames, "evaluate", "frames", "--out", "figures")
    return flown.seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="tiny inputs, to check the script")
    quick = parser.parse_args().quick
    print("| Command | Input | Seconds | Peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        chosen = [TINY] if quick else [SMALL, LARGE]
        flights = [run_sized(Path(scratch, str(n)), sizes) for n, sizes in enumerate(chosen)]
        run("8 plots", "demo")
        run("The default model", "info")
        run("`--arch cblp`", "info", "--arch", "cblp")
        run("`--format onnx`", "export", "--format", "onnx", "--out", "one")
        if not quick:
            run("All four formats", "export", "--out", "all")
            print(f"\nThe large flight took {flights[1] / flights[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
