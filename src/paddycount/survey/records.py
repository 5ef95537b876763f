"""What a survey knows: its settings, and what was found in each image."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paddycount.boxes import Detections
from paddycount.errors import UsageError
from paddycount.imagery.camera import Camera
from paddycount.imagery.raster import Window
from paddycount.mapping.scale import Scale, ScaleOptions, coarse_mosaic_reason, photo_scale
from paddycount.results.rows import Truth

if TYPE_CHECKING:
    from paddycount.plots.plot_map import PlotMap


@dataclass(frozen=True)
class RunSettings:
    """All that is needed, beside the stored results, to write a run's tables again."""

    inputs: list[str]
    model_name: str
    model_sha256: str
    model_card: dict[str, Any]
    threshold: float
    scale: ScaleOptions
    plots: str | None = None  # the file that they came from; the store holds them
    plot_buffer_m: float = 0.0
    plot_id: str | None = None
    plot_layer: str | None = None
    align: bool = True  # whether a grid that misses the crop is fitted to it
    notes: list[str] = field(default_factory=list)  # on files that were passed over
    model_source: str | None = None  # the name or the path that was given; None for the default
    truth: Truth | None = None  # of a simulated field
    home: str | None = None  # where the run's folder was when all these paths were right
    zoom_factor: float = 1.0  # on the zoom that is chosen for each image

    def __post_init__(self) -> None:
        if not 0 <= self.plot_buffer_m < 100:
            raise UsageError(f"--plot-buffer is in metres, from 0 to 100; got {self.plot_buffer_m}")
        if not 0.25 <= self.zoom_factor <= 4:
            raise UsageError(f"--zoom-factor is from 0.25 to 4; got {self.zoom_factor:g}")
        if self.plots is None and (self.plot_buffer_m or self.plot_id or self.plot_layer):
            raise UsageError("--plot-buffer, --plot-id and --plot-layer need --plots")

    @staticmethod
    def from_json(stored: dict[str, Any]) -> RunSettings:
        truth = (known := stored.get("truth")) and Truth(**known)
        return replace(RunSettings(**stored), scale=ScaleOptions(**stored["scale"]), truth=truth)


@dataclass(frozen=True)
class MosaicFacts:
    gsd_mm: float | None  # None with no CRS
    notes: list[str]
    extent: dict[str, Any] = field(default_factory=dict)  # a MosaicExtent's fields
    fingerprint: str | None = None  # a digest of its size, place and thumbnail
    tiles: list[str] = field(default_factory=list)  # its files' names, if it came in tiles


@dataclass(frozen=True)
class Result:
    """One image as one model saw it at one zoom. Nothing here depends on the other settings."""

    content: str  # a digest that changes with the image
    camera: Camera  # for a mosaic, its size alone
    zoom: float | None = None  # None if it was not counted
    scale_zoom: float | None = None  # what its scale asked for, if that was known
    valid_share: float = 1.0  # of its pixels: the rest are transparent or nodata
    is_soft: bool = False  # with no zoom, it was too blurred to count
    mosaic: MosaicFacts | None = None
    zoom_factor: float = 1.0  # the run's, which `zoom` includes

    @property
    def identity(self) -> str:
        """What corrections are kept under. Unlike `content`, it survives moving a mosaic."""
        return (self.mosaic and self.mosaic.fingerprint) or self.content

    def scale(self, options: ScaleOptions) -> Scale:
        """From this image alone, without its neighbours."""
        if self.mosaic is None:
            return self.over_valid_pixels(photo_scale(self.camera, options))
        gsd_mm, area_m2 = self.mosaic.gsd_mm, self.mosaic.extent.get("area_m2")
        if gsd_mm is not None:
            too_coarse = coarse_mosaic_reason(gsd_mm)
            return Scale(gsd_mm, area_m2, area_m2, area_m2, "mosaic", no_count=too_coarse)
        if options.gsd_mm is None:
            return Scale(no_area="No density: the mosaic has no coordinate system. Supply --gsd.")
        return self.over_valid_pixels(photo_scale(self.camera, options))

    def over_valid_pixels(self, scale: Scale) -> Scale:
        if self.valid_share == 1:
            return scale
        best, low, high = (
            area and area * self.valid_share
            for area in (scale.area_m2, scale.area_low_m2, scale.area_high_m2)
        )
        return replace(scale, area_m2=best, area_low_m2=low, area_high_m2=high)

    def to_json(self) -> dict[str, Any]:
        mosaic = self.mosaic and asdict(self.mosaic)
        return vars(self) | {"camera": self.camera.to_json(), "mosaic": mosaic}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Result:
        nested: dict[str, Any] = {
            "camera": Camera.from_json(stored["camera"]),
            "mosaic": stored["mosaic"] and MosaicFacts(**stored["mosaic"]),
        }
        return Result(**stored | nested)


@dataclass(frozen=True)
class Preview:
    jpeg: bytes
    window: Window  # the part shown, in full-size pixels
    caption: str = ""


@dataclass(frozen=True)
class Finding:
    """A new result with its bulky parts, on its way into the store."""

    result: Result
    detections: Detections  # down to the detector's floor score
    previews: list[Preview]


@dataclass(frozen=True)
class RunImage:
    """One input of the run: its result, or why it could not be read."""

    name: str
    path: Path
    result: Result | None = None
    error: str | None = None


@dataclass(frozen=True)
class Survey:
    """With the corrections and the stored boxes, all that a run's files are made from."""

    settings: RunSettings
    images: Sequence[RunImage]  # in order of name
    plots: PlotMap | None = None
    cameras: Mapping[str, Camera] = field(default_factory=dict)  # by name; they overrule the tags
