"""A training run that is stopped, at any moment, says so and goes on."""

import os
import signal
import tempfile

import numpy as np
import pytest
import torch

from paddycount.datasets.augment import Sample, SamplePool
from paddycount.exporting.model_file import read_weights, write_weights
from paddycount.nn.network import Network, build_network, count_parameters, fuse
from paddycount.nn.swift import SwiftHead, SwiftPyramid, Widths
from paddycount.training import fitting
from paddycount.training.recipe import Budget, Recipe


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """Four steps, each saved. Gives the share of the budget spent after each that it took."""
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    sources = [SamplePool([Sample(np.zeros((64, 64, 3), np.uint8), np.float32([[9, 9, 30, 30]]))])]

    def run(halfway=lambda: None, network=None):
        steps = []

        def progress(spent, row):
            steps.append(spent)
            if spent == 0.5:
                halfway()

        job = network or build_network("swift"), sources, Recipe(crop_px=64, batch=2), Budget(4)
        fitting.fit(*job, tmp_path / "checkpoint.ckpt", progress=progress)
        return steps

    return run


def press_ctrl_c(*_):
    raise KeyboardInterrupt


def test_ctrl_c_stays_ctrl_c_and_works_again(fit):
    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        fit(press_ctrl_c)
    assert signal.getsignal(signal.SIGINT) is handler
    assert fit() == [0.5, 0.75, 1]


def test_a_run_that_began_with_the_wider_swift_of_0_3_0_goes_on(fit, tmp_path):
    wide = Network(SwiftPyramid(Widths(32, 64, 96, 128)), SwiftHead(64))
    assert count_parameters(fuse(wide)) == 913_777
    write_weights(tmp_path / "wide.safetensors", wide)
    with pytest.raises(KeyboardInterrupt):
        fit(press_ctrl_c, read_weights(tmp_path / "wide.safetensors", "swift"))
    assert fit() == [0.5, 0.75, 1]


@pytest.mark.skipif(os.name == "nt", reason="Lightning leaves SIGTERM alone on Windows")
def test_a_terminated_run_does_not_pass_for_finished(fit):
    # An earlier test may have left the handler of `count --watch` or of a server.
    handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with pytest.raises(SystemExit) as stop:
        fit(lambda: signal.raise_signal(signal.SIGTERM))
    signal.signal(signal.SIGTERM, handler)
    assert stop.value.code == 143


def test_a_stop_in_mid_save_leaves_the_checkpoint_before_it(fit, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "mkstemp", lambda *_, **__: pytest.fail("saved by way of /tmp"))
    with monkeypatch.context() as patches, pytest.raises(KeyboardInterrupt):
        fit(lambda: patches.setattr(os, "fsync", press_ctrl_c))
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint.ckpt"]
    assert torch.load(tmp_path / "checkpoint.ckpt")["global_step"] == 1
    assert fit() == [0.5, 0.75, 1]


def test_a_checkpoint_that_was_cut_short_is_begun_again(fit, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit(press_ctrl_c)
    os.truncate(tmp_path / "checkpoint.ckpt", 100_000)
    assert fit() == [0.25, 0.5, 0.75, 1]
