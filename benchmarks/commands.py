"""Wall time and peak memory of each command and Python call, on small and large simulated inputs.

    python benchmarks/commands.py [--quick]

A command is one run in a new process, start-up included. The goal for the flights: ten times the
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

from measuring import COMMAND, measure, processor


class Sizes(NamedTuple):
    frames: int
    mosaic_px: int
    photos: int
    plots: int  # in ranges of ten


SMALL, LARGE = Sizes(1, 2048, 60, 40), Sizes(10, 6400, 600, 1000)
TINY = Sizes(1, 1024, 25, 10)
INPUTS = Path(__file__).with_name("command_inputs.py")
FACTORS = {"spikelets": 110, "filled": 0.85, "grain_weight": 25, "visible_share": 0.8}
TRAINING_MINUTES = 0.05
# Prints the seconds of a call's second pass, when its libraries are loaded.
PYTHON_CALL = """
import sys, tempfile, time, paddycount as p
for _ in range(2):
    out, start = tempfile.mkdtemp(dir="."), time.perf_counter()
    exec(sys.argv[1])
print(time.perf_counter() - start)
"""


def show(name, input_, seconds, peak_mb, in_python=""):
    print(f"| {name} | {input_} | {seconds:.2f} | {peak_mb:.0f} | {in_python} |", flush=True)


def run(input_, command, call=None):
    """`call` is the same job in Python."""
    measured = measure(COMMAND, *command.split())
    warm = call and float(measure(sys.executable, "-c", PYTHON_CALL, call).output.split()[-1])
    show(f"`{command.split()[0]}`", input_, *measured[:2], f"{warm:.2f}" if call else "")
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
            for part in ("marks", "boxes", "overview"):
                get(f"{image}/{part}")
            times.append(time.perf_counter())
            get(f"{image}/tiles/0/0/0")
            times.append(time.perf_counter())
        finally:
            os.kill(server.pid, signal.SIGTERM)

    peak_mb = measure(COMMAND, "review", folder, "--no-browser", meanwhile=visit).peak_mb
    show("`review`: start and first load", input_, times[1] - times[0], peak_mb)
    show("`review`: first full-size tile", input_, times[2] - times[1], peak_mb)


def time_counting(sizes, gsd, distance):
    """Returns the flight's seconds."""
    frames = f"{sizes.frames} × 19 megapixels"
    run(frames, f"count frames --out of-frames --gsd {gsd}", f"p.count('frames', out, gsd={gsd})")
    mosaic = f"A {sizes.mosaic_px:,} px mosaic with plots"
    call = "p.count('mosaic.tif', out, plots='plots.gpkg')"
    run(mosaic, "count mosaic.tif --out of-mosaic --plots plots.gpkg", call)
    flight = f"{sizes.photos:,} overlapping photos of 480 × 320 px"
    call = sizes != LARGE and f"p.count('flight', out, distance={distance})"
    flown = run(flight, f"count flight --out of-flight --distance {distance}", call)
    if "Total:" not in flown.output:
        sys.exit(f"The flight was not registered:\n{flown.output}")
    review(mosaic, "of-mosaic")
    review(flight, "of-flight")
    return flown.seconds


def time_agronomy(sizes):
    plots, ranges = f"{sizes.plots:,} plots", sizes.plots // 10
    corners = [(117, 31), (117.001, 31), (117.001, 31.001)]
    grid = " ".join(f"--corner={east},{north}" for east, north in corners)
    run(
        plots,
        f"plots {grid} --ranges {ranges} --columns 10 --out p.gpkg",
        f"p.write_plots(out + '/p.gpkg', p.lay_out_plots({corners}, p.number_plots({ranges}, 10)))",
    )
    factors = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in FACTORS.items())
    call = f"p.write_yield(p.estimate_yield('trial', **{FACTORS}), out)"
    run(plots, f"yield trial {factors}", call)
    call = "p.write_season(p.track_season(['trial']), out)"
    run(f"{plots}, 8 flights", "season trial --out season", call)


def time_modelling(sizes):
    frames = f"{sizes.frames} × 19 megapixels"
    run(frames, "dataset frames --out tiles", "p.make_dataset('frames', out)")
    run(frames, "evaluate frames --out figures", "p.evaluate('frames')")
    command = f"train frames --out model --minutes {TRAINING_MINUTES}"
    call = sizes != LARGE and f"p.train('frames', out, minutes={TRAINING_MINUTES})"
    run(f"{frames}, with {60 * TRAINING_MINUTES:g} s of training", command, call)


def time_sized(folder, sizes):
    scale = json.loads(measure(sys.executable, INPUTS, folder, *sizes).output)
    os.chdir(folder)
    flight_seconds = time_counting(sizes, **scale)
    time_agronomy(sizes)
    time_modelling(sizes)
    return flight_seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="tiny inputs, to check the script")
    quick = parser.parse_args().quick
    print(f"{processor()}\n")
    print("| Command | Input | Seconds | Peak MB | In Python, seconds |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        chosen = [TINY] if quick else [SMALL, LARGE]
        flights = [time_sized(Path(scratch, str(n)), sizes) for n, sizes in enumerate(chosen)]
        run("18 plots on 6 dates", "demo")
        run("The default model", "info")
        run("`--arch cblp`", "info --arch cblp")
        run(
            "`--format onnx`",
            "export --format onnx --out one",
            "p.export(None, out, formats=['onnx'])",
        )
        if not quick:
            run("All four formats", "export --out all")
            print(f"\nThe large flight took {flights[1] / flights[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
