"""Boxes drawn over a mosaic. Each panicle is a white square, so the pixels give the truth."""

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from labelled_photos import write_text
from PIL import Image
from pyproj import Transformer

from paddycount import InputError, UsageError, evaluate, make_dataset, read_dataset
from paddycount.datasets.patches import labelled_ground

UTM = "EPSG:32650"
PLACE = rasterio.Affine(0.002, 0, 500_000, 0, -0.002, 3_485_000)
BOXES = [[40, 20, 60, 50], [90, 60, 120, 80]]


def write_mosaic(path, boxes=BOXES, size=(200, 100), place=PLACE):
    pixels = np.full((3, size[1], size[0]), 30, np.uint8)
    for left, top, right, bottom in boxes:
        pixels[:, top:bottom, left:right] = 255
    profile = {"width": size[0], "height": size[1], "count": 3, "dtype": "uint8"}
    with rasterio.open(path, "w", crs=UTM, transform=place, photometric="rgb", **profile) as file:
        file.write(pixels)
    return path


def on_map(boxes, crs=UTM, place=PLACE):
    outlines = [
        shapely.affinity.affine_transform(shapely.box(*b), place.to_shapely()) for b in boxes
    ]
    reproject = Transformer.from_crs(UTM, crs or UTM, always_xy=True).transform
    return shapely.transform(outlines, reproject, interleaved=False)


def write_layer(path, outlines, crs=UTM, layer=None, **columns):
    cells = [np.array(column, object) for column in columns.values()]
    wkb = shapely.to_wkb(outlines)
    pyogrio.raw.write(
        path, wkb, cells, list(columns), crs=crs, geometry_type="Polygon", layer=layer
    )
    return path


def boxes_of(source, **options):
    return [image.boxes.round().tolist() for image in read_dataset(source, **options).split("all")]


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize("place", [PLACE, rasterio.Affine(0, 0.002, 500_000, 0.002, 0, 3_485_000)])
@pytest.mark.parametrize(
    ("name", "crs"),
    [("a.shp", UTM), ("a.shp", None), ("a.gpkg", "EPSG:3857"), ("a.geojson", "EPSG:4326")],
)
def test_a_layer_in_any_crs_lands_on_its_pixels(tmp_path, name, crs, place):
    write_mosaic(tmp_path / "field.tif", place=place)
    layer = write_layer(tmp_path / name, on_map(BOXES, crs, place), crs, label=["panicle", None])
    assert boxes_of(layer) == boxes_of(tmp_path) == [BOXES]


@pytest.mark.parametrize("outlines", [on_map(BOXES), shapely.box(*np.transpose(BOXES))])
def test_wkt_may_be_on_the_map_or_in_pixels(tmp_path, outlines):
    write_mosaic(tmp_path / "field.tif")
    write_mosaic(tmp_path / "bare.tif")
    rows = [f'field.tif,"{outline.wkt}"' for outline in outlines] + ["bare.tif,"]
    sheet = write_text(tmp_path / "a.csv", "\n".join(["image_path,geometry", *rows]))
    assert boxes_of(sheet) == [BOXES, []]


def test_the_mosaic_is_never_guessed(tmp_path):
    for name in ("july.tif", "august.tif"):
        write_mosaic(tmp_path / name)
    layer = write_layer(tmp_path / "a.gpkg", on_map(BOXES))
    with pytest.raises(UsageError, match=r"august\.tif, july\.tif.*--images"):
        read_dataset(layer)
    assert boxes_of(layer, images=tmp_path / "july.tif") == [BOXES]
    named = write_layer(tmp_path / "b.gpkg", on_map(BOXES), image_path=["D:\\july.tif"] * 2)
    assert read_dataset(named).split("all")[0].path.name == "july.tif"
    with pytest.raises(UsageError, match="give one"):
        read_dataset(tmp_path)


def test_a_height_model_beside_the_mosaic_is_passed_over(tmp_path):
    profile = {"width": 200, "height": 100, "count": 1, "dtype": "float32"}
    with rasterio.open(tmp_path / "dsm.tif", "w", crs=UTM, transform=PLACE, **profile) as file:
        file.write(np.ones((1, 100, 200), np.float32))
    layer = write_layer(tmp_path / "a.gpkg", on_map(BOXES))
    with pytest.raises(InputError, match=r"dsm\.tif: not a colour image"):
        read_dataset(layer)
    write_mosaic(tmp_path / "field.tif")
    assert boxes_of(layer) == [BOXES]


def test_a_layer_is_chosen_and_one_off_the_imagery_is_refused(tmp_path):
    write_mosaic(tmp_path / "field.tif")
    write_layer(tmp_path / "a.gpkg", on_map([[900, 900, 950, 950]]), layer="plots")
    layers = write_layer(tmp_path / "a.gpkg", on_map(BOXES), layer="ears")
    assert boxes_of(layers, layer="ears") == [BOXES]
    with pytest.raises(InputError, match=r"lies on field\.tif"):
        read_dataset(layers, layer="plots")
    with pytest.raises(InputError, match="--layer"):
        read_dataset(layers)


@given(st.lists(st.tuples(*[st.integers(0, 900)] * 2, *[st.integers(3, 60)] * 2), min_size=1))
def test_each_box_lies_whole_in_one_patch_and_no_patch_strays(rows):
    boxes = np.float32([[x, y, x + width, y + height] for x, y, width, height in rows])
    patches, outlines = labelled_ground(boxes), shapely.box(*boxes.T)
    assert (sum(shapely.covers(patch, outlines) for patch in patches) == 1).all()
    assert all(shapely.box(*shapely.total_bounds(outlines)).buffer(22).covers(patches))


def test_unlabelled_ground_is_not_taught_as_background(tmp_path):
    """Two patches are labelled, one of them slanting. The panicles beside them are not."""
    slanting = [[n, n, n + 10, n + 10] for n in range(20, 400, 40)]
    labelled = [*slanting, [800, 20, 810, 30], [830, 40, 840, 50]]
    others = [[300, 30, 310, 40], [30, 300, 40, 310], [600, 200, 610, 210]]
    write_mosaic(tmp_path / "field.tif", labelled + others, (900, 420))
    layer = write_layer(tmp_path / "a.gpkg", on_map(labelled))
    made = make_dataset(layer, tmp_path / "out", split=(1, 1, 0))
    tiles = [tile for split in ("train", "val") for tile in made.split(split)]
    assert sorted(len(tile.boxes) for tile in tiles) == [2, 10]
    for tile in tiles:
        white = np.asarray(Image.open(tile.path))[..., 0] == 255
        for left, top, right, bottom in tile.boxes.round().astype(int):
            assert white[top:bottom, left:right].all()
        assert white.sum() == 100 * len(tile.boxes)
    assert sorted(evaluate(layer).scores.true) == [2, 10]
    (whole,) = make_dataset(layer, tmp_path / "whole", tile=0).split("train")
    assert whole.boxes.round().tolist() == labelled
