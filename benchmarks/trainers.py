"""Training paddycount or a peer from scratch, and scoring either with paddycount's evaluator.

A finished run keeps its figures in its folder, and is not repeated. A stopped one starts again,
since its time would otherwise be wrong.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
from measuring import COMMAND, measure
from network_costs import SIDE_PX, median_ms, network_costs

import paddycount
from paddycount.boxes import Detections
from paddycount.detect.detector import Detector
from paddycount.evaluation.metrics import score
from paddycount.exporting.model_file import read_weights
from paddycount.nn.network import fuse

PEER = Path(__file__).with_name("peer_training.py")
TEST_FIGURES = ("map50", "map50_95")


def options_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="in YOLO layout, with train, val and test")
    parser.add_argument("--peer-python", required=True, help="has peer-requirements.txt installed")
    parser.add_argument("--work", type=Path, required=True, help="keeps finished runs")
    return parser


def kept(run, options, name, minutes=None):
    """The figures of `run`, which is `peer_run` or `own_run`."""
    folder = options.work / f"{run.__name__}-{name}-{minutes or 'default'}"
    if not (figures := folder / "figures.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        figures.write_text(json.dumps(run(options, folder, name, minutes)))
    return json.loads(figures.read_text())


def peer_run(options, folder, name, minutes):
    measure(options.peer_python, PEER, name, folder, options.data, minutes or 0)
    result = json.loads((folder / "peer.json").read_text())
    images, boxes = paddycount.read_dataset(options.data).split("test"), result.pop("boxes")
    rows = [np.array(boxes[image.path.name], np.float32).reshape(-1, 5) for image in images]
    found = [Detections(one[:, :4], one[:, 4]) for one in rows]
    figures = score(found, [image.boxes for image in images], 0.25).figures()
    return result | {key: figures[key] for key in TEST_FIGURES}


def own_run(options, folder, arch, minutes):
    """The time is the whole command's: start-up, validation, quantising and writing included."""
    budget = ("--minutes", minutes) if minutes else ()
    command = COMMAND, "train", options.data, "--out", folder, "--arch", arch, "--init", "none"
    seconds = measure(*command, *budget).seconds
    evaluation = paddycount.evaluate(options.data, folder, "test")
    model, figures = evaluation.model, evaluation.scores.figures()
    return network_costs(fuse(read_weights(model.weights_path, arch))) | {
        "seconds": seconds,
        "file_bytes": model.path.stat().st_size,
        "runtime_ms": runtime_ms(model),
        **{key: figures[key] for key in TEST_FIGURES},
    }


def runtime_ms(model):
    """The network as `count` runs it, on one core."""
    run = Detector(model).warm_up()
    pixels = np.random.default_rng(0).integers(0, 256, (1, SIDE_PX, SIDE_PX, 3), np.uint8)
    return median_ms(lambda: run(pixels))
