"""Runs that come to a bad end, each in a process of its own."""

import signal

from survey.dots import DotDetector

from paddycount import PaddycountError
from paddycount.survey import run


def count_until_killed(photos, out, pipe):
    run.load_detector = lambda name: DotDetector()
    pipe.send("started")
    run.count(photos, out, progress=lambda done, total: pipe.send(done))


def count_with_little_room(photos, out, most_bytes):
    """A limit on the size of files fails writes as a full disk does."""
    import resource

    run.load_detector = lambda name: DotDetector()
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    finished = [0]
    try:
        run.count(photos, out, progress=lambda done, total: finished.append(done))
    except PaddycountError as error:
        return str(error), finished[-1]
    return "", finished[-1]
