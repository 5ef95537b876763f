"""A model file: one ONNX graph, whose metadata says how to use it."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from paddycount.detect.detail import SOFT_BELOW
from paddycount.detect.runtime import WEIGHTS as WEIGHTS
from paddycount.detect.runtime import read_metadata
from paddycount.detect.tiling import GRID_PX
from paddycount.errors import InputError, UsageError

FORMAT = 2  # format 1 lacked `size_weight` and `least_detail`
METADATA_KEY = "paddycount"
SHIPPED = ("swift", "cblp")
DEFAULT = "swift"
WORKING_GSD_MM = 2.0  # of the shipped models, and of any trained on images of known scale
MAX_MODEL_BYTES = 500_000_000


@dataclass(frozen=True)
class Settings:
    arch: str
    threshold: float  # the least score that is counted
    suppression_iou: float = 0.5
    tile_px: int = 1408
    margin_px: int = 64  # of context round a tile's core
    working_gsd_mm: float | None = None  # unknown if the training images' scale was not given
    # With no scale to go by, images are seen at `usual_zoom`, unless the canopy would then look
    # finer or coarser than this range of apparent mm/px.
    usual_zoom: float = 1.0
    look_range_mm: tuple[float, float] = (WORKING_GSD_MM, WORKING_GSD_MM)
    size_weight: float = 0  # how far the panicles' apparent size sets the zoom, against the scale
    least_detail: float = 0  # an image that is more blurred gets no count
    card: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        finest, coarsest = self.look_range_mm
        if not (
            0 < self.threshold < 1
            and 0.1 <= self.suppression_iou <= 1
            and 0 <= 2 * self.margin_px <= self.tile_px - 4 * GRID_PX <= 4096
            and (self.working_gsd_mm is None or 0.05 <= self.working_gsd_mm <= 100)
            and 0 < self.usual_zoom <= 8
            and 0 < finest <= coarsest
            and 0 <= self.size_weight <= 1
            and 0 <= self.least_detail <= SOFT_BELOW
        ):
            raise ValueError("a setting is out of range")

    @staticmethod
    def for_arch(arch: str) -> "Settings":
        """Attention and group normalisation read the whole tile, so their tiles are smaller."""
        return Settings(arch, threshold=0.25, tile_px=1408 if arch == "swift" else 640)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})


@dataclass(frozen=True)
class Model:
    name: str
    path: Path
    onnx: bytes = field(repr=False)
    settings: Settings

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.onnx).hexdigest()

    @property
    def threshold(self) -> float:
        return self.settings.threshold

    @property
    def card(self) -> dict[str, Any]:
        return self.settings.card

    @property
    def weights_path(self) -> Path:
        """The safetensors file, from which training goes on."""
        return self.path.with_suffix(".safetensors")

    def describe(self) -> dict[str, Any]:
        settings = asdict(self.settings)
        card = settings.pop("card")
        return {"name": self.name, "format": FORMAT, "sha256": self.sha256, **settings, **card}


def load_model(name_or_path: str | Path | None = None) -> Model:
    """A shipped model by name, a model file, or the folder that `train` left one in."""
    name = str(name_or_path or DEFAULT)
    path = WEIGHTS / f"{name}.onnx" if name in SHIPPED else Path(name)
    if path.is_dir():
        path /= "model.onnx"
    if not path.is_file():
        raise UsageError(f"{path}: no such model file; the shipped ones are {', '.join(SHIPPED)}")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_MODEL_BYTES // 10**6} MB for a model")
    onnx = path.read_bytes()
    return Model(name if name in SHIPPED else path.name, path, onnx, _read_settings(path, onnx))


def _read_settings(path: Path, onnx: bytes) -> Settings:
    try:
        text = read_metadata(onnx, METADATA_KEY)
    except RuntimeError as error:
        raise InputError(f"{path}: not an ONNX model made by paddycount, or damaged") from error
    try:
        stored = json.loads(text)
        if (version := stored.pop("format")) not in (1, FORMAT):
            raise InputError(f"{path}: model format {version} needs a newer paddycount")
        return Settings(**stored | {"look_range_mm": tuple(stored["look_range_mm"])})
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: the model's metadata is damaged ({error})") from error
