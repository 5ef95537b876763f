"""Counting 19-megapixel frames, from files to written results, beside the peers in one run.

    python benchmarks/frames.py DATA --peer-python PYTHON [--work DIR] [--other COMMAND]

DATA holds rice-frames, rice-season and rice-boxes. PYTHON has peer-requirements.txt installed.
The time of each further frame is the difference between a long run and a short one of the same
frames. The peers' is that of the long run, after one frame to warm up.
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
from measuring import COMMAND, distinct_copies, measure, processor

from paddycount.detect.runtime import usable_cores

FRAMES, CBLP_FRAMES, SMALL_IMAGES, COLD_STARTS = 40, 16, 200, 3
SCALE = "--gsd", 0.5
PEER = Path(__file__).with_name("peer.py")
USUAL, TUNED, AHEAD = "Usual peer", "Tuned peer", "Tuned peer, decoding ahead"
TUNED_ON_ALL = "Tuned peer, all the frames"
# Counts a few frames to warm up, and prints the seconds of all of them.
PYTHON_CALL = """
import json, sys, tempfile, time, paddycount
for folder in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        paddycount.count(folder, out, gsd=0.5)
        print(json.dumps([time.perf_counter() - start]))
"""


def size(folder):
    return len(list(folder.iterdir()))


def warm(folder, *command):
    """Seconds for each image, of the last pass that the process printed; and its peak memory."""
    run = measure(*command)
    return json.loads(run.output.splitlines()[-1])[-1] / size(folder), run.peak_mb


def count(folder, *options, command=COMMAND):
    with tempfile.TemporaryDirectory() as out:
        return measure(command, "count", folder, "--out", out, *options)[:2]


def further(few, many, *options):
    (short, _), (long, peak_mb) = count(few, *options), count(many, *options)
    return (long - short) / (size(many) - size(few)), peak_mb


def decoding_floor(folder):
    def decode(path):
        simplejpeg.decode_jpeg(path.read_bytes(), min_width=1344, min_height=896)

    start = time.perf_counter()
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(decode, folder.iterdir()))
    return (time.perf_counter() - start) / size(folder), None


def cases(data, folder, peer, other):
    """Of batches and of cold starts. Each gives seconds for an image, and peak memory."""

    def copies(name, photos, least):
        return distinct_copies(photos, -(-least // len(photos)) * len(photos), folder / name)

    def warm_peer(mode, frames):
        return lambda: warm(frames, *peer(mode), frames, "warm")

    scaled = sorted(data.glob("rice-frames/*/FSF1E_*.jpg"))
    every = sorted(data.glob("rice-frames/*/*.jpg"))
    small = sorted(data.glob("rice-season/*/*.jpg"))[:SMALL_IMAGES]
    one, few = copies("one", scaled[-1:], 1), copies("few", scaled, 1)
    some, many = copies("some", scaled, CBLP_FRAMES), copies("many", scaled, FRAMES)
    each, mixed = copies("each", every, 1), copies("mixed", every, FRAMES)
    smalls = copies("few-small", small[:4], 1), copies("small", small, 1)
    batches = {
        USUAL: warm_peer("usual", one),
        TUNED: warm_peer("tuned", many),
        "Command, `--gsd 0.5`": lambda: further(few, many, *SCALE),
        AHEAD: warm_peer("prefetching", many),
        "Command, `cblp`, `--gsd 0.5`": lambda: further(few, some, *SCALE, "--model", "cblp"),
        "Python call, `gsd=0.5`": lambda: warm(many, sys.executable, "-c", PYTHON_CALL, one, many),
        "JPEG decoding at 1/4 size alone": lambda: decoding_floor(many),
        TUNED_ON_ALL: warm_peer("tuned", mixed),
        "Command, no scale, all the frames": lambda: further(each, mixed),
        "224 px: command, no scale": lambda: further(*smalls),
    }
    cold = {
        "Tuned peer, one frame": lambda: measure(*peer("tuned"), one)[:2],
        "Command, one frame, `--gsd 0.5`": lambda: count(one, *SCALE),
        "Command, one frame, no scale": lambda: count(one),
        "`--help`": lambda: measure(COMMAND, "--help")[:2],
    }
    if other:
        cold["Other command, `--gsd 0.5`"] = lambda: count(one, *SCALE, command=other)
        cold["Other command, no scale"] = lambda: count(one, command=other)
    return batches, cold


def medians(chosen, rounds, once):
    """Rounds go through every case in turn, so that drift in the machine's speed hits all alike."""
    runs = {name: [] for name in chosen}
    for number in range(rounds):
        for name in (name for name in chosen if number == 0 or name != once):
            runs[name].append(chosen[name]())
    return {name: (median(s for s, _ in some), some[-1][1] or 0) for name, some in runs.items()}


def show_batches(timed):
    print(
        "| Case | ms for each further image | Against the usual peer | Against the tuned peer "
        "| Against that, decoding ahead | Peak MB |\n" + "|---" * 6 + "|"
    )
    for name, (seconds, peak_mb) in timed.items():
        peers = (None, TUNED_ON_ALL, None) if "all the frames" in name else (USUAL, TUNED, AHEAD)
        is_ours = name not in (USUAL, TUNED, AHEAD, TUNED_ON_ALL) and not name.startswith("224")
        ratios = [f"{timed[peer][0] / seconds:.2f} ×" if peer and is_ours else "" for peer in peers]
        print(f"| {name} | {1000 * seconds:.1f} | {' | '.join(ratios)} | {round(peak_mb) or ''} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument(
        "--work", type=Path, default=Path("runs/peer"), help="keeps the peer's model"
    )
    parser.add_argument("--other", help="another install's paddycount, to start cold beside this")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    def peer(mode):
        return args.peer_python, PEER, mode, args.work

    if not list(args.work.glob("train/weights/*_openvino_model")):
        measure(*peer("prepare"), args.data.resolve() / "rice-boxes/data.yaml")
    print(f"{processor()}\n")
    with tempfile.TemporaryDirectory() as folder:
        batches, cold = cases(args.data, Path(folder), peer, args.other)
        count(Path(folder, "one"), *SCALE, "--model", "cblp")  # the first run ever compiles it
        print("| From a cold start | Seconds | Peak MB |\n|---|---|---|")
        starts = medians(cold, COLD_STARTS * args.rounds, once="Tuned peer, one frame")
        for name, (seconds, peak_mb) in starts.items():
            print(f"| {name} | {seconds:.2f} | {peak_mb:.0f} |")
        print(flush=True)
        show_batches(medians(batches, args.rounds, once=USUAL))


if __name__ == "__main__":
    main()
