"""Find which photos overlap, and join them into blocks whose poses fit together."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from paddycount.errors import InputError
from paddycount.imagery.raster import Raster
from paddycount.mapping.adjust import Pair, adjust
from paddycount.mapping.matching import NO_KEYPOINTS, Keypoints, Ties, find_keypoints, find_ties
from paddycount.mapping.pose import Pose, columns

Map = Callable[..., Iterable[Any]]

_ROUNDS = 4
_NEAREST = 32  # photos looked at around each one: this bound keeps the work linear
_STRANGERS = 3  # photos of other blocks tried for each one, in each round
_LEAST_FITTING = 0.5  # share of a pair's ties; under it, the pair matched by chance
_PAIRS_QUEUED = 500  # an executor's `map` holds a future for each, all at once
_PHOTOS_HELD = 128  # with their features in memory: two strips of most flights
_PINNED_M, _PINNED_SHARE = 0.1, 0.05


@dataclass(frozen=True)
class Shot:
    name: str
    tagged: Pose  # going by its tags alone
    open: Callable[[], Raster]


Block = dict[int, Pose]  # photos that are tied together, by their index


def register(
    shots: Sequence[Shot], ties: MutableMapping[tuple[str, str], Ties], map: Map = map
) -> list[Block]:
    """Blocks of the shots, which come in capture order. A photo with no match is a block alone.

    GPS can be off by more than a photo's width, so each round looks for neighbours from the poses
    that the round before has fitted.
    """
    links: dict[Pair, Ties] = {}
    tried: set[Pair] = set()
    blocks: list[Block] = [{index: shot.tagged} for index, shot in enumerate(shots)]
    with tempfile.TemporaryDirectory(prefix="paddycount-") as folder:
        matcher = _Matcher(shots, ties, Path(folder), map)
        for round_ in range(_ROUNDS):
            pairs = sorted(set(_candidates(blocks, tried, first=round_ == 0)) - tried)
            tried.update(pairs)
            found = {pair: ties for pair, ties in matcher.match(pairs) if len(ties)}
            if found:
                links |= found
                blocks = _fit_blocks(shots, links)
    # Strips that RTK pins down are in register with each other, even with no tie between them.
    pinned = {index: pose for block in filter(_is_pinned, blocks) for index, pose in block.items()}
    loose = [block for block in blocks if block.keys().isdisjoint(pinned.keys())]
    return [dict(sorted(pinned.items())), *loose] if pinned else loose


def _is_pinned(block: Block) -> bool:
    """Whether GPS fixes the block's place, bearing and size to a few centimetres."""
    error_m = float(np.median([pose.gps_error_m for pose in block.values()]))
    radius_m = float(np.std([pose.nadir for pose in block.values()]))
    return error_m <= _PINNED_M and error_m <= _PINNED_SHARE * radius_m


class _Matcher:
    """Matches pairs of photos. Keypoints wait on disk, so that memory stays flat."""

    def __init__(
        self,
        shots: Sequence[Shot],
        ties: MutableMapping[tuple[str, str], Ties],
        folder: Path,
        map: Map,
    ) -> None:
        self._shots, self._ties, self._folder, self._map = shots, ties, folder, map
        self._described: set[int] = set()
        self._features = lru_cache(maxsize=_PHOTOS_HELD)(self._load)

    def match(self, pairs: list[Pair]) -> list[tuple[Pair, Ties]]:
        names = {(a, b): (self._shots[a].name, self._shots[b].name) for a, b in pairs}
        new = [pair for pair in pairs if names[pair] not in self._ties]
        photos = sorted({index for pair in new for index in pair} - self._described)
        with threadpool_limits(1, "blas"):  # `map` fills the cores already
            self._described.update(self._map(self._describe, photos))
            for start in range(0, len(new), _PAIRS_QUEUED):
                batch = new[start : start + _PAIRS_QUEUED]
                for pair, found in zip(batch, self._map(self._match, batch), strict=True):
                    self._ties[names[pair]] = found
        return [(pair, self._ties[names[pair]]) for pair in pairs]

    def _describe(self, index: int) -> int:
        shot = self._shots[index]
        try:
            features = find_keypoints(shot.open(), shot.tagged.camera)
        except InputError:  # damage shows only now in a photo that was too coarse to count
            features = NO_KEYPOINTS
        np.savez(self._folder / f"{index}.npz", *features)
        return index

    def _load(self, index: int) -> Keypoints:
        with np.load(self._folder / f"{index}.npz") as arrays:
            return Keypoints(*arrays.values())

    def _match(self, pair: Pair) -> Ties:
        a, b = (self._shots[index].tagged.camera for index in pair)
        return find_ties(self._features(pair[0]), self._features(pair[1]), a, b)


def _candidates(blocks: list[Block], tried: set[Pair], first: bool) -> Iterator[Pair]:
    """First each photo's successor; then its nearest neighbours all round, and strangers.

    Diagonals matter: without them a grid's rows could slide apart, with no tie the worse for it.
    """
    poses = [pose for _, pose in sorted(item for block in blocks for item in block.items())]
    block_of = {index: label for label, block in enumerate(blocks) for index in block}
    nadirs = np.array([pose.nadir for pose in poses])
    reach = np.array([_reach_m(pose) for pose in poses])
    if first:
        apart = abs(np.diff(nadirs)) > reach[:-1] + reach[1:]
        yield from ((index, index + 1) for index in np.flatnonzero(~apart).tolist())
        return
    count = min(_NEAREST + 1, len(poses))
    _, nearest = KDTree(columns(nadirs)).query(columns(nadirs), range(1, count + 1))
    for index, (pose, others) in enumerate(zip(poses, nearest, strict=True)):
        away, sides = nadirs[others] - pose.nadir, pose.sectors(nadirs[others], 8)
        sides_done, strangers, within_m = set(), 0, 1.1 * pose.reach_m()
        for other, distance_m, side in zip(others.tolist(), abs(away), sides, strict=True):
            pair = (min(index, other), max(index, other))
            if other == index or distance_m > reach[index] + reach[other]:
                continue
            if block_of[other] != block_of[index]:
                if pair not in tried and strangers < _STRANGERS:
                    strangers += 1
                    yield pair
            elif side not in sides_done and distance_m < within_m:
                sides_done.add(side)
                yield pair


def _reach_m(pose: Pose) -> float:
    """How far from its GPS position a photo may see."""
    return 1.3 * pose.reach_m() + pose.gps_error_m


def _fit_blocks(shots: Sequence[Shot], links: dict[Pair, Ties], retries: int = 2) -> list[Block]:
    """Fit each connected set of photos. Links that do not fit are removed from `links`."""
    ends = np.array(list(links), int).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(len(links)), tuple(ends)), (len(shots), len(shots)))
    count, labels = connected_components(graph, directed=False)
    blocks: list[Block] = [{} for _ in range(count)]
    place = []  # of each photo within its block
    for index, label in enumerate(labels):
        place.append(len(blocks[label]))
        blocks[label][index] = shots[index].tagged
    pairs_of: list[list[Pair]] = [[] for _ in blocks]
    for pair in links:
        pairs_of[labels[pair[0]]].append(pair)

    false = []
    for block, pairs in zip(blocks, pairs_of, strict=True):
        if pairs:
            within = {(place[a], place[b]): links[a, b] for a, b in pairs}
            poses, fitting = adjust(list(block.values()), within)
            block.update(zip(block, poses, strict=True))
            false += [
                (a, b)
                for (a, b), share in zip(pairs, fitting, strict=True)
                if share < _LEAST_FITTING or _defies_gps(block[a], block[b], shots[a], shots[b])
            ]
    for pair in false:
        del links[pair]
    if not false or not retries:
        return blocks
    return _fit_blocks(shots, links, retries - 1)


def _defies_gps(a: Pose, b: Pose, shot_a: Shot, shot_b: Shot) -> bool:
    moved_apart_m = abs((a.nadir - b.nadir) - (shot_a.tagged.nadir - shot_b.tagged.nadir))
    return moved_apart_m > a.gps_error_m + b.gps_error_m + 0.25 * a.height_m
