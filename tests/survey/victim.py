"""Runs that come to a bad end. These are called in a process of their own."""

import itertools
import multiprocessing
import random
import signal
import time

from survey.dots import DotDetector, tables

from paddycount import PaddycountError
from paddycount.survey import pipeline as run


def kill_and_resume(photos, folder, times):
    """Each folder's run is killed twice, at random moments of its life, and then finished."""
    run.load_detector = lambda name: DotDetector()
    total = len(run.count(photos, folder / "whole").images)
    whole, forks = tables(folder / "whole"), multiprocessing.get_context("fork")

    def attempt(out, finished, seconds):
        def note(done, total):
            finished.value = max(finished.value, done)

        victim = forks.Process(target=run.count, args=(photos, out), kwargs={"progress": note})
        victim.start()
        victim.join(seconds)
        victim.kill()
        victim.join()
        assert victim.exitcode in (0, -signal.SIGKILL)
        assert all(whole[name] == table for name, table in tables(out).items())
        return victim.exitcode != 0

    started = time.monotonic()
    attempt(folder / "timed", forks.RawValue("d"), None)
    life_s, chance, kills = time.monotonic() - started, random.Random(0), 0
    for number in itertools.count():
        out, finished = folder / f"run{number}", forks.RawValue("d")
        kills += sum(attempt(out, finished, chance.uniform(0, life_s)) for _ in range(2))
        assert run.count(photos, out).newly_examined <= total - finished.value
        assert tables(out) == whole
        assert not [*out.glob("kept-*"), *out.glob(".partial*")]
        if kills >= times:
            return


def count_with_little_room(photos, out, most_bytes):
    """A limit on the size of files fails writes as a full disk does."""
    import resource

    run.load_detector = lambda name: DotDetector()
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, usual[1]))
    finished = [0]
    try:
        run.count(photos, out, progress=lambda done, total: finished.append(done))
    except PaddycountError as error:
        return str(error), finished[-1]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    return "", finished[-1]
