"""Which images a model has trained on, so that they do not flatter its figures.

A model's card carries a digest of each. Files are known by content, so the set may be moved,
renamed, relabelled or added to, and the model copied anywhere.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from paddycount.datasets.dataset import PHOTOS_FILE, UNSPLIT, Dataset, LabelledImage
from paddycount.datasets.splitting import with_validation
from paddycount.detect.model import Model
from paddycount.wording import quantity

CARD_KEY = "training_digests"


def card_digests(start: Model | None, dataset: Dataset) -> dict[str, str]:
    """For the card of a model that went on from `start`, and trained on this set."""
    digests = {image.digest() for image in dataset.split("train")}
    # Whoever trains on the tiles that `dataset` wrote has seen their photos too.
    folder = dataset.source if dataset.source.is_dir() else dataset.source.parent
    with suppress(OSError, ValueError, KeyError):
        digests.update(json.loads((folder / PHOTOS_FILE).read_bytes())["train"])
    return {CARD_KEY: " ".join(sorted(digests | (_seen(start) if start else set())))}


def unseen(images: Sequence[LabelledImage], model: Model) -> list[LabelledImage]:
    seen = _seen(model)
    return [image for image in images if not seen or image.digest() not in seen]


def split_as_trained(dataset: Dataset, model: Model, split: str | None) -> Dataset:
    """An unsplit set as the model met it: `val` is what it did not train on.

    For a model that never met it, it stays whole, unless `split` asks for `train`'s own division.
    """
    images = dataset.split(UNSPLIT)
    held_out = unseen(images, model)
    if not 0 < len(held_out) < len(images):
        return with_validation(dataset) if split else dataset
    paths = {image.path for image in held_out}
    seen = [image for image in images if image.path not in paths]
    note = (
        f"The model trained on {quantity(len(seen), 'image')} of this set, which count as train; "
        "the rest are val. --split all scores every one."
    )
    return replace(dataset, splits={"train": seen, "val": held_out}, notes=[*dataset.notes, note])


def _seen(model: Model) -> set[str]:
    return set(str(model.card.get(CARD_KEY, "")).split())
