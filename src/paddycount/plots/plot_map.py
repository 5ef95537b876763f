"""A trial's plots: their outlines, IDs and other columns, read from a plot file."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from paddycount.errors import InputError, UsageError
from paddycount.files import replacing
from paddycount.plots.features import read_features
from paddycount.tables.ids import (
    ID_COLUMNS,
    PLOT_COLUMNS,
    columns_named,
    free_name,
    name_key,
    plain_name,
    repeated,
    some,
)

MAX_PLOTS = 100_000
_DRAWN_ON, _DRAWN_ON_FORMAT = "paddycount_drawn_on", 1  # in a layer's metadata


@dataclass(frozen=True)
class Plot:
    id: str
    outline: shapely.Geometry  # a valid polygon or multipolygon
    attributes: dict[str, str]  # the plot file's other columns; every plot has the same keys


@dataclass(frozen=True)
class DrawnOn:
    """The images on which plots were drawn. The plots share the error of their positions."""

    position_error_m: float
    # The longitude and latitude that each image's four corners had, by the image's identity.
    image_corners: dict[str, list[list[float]]]


@dataclass(frozen=True)
class PlotMap:
    """Plots with unique IDs, in one CRS whose coordinates are (east, north)."""

    crs: CRS
    plots: Sequence[Plot]
    notes: tuple[str, ...] = ()  # what was repaired, left out or chosen, for the user
    drawn_on: DrawnOn | None = None

    def to_crs(self, crs: CRS | str) -> "PlotMap":
        """A plot that lies outside the other CRS's domain gets an empty outline."""
        transform = Transformer.from_crs(self.crs, crs, always_xy=True).transform
        outlines = shapely.transform([p.outline for p in self.plots], transform, interleaved=False)
        outlines[~np.isfinite(shapely.bounds(outlines)).all(axis=1)] = shapely.Polygon()
        plots = [replace(p, outline=moved) for p, moved in zip(self.plots, outlines, strict=True)]
        return replace(self, crs=CRS.from_user_input(crs), plots=plots)

    def to_json(self) -> dict[str, Any]:
        outlines = shapely.to_wkb([plot.outline for plot in self.plots], hex=True).tolist()
        plots = [(p.id, wkb, p.attributes) for p, wkb in zip(self.plots, outlines, strict=True)]
        return {
            "crs": self.crs.to_wkt(),
            "plots": plots,
            "notes": self.notes,
            "drawn_on": self.drawn_on and asdict(self.drawn_on),
        }

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "PlotMap":
        ids, outlines, attributes = zip(*stored["plots"], strict=True)
        plots = list(map(Plot, ids, shapely.from_wkb(outlines), attributes))
        drawn_on = DrawnOn(**fields) if (fields := stored.get("drawn_on")) else None
        return PlotMap(CRS.from_wkt(stored["crs"]), plots, tuple(stored["notes"]), drawn_on)


def read_plots(path: Path | str, id_column: str | None = None, layer: str | None = None) -> PlotMap:
    """Read a GeoPackage, shapefile (also zipped), GeoJSON, KML or KMZ file of polygons."""
    path = Path(path)
    features = read_features(path, layer)
    if len(features.geometries) > MAX_PLOTS:
        raise InputError(f"{path}: {len(features.geometries):,} plots; the limit is {MAX_PLOTS:,}")

    drawn = shapely.force_2d(np.array(features.geometries, dtype=object))
    if not np.isfinite(shapely.get_coordinates(drawn)).all():
        raise InputError(f"{path}: has coordinates that are not finite")
    is_area = shapely.get_dimensions(drawn) == 2
    outlines = np.where(is_area, drawn, None)
    outlines = shapely.make_valid(outlines, method="structure", keep_collapsed=False)
    kept = np.flatnonzero(shapely.area(outlines) > 0)
    if not len(kept):
        kinds = sorted({shape.geom_type for shape in drawn if shape is not None})
        found = f" (only {', '.join(kinds)})" if kinds and not is_area.any() else ""
        raise InputError(f"{path}: holds no polygons{found}; a plot needs an outline")
    crs = _checked_crs(path, features.crs, shapely.total_bounds(outlines[kept]))

    records = [features.attributes[index] for index in kept]
    names = dict.fromkeys(name for record in records for name in record)
    columns = {name: [record.get(name, "") for record in records] for name in names}
    as_ids = {name: [plain_name(cell).strip() for cell in cells] for name, cells in columns.items()}
    id_name = _choose_id_column(path, as_ids, id_column)
    ids = as_ids[id_name] if id_name else [str(n + 1) for n in range(len(kept))]
    columns = {name: cells for name, cells in columns.items() if name != id_name}
    plots = [
        Plot(ids[row], outlines[index], {name: cells[row] for name, cells in columns.items()})
        for row, index in enumerate(kept)
    ]

    notes = []
    if id_name is None:
        notes.append("no column holds unique IDs, so plots are numbered in the file's order")
    elif id_column is None and not columns_named([id_name], PLOT_COLUMNS):
        notes.append(f"plot IDs are taken from the column '{id_name}'; --plot-id chooses another")
    if len(kept) < len(drawn):
        notes.append(f"{len(drawn) - len(kept)} features are not polygons and were left out")
    if crossed := [ids[row] for row in np.flatnonzero(~shapely.is_valid(drawn[kept]))]:
        notes.append(f"outlines that cross themselves were repaired: {some(crossed)}")
    if slashed := [id_ for id_ in ids if "/" in id_ or "\\" in id_]:
        notes.append(f"Field Book will refuse IDs with a slash: {some(slashed)}")
    drawn_on = _read_drawn_on(path, features.metadata.get(_DRAWN_ON))
    return PlotMap(crs, plots, tuple(f"{path.name}: {note}" for note in notes), drawn_on)


def write_plots(path: Path | str, plots: PlotMap) -> None:
    """Write a plot file for `count`, whole or not at all.

    Args:
        path: A .gpkg or .geojson file, which is replaced if it exists.
        plots: From `lay_out_plots` or `join_sheet`. The IDs go in the column `plot`, as text.
    """
    import pyogrio.raw  # loads GDAL

    path = Path(path)
    driver = {".gpkg": "GPKG", ".geojson": "GeoJSON"}.get(path.suffix.lower())
    if driver is None:
        raise UsageError(f"{path}: plots are written as .gpkg or .geojson")
    if driver == "GeoJSON" and plots.crs.to_epsg(min_confidence=100) is None:
        plots = plots.to_crs("EPSG:4326")  # GeoJSON can name a CRS only by its code
    columns = {"plot": [plot.id for plot in plots.plots]}
    for name in plots.plots[0].attributes:
        free = free_name(name, [*columns, "fid", "geom"], "plot_")  # GeoPackage's own two
        columns[free] = [plot.attributes[name] for plot in plots.plots]
    outlines = [plot.outline for plot in plots.plots]
    is_multi = any(outline.geom_type != "Polygon" for outline in outlines)
    file, options = io.BytesIO(), {}
    if plots.drawn_on:
        noted = {_DRAWN_ON: json.dumps({"format": _DRAWN_ON_FORMAT, **asdict(plots.drawn_on)})}
        as_members = {"layer_options": {"FOREIGN_MEMBERS_COLLECTION": json.dumps(noted)}}
        options = {"layer_metadata": noted} if driver == "GPKG" else as_members
    pyogrio.raw.write(
        file,
        shapely.to_wkb(outlines),
        [np.array(cells, dtype=object) for cells in columns.values()],
        list(columns),
        layer="plots",
        driver=driver,
        geometry_type="MultiPolygon" if is_multi else "Polygon",
        promote_to_multi=is_multi,
        crs=plots.crs.to_wkt(),
        **options,
    )
    with replacing(path) as partial:
        partial.write_bytes(file.getvalue())


def _read_drawn_on(path: Path, text: str | None) -> DrawnOn | None:
    if text is None:
        return None
    try:
        noted = json.loads(text)
        images = noted["image_corners"]
        corners = np.array(list(images.values()), float).reshape(len(images), 4, 2)
        error_m = float(noted["position_error_m"])
        if noted["format"] == _DRAWN_ON_FORMAT and np.isfinite(corners).all() and error_m >= 0:
            return DrawnOn(error_m, dict(zip(images, corners.tolist(), strict=True)))
    except (ValueError, TypeError, LookupError, AttributeError):
        pass
    raise InputError(f"{path}: its '{_DRAWN_ON}' is damaged, or is of a later paddycount")


def _checked_crs(path: Path, declared: str | None, bounds: Sequence[float]) -> CRS:
    advice = "set its CRS in a GIS and save it again"
    try:
        crs = CRS.from_user_input(declared) if declared else None
    except ProjError as error:
        raise InputError(f"{path}: its CRS '{declared}' is not known; {advice}") from error
    # GeoPackage stores "no CRS" as one named "Undefined ...".
    if crs is None or crs.name.startswith("Undefined") or crs.geodetic_crs is None:
        raise InputError(f"{path}: has no CRS (a shapefile needs its .prj file); {advice}")
    west, south, east, north = bounds
    if crs.is_geographic and (max(-west, east) > 360 or max(-south, north) > 90):
        raise InputError(
            f"{path}: has no CRS that fits it: ({west:.8g}, {south:.8g}) is not a longitude "
            f"and latitude; {advice}"
        )
    return crs


def _choose_id_column(path: Path, columns: dict[str, list[str]], wanted: str | None) -> str | None:
    """The column asked for, else the likeliest that tells all plots apart."""
    named = columns_named(columns, [wanted] if wanted else ID_COLUMNS)
    if wanted and not named:
        raise UsageError(f"{path}: has no column '{wanted}', only: {some(columns, 20)}")
    # Decimals are measurements, such as an area. Among the rest, text is likelier than numbers.
    others = [name for name, cells in columns.items() if not any(map(_is_decimal, cells))]
    others.sort(key=lambda name: ("plot" not in name_key(name), columns[name][0].isdigit()))
    meant = [name for name in named if wanted or name in columns_named([name], PLOT_COLUMNS)]
    broken = next((name for name in meant if wanted or any(columns[name])), None)
    for name in named if broken else named + others:
        if all(columns[name]) and not repeated(columns[name]):
            return name
    if broken is None:
        return None
    # Other numbers in place of the user's own would join sheets to the wrong plots.
    twice = repeated(filter(None, columns[broken]))
    fault = f"repeats {some(twice)}" if twice else "is empty for some plots"
    raise InputError(
        f"{path}: the ID column '{broken}' {fault}; give each plot an ID of its own, "
        "or choose another column with --plot-id"
    )


def _is_decimal(text: str) -> bool:
    return "." in text and text.lstrip("-").replace(".", "", 1).isdigit()
