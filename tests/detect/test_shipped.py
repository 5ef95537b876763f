"""The shipped models on simulated scenes that they never saw, and on real data where it is."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import onnx
import pytest

import paddycount
from paddycount.detect.detector import Detector
from paddycount.detect.model import SHIPPED, load_model
from paddycount.evaluation.metrics import score
from paddycount.imagery.raster import ArrayRaster, Size, resize
from paddycount.simulate.scene import random_scene

SEEDS = range(7_000_000, 7_000_012)


@cache
def field(gsd_mm=1.7):
    """The first of the scenes that is well filled with panicles."""
    seed = next(seed for seed in SEEDS if len(random_scene(seed, 256, 1.7).boxes) > 25)
    return random_scene(seed, 1312, gsd_mm)


@pytest.fixture(scope="module", params=SHIPPED)
def model(request):
    return load_model(request.param)


def count(model, pixels, zoom=1.0, **settings):
    detector = Detector(replace(model, settings=replace(model.settings, **settings)))
    raster = ArrayRaster(pixels)
    return len(detector.detect(raster, zoom or detector.find_zoom(raster)).above(model.threshold))


def test_it_finds_simulated_panicles(model):
    scenes, detector = [random_scene(seed, 320, 1.7) for seed in SEEDS], Detector(model, floor=0.01)
    found = [detector.detect(ArrayRaster(scene.pixels), 1.0) for scene in scenes]
    scores = score(found, [scene.boxes for scene in scenes], model.threshold)
    assert scores.figures()["map50"] > 0.5
    assert scores.counted.sum() == pytest.approx(scores.true.sum(), rel=0.2)


def test_moving_the_tile_grid_keeps_the_count(model):
    moved = [np.pad(field().pixels, [(px, 0), (px, 0), (0, 0)]) for px in (0, 128, 288)]
    counts = [count(model, pixels, tile_px=640) for pixels in moved]
    assert min(counts) > 300 and max(counts) < 1.03 * min(counts)


def test_padding_keeps_the_count(model):
    quarters = [field().pixels[y : y + 417, x : x + 417] for y in (0, 430, 860) for x in (0, 860)]
    padded = [np.pad(one, [(64, 100), (32, 160), (0, 0)]) for one in quarters]
    bare, wide = (sum(count(model, one) for one in some) for some in (quarters, padded))
    assert wide == pytest.approx(bare, rel=0.03)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_resolution_does_not_change_the_count(model, factor):
    """While the image stays as fine as the network's own resolution; coarser ones lose panicles."""
    pixels = field(0.85).pixels
    resized = resize(pixels, Size(1312, 1312).zoomed(factor))
    assert count(model, resized, None) == pytest.approx(count(model, pixels, None), rel=0.1)


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (200, 180, 90), (40, 120, 40)])
def test_a_blank_frame_holds_nothing(model, colour):
    assert count(model, np.full((300, 400, 3), colour, np.uint8), None) == 0


def test_scenes_with_no_panicle_count_next_to_nothing(model):
    scenes = [random_scene(seed, 192, 3.5, open_rows=True) for seed in SEEDS]
    scenes += [
        s for seed in range(7_000_100, 7_000_140) if not (s := random_scene(seed, 192)).has_crop
    ]
    counts = [count(model, scene.pixels, None) for scene in scenes if not scene.mask.any()]
    # Each scene is about half a square metre, which would hold some 100 panicles.
    assert len(counts) > 8 and np.mean(counts) <= {"swift": 3, "cblp": 12}[model.name]


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (40, 40)])
def test_tiny_images_are_counted(model, size):
    assert count(model, np.full((*size, 3), 90, np.uint8), None) == 0


@pytest.mark.parametrize("content", [b"", b"\x80\x04cos\nsystem\n.", b"<net><layers/></net>"])
def test_a_file_that_is_no_model_is_refused(tmp_path, content):
    (tmp_path / "strange.onnx").write_bytes(content)
    with pytest.raises(paddycount.InputError, match=r"strange\.onnx"):
        load_model(tmp_path / "strange.onnx")


def test_a_model_of_a_later_format_says_so(tmp_path):
    (tmp_path / "new.onnx").write_bytes(load_model().onnx.replace(b'"format": 2', b'"format": 9'))
    with pytest.raises(paddycount.InputError, match="newer paddycount"):
        load_model(tmp_path / "new.onnx")


def test_counting_needs_no_torch_and_opens_no_connection(tmp_path):
    cv2.imwrite(str(tmp_path / "a.jpg"), random_scene(SEEDS[0], 256).pixels[..., ::-1])
    script = """
import os, sys
for name in ("CI", "OPENVINO_TELEMETRY_OPTOUT"):  # either would hide telemetry
    os.environ.pop(name, None)
sys.addaudithook(lambda event, _: event.startswith(("socket.", "urllib.")) and os._exit(9))
import paddycount
paddycount.count(sys.argv[1] + "/a.jpg", sys.argv[1] + "/run")
assert not {"torch", "openvino_telemetry", "onnxruntime"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, timeout=120)


def test_real_rice(model, shared_data, tmp_path):
    folders = [shared_data / "rice-frames/val", shared_data / "rice-season/val"]
    paddycount.count(folders, tmp_path, model=model.name)
    scorer = [sys.executable, shared_data.parent / "tools/score_rice.py"]
    figures = json.loads(subprocess.check_output([*scorer, tmp_path / "detections.csv"]))
    assert figures["f1"] >= 0.8 and figures["boxes_on_mask"] >= 0.9
    assert figures["count_error"] <= 0.13


def counted(folder, pixels, **options):
    cv2.imwrite(str(folder / "a.png"), pixels[..., ::-1])
    return paddycount.count(folder / "a.png", folder / "run", **options).images[0]


@pytest.mark.parametrize("gsd", [1.7, None])
def test_a_heavily_blurred_crop_gets_no_count_and_the_reason(tmp_path, gsd):
    row = counted(tmp_path, cv2.GaussianBlur(field().pixels, (0, 0), 6 / 1.7), gsd=gsd)
    assert row.count is None and "blurred" in row.status


def test_haze_and_a_wrong_scale_keep_the_count(tmp_path):
    pixels = field().pixels
    plain = counted(tmp_path, pixels, gsd=1.7).count
    hazy = cv2.addWeighted(pixels, 0.75, pixels, 0, 55)
    assert counted(tmp_path, hazy, gsd=1.7).count == pytest.approx(plain, rel=0.1)
    assert counted(tmp_path, pixels, gsd=1.7 * 1.2).count == pytest.approx(plain, rel=0.1)


def test_a_blank_corner_keeps_the_count_elsewhere(model):
    turns = [np.rot90(field().pixels, turn)[:896, :896].copy() for turn in range(4)]
    views, detector = turns + [one.swapaxes(0, 1).copy() for one in turns], Detector(model)

    def in_far_corners():
        found = (detector.detect(ArrayRaster(one), 1.0).above(model.threshold) for one in views)
        return sum((one.boxes[:, 2:] < 320).all(1).sum() for one in found)

    whole = in_far_corners()
    for pixels in views:
        pixels[np.add.outer(np.arange(896), np.arange(896)) > 896] = 0
    # The paper's attention layer reads the whole tile.
    allowed = {"swift": 0.01, "cblp": 0.08}[model.name]
    assert whole > 240 and in_far_corners() == pytest.approx(whole, rel=allowed)


def test_a_model_of_format_1_still_counts(tmp_path):
    graph = onnx.load_from_string(load_model().onnx)
    stored = {"format": 1, "arch": "swift", "threshold": 0.5, "suppression_iou": 0.45}
    stored |= {"tile_px": 1408, "margin_px": 64, "working_gsd_mm": 1.7, "usual_zoom": 1.0}
    stored |= {"look_range_mm": [1.7, 1.7], "card": {}}
    onnx.helper.set_model_props(graph, {"paddycount": json.dumps(stored)})
    onnx.save(graph, tmp_path / "old.onnx")
    row = counted(tmp_path, field().pixels, gsd=1.7, model=tmp_path / "old.onnx")
    assert row.count == pytest.approx(len(field().boxes), rel=0.3)
