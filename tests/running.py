"""The two ways in which tests run the command."""

import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

import pytest

from paddycount.cli.main import main

WITHOUT_TORCH = "import sys; sys.modules['torch'] = None\n"


def run_command(*arguments):
    """In this process, where stand-ins apply. Gives the exit status, and all that was printed."""
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True)
    with (
        patch("sys.argv", ["paddycount", *map(str, arguments)]),
        redirect_stdout(printed),
        redirect_stderr(printed),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return stop.value.code, printed.buffer.getvalue().decode()


def run_process(*arguments, torch=True):
    """In a process of its own; without `torch`, as on the plain install."""
    start = ["-m", "paddycount"] if torch else ["-c", WITHOUT_TORCH + "import paddycount.__main__"]
    call = [sys.executable, *start, *map(str, arguments)]
    return subprocess.run(call, capture_output=True, text=True, timeout=300)
