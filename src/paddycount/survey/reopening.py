"""Opening a counted image again, to show it."""

from functools import lru_cache
from pathlib import Path

import xxhash

from paddycount.errors import InputError
from paddycount.imagery.photo import open_photo
from paddycount.imagery.raster import Raster
from paddycount.survey.counting import mosaic_stamp
from paddycount.survey.records import Result


def reopen(path: Path, result: Result) -> Raster:
    """Refuses a file that is not the one counted: the boxes would not fit it."""
    raster: Raster
    if result.mosaic:
        from paddycount.imagery.mosaic import open_mosaic

        tiles = tuple(result.mosaic.tiles)
        stamp, raster = mosaic_stamp(path, tiles), open_mosaic(path, tiles)
        is_same = stamp == result.content or _fingerprint(path, tiles, stamp) == result.identity
    else:
        raster = photo = open_photo(path)
        is_same = xxhash.xxh3_128_hexdigest(photo.data) == result.content
    if not is_same:
        raise InputError(f"{path}: changed since it was counted. Run count again.")
    return raster


@lru_cache
def _fingerprint(path: Path, tiles: tuple[str, ...], stamp: str) -> str:
    """Of a mosaic that was moved or copied, whose stamp says nothing any more."""
    from paddycount.imagery.mosaic import open_mosaic
    from paddycount.survey.mosaics import fingerprint

    with open_mosaic(path, tiles) as mosaic:
        return fingerprint(mosaic)
