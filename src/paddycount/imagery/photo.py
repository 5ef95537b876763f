"""A photo as upright RGB pixels, decoded no larger than the zoom needs."""

import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile

from paddycount.errors import InputError
from paddycount.imagery.raster import MOST_STRETCH, Patch, Pixels, Size, Window, resize
from paddycount.imagery.tags import Tags, tags_of

MAX_PHOTO_PIXELS = 160_000_000
MAX_PHOTO_BYTES = 1 << 30
_MOST_ENLARGED_PIXELS = 4_000_000

_JPEG_START, _JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
# libjpeg's warnings that leave every pixel intact. Any other means lost or made-up pixels.
_HARMLESS = re.compile("extraneous bytes|Invalid SOS parameters|unknown JFIF|Unknown Adobe")
_TOO_LARGE = f"larger than the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels for a photo"
# EXIF orientation -> cv2.flip's code, applied after orientations 5 to 8 are transposed.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}


def open_photo(path: Path) -> "Photo":
    """Read the file and its header. Damage further in raises InputError at the first `read`."""
    with _naming(path):
        if path.stat().st_size > MAX_PHOTO_BYTES:
            raise ValueError(f"larger than the limit of {MAX_PHOTO_BYTES >> 30} GiB for a photo")
        data = path.read_bytes()
    return Photo(path, data)


def read_tags(path: Path) -> Tags:
    """From the header alone, for a look at many photos before any is counted."""
    with _naming(path), path.open("rb") as file:
        return tags_of(_read_header(file))


class Photo:
    """A Raster over the bytes of a JPEG, PNG or TIFF file."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        self.data = data
        with _naming(path):
            self._image = _read_header(io.BytesIO(data))
            self._scan_start = self._image.fp.tell() if self._image.fp else 0
            self.tags = tags_of(self._image)
        self._orientation = int(self.tags.number("Orientation") or 1)
        # Pillow and OpenCV both turn a TIFF upright as they read it.
        if self._image.format == "TIFF":
            self._orientation = 1
        width, height = self._image.size
        self.size = Size(height, width) if self._orientation in range(5, 9) else Size(width, height)
        self._lock = threading.Lock()
        self._decoded: Patch | None = None
        self._decoded_zoom = 0.0
        self._zoomed: Patch | None = None
        self._zoom = 0.0

    def read(self, zoom: float, window: Window) -> Patch | None:
        if zoom > 1 and self.size.width * self.size.height * zoom**2 > _MOST_ENLARGED_PIXELS:
            # Enlarged whole, it could fill the memory. Edges move by half a pixel at most.
            left, top, right, bottom = (round(edge / zoom) for edge in window)
            source = Window(left, top, max(right, left + 1), max(bottom, top + 1))
            patch = self.whole(1).cropped(source).resized(window.size)
        else:
            patch = self.whole(zoom).cropped(window)
        return patch if patch.valid is None or patch.valid.any() else None

    def whole(self, zoom: float) -> Patch:
        """All of the image at `size.zoomed(zoom)`. Decodes again only for more detail."""
        with self._lock:
            if self._decoded is None or self._decoded_zoom * MOST_STRETCH < min(zoom, 1):
                with _naming(self.path):
                    self._decoded, self._decoded_zoom = self._decode(zoom)
            if self._zoomed is None or self._zoom != zoom:
                self._zoomed, self._zoom = self._decoded.resized(self.size.zoomed(zoom)), zoom
            return self._zoomed

    def _decode(self, zoom: float) -> tuple[Patch, float]:
        if self._image.format != "JPEG":
            pixels, alpha = _decode_lossless(self._image, self.data)
            valid = None if alpha is None or alpha.all() else self._upright(alpha) > 0
            return Patch(self._upright(pixels), valid), 1.0
        shrink = next((factor for factor in (8, 4, 2) if zoom * factor <= MOST_STRETCH), 1)
        pixels = self._decode_jpeg(shrink)
        # libjpeg rounds sizes up; dropping the part pixel spares a resize of the whole image.
        width, height = Size(*self._image.size).zoomed(1 / shrink)
        return Patch(self._upright(pixels[:height, :width])), 1 / shrink

    def _decode_jpeg(self, shrink: int) -> Pixels:
        width, height = self._image.size
        try:
            pixels: Pixels = simplejpeg.decode_jpeg(
                self.data, min_width=-(-width // shrink), min_height=-(-height // shrink)
            )
        except ValueError as warning:
            # libjpeg reports its first warning only, so a harmless one can hide a missing end.
            if self.data.find(_JPEG_END, self._scan_start) < 0:
                raise ValueError("the file is truncated") from warning
            if not _HARMLESS.search(str(warning)):
                raise ValueError(f"the file is damaged or truncated ({warning})") from warning
            lenient = JpegImageFile(io.BytesIO(self.data))
            lenient.draft("RGB", (max(1, width // shrink), max(1, height // shrink)))
            pixels = np.asarray(lenient.convert("RGB"))
        return resize(pixels, Size(-(-width // shrink), -(-height // shrink)))

    def _upright(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if self._orientation in range(5, 9):
            pixels = np.asarray(cv2.transpose(pixels), np.uint8)
        if self._orientation in _FLIPS:
            pixels = np.asarray(cv2.flip(pixels, _FLIPS[self._orientation]), np.uint8)
        return pixels


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: {_TOO_LARGE}") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not a JPEG, PNG or TIFF photo that can be read") from error
    except SyntaxError as error:  # how Pillow's plugins report a broken header
        raise InputError(f"{path}: the file is damaged or truncated ({error})") from error
    except (OSError, ValueError, cv2.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _read_header(stream: IO[bytes]) -> ImageFile:
    if not (start := stream.read(len(_JPEG_START))):
        raise ValueError("the file is empty")
    stream.seek(0)
    # Naming the JPEG reader skips Pillow's search of its plugins and of an MPO's other frames.
    is_jpeg = start == _JPEG_START
    image = JpegImageFile(stream) if is_jpeg else Image.open(stream, formats=("PNG", "TIFF"))
    if image.width * image.height > MAX_PHOTO_PIXELS:
        raise ValueError(f"{image.width} × {image.height} px is {_TOO_LARGE}")
    if Image.getmodebase(image.mode) == "L":
        raise ValueError("a grey image: panicles are told from leaves by colour")
    return image


def _decode_lossless(image: Image.Image, data: bytes) -> tuple[Pixels, NDArray[np.uint8] | None]:
    """Colour, and alpha if there is any."""
    image.load()
    if not image.has_transparency_data:
        pixels, alpha = np.asarray(image.convert("RGB")), None
    else:
        rgba = np.asarray(image.convert("RGBA"))
        pixels, alpha = np.ascontiguousarray(rgba[..., :3]), np.ascontiguousarray(rgba[..., 3])
    # Pillow keeps the high byte of 16-bit colour, which is near black for 8 to 14-bit sensors.
    if pixels.max() < 64:
        deep = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if deep is not None and deep.dtype == np.uint16:
            rgb = deep[..., 2::-1].astype(np.uint16)
            pixels = (rgb >> max(int(rgb.max()).bit_length() - 8, 0)).astype(np.uint8, order="C")
    return pixels, alpha
