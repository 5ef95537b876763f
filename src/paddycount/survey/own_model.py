"""A model of the user's own, which the run keeps a copy of so that it stands alone."""

import hashlib
import shutil
from pathlib import Path, PureWindowsPath

from paddycount.detect.model import DEFAULT, SHIPPED
from paddycount.errors import UsageError
from paddycount.files import replacing
from paddycount.survey.moving import places
from paddycount.survey.records import RunSettings

MODELS_FOLDER = "models"


def find_model(folder: Path, settings: RunSettings) -> str | None:
    """What to give `--model` for the one that counted the run. None if its file is gone."""
    source = settings.model_source or DEFAULT
    if source in SHIPPED:
        return source
    # The user's file comes before the copy, because a cluster's workers can see it too.
    for path in (*places(source, settings, folder), _copy(folder, settings).absolute()):
        if path.is_file() and _sha256(path) == settings.model_sha256:
            return str(path)
    return None


def model_label(settings: RunSettings) -> str:
    """Training calls every model `model.onnx`, so that one goes by its folder."""
    if settings.model_name != "model.onnx" or not settings.model_source:
        return settings.model_name
    return "/".join(PureWindowsPath(settings.model_source).parts[-2:])  # it reads both slashes


def require_model(folder: Path, settings: RunSettings, option: str) -> str:
    if source := find_model(folder, settings):
        return source
    raise UsageError(
        f"{folder} was counted with {settings.model_source}, which has changed or is gone. "
        f"Choose a model with {option}."
    )


def keep_model(folder: Path, settings: RunSettings, onnx: bytes | None = None) -> None:
    """Copy it into the run, with the weights that adapting starts from.

    `onnx` is the model as it was loaded, whatever becomes of its file during a long count.
    """
    copy = _copy(folder, settings)
    if copy.exists() or (settings.model_source or DEFAULT) in SHIPPED:
        return
    source = find_model(folder, settings)
    if not (onnx := onnx or (Path(source).read_bytes() if source else None)):
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    if source and (weights := Path(source).with_suffix(".safetensors")).is_file():
        with replacing(copy.with_suffix(".safetensors")) as partial:
            shutil.copyfile(weights, partial)
    with replacing(copy) as partial:
        partial.write_bytes(onnx)


def _copy(folder: Path, settings: RunSettings) -> Path:
    return folder / MODELS_FOLDER / settings.model_sha256[:12] / Path(settings.model_name).name


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
