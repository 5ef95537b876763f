"""Against a real scheduler and two worker processes on loopback, with the shipped model."""

import json
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from survey.dots import read_table, save_dots, save_mosaic, tables

import paddycount
from paddycount.simulate.scene import random_scene

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the workers' processes."""
    card, started = tmp_path / "scheduler.json", []
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", card]
        started.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path)
        deadline = time.monotonic() + 120
        while not card.exists() or not card.read_text().endswith("}"):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, started
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_tables_though_a_worker_is_killed(cluster, tmp_path):
    address, (_, *workers) = cluster
    scenes = (random_scene(seed, 256, 1.5) for seed in range(20))
    pixels, card = next(s.pixels for s in scenes if len(s.boxes) > 15), tmp_path / "card"
    card.mkdir()
    for number in range(12):
        Image.fromarray(pixels[number:]).save(card / f"{number}.jpg")
    (card / "empty.jpg").touch()
    save_mosaic(card / "m.tif", np.tile(pixels, (1, 9, 1)), gsd_mm=1.5)

    def kill_one(done, total):
        if done >= 3:
            workers[0].kill()

    paddycount.count(card, tmp_path / "here", gsd=1.5)
    run = paddycount.count(card, tmp_path / "there", gsd=1.5, cluster=address, progress=kill_one)
    assert tables(tmp_path / "there") == tables(tmp_path / "here")
    assert len(run.errors) == 1
    assert read_table(tmp_path / "there/detections.csv")


def test_a_scheduler_that_dies_gives_one_message(cluster, tmp_path):
    address, (scheduler, *_) = cluster
    for number in range(40):
        save_dots(tmp_path / "card" / f"{number}.jpg", number)
    script = (
        "import os, sys, paddycount.survey.counting as counting\n"
        "settle = counting.Counter._settle\n"
        "def kill(*given):\n"
        f"    os.kill({scheduler.pid}, 9)\n"
        "    counting.Counter._settle = settle\n"
        "    return settle(*given)\n"
        "counting.Counter._settle = kill\n"
        "import paddycount.__main__"
    )
    arguments = ["count", tmp_path / "card", "--out", tmp_path / "run", "--cluster", address]
    call = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(call, capture_output=True, text=True, timeout=200)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert "the same command resumes" in done.stderr


def test_an_address_where_nothing_answers(card, out, monkeypatch):
    monkeypatch.setattr("paddycount.survey.cluster.CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(paddycount.UsageError, match="no Dask scheduler answers"):
            paddycount.count(card, out, cluster=f"127.0.0.1:{reserved.getsockname()[1]}")


def test_a_cluster_with_no_worker_says_what_it_waits_for(card, out, detector, caplog):
    def give_up(done, total):
        raise KeyboardInterrupt

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **local) as idle, pytest.raises(KeyboardInterrupt):
        paddycount.count(card, out, cluster=idle.scheduler_address, progress=give_up)
    assert "Waiting for a worker" in caplog.text
