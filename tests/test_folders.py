"""The policy for output folders."""

import os
from pathlib import Path

import pytest

from paddycount.errors import UsageError
from paddycount.folders import BusyError, FileInUseError, publishing, resuming

RESULTS = ("*.csv", "page.html")


def publish(folder, files):
    notes = []
    with publishing(folder, RESULTS, notes) as staging:
        for name, text in files.items():
            (staging / name).write_text(text)
    return notes


def held(folder):
    return {p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("[!.]*.*")}


def test_results_are_replaced_or_removed_and_other_files_left(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    publish(tmp_path, {"a.csv": "1", "b.csv": "1", "page.html": "1"})
    assert publish(tmp_path, {"a.csv": "2", "page.html": "1"}) == []
    assert held(tmp_path) == {"a.csv": "2", "page.html": "1", "notes.txt": "mine"}


def test_a_users_file_is_refused_and_an_edited_result_is_kept(tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(UsageError, match=r"a\.csv"):
        publish(tmp_path, {"a.csv": "1"})
    (tmp_path / "a.csv").unlink()
    publish(tmp_path, {"a.csv": "1"})
    (tmp_path / "a.csv").write_text("edited")
    [note] = publish(tmp_path, {"a.csv": "1"})
    assert (held(tmp_path), "kept-1" in note) == ({"a.csv": "1", "kept-1/a.csv": "edited"}, True)


def test_results_from_before_the_ledger_are_known_by_their_page(tmp_path):
    page = '<!doctype html>\n<html lang="en" data-generator="paddycount">'
    (tmp_path / "page.html").write_text(page)
    (tmp_path / "a.csv").write_text("old")
    publish(tmp_path, {"a.csv": "new"})
    assert held(tmp_path) == {"a.csv": "new", "kept-1/a.csv": "old", "kept-1/page.html": page}


@pytest.mark.parametrize("in_use", ["a.csv", "c.csv"])
def test_a_file_that_cannot_be_replaced_leaves_all_as_it_was(tmp_path, monkeypatch, in_use):
    def replace(source, target, replace=os.replace):
        if Path(target) == tmp_path / in_use:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    publish(tmp_path, before := {"a.csv": "1", "c.csv": "1", "page.html": "1"})
    after = dict.fromkeys(["a.csv", "b.csv", "c.csv", "page.html"], "2")
    with monkeypatch.context() as patch, pytest.raises(FileInUseError, match=f"close {in_use}"):
        patch.setattr(os, "replace", replace)
        publish(tmp_path, after)
    assert held(tmp_path) == before
    assert (publish(tmp_path, after), held(tmp_path)) == ([], after)


def test_one_plan_resumes_and_another_is_refused(tmp_path):
    with resuming(tmp_path, "plan.json", {"epochs": 3}):
        (tmp_path / "work.bin").touch()
        with pytest.raises(BusyError), resuming(tmp_path, "plan.json", {"epochs": 3}):
            pass
    with resuming(tmp_path, "plan.json", {"epochs": 3.0}):
        pass
    other = resuming(tmp_path, "plan.json", {"epochs": 4})
    with pytest.raises(UsageError, match="other labels or settings"), other:
        pass
