"""Scoring a model on labelled images, through the same path that counts them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from paddycount.boxes import Detections
from paddycount.datasets.dataset import UNSPLIT, LabelledImage
from paddycount.datasets.reading import read_dataset, without_damaged
from paddycount.detect.detector import Detector
from paddycount.detect.model import Model, load_model
from paddycount.evaluation.held_out import split_as_trained, unseen
from paddycount.evaluation.metrics import Scores, score
from paddycount.imagery.photo import open_photo

MAP_FLOOR = 0.001  # mAP ranks nearly every box


@dataclass(frozen=True)
class Evaluation:
    model: Model
    split: str
    images: Sequence[LabelledImage]
    found: Sequence[Detections]
    scores: Scores
    notes: Sequence[str]
    unread: Sequence[str] = ()  # each file that was left out, with the cause


def detect_all(
    model: Model, images: Sequence[LabelledImage], zooms: Sequence[float] | None = None
) -> list[Detections]:
    """With no zooms given, each is found from its image."""
    detector = Detector(model, floor=MAP_FLOOR)

    def detect(index: int) -> Detections:
        photo = open_photo(images[index].path)
        return detector.detect(photo, zooms[index] if zooms else detector.find_zoom(photo))

    with ThreadPoolExecutor(detector.workers) as pool:
        return list(pool.map(detect, range(len(images))))


def score_model(
    model: Model, images: Sequence[LabelledImage], zooms: Sequence[float] | None = None
) -> Scores:
    return score(detect_all(model, images, zooms), [i.boxes for i in images], model.threshold)


def evaluate(
    data: str | Path, model: str | Path | None = None, split: str | None = None
) -> Evaluation:
    """Measure a model on labelled images, which it sees just as `count` would.

    Args:
        data: Labelled images, in any format that `read_dataset` reads.
        model: A shipped model's name, a model file, or the folder that `train` left.
        split: By default `val`, else `test`, else the only one. Of a set with no splits, the
            default is what the model did not train on, and "all" is every image.

    Returns:
        `scores`, whose `figures()` are the command's; the `split` and its `images`; what was
        `found` in each; and `notes` and `unread`, which say what was left out.
    """
    loaded, dataset = load_model(model), read_dataset(Path(data))
    if UNSPLIT in dataset.splits and split != UNSPLIT:
        dataset = split_as_trained(without_damaged(dataset), loaded, split)
    else:
        dataset = without_damaged(dataset, split or dataset.scored_split)
    split = split or dataset.scored_split
    images, notes = dataset.split(split), list(dataset.notes)
    if seen := len(images) - len(unseen(images, loaded)):
        notes.append(f"The model trained on {seen:,} of these images, which flatters its figures.")
    found = detect_all(loaded, images)
    scores = score(found, [image.boxes for image in images], loaded.threshold)
    return Evaluation(loaded, split, images, found, scores, notes, dataset.unread)
