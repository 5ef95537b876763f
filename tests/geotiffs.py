"""Small GeoTIFFs with known contents."""

import cv2
import numpy as np
import rasterio
from affine import Affine
from pyproj import Transformer

LON, LAT = 141.0, 43.0  # on UTM zone 54's central meridian, where its scale is 0.9996
UTM = "EPSG:32654"
EAST, NORTH = Transformer.from_crs(4326, UTM, always_xy=True).transform(LON, LAT)


def texture(width=640, height=480, seed=0):
    """Smooth colour from 30 to 230, so that resampling rules agree closely."""
    coarse = np.random.default_rng(seed).integers(30, 231, (height // 40 + 2, width // 40 + 2, 3))
    return cv2.resize(coarse.astype(np.uint8), (width, height), interpolation=cv2.INTER_LINEAR)


def utm_transform(gsd_mm=2.0, east_m=0.0, left=0, top=0):
    step = gsd_mm / 1000 * 0.9996
    return Affine(step, 0, EAST + east_m * 0.9996 + left * step, 0, -step, NORTH - top * step)


def write_tiff(path, pixels, *, roles=None, names=None, mask=None, overviews=(), **options):
    height, width, count = pixels.shape
    options = {"driver": "GTiff", "crs": UTM, "transform": utm_transform()} | options
    with rasterio.open(
        path, "w", width=width, height=height, count=count, dtype=pixels.dtype, **options
    ) as dataset:
        if roles:
            dataset.colorinterp = [rasterio.enums.ColorInterp[role] for role in roles.split()]
        if names:
            dataset.descriptions = names
        dataset.write(np.moveaxis(pixels, 2, 0))
        if mask is not None:
            dataset.write_mask(mask)
        if overviews:
            dataset.build_overviews(overviews, rasterio.enums.Resampling.average)
    return path


def write_vrt(path, sources, width, height):
    """`sources` are RGB files of `width` × `height`, laid side by side."""
    bands = "".join(
        f'<VRTRasterBand dataType="Byte" band="{band}">'
        + "".join(
            f'<SimpleSource><SourceFilename relativeToVRT="1">{source}</SourceFilename>'
            f"<SourceBand>{band}</SourceBand>"
            f'<SrcRect xOff="0" yOff="0" xSize="{width}" ySize="{height}"/>'
            f'<DstRect xOff="{place * width}" yOff="0" xSize="{width}" ySize="{height}"/>'
            "</SimpleSource>"
            for place, source in enumerate(sources)
        )
        + "</VRTRasterBand>"
        for band in (1, 2, 3)
    )
    path.write_text(
        f'<VRTDataset rasterXSize="{width * len(sources)}" rasterYSize="{height}"><SRS>{UTM}</SRS>'
        f"<GeoTransform>{','.join(map(str, utm_transform().to_gdal()))}</GeoTransform>"
        f"{bands}</VRTDataset>"
    )
    return path
