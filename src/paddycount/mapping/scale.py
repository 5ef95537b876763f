"""A photo's true scale: the range to the canopy, the area seen, and bounds on both."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from paddycount.errors import UsageError
from paddycount.imagery.camera import RTK_FLOAT_ERROR_M, Camera

ScaleSource = Literal["gsd", "distance", "laser", "canopy-height", "overlap", "altitude", "mosaic"]

COARSEST_GSD_MM = 5.0  # coarser than this, counts fall by over 15%
STEEPEST_TILT_DEG = 15.0
WIDEST_BOUNDS = 0.10  # of the area, for a range that nobody measured
NEAREST_RANGE_M = 0.2

# The stated errors. Each is a bound; independent ones add in quadrature.
GSD_ERROR = 0.02
DISTANCE_ERROR_M = 0.05
LASER_ERROR_M = 0.2
BAROMETER_ERROR_M = 0.3
RTK_ALTITUDE_ERROR_M = 0.1
ALTITUDE_ERROR = 0.01  # on top of either, as a share of the altitude
CANOPY_ERROR_M = 0.1
USUAL_CANOPY_M = 0.9
USUAL_CANOPY_ERROR_M = 0.5


@dataclass(frozen=True)
class ScaleOptions:
    """What the user measured. The first that is given wins; a laser beats the canopy height."""

    gsd_mm: float | None = None  # per pixel of the file, on the canopy, at the frame's centre
    distance_m: float | None = None  # from the camera down to the panicles
    canopy_height_m: float | None = None  # of the panicles above the take-off point

    def __post_init__(self) -> None:
        for option, value, unit, low, high in (
            ("--gsd", self.gsd_mm, "mm per pixel", 0.01, 10_000),
            ("--distance", self.distance_m, "metres", NEAREST_RANGE_M, 1000),
            ("--canopy-height", self.canopy_height_m, "metres", -10, 10),
        ):
            if value is not None and not low <= value <= high:
                raise UsageError(f"{option} is in {unit}, from {low} to {high}; got {value:g}")


class Range(NamedTuple):
    """The camera's height above the panicles."""

    metres: float
    error: float  # bound on the size of things seen, as a share: the focal length's is in it
    source: ScaleSource


@dataclass(frozen=True)
class Scale:
    gsd_mm: float | None = None  # the best estimate: for the zoom, even where `area_m2` is None
    area_m2: float | None = None
    area_low_m2: float | None = None
    area_high_m2: float | None = None
    source: ScaleSource | None = None
    range: Range | None = None
    no_count: str | None = None  # why panicles cannot be counted: too coarse, or thermal
    no_area: str | None = None  # why there is no area, and what to supply; shared by like photos
    notes: tuple[str, ...] = ()

    def densities(self, count: int) -> tuple[float | None, float | None, float | None]:
        """Panicles per m²: the estimate, its low bound and its high bound."""
        best, low, high = (
            count / area if area else None
            for area in (self.area_m2, self.area_high_m2, self.area_low_m2)
        )
        return best, low, high


def photo_scale(camera: Camera, options: ScaleOptions, overlap: Range | None = None) -> Scale:
    """The scale from the best source at hand. `overlap` is a range that a flight measured."""
    found = _range(camera, options, overlap)
    scale = _measure(camera, options, found)
    notes = camera.notes
    if scale.source and camera.lens and camera.pitch_deg is None:
        notes += ("Its tags give no camera angle: taken as pointing straight down.",)
    if scale.source and camera.lens and camera.lens.distortion_error:
        notes += ("Its lens is neither dewarped nor calibrated, so the area's bounds are wide.",)
    return replace(scale, no_count=_why_no_count(camera, scale, found), notes=notes)


def coarse_reason(gsd_mm: float) -> str | None:
    """Why imagery of this resolution gets no count, if it does not."""
    if gsd_mm <= COARSEST_GSD_MM * 1.01:  # a projection's metres are not quite true ones
        return None
    return f"too coarse: {gsd_mm:.1f} mm/px, and panicles need {COARSEST_GSD_MM:g} mm/px or finer"


def coarse_mosaic_reason(gsd_mm: float) -> str | None:
    reason = coarse_reason(gsd_mm)
    return reason and f"{reason}; count the photos that it was made from, with --cameras PROJECT"


def _range(camera: Camera, options: ScaleOptions, overlap: Range | None) -> Range | None:
    def stated(metres: float, error_m: float, source: ScaleSource) -> Range | None:
        if metres < NEAREST_RANGE_M:
            return None
        focal_error = camera.lens.focal_error if camera.lens else 0
        return Range(metres, math.hypot(error_m / metres, focal_error), source)

    if options.gsd_mm is not None:
        lens = camera.lens
        return Range(options.gsd_mm / 1000 * lens.focal_px, GSD_ERROR, "gsd") if lens else None
    if options.distance_m is not None:
        return stated(options.distance_m, DISTANCE_ERROR_M, "distance")
    if camera.laser_m is not None:
        below_m = camera.laser_m * math.cos(math.radians(camera.tilt_deg))
        return stated(below_m, LASER_ERROR_M, "laser")
    if camera.altitude_m is None:
        return overlap
    has_rtk = camera.position is not None and camera.position.error_m < RTK_FLOAT_ERROR_M
    has_rtk &= not camera.is_solved  # a project's position says nothing of the altitude tag
    error_m = RTK_ALTITUDE_ERROR_M if has_rtk else BAROMETER_ERROR_M
    error_m += ALTITUDE_ERROR * abs(camera.altitude_m)
    if options.canopy_height_m is not None:
        metres = camera.altitude_m - options.canopy_height_m
        return stated(metres, math.hypot(error_m, CANOPY_ERROR_M), "canopy-height")
    metres = camera.altitude_m - USUAL_CANOPY_M
    return overlap or stated(metres, math.hypot(error_m, USUAL_CANOPY_ERROR_M), "altitude")


def _measure(camera: Camera, options: ScaleOptions, found: Range | None) -> Scale:
    gsd_mm = options.gsd_mm
    if gsd_mm is None and found and camera.lens:
        sight_m = found.metres / max(math.cos(math.radians(camera.tilt_deg)), 0.1)
        gsd_mm = 1000 * sight_m / camera.lens.focal_px
    if camera.thermal:
        return Scale(no_area="No density for a thermal photo.")
    if camera.tilt_deg > STEEPEST_TILT_DEG:
        reason = f"No density for an oblique photo (over {STEEPEST_TILT_DEG:g}° from straight down)"
        return Scale(gsd_mm, no_area=f"{reason}. Point the camera down.")
    if camera.lens is None:
        if gsd_mm is None:
            return Scale(no_area=f"No density: {camera.no_lens or 'no lens'}. Supply --gsd.")
        area_m2 = camera.size.width * camera.size.height * (gsd_mm / 1000) ** 2
        return Scale(gsd_mm, area_m2, *area_bounds(area_m2, GSD_ERROR), "gsd")
    if found is None:
        cause = "gives no altitude" if camera.altitude_m is None else "is not above the canopy"
        return Scale(no_area=f"No density: its height tag {cause}. Supply --distance or --gsd.")

    east, north = camera.border_offsets.T * found.metres
    area_m2 = abs(float(east @ np.roll(north, 1) - north @ np.roll(east, 1))) / 2
    low_m2, high_m2 = area_bounds(area_m2, math.hypot(found.error, camera.lens.distortion_error))
    if found.source == "altitude" and high_m2 > area_m2 * (1 + WIDEST_BOUNDS):
        advice = (
            "Only bounds on density: the altitude is above the take-off point, not the canopy. "
            "Supply --canopy-height, --distance or --gsd, or fly with RTK and overlap."
        )
        return Scale(gsd_mm, None, low_m2, high_m2, found.source, found, no_area=advice)
    return Scale(gsd_mm, area_m2, low_m2, high_m2, found.source, found)


def area_bounds(area_m2: float, error: float) -> tuple[float | None, float]:
    """From an error of lengths. There is no low bound where the canopy may reach the camera."""
    return area_m2 * (1 - error) ** 2 if error < 1 else None, area_m2 * (1 + error) ** 2


def _why_no_count(camera: Camera, scale: Scale, found: Range | None) -> str | None:
    if camera.thermal:
        return "thermal photo: panicles are counted in colour photos only"
    gsd_mm = scale.gsd_mm
    if gsd_mm is None and found and camera.native_focal_px:
        gsd_mm = 1000 * found.metres / camera.native_focal_px
    if gsd_mm is None:
        return None
    # Where the range is a guess, refuse only what is too coarse even at its nearest.
    guessed = found is not None and found.source == "altitude" and scale.area_m2 is None
    finest_mm = gsd_mm * (1 - found.error) if found and guessed else gsd_mm
    return coarse_reason(finest_mm) and coarse_reason(gsd_mm)
