import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import torch
from labelled_photos import white_bounds, write_yolo
from PIL import Image

from paddycount import InputError, make_dataset
from paddycount.datasets import esrgan
from paddycount.datasets.super_resolution import Upscaler


class Repeater:
    """Stands in for the network, and is stopped at its nth piece."""

    def __init__(self, stop_at=None):
        self.calls, self.stop_at = 0, stop_at

    def __call__(self, pixels):
        self.calls += 1
        if self.calls == self.stop_at:
            raise KeyboardInterrupt
        return pixels.repeat(4, 0).repeat(4, 1)


@pytest.mark.parametrize("scale", [1, 2])
def test_pieces_join_without_seams_and_a_stopped_run_repeats_none(tmp_path, scale):
    box, out, reports = (250, 20, 590, 70), tmp_path / "out", []
    source = write_yolo(tmp_path / "in", ["train/a.png", "val/b.png"], (800, 90), [box])
    make = partial(make_dataset, source, out, tile=0, augment=1, super_scale=scale)
    with pytest.raises(KeyboardInterrupt):
        make(super_resolve=Upscaler(Repeater(stop_at=3), "weights"))
    rest = Repeater()
    made = make(super_resolve=Upscaler(rest, "weights"), progress=lambda *r: reports.append(r))
    assert rest.calls == 1
    left_px = reports[-1][2]
    assert reports[-2:] == [("Super-resolving", 0, left_px), ("Super-resolving", left_px, left_px)]

    assert sorted(path.name for path in (out / "images").glob("*/*")) == [
        *("a.png", "a_aug1.jpg", "a_sr.jpg", "b.png")
    ]
    copy = made.split("train")[-1]
    with Image.open(copy.path) as image:
        assert white_bounds(image) == [scale * edge for edge in box]
        assert (np.asarray(image)[..., 0] > 128).sum() == 340 * 50 * scale**2
    np.testing.assert_allclose(copy.boxes, [np.multiply(box, scale)], atol=0.01)


def test_weights_load_as_tensors_only(tmp_path):
    torch.save({"params_ema": {"w": torch.ones(2)}}, tmp_path / "good.pth")
    torch.save({"params_ema": torch.nn.ReLU()}, tmp_path / "object.pth")
    (tmp_path / "text.pth").write_text("<html>Not found</html>")
    assert esrgan.read_weights(tmp_path / "good.pth")["params_ema"]["w"].sum() == 2
    for name in ("object.pth", "text.pth"):
        with pytest.raises(InputError, match="more than weights"):
            esrgan.read_weights(tmp_path / name)


def test_a_download_is_kept_only_if_its_checksum_is_right(tmp_path, monkeypatch):
    served, cache = tmp_path / "w.pth", tmp_path / "cache"
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    monkeypatch.setattr(esrgan, "URL", f"http://127.0.0.1:{server.server_port}/w.pth")
    monkeypatch.setattr(esrgan, "SHA256", hashlib.sha256(b"weights").hexdigest())
    monkeypatch.setenv("TORCH_HOME", str(cache))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        with pytest.raises(InputError, match="404"):
            esrgan.download_weights()
        served.write_bytes(b"altered")
        with pytest.raises(InputError, match="invalid hash"):
            esrgan.download_weights()
        assert not list(cache.rglob("*.*"))
        served.write_bytes(b"weights")
        assert esrgan.download_weights().read_bytes() == b"weights"
        served.unlink()
        assert esrgan.download_weights().is_relative_to(cache)
    finally:
        server.shutdown()
        server.server_close()
