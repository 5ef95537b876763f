import json
import zipfile

import numpy as np
import pyogrio.raw
import pytest
import shapely
from pyproj import CRS

from paddycount.errors import InputError, UsageError
from paddycount.plots import plot_map as plots_module
from paddycount.plots.plot_map import Plot, PlotMap, read_plots, write_plots

UTM = "EPSG:32650"
OUTLINES = [shapely.box(660_000 + 3 * n, 3_530_000, 660_002 + 3 * n, 3_530_005) for n in range(2)]
TRIAL = PlotMap(
    CRS(UTM),
    [Plot("007", OUTLINES[0], {"variety": "南粳"}), Plot("008", OUTLINES[1], {"variety": "=1+1"})],
)


def gdal_file(path, crs=UTM, **options):
    plots = TRIAL.to_crs(crs or UTM).plots
    columns = [[p.attributes["variety"] for p in plots], [p.id for p in plots]]
    pyogrio.raw.write(
        path,
        shapely.to_wkb([plot.outline for plot in plots]),
        [np.array(cells, dtype=object) for cells in columns],
        ["variety", "Plot_ID"],
        geometry_type="Polygon",
        crs=crs,
        **options,
    )
    return path


def geojson(tmp_path, properties, outlines=OUTLINES, crs=UTM):
    features = [
        {"properties": own, "geometry": outline and shapely.geometry.mapping(outline)}
        for own, outline in zip(properties, outlines, strict=True)
    ]
    named = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    (tmp_path / "plots.geojson").write_text(json.dumps({"features": features, **named}))
    return tmp_path / "plots.geojson"


def assert_is_trial(plots):
    for read, true in zip(plots.to_crs(UTM).plots, TRIAL.plots, strict=True):
        assert (read.id, read.attributes) == (true.id, true.attributes)
        assert read.outline.hausdorff_distance(true.outline) < 0.001


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3857", "EPSG:4549"])  # 4549: north first
@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson"])
def test_formats_in_any_crs(tmp_path, suffix, crs):
    assert_is_trial(read_plots(gdal_file(tmp_path / f"试验 é{suffix}", crs)))


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp"])
def test_a_folder_with_an_exclamation_mark(tmp_path, name):
    (tmp_path / "new").mkdir()
    gdal_file(tmp_path / "new" / name)
    assert_is_trial(read_plots((tmp_path / "new").rename(tmp_path / "new! [2]") / name))


def test_kml_and_kmz(tmp_path):
    path = gdal_file(tmp_path / "doc.kml", "EPSG:4326", driver="KML")
    assert_is_trial(read_plots(path))
    with zipfile.ZipFile(tmp_path / "plots.kmz", "w") as archive:
        archive.write(path, "doc.kml")
    assert_is_trial(read_plots(tmp_path / "plots.kmz"))


def test_kml_drawn_in_google_earth(tmp_path):
    ring = "118.7,31.9,0 118.7001,31.9,0\n118.7001, 31.9001,0 118.7,31.9,0"
    polygon = f"<Polygon><outerBoundaryIs><LinearRing><coordinates>{ring}</coordinates>"
    polygon += "</LinearRing></outerBoundaryIs></Polygon>"
    marks = [f"<name>{n}</name>{shape}" for n, shape in enumerate([polygon, "<Point/>", polygon])]
    folders = "".join(f"<Folder><Placemark>{mark}</Placemark></Folder>" for mark in marks)
    (tmp_path / "a.KML").write_text(f'<kml xmlns="http://www.opengis.net/kml/2.2">{folders}</kml>')
    plots = read_plots(tmp_path / "a.KML")
    assert [plot.id for plot in plots.plots] == ["0", "2"]
    assert "not polygons" in plots.notes[-1]


def test_zipped_shapefile_in_a_folder(tmp_path):
    gdal_file(tmp_path / "trial.v2.shp")
    parts = list(tmp_path.iterdir())
    with zipfile.ZipFile(tmp_path / "trial.zip", "w") as archive:
        archive.writestr("__MACOSX/gis/._trial.v2.shp", "junk")
        for part in parts:
            archive.write(part, f"gis/{part.name}")
    assert_is_trial(read_plots(tmp_path / "trial.zip"))


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson"])
@pytest.mark.parametrize("crs", [UTM, "+proj=tmerc +lon_0=118.7 +datum=WGS84 +units=ft"])
def test_written_plots_are_read_back(tmp_path, suffix, crs):
    write_plots(tmp_path / f"a{suffix}", TRIAL.to_crs(crs))
    assert_is_trial(read_plots(tmp_path / f"a{suffix}"))


def test_several_layers_need_a_choice(tmp_path):
    for layer in ("blocks", "trial"):
        gdal_file(tmp_path / "a.gpkg", layer=layer)
    with pytest.raises(InputError, match="--plot-layer: blocks, trial"):
        read_plots(tmp_path / "a.gpkg")
    assert_is_trial(read_plots(tmp_path / "a.gpkg", layer="trial"))


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_no_crs_is_named(tmp_path):
    paths = [gdal_file(tmp_path / name, None) for name in ("a.shp", "a.gpkg")]
    for path in [*paths, geojson(tmp_path, [{}, {}], crs=None)]:
        with pytest.raises(InputError, match="has no CRS"):
            read_plots(path)


@pytest.mark.parametrize(
    ("columns", "ids"),
    [
        ({"id": [1, 2], "PlotName": ["b", "a"]}, ["b", "a"]),
        ({"area": [9.5, 9.6], "n": [1, 2], "parcela": ["x", "y"]}, ["x", "y"]),
        ({"ID": [888.0, 889.0]}, ["888", "889"]),
        ({"plot": [1, 1], "plot_id": ["r1", "r2"]}, ["r1", "r2"]),
        ({"id": [None, None], "rep": [1, 1]}, ["1", "2"]),
    ],
)
def test_the_id_may_be_in_any_column(tmp_path, columns, ids):
    rows = [{name: cells[row] for name, cells in columns.items()} for row in range(2)]
    assert [plot.id for plot in read_plots(geojson(tmp_path, rows)).plots] == ids


def test_repeated_ids_need_another_column(tmp_path):
    path = geojson(tmp_path, [{"plot": 5, "tag": "a"}, {"plot": 5, "tag": "b"}])
    with pytest.raises(InputError, match="'plot' repeats 5"):
        read_plots(path)
    assert [plot.id for plot in read_plots(path, id_column="Tag").plots] == ["a", "b"]
    with pytest.raises(UsageError, match="only: plot, tag"):
        read_plots(path, id_column="name")


def test_ids_that_field_book_refuses_are_said(tmp_path):
    (note,) = read_plots(geojson(tmp_path, [{"plot": "1/a"}, {"plot": "2"}])).notes
    assert note.endswith("slash: 1/a")


def test_crossed_outlines_are_repaired_and_missing_ones_said(tmp_path):
    bow_tie = shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])
    plots = read_plots(geojson(tmp_path, [{"plot": 1}, {"plot": 2}], [bow_tie, None]))
    assert [plot.outline.area for plot in plots.plots] == [2]
    assert len(plots.notes) == 2


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".kml", ".zip", ".vrt"])
def test_a_file_that_points_at_another_is_not_followed(tmp_path, suffix):
    source = gdal_file(tmp_path / "source.gpkg")
    layer = f'<OGRVRTLayer name="source"><SrcDataSource>{source}</SrcDataSource></OGRVRTLayer>'
    (tmp_path / f"a{suffix}").write_text(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>")
    with pytest.raises(InputError, match=f"a{suffix}"):
        read_plots(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("text", ["", "[]", '{"features": []}', '{"features": [{"geometry": 3}]}'])
def test_broken_geojson(tmp_path, text):
    (tmp_path / "a.geojson").write_text(text)
    with pytest.raises(InputError, match=r"a\.geojson"):
        read_plots(tmp_path / "a.geojson")


def test_the_number_of_plots_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(plots_module, "MAX_PLOTS", 1)
    with pytest.raises(InputError, match="the limit is 1"):
        read_plots(geojson(tmp_path, [{}, {}]))


def test_real_files(shared_data):
    folder = shared_data / "real-files" / "plots"
    (utm,) = read_plots(folder / "dummy_fotomap_area.gpkg").plots
    (mercator,) = read_plots(folder / "dummy_fotomap_area_3857.gpkg").to_crs("EPSG:32633").plots
    assert utm.outline.hausdorff_distance(mercator.outline) < 0.01
    for name in ("multipoly", "square_crop_with_plot_ids", "square_crop_with_plotname"):
        assert [p.id for p in read_plots(folder / f"{name}.geojson").plots[:2]] == ["888", "889"]
    with pytest.raises(InputError, match="only Point"):
        read_plots(folder / "epsg4326points.geojson")


def test_a_shapefile_with_no_cpg_is_utf8_or_refused(tmp_path):
    for encoding in ("UTF-8", "GBK"):
        gdal_file(tmp_path / f"{encoding}.shp", encoding=encoding)
        assert_is_trial(read_plots(tmp_path / f"{encoding}.shp"))
        (tmp_path / f"{encoding}.cpg").unlink()
    assert_is_trial(read_plots(tmp_path / "UTF-8.shp"))
    with pytest.raises(InputError, match=r"GBK\.shp: its text is not UTF-8.*\.cpg"):
        read_plots(tmp_path / "GBK.shp")
    (tmp_path / "GBK.cpg").write_text("GBK\n")
    assert_is_trial(read_plots(tmp_path / "GBK.shp"))


def test_ids_that_look_alike_are_one(tmp_path):
    plots = read_plots(geojson(tmp_path, [{"plot": "Ａ１"}, {"plot": "e\u0301"}])).plots
    assert [plot.id for plot in plots] == ["A1", "\u00e9"]
    with pytest.raises(InputError, match="repeats A1"):
        read_plots(geojson(tmp_path, [{"plot": "Ａ１"}, {"plot": "A1"}]))


def test_plots_survive_json():
    assert PlotMap.from_json(json.loads(json.dumps(TRIAL.to_json()))) == TRIAL
