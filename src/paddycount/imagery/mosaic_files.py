"""Telling mosaics from photos, and finding the files that a mosaic is made of, without GDAL."""

import re
import struct
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from paddycount.errors import InputError
from paddycount.imagery.photo import MAX_PHOTO_PIXELS, read_tags

MAX_VRT_BYTES = 32 << 20
MAX_VRT_DEPTH = 4

_TIFF_STARTS = (b"II*\0", b"MM\0*")
_BIG_TIFF_STARTS = (b"II+\0", b"MM\0+")
# TIFF, JPEG, PNG and JPEG 2000.
_PIXEL_FILE_STARTS = (*_TIFF_STARTS, *_BIG_TIFF_STARTS, b"\xff\xd8\xff", b"\x89PNG", b"\0\0\0\x0c")
_WIDTH, _HEIGHT, _ORIENTATION = 256, 257, 274
_GEO_TAGS = {33550, 33922, 34264, 34735}  # pixel scale, tie points, transformation, CRS
_CAMERA_TAGS = {271, 272, 34665, 34853}  # make, model, EXIF, GPS
_NODATA_TAGS = {338, 42113}  # extra samples, GDAL's nodata
_SAMPLES_PER_PIXEL = 277
# GDAL writes the identity into a photo that it resizes.
_TRANSFORMATION, _NO_TRANSFORMATION = 34264, (1, 0, 0, 0, 0, 1, 0, 0)
_PLACED_BY_GDAL = re.compile(rb"<(GeoTransform|GCPList|GeodataXform)\b")  # in an .aux.xml
_PLAIN_VRT_CLASSES = {"vrtsourcedrasterband", "vrtwarpeddataset", "vrtwarpedrasterband"}
_VRT_NAMES_WITH_OWN_FILES = {"rpctransformer", "geoloctransformer", "openoptions"}
_UNREADABLE = (OSError, SyntaxError, KeyError, TypeError, ValueError, struct.error)
_REMOTE = re.compile(r"/vsi|[a-z]{2,}://", re.IGNORECASE)


def is_mosaic(path: Path) -> bool:
    """True for a VRT and any georeferenced image, and for a TIFF that no camera wrote and that is
    huge or has nodata. A file that cannot be read is left for the photo reader to explain."""
    if path.suffix.lower() in (".vrt", ".jp2"):
        return True
    try:
        if any(map(_places_image, _side_cars(path, ".aux.xml"))):
            return True
        if any(_world_files(path)):
            # With no CRS, a drone's JPEG says more by its tags than by a world file.
            has_crs = any(projection_files(path)) or any(_side_cars(path, ".aux.xml"))
            return has_crs or _is_tiff(path) or not _is_from_camera(path)
        if not _is_tiff(path):
            return False
        if (tags := _tiff_tags(path)) is None or tags.keys() & _GEO_TAGS:
            return True
        if tags.keys() & _CAMERA_TAGS or tags.get(_ORIENTATION, 1) != 1:
            return False
        return bool(tags.keys() & _NODATA_TAGS or tags[_WIDTH] * tags[_HEIGHT] > MAX_PHOTO_PIXELS)
    except _UNREADABLE:
        return False


def is_band_file(path: Path) -> bool:
    """True for a camera's TIFF of one band, as multispectral drones write beside each photo."""
    try:
        tags = _tiff_tags(path) if _is_tiff(path) else None
    except _UNREADABLE:
        return False
    if not tags or tags.keys() & _GEO_TAGS:
        return False
    return bool(tags.keys() & _CAMERA_TAGS) and tags.get(_SAMPLES_PER_PIXEL, 1) == 1


def mosaic_files(path: Path, tiles: Sequence[str] = ()) -> list[Path]:
    """Every file that decides the mosaic's pixels or position, itself first.

    GDAL follows whatever a VRT or a side-car names, web addresses included, so each is checked
    here to be a local image before GDAL sees it.
    """
    found: dict[Path, None] = {}
    try:
        for file in [path.with_name(tile) for tile in tiles] or [path]:
            _gather(file, found, depth=0)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ParseError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
    return list(found)


def is_image(path: Path) -> bool:
    """Of the files that `mosaic_files` lists, those that hold pixels."""
    if is_vrt(path):
        return True
    with path.open("rb") as file:
        return file.read(4).startswith(_PIXEL_FILE_STARTS)


def is_vrt(path: Path) -> bool:
    return path.suffix.lower() == ".vrt"


def projection_files(path: Path) -> Iterator[Path]:
    return _beside(path, ".prj")


def _is_from_camera(path: Path) -> bool:
    try:
        return bool(read_tags(path).text("Model"))
    except InputError:
        return False


def _is_tiff(path: Path) -> bool:
    return path.suffix.lower() in (".tif", ".tiff")


def _tiff_tags(path: Path) -> dict[int, Any] | None:
    """Those of the first image, with values only where they are of use. None for a BigTIFF."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        header = file.read(8)
        if header.startswith(_BIG_TIFF_STARTS):
            return None
        tags = ImageFileDirectory_v2(header)
        file.seek(tags.next or 0)
        tags.load(file)
        wanted = (_WIDTH, _HEIGHT, _ORIENTATION, _SAMPLES_PER_PIXEL)
        if tags.get(_TRANSFORMATION, ())[:8] == _NO_TRANSFORMATION:
            del tags[_TRANSFORMATION]
        return {tag: tags[tag] if tag in wanted else None for tag in tags}


def _places_image(aux_file: Path) -> bool:
    """A GIS also leaves one, with statistics only, beside any photo that it has shown."""
    with aux_file.open("rb") as file:
        return bool(_PLACED_BY_GDAL.search(file.read(MAX_VRT_BYTES)))


def _gather(path: Path, found: dict[Path, None], depth: int) -> None:
    if depth > MAX_VRT_DEPTH:
        raise ValueError(f"refers to itself, or nests files over {MAX_VRT_DEPTH} deep")
    if not is_image(path):
        raise ValueError(f"{path.name} is not a TIFF, VRT, JPEG or PNG file")
    sources = list(dict.fromkeys(_vrt_sources(path))) if is_vrt(path) else []
    found[path] = None
    for source in sources + list(_side_cars(path, ".ovr", ".OVR", ".msk", ".MSK")):
        _gather(source, found, depth + 1)
    placing = [*_side_cars(path, ".aux.xml"), *_world_files(path), *projection_files(path)]
    found.update(dict.fromkeys(placing))


def _side_cars(path: Path, *endings: str) -> Iterator[Path]:
    return filter(Path.is_file, (path.with_name(path.name + ending) for ending in endings))


def _world_files(path: Path) -> Iterator[Path]:
    """For `.png`: `.pgw`, `.pngw` or `.wld`. MapInfo's `.tab` does the same job."""
    suffix = path.suffix.lower()
    return (
        _beside(path, f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld", ".tab")
        if suffix
        else iter(())
    )


def _beside(path: Path, *suffixes: str) -> Iterator[Path]:
    spellings = [*suffixes, *map(str.upper, suffixes)]
    return filter(Path.is_file, map(path.with_suffix, spellings))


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
