"""Vector files as features: GeoPackage, shapefile, GeoJSON and KML.

GDAL picks its driver by content and follows links (a linked CRS, a VRT under another name), so
it is given only the two binary formats, after their signature is checked.
"""

import glob
import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from types import MappingProxyType
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError

import shapely
from defusedxml import ElementTree

from paddycount.errors import InputError
from paddycount.tables.ids import free_name, plain_name, some

MAX_TEXT_BYTES = 200_000_000  # GeoJSON, KML and a zip's content are held whole
_SIGNATURES = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}
_PARTS = {".gpkg", ".gpkg-wal", ".shp", ".shx", ".dbf", ".prj", ".cpg"}
_LONGITUDE_LATITUDE = "EPSG:4326"
_MALFORMED = (
    *(json.JSONDecodeError, ParseError, zipfile.BadZipFile, shapely.errors.ShapelyError),
    *(AttributeError, LookupError, TypeError),  # well-formed, but not shaped like features
)
_Chooser = Callable[[list[str]], str]  # of a layer, by the names of all


class _SeveralLayersError(Exception):
    """Holds their names."""


class VectorLayer(NamedTuple):
    crs: str | None
    geometries: list[shapely.Geometry | None]
    attributes: list[dict[str, str]]
    metadata: Mapping[str, str] = MappingProxyType({})  # on the layer as a whole


def read_features(
    path: Path, layer: str | None = None, option: str = "--plot-layer", usual: str = "plots"
) -> VectorLayer:
    """Attributes come as text, so that `007` stays `007`.

    `layer` chooses in a container, and `option` is how the user gives it. With none, a layer
    called `usual` is chosen.
    """
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise InputError(f"{path}: plots must be in one of {', '.join(_READERS)}")
    try:
        return _READERS[suffix](path, partial(_choose_layer, layer, usual))
    except _SeveralLayersError as names:
        raise InputError(f"{path}: choose one of its layers with {option}: {names}") from None
    except UnicodeDecodeError as error:
        advice = "save it again in the UTF-8 encoding"
        if suffix in {".shp", ".zip"}:
            advice += ", or put its encoding's name, such as GBK, in a .cpg file beside the .shp"
        raise InputError(f"{path}: its text is not UTF-8; {advice}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except _MALFORMED as error:
        raise InputError(f"{path}: not a valid {suffix} file ({error})") from error
    except (ValueError, RuntimeError) as error:  # ours and GDAL's, which explain themselves
        raise InputError(f"{path}: {error}") from error


def _read_binary(path: Path, choose: _Chooser) -> VectorLayer:
    import pyogrio  # loads GDAL, which the text formats do without

    signature = _SIGNATURES[path.suffix.lower()]
    with path.open("rb") as file:
        if file.read(len(signature)) != signature:
            raise ValueError(f"its content is not that of a {path.suffix} file")
    path = path.absolute()  # a relative name such as `http:x.shp` would pass for a URL
    if "!" in str(path):  # pyogrio cuts a path there, taking it for an archive
        with tempfile.TemporaryDirectory() as folder:
            for part in path.parent.glob(glob.escape(path.stem) + ".*"):
                if part.stem == path.stem and part.suffix.lower() in _PARTS:
                    shutil.copyfile(part, Path(folder, "plots" + part.suffix))
            return _read_binary(Path(folder, "plots" + path.suffix), choose)
    kinds = {name: kind for name, kind in pyogrio.list_layers(path) if kind}
    areas = [name for name, kind in kinds.items() if "Point" not in kind and "Line" not in kind]
    # Left to itself, GDAL reads a shapefile with no .cpg as Latin-1, in which any bytes pass.
    code_pages = (path.with_suffix(suffix) for suffix in (".cpg", ".CPG"))
    is_stated = signature != _SIGNATURES[".shp"] or any(
        file.is_file() and file.read_bytes().strip() for file in code_pages
    )
    layer = choose(areas or list(kinds))
    meta, _, wkb, columns = pyogrio.raw.read(
        path,
        layer=layer,
        encoding=None if is_stated else "UTF-8",
        datetime_as_string=True,
    )
    cells = dict(zip(meta["fields"], (column.tolist() for column in columns), strict=True))
    return VectorLayer(
        meta["crs"],
        list(shapely.from_wkb(wkb, on_invalid="fix")),
        [{name: _text(values[row]) for name, values in cells.items()} for row in range(len(wkb))],
        pyogrio.read_info(path, layer=layer)["layer_metadata"] or {},
    )


def _read_zip(path: Path, choose: _Chooser) -> VectorLayer:
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
        _check_size(sum(member.file_size for member in archive.infolist()))
        names = [PurePosixPath(name) for name in archive.namelist()]
        layers = {
            str(name.with_suffix("")): name.suffix
            for name in names
            if name.suffix.lower() in _READERS.keys() - {".zip", ".kmz", ".json"}
            and not name.name.startswith(".")
        }
        chosen = choose(list(layers))
        for name in names:
            if name.suffix and str(name.with_suffix("")) == chosen:
                Path(folder, "plots" + name.suffix.lower()).write_bytes(archive.read(str(name)))
        suffix = layers[chosen].lower()
        return _READERS[suffix](
            Path(folder, "plots" + suffix), partial(_choose_layer, None, "plots")
        )


def _choose_layer(wanted: str | None, usual: str, names: list[str]) -> str:
    if not names:
        raise ValueError("it holds no layer of outlines")
    if wanted is None and len(names) == 1:
        return names[0]
    for name in names:
        if plain_name(name).casefold() == plain_name(wanted or usual).casefold():
            return name
    raise _SeveralLayersError(some(names, 20))


def _read_geojson(path: Path, _choose: _Chooser) -> VectorLayer:
    _check_size(path.stat().st_size)
    document = json.loads(path.read_bytes())
    features = document.get("features", [document])
    outlines = [feature.get("geometry", feature) for feature in features]
    crs = document.get("crs")
    return VectorLayer(
        crs["properties"].get("name") if crs else _LONGITUDE_LATITUDE,
        [shapely.geometry.shape(outline) if outline else None for outline in outlines],
        [_geojson_attributes(feature) for feature in features],
        {name: value for name, value in document.items() if isinstance(value, str)},
    )


def _geojson_attributes(feature: dict[str, Any]) -> dict[str, str]:
    cells = {name: _text(value) for name, value in (feature.get("properties") or {}).items()}
    if "id" in feature:
        cells[free_name("id", cells, "feature_")] = _text(feature["id"])
    return cells


def _read_kml(path: Path, _choose: _Chooser) -> VectorLayer:
    _check_size(path.stat().st_size)
    marks = ElementTree.fromstring(path.read_bytes()).findall(".//{*}Placemark")
    return VectorLayer(
        _LONGITUDE_LATITUDE, list(map(_kml_outline, marks)), list(map(_kml_attributes, marks))
    )


def _kml_outline(mark: Element) -> shapely.Geometry | None:
    def rings(polygon: Element, side: str) -> list[list[tuple[float, ...]]]:
        texts = (ring.text or "" for ring in polygon.iterfind(f"{{*}}{side}//{{*}}coordinates"))
        points = (text.replace(", ", ",").split() for text in texts)
        return [[tuple(map(float, point.split(",")[:2])) for point in ring] for ring in points]

    polygons = [
        shapely.Polygon(rings(polygon, "outerBoundaryIs")[0], rings(polygon, "innerBoundaryIs"))
        for polygon in mark.iterfind(".//{*}Polygon")
    ]
    return shapely.MultiPolygon(polygons) if polygons else None


def _kml_attributes(mark: Element) -> dict[str, str]:
    cells = {data.attrib["name"]: data.text for data in mark.iterfind(".//{*}SimpleData")}
    for data in mark.iterfind(".//{*}Data"):
        cells[data.attrib["name"]] = data.findtext("{*}value")
    for tag in ("name", "description"):
        if text := mark.findtext("{*}" + tag):
            cells[free_name(tag, cells, "kml_")] = text
    return {name: _text(value) for name, value in cells.items()}


def _text(value: object) -> str:
    if value is None or value != value:  # NaN is how a numeric column says "null"
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


def _check_size(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise ValueError(f"it holds over {MAX_TEXT_BYTES // 10**6} MB; save it as a GeoPackage")


_READERS: dict[str, Callable[[Path, _Chooser], VectorLayer]] = {
    ".gpkg": _read_binary,
    ".shp": _read_binary,
    ".geojson": _read_geojson,
    ".json": _read_geojson,
    ".kml": _read_kml,
    ".kmz": _read_zip,
    ".zip": _read_zip,
}
