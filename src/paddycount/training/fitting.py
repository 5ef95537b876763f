"""Running a Learner: devices, checkpoints, resuming, progress and curves."""

import io
import logging
import os
import signal
import time
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import lightning
import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities.exceptions import SIGTERMException

from paddycount.datasets.augment import SamplePool
from paddycount.files import replacing
from paddycount.nn.network import Network, build_network
from paddycount.nn.swift import SwiftPyramid
from paddycount.precision import has_fast_bfloat16
from paddycount.training.learner import Learner
from paddycount.training.recipe import Budget, Recipe

CHECKPOINT_SECONDS = 20
CURVE_POINTS = 20
Row = dict[str, float]
Validate = Callable[[Network], Row]
Progress = Callable[[float, Row], None]  # the share of the budget spent, and the latest curve row


class WholeCheckpoints(TorchCheckpointIO):
    """Lightning writes to the temporary folder first, and from another disk its move is a copy."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        # In memory first: PyTorch turns a Ctrl-C or a full disk in mid-write into RuntimeError.
        torch.save(checkpoint, saved := io.BytesIO())
        with replacing(Path(path)) as partial, partial.open("wb") as file:
            file.write(saved.getbuffer())
            file.flush()
            os.fsync(file.fileno())


class Monitor(lightning.Callback):
    """Keeps the curves, reports progress and saves checkpoints."""

    def __init__(
        self, checkpoint: Path, validate: Validate | None, progress: Progress | None
    ) -> None:
        self.checkpoint, self.validate, self.progress = checkpoint, validate, progress
        self.curves: list[Row] = []
        self.losses: defaultdict[str, list[float]] = defaultdict(list)
        self.saved_at = self.validated_at = time.monotonic()
        self.validation_seconds = 1.0

    def state_dict(self) -> dict[str, Any]:
        return {"curves": self.curves}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.curves = state_dict["curves"]

    def on_train_batch_start(self, trainer: lightning.Trainer, *_: Any) -> None:
        if trainer.strategy.broadcast(time.monotonic() - self.saved_at > CHECKPOINT_SECONDS):
            self.save(trainer)

    def on_train_batch_end(
        self, trainer: lightning.Trainer, learner: Any, outputs: Any, *_: Any
    ) -> None:
        learner.advance()
        for name in outputs.keys() - {"loss"}:
            self.losses[f"{name}_loss"].append(float(outputs[name]))
        if learner.spent * CURVE_POINTS >= min(CURVE_POINTS, len(self.curves) + 1):
            self.add_point(learner)
        if self.progress and trainer.is_global_zero:
            self.progress(learner.spent, self.curves[-1] if self.curves else {})

    def on_train_end(self, trainer: lightning.Trainer, _: Any) -> None:
        self.save(trainer)

    def add_point(self, learner: Learner) -> None:
        row: Row = {"step": learner.batches_done, "minutes": learner.seconds / 60}
        row |= {name: fmean(values) for name, values in sorted(self.losses.items())}
        self.losses.clear()
        start = time.monotonic()
        # Validation gets at most a twentieth of the time, and ends the curve.
        is_due = learner.spent >= 1 or start - self.validated_at > 20 * self.validation_seconds
        if self.validate and is_due:
            row |= self.validate(learner.average.eval())
            self.validated_at = time.monotonic()
            self.validation_seconds = self.validated_at - start
        self.curves.append(row)

    def save(self, trainer: lightning.Trainer) -> None:
        trainer.save_checkpoint(self.checkpoint)
        self.saved_at = time.monotonic()


def fit(
    network: Network,
    pools: Sequence[SamplePool],
    recipe: Recipe,
    budget: Budget,
    checkpoint: Path,
    *,
    teacher: Network | None = None,
    devices: int = 1,
    validate: Validate | None = None,
    progress: Progress | None = None,
) -> tuple[Network, list[Row]]:
    """Train, or go on from `checkpoint` if it exists. Returns the averaged network and curves."""
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    # A checkpoint is a zip, whose index comes last: a copy that was cut short has none.
    resumes = zipfile.is_zipfile(checkpoint)
    if resumes and isinstance(network.pyramid, SwiftPyramid):
        # The run may have begun under a release whose swift had other widths.
        stored = torch.load(checkpoint, "cpu", weights_only=True)["state_dict"]
        network = build_network("swift", {k.removeprefix("network."): v for k, v in stored.items()})
    learner = Learner(network.train(), pools, recipe, budget, teacher)
    monitor = Monitor(checkpoint, validate, progress)
    on_gpu = torch.cuda.is_available()
    with warnings.catch_warnings():
        # Advice on data workers, eval mode and resuming, all of which the Learner handles.
        warnings.filterwarnings("ignore", module="lightning")
        trainer = lightning.Trainer(
            accelerator="cuda" if on_gpu else "cpu",
            devices=devices,
            precision="bf16-mixed" if has_fast_bfloat16() else "16-mixed" if on_gpu else "32-true",
            max_epochs=-1,
            accumulate_grad_batches=recipe.accumulate,
            gradient_clip_val=10 if recipe.optimiser == "sgd" else None,
            callbacks=[monitor],
            plugins=[WholeCheckpoints()],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        _run(trainer, learner, checkpoint if resumes else None)
    if not trainer.is_global_zero:
        raise SystemExit  # Lightning started this process; the first one writes the model
    return learner.average.cpu().eval(), monitor.curves


def _run(trainer: lightning.Trainer, learner: Learner, checkpoint: Path | None) -> None:
    """Lightning turns Ctrl-C into exit status 1 and ignores it thereafter, and SIGTERM into 0."""
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    try:
        trainer.fit(learner, ckpt_path=checkpoint, weights_only=True)
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, on_ctrl_c)
        raise KeyboardInterrupt from None
