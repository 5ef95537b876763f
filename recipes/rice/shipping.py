"""A trained network into a shipped model: its threshold and its figures, both from `val`."""

import json
import runpy
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from card import FIGURES_ON, card
from detectors import SIZE_WEIGHT

import paddycount
from paddycount.datasets.augment import SamplePool
from paddycount.datasets.reading import read_dataset
from paddycount.detect.detail import LEAST_DETAIL
from paddycount.detect.detector import Detector
from paddycount.detect.model import WEIGHTS, WORKING_GSD_MM, Model, Settings
from paddycount.exporting.model_file import write_graph
from paddycount.imagery.photo import open_photo
from paddycount.nn.network import Network
from paddycount.training.finishing import draft, finish

THRESHOLD = 0.42  # for checking the 8-bit form, before `val_threshold` sets the real one
SUPPRESSION_IOU = 0.4
TILE_PX = {"swift": 2048, "cblp": 1664}  # a 20-megapixel frame is one tile
VAL_BIAS = -0.022  # a little under, since other fields bring more false panicles than val does
FIGURES = (
    *("elsewhere_count_error", "elsewhere_f1", "elsewhere_false_per_image", "count_error", "bias"),
    *("r2", "f1", "false_per_image", "boxes_on_mask", "mask_in_boxes"),
)


def scorer(data: Path) -> dict:
    return runpy.run_path(str(data.parent / "tools/score_rice.py"))


def val_threshold(model: Model, data: Path) -> float:
    """The score above which whole val images give nearly as many panicles as their points."""
    detector, found = Detector(model, floor=0.15), {}
    windows, score = json.loads((data / "rice-points.json").read_text()), scorer(data)
    for name in {window["image"] for window in windows}:
        photo = open_photo(data / name)
        found[photo.path.stem] = detector.detect(photo, detector.find_zoom(photo))

    def bias(threshold: float) -> float:
        boxes = {name: one.above(threshold).boxes for name, one in found.items()}
        return abs(score["score_windows"](boxes, windows)["bias"] - VAL_BIAS)

    return float(min(np.arange(25, 65) / 100, key=bias))


def rice_figures(path: Path, data: Path) -> dict[str, float]:
    folders = [data / name for name in ("rice-frames/val", "rice-season/val", "rice-elsewhere")]
    with tempfile.TemporaryDirectory() as run:
        paddycount.count(folders, run, model=path)
        figures = scorer(data)["score"](Path(run, "detections.csv"), data)
    boxed = paddycount.evaluate(data / "rice-boxes", path, "val").scores.figures()
    return {name: figures[name] for name in FIGURES} | {"map50": round(boxed["map50"], 3)}


def settings_for(arch: str) -> Settings:
    return Settings(
        arch,
        THRESHOLD,
        SUPPRESSION_IOU,
        tile_px=TILE_PX[arch],
        working_gsd_mm=WORKING_GSD_MM,
        look_range_mm=(WORKING_GSD_MM, WORKING_GSD_MM),
        size_weight=SIZE_WEIGHT,
        least_detail=LEAST_DETAIL,
        card=card(arch),
    )


def ship(arch: str, network: Network, pools: list[SamplePool], data: Path) -> Model:
    settings = settings_for(arch)
    detector = Detector(draft(network, settings))
    images = read_dataset(data / "rice-boxes").split("val")
    zooms = [detector.find_zoom(open_photo(image.path)) for image in images]
    model = finish(WEIGHTS / f"{arch}.onnx", network, settings, pools, images, zooms, THRESHOLD)
    settings = replace(model.settings, threshold=val_threshold(model, data))
    model = write_graph(model.path, model.onnx, settings)
    measured = {"figures": rice_figures(model.path, data), "figures_on": FIGURES_ON}
    print(arch, settings.threshold, model.card["arithmetic"], measured["figures"], flush=True)
    return write_graph(model.path, model.onnx, replace(settings, card=model.card | measured))
