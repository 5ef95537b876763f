import signal
import subprocess
import sys

import httpx
import numpy as np
import pytest
import simplejpeg
from PIL import Image
from review.field import dot, field
from survey.dots import counts

import paddycount


@pytest.mark.parametrize(
    ("url", "headers"),
    [
        ("http://127.0.0.1:8000/api/threshold", {}),
        ("http://127.0.0.1:8000/secre/api/threshold", {}),
        ("http://127.0.0.1:8000/稲/api/threshold", {}),
        ("api/threshold", {"Host": "127.0.0.1.example:8000"}),
        ("api/threshold", {"Origin": "http://127.0.0.1:8001"}),
        ("api/threshold", {"Origin": "null"}),
    ],
)
def test_other_pages_and_hosts_are_refused(user, out, url, headers):
    """The client calls the application in this process: nothing is sent anywhere."""
    assert user.client.post(url, json={"value": 0.9}, headers=headers).status_code == 403
    assert user.client.get(url.replace("threshold", "run"), headers=headers).status_code == 403
    assert not (out / "corrections.sqlite").exists()


def test_no_request_reaches_another_file(user, out, tmp_path):
    for path in (
        "%2e%2e/api.py",
        "leaflet/..%2f..%2fapi.py",
        "run.sqlite",
        "api/images/a.png/boxes",
    ):
        assert user.client.get(path).status_code == 404
    (tmp_path / "private.txt").write_text("private")
    (out / "report.html").unlink()
    (out / "report.html").symlink_to(tmp_path / "private.txt")
    assert user.client.get("report").status_code == 404


@pytest.mark.parametrize(
    "new",
    ["[1, 2, 3]", "[NaN, 0, 9, 9]", "[9, 9, 1, 1]", "[900, 0, 1e300, 9]", '"x"', " " * 10**6],
    ids=range(6),
)
def test_a_wrong_box_is_refused(user, new):
    url, headers = f"api/images/{user.key}/box", {"Content-Type": "application/json"}
    answer = user.client.post(url, content=f'{{"new": {new}}}', headers=headers)
    assert answer.is_client_error and len(user.shown()) == 72


def test_tiles_show_the_image_and_a_changed_image_is_refused(user, open_review, card, out):
    jpeg = user.client.get(f"api/images/{user.key}/tiles/0/1/0").content
    assert np.abs(simplejpeg.decode_jpeg(jpeg)[:, :256] - field()[:, 512:].astype(int)).mean() < 2
    Image.fromarray(field()[::-1]).save(card / "a.png")
    answer = open_review(out).client.get(f"api/images/{user.key}/tiles/0/1/0")
    assert "changed since it was counted" in answer.json()["detail"]


def test_a_folder_that_is_no_run_is_refused(open_review, card):
    with pytest.raises(paddycount.UsageError, match="not a folder written by"):
        open_review(card)
    assert sorted(path.name for path in card.iterdir()) == ["a.png", "b.png"]


def test_a_killed_review_loses_nothing_and_the_next_writes_the_tables(user, out):
    command = [sys.executable, "-c", "from paddycount.cli.main import main; main()"]
    for number, ending in enumerate((signal.SIGKILL, signal.SIGTERM), 1):
        with subprocess.Popen(
            [*command, "review", out, "--no-browser"], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                link = server.stdout.readline().split()[-1]
                assert link.startswith("http://127.0.0.1:")
                url, body = f"{link}api/images/{user.key}/box", {"new": dot(64 * number, 64)}
                httpx.post(url, json=body, trust_env=False, timeout=60).raise_for_status()
            finally:
                server.send_signal(ending)
            server.communicate()
    assert server.returncode == 0 and counts(out)["a.png"] == "74"
