"""What every command shares: printing in any code page, and Ctrl-C."""

import os
import subprocess
import sys
from unittest.mock import Mock

import pytest
from running import run_command


@pytest.mark.parametrize("encoding", ["cp932", "cp936", "cp874"])
def test_a_code_page_that_lacks_a_letter_fails_no_command(encoding):
    script = (
        "import typer; from paddycount.cli.main import app, main\n"
        "app.command('say')(lambda: typer.echo('12 per m² ± 1 in 한'))\n"
        "main()"
    )
    for arguments, expected in ((["say"], b"12 per m"), (["yield", "--help"], b"--spikelets")):
        call = [sys.executable, "-c", script, *arguments]
        assert expected in subprocess.check_output(
            call, env=os.environ | {"PYTHONIOENCODING": encoding}
        )


@pytest.mark.parametrize(
    ("work", "arguments"),
    [
        ("demonstration.demonstrate", ["demo"]),
        ("survey.pipeline.count", ["count", "a", "--out", "b"]),
    ],
)
def test_ctrl_c_exits_130_and_says_how_to_resume(monkeypatch, work, arguments):
    monkeypatch.setattr(f"paddycount.{work}", Mock(side_effect=KeyboardInterrupt))
    status, printed = run_command(*arguments)
    assert (status, printed.count("the same command resumes")) == (130, 1)
