"""What the benchmarks share: timing a process, and batches of distinct photos."""

import itertools
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

COMMAND = str(Path(sys.executable).with_name("paddycount"))


class Measured(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


def measure(*command, meanwhile=lambda process: None):
    """Wall time from the process's start to its end, and its peak resident memory (on Linux).

    Linux starts that peak at the caller's own, so the caller must stay small.
    """
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        meanwhile(process)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}\n{output}")
    return Measured(time.perf_counter() - start, usage.ru_maxrss / 1024, output)


def processor():
    """On Linux. VNNI makes 8-bit networks two to three times as fast, the peers' too."""
    facts = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", facts)
    vnni = "with" if "vnni" in facts else "without"
    return f"{len(os.sched_getaffinity(0))} cores of {name and name[1]}, {vnni} VNNI"


def distinct_copies(photos, count, folder):
    """Each copy ends in bytes of its own, or paddycount would see the twin and reuse its count."""
    folder.mkdir(parents=True)
    for number, photo in zip(range(count), itertools.cycle(photos)):
        (folder / f"{number:05}.jpg").write_bytes(photo.read_bytes() + b"%d" % number)
    return folder
