import html
import re
from types import SimpleNamespace

import numpy as np
import pytest
from labelled_photos import write_photo, write_text, write_yolo
from running import run_process

from paddycount import UsageError, make_dataset
from paddycount.boxes import Detections
from paddycount.datasets.dataset import LabelledImage
from paddycount.evaluation.metrics import score
from paddycount.evaluation.page import write_evaluation
from paddycount.evaluation.scoring import Evaluation
from paddycount.training.curves import write_curves


def row_of_boxes(count):
    return np.array([[10 * n, 0, 10 * n + 8, 8] for n in range(count)], np.float32).reshape(-1, 4)


def evaluation(folder, true, counted):
    images = [
        LabelledImage(write_photo(folder / f"={n}&lt.png"), row_of_boxes(count))
        for n, count in enumerate(true)
    ]
    found = [Detections(row_of_boxes(count), np.full(count, 0.9, np.float32)) for count in counted]
    scores = score(found, [image.boxes for image in images], 0.5)
    return Evaluation(SimpleNamespace(name="<b>", threshold=0.5), "val", images, found, scores, [])


def test_an_evaluation_gives_the_line_and_the_worst_images_first(tmp_path):
    page = write_evaluation(evaluation(tmp_path, [2, 4, 6], [1, 4, 10]), tmp_path / "out")
    text = page.read_text("utf-8")
    # By hand: slope 18/8, through the means (4, 5); R² = 18² / (8 × 42).
    assert "2.25 × true − 4.0, <b>R² = 0.96" in text
    assert re.findall(r"Counted \d+ of [^<]+", text) == [
        "Counted 10 of 6: 0 missed, 4 false",
        "Counted 1 of 2: 1 missed, 0 false",
    ]
    assert "&lt;b&gt; on 3 images" in text
    assert page.with_suffix(".csv").read_text().splitlines()[1] == "'=0&lt.png,2,1,1,0"
    assert len((tmp_path / "out/precision_recall.csv").read_text().splitlines()) == 102


def test_no_true_box_still_gives_a_page_and_a_users_file_is_kept(tmp_path):
    result = evaluation(tmp_path, [0], [0])
    for _ in range(2):
        assert "No true box" in write_evaluation(result, tmp_path / "out").read_text("utf-8")
    write_text(tmp_path / "evaluation.csv", "mine")
    with pytest.raises(UsageError, match=r"evaluation\.csv"):
        write_evaluation(result, tmp_path)


def test_curves_pass_over_gaps_and_unused_losses(tmp_path):
    rows = [
        {"step": 1, "minutes": 0.1, "box_loss": 2.0, "mask_loss": 0.0},
        {"step": 2, "minutes": 0.2, "box_loss": float("nan"), "mask_loss": 0.0, "val_map50": 0.0},
    ]
    write_curves(tmp_path / "curves.html", rows)
    text = (tmp_path / "curves.html").read_text("utf-8")
    assert re.findall("<h2>(.*)</h2>", text) == ["mAP@0.5 on val", "Box loss"]


def test_the_sheet_says_what_was_dropped_as_text(tmp_path):
    source = write_yolo(tmp_path / "in", ["a.png"])
    write_text(source / "a.txt", "0 .5 .5 .1 .1\n1 .2 .2 .1 .1")
    write_text(source / "classes.txt", "panicle\n<i>weed")
    make_dataset(source, tmp_path / "out")
    text = (tmp_path / "out/dataset.html").read_text("utf-8")
    assert "<i>" not in text
    assert "their class, '<i>weed': 1" in html.unescape(text)
    assert 'd="M90.0 45.0H110.0V55.0H90.0Z"' in text


def test_evaluate_scores_all_of_an_unsplit_set_without_torch(tmp_path):
    source = write_yolo(tmp_path / "in", ["a.png", "b.png"])
    done = run_process("evaluate", source, "--json", "--out", tmp_path / "out", torch=False)
    assert done.returncode == 0
    assert done.stdout.startswith('{"split": "all", "images": 2')
    assert (tmp_path / "out/evaluation.html").exists()


def test_the_ends_of_a_datasets_histograms_are_not_cut_off(tmp_path, browser):
    make_dataset(write_yolo(tmp_path / "in", ["a.png", "b.png", "c.png"]), tmp_path / "out")
    with browser.new_page() as page:
        page.goto((tmp_path / "out/dataset.html").as_uri())
        chart = page.locator(".distribution svg").first
        assert chart.evaluate("svg => getComputedStyle(svg).overflow") == "visible"
