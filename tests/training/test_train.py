"""The trainer from files to a model that counts, on discs that a small network learns at once."""

import json

import cv2
import numpy as np
import pytest
import torch
from running import run_process

import paddycount
from paddycount.datasets.augment import Sample, SamplePool
from paddycount.detect.runtime import OnnxRuntime, OpenVino
from paddycount.exporting.model_file import read_weights
from paddycount.exporting.onnx_export import to_onnx
from paddycount.nn.network import build_network
from paddycount.training import fitting
from paddycount.training.recipe import Budget, Recipe
from paddycount.training.train import train

SMALL = Recipe(crop_px=96, batch=4)


def discs(seed):
    rng, pixels, boxes = np.random.default_rng(seed), np.full((128, 128, 3), 50, np.uint8), []
    for cell in rng.permutation(9)[: rng.integers(2, 9)]:
        centre, radius = 22 + 42 * np.array(divmod(cell, 3)), int(rng.integers(9, 16))
        cv2.circle(pixels, centre.tolist(), radius, (220, 200, 90), -1)
        boxes.append([*(centre - radius), *(centre + radius + 1)])
    return Sample(pixels, np.float32(boxes))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("discs")
    for split, seeds in {"train": range(16), "val": range(20, 26), "test": range(30, 36)}.items():
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
        for seed in seeds:
            sample = discs(seed)
            cv2.imwrite(str(folder / f"images/{split}/{seed}.png"), sample.pixels[..., ::-1])
            near, far = np.hsplit(sample.boxes / 128, 2)
            rows = np.column_stack([np.zeros(len(near)), (near + far) / 2, far - near])
            np.savetxt(folder / f"labels/{split}/{seed}.txt", rows, "%g")
    splits = "".join(f"{split}: images/{split}\n" for split in ("train", "val", "test"))
    (folder / "data.yaml").write_text(splits + "names: [panicle]\n")
    return folder / "data.yaml"


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    return train(data, tmp_path_factory.mktemp("model"), init="none", epochs=25, recipe=SMALL)


def test_a_model_trained_from_scratch_counts_unseen_images(data, trained, tmp_path):
    figures = json.loads(
        run_process("evaluate", data, "--model", trained.path, "--split", "test", "--json").stdout
    )
    assert figures["map50"] > 0.9 and figures["count_mae"] < 0.7
    assert {"precision", "recall", "map50_95", "count_rmse", "count_r2"} <= figures.keys()

    paddycount.count(data.parent / "images/test", tmp_path, model=trained.path)
    found = len((tmp_path / "detections.csv").read_text().splitlines()) - 1
    assert found == pytest.approx(sum(len(discs(seed).boxes) for seed in range(30, 36)), abs=4)


def test_training_goes_on_from_a_model(data, trained, tmp_path):
    model = train(data, tmp_path, init=trained.path, epochs=1, recipe=SMALL)
    assert model.card["figures"]["map50"] > 0.6


def test_another_run_never_overwrites_a_model(data, trained):
    with pytest.raises(paddycount.UsageError, match="Choose another --out"):
        train(data, trained.path.parent, init="none", epochs=3, recipe=SMALL)
    assert trained.path.read_bytes() == trained.onnx


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"loss": "l2"}, "l2"), ({"arch": "yolo9"}, "yolo9"), ({"minutes": 0}, "budget")],
)
def test_wrong_calls_are_named_and_leave_nothing(data, tmp_path, options, cause):
    with pytest.raises(paddycount.UsageError, match=cause):
        train(data, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_weights_that_are_not_safetensors_are_refused(tmp_path):
    torch.save(build_network("swift").state_dict(), tmp_path / "model.safetensors")
    with pytest.raises(paddycount.InputError, match=r"model\.safetensors"):
        read_weights(tmp_path / "model.safetensors", "swift")


@pytest.mark.parametrize("optimiser", ["muon", "sgd"])
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, monkeypatch, optimiser):
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    sources, seen = [SamplePool([discs(0), discs(1)])], []
    recipe = Recipe(crop_px=64, batch=2, optimiser=optimiser)

    def fit(name, progress=None):
        torch.manual_seed(0)
        network = build_network("swift")
        return fitting.fit(network, sources, recipe, Budget(8), tmp_path / name, progress=progress)

    def die(spent, row):
        if spent > 0.5:
            raise MemoryError

    with pytest.raises(MemoryError):
        fit("broken", die)
    resumed, _ = fit("broken", lambda spent, row: seen.append(spent))
    assert seen == [5 / 8, 6 / 8, 7 / 8, 1]
    torch.testing.assert_close(resumed.state_dict(), fit("unbroken")[0].state_dict())


def test_two_processes_train_one_model(data, tmp_path):
    run = run_process(
        "train", data, "--out", tmp_path, "--init", "none", "--epochs", 1, "--devices", 2
    )
    assert run.returncode == 0, run.stderr
    assert json.loads(run_process("info", "--model", tmp_path, "--json").stdout)["arch"] == "swift"


@pytest.mark.parametrize("arch", ["swift", "cblp", "yolo11n"])
def test_both_runtimes_agree_with_pytorch_at_any_size(arch):
    torch.manual_seed(0)
    network = build_network(arch)
    images = np.random.default_rng(0).integers(256, size=(2, 160, 64, 3), dtype=np.uint8)
    with torch.no_grad():
        planes = torch.from_numpy(images).permute(0, 3, 1, 2) / 255
        for _ in range(20):  # lets batch normalisation learn the images' statistics
            network(planes)
        expected = network.eval()(planes).numpy()
    graph = to_onnx(network)
    for runtime in (OpenVino(graph, 1), OnnxRuntime(graph, "CPUExecutionProvider")):
        np.testing.assert_allclose(runtime(images), expected, rtol=1e-3, atol=1e-4)


def test_info_gives_the_fused_size():
    size = json.loads(run_process("info", "--arch", "cblp", "--json").stdout)
    assert (size["parameters"], round(size["gflops"], 3)) == (1_608_352, 6.054)
