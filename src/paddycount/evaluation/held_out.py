"""Which images a model has trained on, so that they do not flatter its figures.

A model's card carries a digest of each. Files are known by content, so the set may be moved, renamed,
relabelled or added to, and the model copied anywhere.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from paddycount import folders
from paddycount.datasets.dataset import UNSPLIT, Dataset, LabelledImage
from paddycount.datasets.splitting import with_validation
from paddycount.detect.model import Model
from paddycount.wording import quantity

CARD_KEY = "training_digests"
_DIGEST_LETTERS = 12


def card_digests(start: Model | None, images: Iterable[LabelledImage]) -> dict[str, str]:
    """For the card of a model that went on from `start`, and trained on these images."""
    return {CARD_KEY: " ".join(sorted({*(_seen(start) if start else ()), *map(_digest, images)}))}


def unseen(images: Sequence[LabelledImage], model: Model) -> list[LabelledImage]:
    seen = _seen(model)
    return [image for image in images if not seen or _digest(image) not in seen]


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


def _digest(image: LabelledImage) -> str:
    return folders.digest(image.path)[:_DIGEST_LETTERS]
