"""Real-ESRGAN, through spandrel, from a file of weights or the authors' release."""

import hashlib
import pickle
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from paddycount.errors import InputError, UsageError
from paddycount.imagery.raster import Pixels
from paddycount.precision import has_fast_bfloat16

DOWNLOAD = "download"
URL = "https://github.com/xinntao/Real-ESRGAN/releases/download/v0.1.0/RealESRGAN_x4plus.pth"
SHA256 = "4fa0d38905f75ac06eb49a7951b426670021be3018265fd191d2125df9d682f1"


def load_network(weights: str | Path) -> tuple[Callable[[Pixels], Pixels], str]:
    """It, and its weights' SHA-256. Only the word "download" opens a connection."""
    spandrel = _import_spandrel()
    path = download_weights() if weights == DOWNLOAD else Path(weights)
    state = read_weights(path)
    loader = spandrel.ModelLoader("cuda" if torch.cuda.is_available() else "cpu")
    try:
        model = loader.load_from_state_dict(spandrel.canonicalize_state_dict(state))
    except (spandrel.UnsupportedModelError, KeyError, RuntimeError) as error:
        raise InputError(f"{path}: not the weights of a network that spandrel knows") from error
    if model.purpose != "SR" or (model.input_channels, model.output_channels) != (3, 3):
        raise InputError(f"{path}: not a network that enlarges colour images")
    if has_fast_bfloat16() and model.supports_bfloat16:  # a third of the time
        model.to(torch.bfloat16).model.to(memory_format=torch.channels_last)

    def enlarge(pixels: Pixels) -> Pixels:
        batch = torch.tensor(pixels, device=model.device).permute(2, 0, 1)[None] / 255
        large = model(batch.to(model.dtype))[0].permute(1, 2, 0).float() * 255
        return np.ascontiguousarray(large.round().byte().cpu().numpy())

    return enlarge, _sha256(path)


def read_weights(path: Path) -> dict[str, Any]:
    """Tensors only. spandrel's own loader would also take TorchScript, which is code."""
    if not path.is_file():
        raise UsageError(f"{path}: no such file of weights; '{DOWNLOAD}' fetches the authors'")
    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except (
        *(EOFError, LookupError, RuntimeError, TypeError, ValueError),
        *(pickle.UnpicklingError, safetensors.SafetensorError),
    ) as error:
        raise InputError(f"{path}: is damaged, or holds more than weights") from error


def download_weights() -> Path:
    """Into PyTorch's cache, once. A file that fails its checksum is not kept."""
    path = Path(torch.hub.get_dir(), "checkpoints", Path(URL).name)
    if not path.is_file() or _sha256(path) != SHA256:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            torch.hub.download_url_to_file(URL, str(path), hash_prefix=SHA256)
        except (HTTPException, OSError, RuntimeError) as error:
            raise InputError(f"{URL}: the download failed ({error})") from error
    return path


def _import_spandrel() -> Any:
    try:
        import spandrel
    except (OSError, RuntimeError) as error:
        raise UsageError(
            f"spandrel needs a torchvision that was built for torch {torch.__version__} ({error}). "
            "Install torch and torchvision together, from one index."
        ) from error
    return spandrel


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
