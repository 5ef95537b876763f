"""Fitting, adapting and counting, in a process apart: the page stays quick, and can stop them."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from paddycount.corrections.store import ConflictError
from paddycount.errors import PaddycountError, needs_extra
from paddycount.review import adapted
from paddycount.review.fitting import fit_run
from paddycount.review.recounting import count_again

Facts = dict[str, Any]
Work = Callable[[Callable[[float], None]], Facts]  # is given a way to report its share done


class Jobs:
    """One at a time. `state` has the last one's kind, status and share done, and what it found."""

    def __init__(self, state: Facts | None = None) -> None:
        self.state = state
        self._process: BaseProcess | None = None
        self._listener: threading.Thread | None = None
        self._starting = threading.Lock()

    def require_idle(self) -> None:
        if self.state and self.state["status"] == "running":
            raise ConflictError("Wait for the work in progress, or stop it.")

    def start(self, kind: str, work: Work, hold: AbstractContextManager[Any] | None = None) -> None:
        """`hold` is entered for as long as the work runs."""
        with self._starting:
            self.require_idle()
            state = {"kind": kind, "status": "running", "share": 0.0}
            self.state, self._process = state, None
            self._listener = threading.Thread(target=self._run, args=(work, state, hold))
            self._listener.start()

    def stop(self) -> None:
        with self._starting:
            if self.state and self.state["status"] == "running":
                self.state["status"] = "stopped"
                if self._process:
                    self._process.kill()
        if self._listener:
            self._listener.join()

    def _run(self, work: Work, state: Facts, hold: AbstractContextManager[Any] | None) -> None:
        context = multiprocessing.get_context("spawn")
        receiver, sender = context.Pipe(duplex=False)
        with hold or nullcontext(), receiver:
            with self._starting, sender:
                if state["status"] != "running":
                    return
                self._process = process = context.Process(target=_work, args=(work, sender))
                process.start()
            outcome = {"status": "failed", "message": "It ended early: see the terminal."}
            with suppress(EOFError):
                while isinstance(message := receiver.recv(), float):
                    state["share"] = message
                outcome = message
            process.join()
        if state["status"] == "running":
            state |= outcome


def _work(work: Work, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    try:
        sender.send({"status": "done"} | work(lambda share: sender.send(float(share))))
    except (PaddycountError, OSError) as error:
        sender.send({"status": "failed", "message": str(error)})


def _end_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)


def adapt_run(folder: Path, out: Path, minutes: float, report: Callable[[float], None]) -> Facts:
    """If it is killed, `out` stays unfinished, and the same call goes on with it."""
    try:
        with needs_extra("train"):
            from paddycount.review.adapting import adapt

        return adapt(folder, out, minutes=minutes, progress=lambda done, _: report(done)).figures()
    finally:
        adapted.end(out)


def recount_run(folder: Path, changes: Facts, report: Callable[[float], None]) -> Facts:
    return {"notes": count_again(folder, report, **changes)}


def fit(folder: Path, report: Callable[[float], None]) -> Facts:
    return {"notes": fit_run(folder, report)}
