"""A trained network into a shipped model: its threshold and its figures, both from `val`."""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from card import FIGURES_ON, card

import paddycount
from paddycount.boxes import centres
from paddycount.datasets.augment import SamplePool
from paddycount.datasets.reading import read_dataset
from paddycount.detect.detector import Detector
from paddycount.detect.model import WEIGHTS, WORKING_GSD_MM, Model, Settings
from paddycount.exporting.model_file import write_graph
from paddycount.imagery.photo import open_photo
from paddycount.nn.network import Network
from paddycount.training.finishing import draft, finish

SUPPRESSION_IOU = 0.45  # counts a little better than 0.5


def unbiased_threshold(model: Model, data: Path) -> float:
    """The score above which whole val images give as many panicles as their windows' points.

    The boxed windows would not do: they count every piece of a panicle that their edges cut.
    """
    detector, scores, points = Detector(model, floor=0.05), [], 0.0
    for window in json.loads((data / "rice-points.json").read_text()):
        photo = open_photo(data / window["image"])
        found = detector.detect(photo, detector.find_zoom(photo))
        middles, bounds = centres(found.boxes), window["window"]
        scores += found.scores[((middles >= bounds[:2]) & (middles < bounds[2:])).all(1)].tolist()
        points += np.mean([len(labelled) for labelled in window["passes"]])
    return round(sorted(scores, reverse=True)[round(points)], 2)


def rice_figures(path: Path, data: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as run:
        paddycount.count([data / "rice-frames/val", data / "rice-season/val"], run, model=path)
        scorer = [
            sys.executable,
            data.parent / "tools/score_rice.py",
            f"{run}/detections.csv",
            data,
        ]
        figures = json.loads(subprocess.check_output(scorer))
    boxed = paddycount.evaluate(data / "rice-boxes", path, "val").scores.figures()
    own = {name: value for name, value in figures.items() if not name.startswith("passes")}
    return own | {"map50": round(boxed["map50"], 3)}


def settings_for(arch: str) -> Settings:
    return replace(
        Settings.for_arch(arch),
        suppression_iou=SUPPRESSION_IOU,
        working_gsd_mm=WORKING_GSD_MM,
        card=card(arch),
    )


def ship(arch: str, network: Network, sources: list[SamplePool], data: Path) -> Model:
    settings = settings_for(arch)
    unfinished, images = draft(network, settings), read_dataset(data / "rice-boxes").split("val")
    zooms = [Detector(unfinished).find_zoom(open_photo(image.path)) for image in images]
    threshold = unbiased_threshold(unfinished, data)
    model = finish(WEIGHTS / f"{arch}.onnx", network, settings, sources, images, zooms, threshold)
    measured = {"figures": rice_figures(model.path, data), "figures_on": FIGURES_ON}
    return write_graph(model.path, model.onnx, replace(model.settings, card=model.card | measured))
