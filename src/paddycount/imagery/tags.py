"""A photo's EXIF and XMP as one flat table of tags by name. No pixels are decoded.

An XMP tag is there both with and without its prefix: `Camera:Pitch` and `Pitch`.
"""

import re
from dataclasses import dataclass
from typing import Any

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import TiffImageFile

from paddycount.imagery.raster import Size

_LARGEST = 1e5
_MAIN_TAGS = {ExifTags.Base[name].value: name for name in ("Make", "Model", "Orientation")}
# XMP is scanned rather than parsed: real packets carry junk around and inside the XML.
_XMP_ATTRIBUTE = re.compile(r"""\s([\w-]+):(\w+)\s*=\s*["']([^"'<]*)["']""")
_XMP_ELEMENT = re.compile(r"<([\w-]+):(\w+)(?:\s[^<>]*)?>([^<]+)(?=</)")
# GDAL, when it converts a photo to TIFF, moves the EXIF into a tag of its own.
_GDAL_METADATA = 42112
_GDAL_ITEM = re.compile(r'<Item name="EXIF_(\w+)">([^<]*)<')


@dataclass(frozen=True)
class Tags:
    stored_size: Size  # before EXIF orientation
    values: dict[str, Any]

    def text(self, name: str) -> str:
        return str(self.values.get(name, "")).split("\0")[0].strip()

    def numbers(self, name: str) -> list[float]:
        """A tag's numbers; none if it is absent, or any part is undefined or absurd."""
        value = self.values.get(name, ())
        if isinstance(value, str):
            value = re.findall(r"[^\s(),]+", value.rpartition(";")[2])
        try:
            numbers = list(map(_number, value if isinstance(value, tuple | list) else [value]))
        except (TypeError, ValueError, ZeroDivisionError):
            return []
        return numbers if all(abs(number) < _LARGEST for number in numbers) else []

    def number(self, *names: str) -> float | None:
        """The first of these tags that holds one number."""
        return next((found[0] for found in map(self.numbers, names) if len(found) == 1), None)

    def positive(self, *names: str) -> float | None:
        """Like `number`, for tags in which cameras write 0 to mean unknown."""
        return next((found for found in map(self.number, names) if found and found > 0.01), None)


def _number(value: Any) -> float:
    if isinstance(value, str) and "/" in value:  # XMP's form of a rational
        numerator, denominator = value.split("/")
        return float(numerator) / float(denominator)
    return float(value)


def tags_of(image: Image.Image) -> Tags:
    """The tags of an image that Pillow has opened and not yet loaded."""
    # The base method: PNG's own decodes every pixel to look for EXIF behind them.
    exif = Image.Image.getexif(image)
    packet = image.info.get("xmp", b"")
    xmp = packet.decode(errors="replace") if isinstance(packet, bytes) else str(packet)
    values = {}
    for prefix, name, value in _XMP_ELEMENT.findall(xmp) + _XMP_ATTRIBUTE.findall(xmp):
        values[name] = values[f"{prefix}:{name}"] = value
    values.update(_GDAL_ITEM.findall(str(exif.get(_GDAL_METADATA, ""))))
    for directory, wanted in (
        (exif, _MAIN_TAGS),
        (exif.get_ifd(ExifTags.IFD.Exif), ExifTags.TAGS),
        (exif.get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPSTAGS),
    ):
        values.update({wanted[tag]: directory[tag] for tag in directory if tag in wanted})
    if isinstance(image, TiffImageFile):  # whose `size` Pillow has already turned upright
        return Tags(Size(exif[ExifTags.Base.ImageWidth], exif[ExifTags.Base.ImageLength]), values)
    return Tags(Size(*image.size), values)
