"""`count --watch` on one core, while a 19-megapixel photo lands every second.

python benchmarks/watch.py FOLDER_OF_FRAMES [COUNT OPTIONS]
"""

import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from measuring import COMMAND, distinct_copies, measure

PHOTOS = 60


def main(frames, *options):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        card = distinct_copies(sorted(Path(frames).glob("*.jpg")), PHOTOS, Path(scratch, "card"))
        (folder := Path(scratch, "landed")).mkdir()
        table, lags = Path(scratch, "run/counts.csv"), []

        def land(watcher):
            start, waiting = time.monotonic(), sorted(card.iterdir(), reverse=True)
            while len(lags) < PHOTOS:
                now = time.monotonic() - start
                if waiting and now >= PHOTOS - len(waiting):
                    photo = waiting.pop()
                    photo.rename(folder / photo.name)
                listed = table.read_bytes().count(b".jpg") if table.exists() else 0
                lags.extend([now - number for number in range(len(lags), listed)])
                time.sleep(0.05)
            os.kill(watcher.pid, signal.SIGTERM)

        call = COMMAND, "count", folder, "--out", table.parent, "--watch", *options
        peak_mb = measure(*call, meanwhile=land).peak_mb
    print(
        f"From landing to counts.csv: {sorted(lags)[PHOTOS // 2]:.1f} s at the median, "
        f"{max(lags):.1f} s at worst, {lags[-1]:.1f} s for the last. Peak {peak_mb:.0f} MB."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
