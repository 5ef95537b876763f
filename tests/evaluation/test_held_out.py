import shutil
from types import SimpleNamespace

import pytest
from labelled_photos import write_yolo
from running import run_command

import paddycount
from paddycount.evaluation.held_out import card_digests, unseen
from paddycount.training.recipe import Recipe


def add_photos(folder, numbers):
    for number in numbers:
        write_yolo(folder, [f"{number}.png"], (96, 96), [(number, 10, number + 28, 38)])
    return folder


def scored(*arguments):
    result = paddycount.evaluate(*arguments)
    return result.split, {image.path.stem for image in result.images}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unsplit")
    data = add_photos(folder / "set", range(10))
    return data, paddycount.train(data, folder / "out", epochs=0.1, recipe=Recipe(crop_px=64))


def test_an_unsplit_set_is_scored_on_what_training_held_out(trained):
    data, model = trained
    split, held_out = scored(data, model.path)
    assert (split, len(held_out)) == ("val", 1)
    card = run_command("info", "--model", model.path)[1]
    assert "on 9 images" in card and "digests" not in card
    # Another model can be set beside it on the same images, and by default gets them all.
    assert scored(data, model.path, "val") == scored(data, None, "val") == ("val", held_out)
    assert scored(data) == ("all", set("0123456789"))
    assert scored(data, model.path, "train")[1] == set("0123456789") - held_out
    assert "trained on 9 of these" in paddycount.evaluate(data, model.path, "all").notes[-1]


def test_it_holds_when_the_set_moves_and_grows_and_the_model_is_copied(trained, tmp_path):
    data, model = trained
    grown = add_photos(shutil.copytree(data, tmp_path / "grown"), [11, 12])
    copy = shutil.copy(model.path, tmp_path / "copy.onnx")
    assert scored(grown, copy)[1] == scored(data, copy)[1] | {"11", "12"}


def test_training_on_tiles_counts_as_training_on_their_photos(tmp_path):
    data = add_photos(tmp_path / "set", range(10))
    made = paddycount.make_dataset(data, tmp_path / "tiles", tile=64)
    model = SimpleNamespace(card=card_digests(None, paddycount.read_dataset(tmp_path / "tiles")))
    left = unseen(paddycount.read_dataset(data).split("all"), model)
    held_out = {tile.path.stem[0] for name in ("val", "test") for tile in made.split(name)}
    assert {photo.path.stem for photo in left} == held_out and len(held_out) == 2
