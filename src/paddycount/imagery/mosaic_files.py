"""Telling mosaics from photos, and finding the files that a mosaic is made of, without GDAL."""

import re
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from paddycount.errors import InputError
from paddycount.imagery.photo import MAX_PHOTO_PIXELS

MAX_VRT_BYTES = 32 << 20
MAX_VRT_DEPTH = 4

_TIFF_STARTS = (b"II*\0", b"MM\0*")
_BIG_TIFF_STARTS = (b"II+\0", b"MM\0+")
_PIXEL_FILE_STARTS = (*_TIFF_STARTS, *_BIG_TIFF_STARTS, b"\xff\xd8\xff", b"\x89PNG")
_WIDTH, _HEIGHT, _ORIENTATION = 256, 257, 274
_GEO_TAGS = {33550, 34264, 34735}  # pixel scale, transformation, CRS
_CAMERA_TAGS = {271, 272, 34665, 34853}  # make, model, EXIF, GPS
_NODATA_TAGS = {338, 42113}  # extra samples, GDAL's nodata
_WORLD_FILES = (".tfw", ".tifw", ".wld", ".TFW")
_PLAIN_VRT_CLASSES = {"vrtsourcedrasterband", "vrtwarpeddataset", "vrtwarpedrasterband"}
_VRT_NAMES_WITH_OWN_FILES = {"rpctransformer", "geoloctransformer", "openoptions"}
_REMOTE = re.compile(r"/vsi|[a-z]{2,}://", re.IGNORECASE)


def is_mosaic(path: Path) -> bool:
    """True for a VRT and a georeferenced TIFF, and for a TIFF that no camera wrote and that is
    huge or has nodata. A file that cannot be read is left for the photo reader to explain."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return _is_vrt(path)
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            header = file.read(8)
            if header.startswith(_BIG_TIFF_STARTS):
                return True
            tags = ImageFileDirectory_v2(header)
            file.seek(tags.next or 0)
            tags.load(file)
            present = set(tags)
            if present & _GEO_TAGS or any(_world_files(path)):
                return True
            if present & _CAMERA_TAGS or tags.get(_ORIENTATION, 1) != 1:
                return False
            return bool(present & _NODATA_TAGS or tags[_WIDTH] * tags[_HEIGHT] > MAX_PHOTO_PIXELS)
    except (OSError, SyntaxError, KeyError, TypeError, ValueError, struct.error):
        return False


def mosaic_files(path: Path) -> list[Path]:
    """Every file that decides the mosaic's pixels or position, itself first.

    GDAL follows whatever a VRT or a side-car names, web addresses included, so each is checked
    here to be a local image before GDAL sees it.
    """
    found: dict[Path, None] = {}
    try:
        _gather(path, found, depth=0)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ParseError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
    return list(found)


def is_image(path: Path) -> bool:
    """Of the files that `mosaic_files` lists, those that hold pixels."""
    if _is_vrt(path):
        return True
    with path.open("rb") as file:
        return file.read(4).startswith(_PIXEL_FILE_STARTS)


def _is_vrt(path: Path) -> bool:
    return path.suffix.lower() == ".vrt"


def _gather(path: Path, found: dict[Path, None], depth: int) -> None:
    if depth > MAX_VRT_DEPTH:
        raise ValueError(f"refers to itself, or nests files over {MAX_VRT_DEPTH} deep")
    if not is_image(path):
        raise ValueError(f"{path.name} is not a TIFF, VRT, JPEG or PNG file")
    sources = list(dict.fromkeys(_vrt_sources(path))) if _is_vrt(path) else []
    found[path] = None
    for source in sources + list(_side_cars(path, ".ovr", ".OVR", ".msk", ".MSK")):
        _gather(source, found, depth + 1)
    found.update(dict.fromkeys([*_side_cars(path, ".aux.xml"), *_world_files(path)]))


def _side_cars(path: Path, *endings: str) -> Iterator[Path]:
    return filter(Path.is_file, (path.with_name(path.name + ending) for ending in endings))


def _world_files(path: Path) -> Iterator[Path]:
    return filter(Path.is_file, map(path.with_suffix, _WORLD_FILES))


def _vrt_sources(path: Path) -> Iterator[Path]:
    if path.stat().st_size > MAX_VRT_BYTES:
        raise ValueError(f"larger than the limit of {MAX_VRT_BYTES >> 20} MiB for a VRT")
    for element in ElementTree.parse(path).iter():
        # GDAL ignores the case of names, and takes an attribute in place of an element.
        attributes = {name.lower(): value for name, value in element.attrib.items()}
        tag, text = element.tag.rpartition("}")[2].lower(), (element.text or "").strip()
        if tag == "mdi":  # free text
            continue
        for name, value in [(tag, text), *attributes.items()]:
            if _REMOTE.match(value.strip()):
                raise ValueError(f"refers to {value}; only files on this computer are read")
            if name in _VRT_NAMES_WITH_OWN_FILES or (
                name == "subclass" and value.lower() not in _PLAIN_VRT_CLASSES
            ):
                raise ValueError("this kind of VRT is not read; convert it with gdal_translate")
            if name in ("sourcefilename", "sourcedataset"):
                is_relative = name == tag and attributes.get("relativetovrt", "0") != "0"
                source = path.resolve().parent / value if is_relative else Path(value)
                if not source.is_file():
                    raise ValueError(f"refers to {value}, which is missing")
                yield source
