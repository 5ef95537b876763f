"""A mosaic's bands as 8-bit RGB and a mask, by one rule for the whole file."""

import itertools
import random
import re
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from rasterio import DatasetReader
from rasterio.enums import MaskFlags
from rasterio.windows import Window

Planes = NDArray[Any]  # (bands, height, width)
Mask = NDArray[np.uint8]  # 255 where there is imagery, else 0

_COLOURS = ("red", "green", "blue")
_SPECTRAL = re.compile("nir|infra|edge", re.IGNORECASE)
_SAMPLE_WINDOWS = 48
_SAMPLE_SIDE = 256
_COLLAR_PX = 31  # pure black or white this wide is a margin, not shade or glint
_DISPLAY_GAMMA = 2.2


@dataclass(frozen=True)
class Bands:
    rgb: tuple[int, ...]  # GDAL's band numbers
    alpha: int | None = None
    white: float = 255.0  # the value that becomes 255
    is_reflectance: bool = False
    notes: tuple[str, ...] = ()

    def read(self, dataset: DatasetReader, window: Window) -> tuple[Planes, Mask] | None:
        """Three 8-bit planes and their mask, or None if the window holds no imagery."""
        found = self.read_raw(dataset, window)
        if found is None:
            return None
        planes, valid = found
        if self.is_reflectance:
            planes = (planes.clip(0, self.white) / np.float32(self.white)) ** (1 / _DISPLAY_GAMMA)
            return np.rint(planes * 255).astype(np.uint8), valid
        if planes.dtype != np.uint8:
            scale = 255 / self.white
            planes = np.stack([cv2.convertScaleAbs(p, alpha=scale) for p in planes.clip(0)])
        return planes, valid

    def read_raw(self, dataset: DatasetReader, window: Window) -> tuple[Planes, Mask] | None:
        valid = None
        if dataset.mask_flag_enums[self.rgb[0] - 1] == [MaskFlags.per_dataset]:
            valid = _as_mask(dataset.read_masks(self.rgb[0], window=window) > 0)
            if not valid.any():
                return None
        # One call, because alpha is compressed in the same blocks as the colours.
        planes = dataset.read((*self.rgb, self.alpha) if self.alpha else self.rgb, window=window)
        if self.alpha:
            planes, valid = planes[:3], _both(valid, _as_mask(planes[3] > 0))
            if not valid.any():
                return None
        nodata = dataset.nodatavals[self.rgb[0] - 1]
        if nodata is not None:
            # One band at the nodata value is only a deep shadow.
            valid = _both(valid, _as_mask((planes != np.array(nodata, planes.dtype)).any(axis=0)))
        if planes.dtype not in (np.uint8, np.uint16):
            finite = np.isfinite(planes).all(axis=0)
            planes = np.where(finite, planes.clip(-1e30, 1e30), 0).astype(np.float32)
            valid = valid if finite.all() else _both(valid, _as_mask(finite))
        if valid is None:
            valid = _inside_collar(planes)
        return (planes, valid) if valid.any() else None


class NoColourError(ValueError):
    """Fewer than three bands."""


def choose_bands(dataset: DatasetReader) -> Bands:
    """Raises ValueError where colour cannot be told with certainty."""
    if dataset.count < 3:
        raise NoColourError(
            "not a colour image (grey, paletted or a height model): "
            "panicles are told from leaves by colour"
        )
    if dataset.dtypes[0].startswith("complex") or len(set(dataset.dtypes)) > 1:
        raise ValueError(f"bands of type {', '.join(dataset.dtypes)} are not read")
    roles = [role.name for role in dataset.colorinterp]
    named = _find_colours([_colour_named(text or "") for text in dataset.descriptions])
    tagged = _find_colours(roles)
    rgb = named or tagged or (1, 2, 3)
    others = [band for band in dataset.indexes if band not in rgb]

    alpha = next((band for band in others if roles[band - 1] == "alpha"), None)
    if alpha is None and others and _is_mask(dataset, others[-1]):
        alpha = others[-1]
    spectral = [band for band in others if band != alpha]
    # TIFF writers tag the first three bands as red, green and blue, whatever they hold.
    is_certain = named or tagged not in (None, (1, 2, 3))
    is_rgb_and_one_more = tagged and len(spectral) == 1 and dataset.dtypes[0] == "uint8"
    is_named_otherwise = any(_SPECTRAL.search(text or "") for text in dataset.descriptions[:3])
    if not is_certain and (is_named_otherwise or (spectral and not is_rgb_and_one_more)):
        raise ValueError(
            f"a multispectral image ({dataset.count} bands) that does not name its red, green and "
            "blue; use the RGB camera's mosaic, or pick them with gdal_translate -b R -b G -b B"
        )

    notes = (
        f"bands {rgb[0]}, {rgb[1]} and {rgb[2]} of {dataset.count} were read as red, green and "
        "blue; the model was trained on ordinary colour photos",
    ) if spectral else ()  # fmt: skip
    if dataset.dtypes[0] == "uint8":
        return Bands(rgb, alpha, notes=notes)
    return Bands(rgb, alpha, _find_white(dataset, Bands(rgb, alpha)), bool(spectral), notes)


def _colour_named(description: str) -> str | None:
    """'Red', 'R' and 'Red 668 nm' name red; 'Red edge' does not."""
    if _SPECTRAL.search(description):
        return None
    words = re.findall("[a-z]+", description.lower())
    return next((name for name in _COLOURS if name in words or words == [name[0]]), None)


def _find_colours(roles: list[Any]) -> tuple[int, ...] | None:
    if not all(colour in roles for colour in _COLOURS):
        return None
    return tuple(roles.index(colour) + 1 for colour in _COLOURS)


def _sample_windows(dataset: DatasetReader) -> list[Window]:
    """Small windows that cover the file, in a shuffled order that never changes."""
    is_striped = dataset.block_shapes[0][1] == dataset.width
    width = dataset.width if is_striped else _SAMPLE_SIDE
    height = max(1, _SAMPLE_SIDE**2 // width)
    corners = itertools.product(range(0, dataset.width, width), range(0, dataset.height, height))
    windows = [
        Window(x, y, min(width, dataset.width - x), min(height, dataset.height - y))
        for x, y in corners
    ]
    random.Random(0).shuffle(windows)
    return windows


def _is_mask(dataset: DatasetReader, band: int) -> bool:
    """A mask is nearly all at one value wherever it is not 0; a spectral band varies."""
    samples = (dataset.read(band, window=window) for window in _sample_windows(dataset))
    filled = list(itertools.islice((s[s > 0] for s in samples if (s > 0).any()), _SAMPLE_WINDOWS))
    if not filled:
        return False
    values = np.concatenate(filled)
    return bool(np.mean(values == values.max()) > 0.8)


def _find_white(dataset: DatasetReader, bands: Bands) -> float:
    """The top of the usual range that the values fill, else a little over the brightest."""
    samples = filter(None, (bands.read_raw(dataset, w) for w in _sample_windows(dataset)))
    values = [
        planes.max(axis=0)[valid > 0]
        for planes, valid in itertools.islice(samples, _SAMPLE_WINDOWS)
    ]
    bright = float(np.percentile(np.concatenate(values), 99.5)) if values else 0.0
    usual = (1, 255, 1023, 4095, 16383, 65535)
    return next((top for top in usual if 0.65 * top <= bright <= top), max(bright / 0.9, 1e-6))


def _inside_collar(planes: Planes) -> Mask:
    """Stitchers that declare no nodata fill the margin with pure black or white."""
    blank = np.zeros(planes.shape[1:], np.uint8)
    for level in (0, np.iinfo(planes.dtype).max) if planes.dtype.kind == "u" else (0,):
        # Any square that wide holds a point of this lattice, so most windows end here.
        if (planes[:, ::_COLLAR_PX, ::_COLLAR_PX] == level).all(axis=0).any():
            flat = _as_mask((planes == level).all(axis=0))
            square = np.ones((_COLLAR_PX, _COLLAR_PX), np.uint8)
            blank |= np.asarray(cv2.morphologyEx(flat, cv2.MORPH_OPEN, square), np.uint8)
    return ~blank


def _as_mask(is_valid: NDArray[np.bool_]) -> Mask:
    return np.asarray(is_valid.view(np.uint8) * np.uint8(255))


def _both(first: Mask | None, second: Mask) -> Mask:
    return second if first is None else first & second
