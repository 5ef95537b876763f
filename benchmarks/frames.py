"""Counting 19-megapixel frames, from files to written results, beside the peers in one run.

    python benchmarks/frames.py DATA --peer-python PYTHON [--work DIR]

DATA holds rice-frames, rice-season and rice-boxes. PYTHON has peer-requirements.txt installed.
"""

import argparse
import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import simplejpeg
from measuring import COMMAND, distinct_copies, measure

from paddycount.detect.runtime import usable_cores

FRAMES, SMALL_IMAGES, ROUNDS = 40, 300, 3
PEER = Path(__file__).with_name("peer.py")
# Counts a folder twice, into fresh folders, and prints the seconds of each pass.
PYTHON_CALL = """
import json, sys, tempfile, time, paddycount
seconds = []
for _ in range(2):
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        paddycount.count(sys.argv[1], out, **json.loads(sys.argv[2]))
        seconds.append(time.perf_counter() - start)
print(json.dumps(seconds))
"""


def warm_pass(*command):
    """The seconds of the last pass that the process printed, and its peak memory."""
    run = measure(*command)
    return json.loads(run.output.splitlines()[-1])[-1], run.peak_mb


def python_call(folder, **options):
    return warm_pass(sys.executable, "-c", PYTHON_CALL, folder, json.dumps(options))


def command(folder, *options):
    with tempfile.TemporaryDirectory() as out:
        return measure(COMMAND, "count", folder, "--out", out, *options)[:2]


def decoding_floor(folder):
    def decode(path):
        simplejpeg.decode_jpeg(path.read_bytes(), min_width=1344, min_height=896)

    start = time.perf_counter()
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(decode, folder.iterdir()))
    return time.perf_counter() - start, None


def cases(data, folder, peer):
    """Name: (how many images, a function that gives seconds and peak memory)."""
    photos = sorted(data.glob("rice-frames/*/FSF1E_*.jpg"))
    frames = distinct_copies(photos, FRAMES, folder / "frames")
    one = distinct_copies(photos[-1:], 1, folder / "one")
    small = distinct_copies(
        sorted(data.glob("rice-season/*/*.jpg")), SMALL_IMAGES, folder / "small"
    )
    return {
        "Usual peer": (1, lambda: warm_pass(*peer("usual"), one, 2)),
        "Tuned peer": (FRAMES, lambda: warm_pass(*peer("tuned"), frames, 2)),
        "Tuned peer, decoding ahead": (FRAMES, lambda: warm_pass(*peer("prefetching"), frames, 2)),
        "Python call, `gsd=0.5`": (FRAMES, lambda: python_call(frames, gsd=0.5)),
        "Python call, no scale": (FRAMES, lambda: python_call(frames)),
        "Python call, `cblp`, `gsd=0.5`": (
            FRAMES,
            lambda: python_call(frames, gsd=0.5, model="cblp"),
        ),
        "Command, `--gsd 0.5`, with start-up": (FRAMES, lambda: command(frames, "--gsd", 0.5)),
        "Command, no scale, with start-up": (FRAMES, lambda: command(frames)),
        "JPEG decoding at 1/4 size alone": (FRAMES, lambda: decoding_floor(frames)),
        "Cold: tuned peer, one frame": (1, lambda: measure(*peer("tuned"), one)[:2]),
        "Cold: command, one frame, `--gsd 0.5`": (1, lambda: command(one, "--gsd", 0.5)),
        "Cold: command, one frame, no scale": (1, lambda: command(one)),
        "Cold: `--help`": (1, lambda: measure(COMMAND, "--help")[:2]),
        "224 px: Python call, `gsd=4`": (SMALL_IMAGES, lambda: python_call(small, gsd=4)),
        "224 px: Python call, no scale": (SMALL_IMAGES, lambda: python_call(small)),
        "224 px: command, no scale, with start-up": (SMALL_IMAGES, lambda: command(small)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument(
        "--work", type=Path, default=Path("runs/peer"), help="keeps the peer's model"
    )
    args = parser.parse_args()

    def peer(mode):
        return args.peer_python, PEER, mode, args.work

    if not list(args.work.glob("train/weights/*_openvino_model")):
        measure(*peer("prepare"), args.data.resolve() / "rice-boxes/data.yaml")
    with tempfile.TemporaryDirectory() as folder:
        chosen = cases(args.data, Path(folder), peer)
        # Rounds go through every case in turn, so that drift in the machine's speed hits all alike.
        rounds = [{name: run() for name, (_, run) in chosen.items()} for _ in range(ROUNDS)]

    ms = {name: 1000 * median(r[name][0] for r in rounds) / n for name, (n, _) in chosen.items()}
    print("| Case | ms per image | Against the usual peer | Against the tuned peer | Peak MB |")
    print("|---|---|---|---|---|")
    for name in chosen:
        ratios = [f"{ms[other] / ms[name]:.1f} ×" for other in ("Usual peer", "Tuned peer")]
        peak = rounds[-1][name][1]
        cells = ["", ""] if name.startswith(("Cold", "224")) else ratios
        print(
            f"| {name} | {ms[name]:.1f} | {' | '.join(cells)} | {f'{peak:.0f}' if peak else ''} |"
        )


if __name__ == "__main__":
    main()
