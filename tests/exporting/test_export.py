import re
import sys

import numpy as np
import pytest
from labelled_photos import write_text

import paddycount
from paddycount.datasets.augment import Sample, SamplePool
from paddycount.detect.model import load_model
from paddycount.detect.runtime import OnnxRuntime
from paddycount.exporting import formats as exporting
from paddycount.exporting import quantising
from paddycount.exporting.model_file import read_weights, write_graph, write_weights
from paddycount.exporting.onnx_export import to_onnx
from paddycount.nn.network import build_network
from paddycount.simulate.scene import random_scene


@pytest.fixture(autouse=True)
def few_scenes(monkeypatch):
    monkeypatch.setattr(exporting, "_SCENE_SEEDS", exporting._SCENE_SEEDS[:3])


def test_every_format_is_written_and_the_onnx_files_count(tmp_path):
    results = paddycount.export("swift", tmp_path)
    assert {r.format: sorted(path.suffix for path in r.files) for r in results} == {
        "onnx": [".json", ".onnx"],
        "onnx-int8": [".json", ".onnx"],
        "openvino": [".bin", ".json", ".xml"],
        "ncnn": [".bin", ".json", ".param"],
    }
    pixels = random_scene(7, 256, 1.7).pixels[None]
    full, small = (
        OnnxRuntime(load_model(tmp_path / name).onnx, "CPUExecutionProvider")(pixels)[0, 4]
        for name in ("onnx", "onnx-int8")
    )
    assert full.max() > 0.5 and np.corrcoef(full, small)[0, 1] > 0.98


def test_a_users_file_is_not_replaced(tmp_path):
    mine = write_text(tmp_path / "onnx/model.onnx", "mine")
    with pytest.raises(paddycount.UsageError, match="already holds"):
        paddycount.export("swift", tmp_path, formats="onnx")
    assert mine.read_text() == "mine"


@pytest.mark.filterwarnings("error::FutureWarning:nncf")
def test_quantising_does_without_onnx_runtime(monkeypatch):
    """Or the `train` extra would have to install it, over a user's onnxruntime-gpu."""
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(quantising, "CALIBRATION_VIEWS", 4)
    scene = random_scene(7, 256, 1.7)
    pools = [SamplePool([Sample(scene.pixels, scene.boxes)])]
    assert b"QuantizeLinear" in quantising.quantise(to_onnx(build_network("swift")), pools)


def test_an_export_that_lost_accuracy_is_refused_with_both_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "quantise", lambda *_: to_onnx(build_network("swift")))
    shipped = load_model()  # in float, since one that is 8-bit already is passed on as it is
    network = read_weights(shipped.weights_path, "swift")
    write_weights(tmp_path / "model.safetensors", network)
    write_graph(tmp_path / "model.onnx", to_onnx(network), shipped.settings)
    (result,) = paddycount.export(tmp_path / "model.onnx", tmp_path / "out", formats=["onnx-int8"])
    assert not result.files and not list((tmp_path / "out").glob("[!.]*"))
    assert re.fullmatch(r"mAP@0.5 0.0\d+ against 0.\d+, count 0 against \d+", result.comparison)


def test_a_model_without_its_weights_says_which_file_is_missing(tmp_path):
    (alone := tmp_path / "model.onnx").write_bytes(load_model().onnx)
    with pytest.raises(paddycount.InputError, match=r"model\.safetensors is missing"):
        paddycount.export(alone, tmp_path / "out")
