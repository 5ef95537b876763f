"""The shortcuts of a cold start change nothing but its time."""

from unittest.mock import Mock

import numpy as np
import pytest
from running import run_command

from paddycount.cli.plain_count import plain_count_arguments
from paddycount.detect import compiled, runtime


@pytest.mark.parametrize(
    ("call", "is_plain"),
    [
        ("a.jpg --out run", True),
        ("--gsd 0.5 a 田 --out run --model cblp --plot-id 7 --plots none --gsd 2", True),
        ("a --out run --canopy-height -1", False),
        ("a --out=run", False),
        ("a --out run --no-align", False),
        ("a --out run --cameras one --cameras two", False),
        ("*.jpg --out run", False),
    ],
)
def test_a_call_means_the_same_with_and_without_typer(monkeypatch, call, is_plain):
    words = ["count", *call.split()]
    assert (plain_count_arguments(words) is not None) == is_plain
    monkeypatch.setattr("paddycount.survey.pipeline.count", work := Mock(side_effect=OSError))
    run_command(*words)
    monkeypatch.setattr("paddycount.cli.main.plain_count_arguments", lambda words: None)
    run_command(*words)
    plain, by_typer = work.call_args_list
    assert plain == by_typer


@pytest.mark.parametrize("call", ["a", "--out run", "a --out", "a --out b --gsd x", "a --ou b"])
def test_typer_explains_a_wrong_call(call):
    status, printed = run_command("count", *call.split())
    assert (status, "paddycount:" in printed) == (2, False)


def test_a_kept_network_gives_the_same_output_and_a_damaged_one_is_not_used(monkeypatch, tmp_path):
    monkeypatch.setattr(compiled, "CACHE", tmp_path)
    monkeypatch.setattr(runtime, "compile_graph", compiling := Mock(wraps=runtime.compile_graph))
    onnx = (runtime.WEIGHTS / "gauge.onnx").read_bytes()
    images = np.random.default_rng(0).integers(0, 256, (2, 112, 112, 3), np.uint8)

    def start(workers=1):
        runtime._compiled_shipped.cache_clear()
        return runtime.OpenVino(onnx, workers)(images).tolist(), compiling.call_count

    output, _ = start()
    assert start() == (output, 1)
    [kept] = tmp_path.iterdir()
    kept.write_bytes(kept.read_bytes()[:-9])
    assert start() == (output, 2)
    assert start(workers=2)[1] == 3
    assert list(tmp_path.iterdir()) == [kept]
    monkeypatch.setattr(compiled, "CACHE", tmp_path / "missing")
    assert start() == (output, 4)
