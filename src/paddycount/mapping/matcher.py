"""Matching many pairs of photos: each pair once, each photo described once, in flat memory."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from paddycount.errors import InputError
from paddycount.imagery.camera import Camera
from paddycount.imagery.raster import Raster
from paddycount.mapping.matching import (
    KEYPOINT,
    NO_KEYPOINTS,
    Keypoints,
    Ties,
    find_keypoints,
    find_ties,
)

Map = Callable[..., Iterable[Any]]
Pair = tuple[int, int]  # photos by their index, the lower first
TiesByName = MutableMapping[tuple[str, str], Ties]

_PAIRS_QUEUED = 500  # an executor's `map` holds a future for each, all at once
_PHOTOS_HELD = 128  # with their keypoints in memory: two strips of most flights


class Matchable(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def camera(self) -> Camera: ...

    @property
    def open(self) -> Callable[[], Raster]: ...


@contextmanager
def open_matcher(photos: Sequence[Matchable], ties: TiesByName, map: Map) -> Iterator["Matcher"]:
    with (
        tempfile.TemporaryDirectory(prefix="paddycount-") as folder,
        threadpool_limits(1, "blas"),  # `map` fills the cores already
    ):
        yield Matcher(photos, ties, Path(folder), map)


class Matcher:
    """Keypoints wait on disk."""

    def __init__(
        self, photos: Sequence[Matchable], ties: TiesByName, folder: Path, map: Map
    ) -> None:
        self._photos, self._ties, self._folder, self._map = photos, ties, folder, map
        self._described: set[int] = set()
        self._keypoints = lru_cache(maxsize=_PHOTOS_HELD)(self._load)

    def match(self, pairs: list[Pair]) -> list[tuple[Pair, Ties]]:
        names = {(a, b): (self._photos[a].name, self._photos[b].name) for a, b in pairs}
        new = [pair for pair in pairs if names[pair] not in self._ties]
        photos = sorted({index for pair in new for index in pair} - self._described)
        self._described.update(self._map(self._describe, photos))
        for start in range(0, len(new), _PAIRS_QUEUED):
            batch = new[start : start + _PAIRS_QUEUED]
            for pair, found in zip(batch, self._map(self._match, batch), strict=True):
                self._ties[names[pair]] = found
        return [(pair, self._ties[names[pair]]) for pair in pairs]

    def _describe(self, index: int) -> int:
        photo = self._photos[index]
        try:
            keypoints = find_keypoints(photo.open(), photo.camera)
        except InputError:  # damage shows only now in a photo that was too coarse to count
            keypoints = NO_KEYPOINTS
        (self._folder / str(index)).write_bytes(keypoints.tobytes())
        return index

    def _load(self, index: int) -> Keypoints:
        return np.frombuffer((self._folder / str(index)).read_bytes(), KEYPOINT)

    def _match(self, pair: Pair) -> Ties:
        return find_ties(*map(self._keypoints, pair))
