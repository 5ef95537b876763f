"""Find which photos overlap, and join them into blocks whose poses fit together."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from paddycount.mapping.adjust import adjust
from paddycount.mapping.matcher import Matcher, Pair
from paddycount.mapping.matching import Ties
from paddycount.mapping.pose import Block, Pose, columns

_ROUNDS = 4
_NEAREST = 32  # photos looked at around each one: this bound keeps the work linear
_STRANGERS = 3  # photos of other blocks tried for each one, in each round
_LEAST_FITTING = 0.5  # share of a pair's ties; under it, the pair matched by chance
# GPS pins a block if its error is under this, and under this share of the block's radius.
_PINNED_M, _PINNED_SHARE = 0.1, 0.05
_SIDES = 8  # directions in which each photo is tied to its nearest neighbour
_REACH_MARGIN = 1.3  # a range from the altitude alone can be this much too short
_MOST_DRIFT = 0.25  # of the height: how far the fit may move two photos apart, beyond GPS errors


def register(tagged: Sequence[Pose], matcher: Matcher) -> list[Block]:
    """Blocks of the photos, whose poses come from their tags and in capture order. A photo with no
    match is a block alone.

    GPS can be off by more than a photo's width, so each round looks for neighbours from the poses
    that the round before has fitted.
    """
    links: dict[Pair, Ties] = {}
    tried: set[Pair] = set()
    blocks: list[Block] = [{index: pose} for index, pose in enumerate(tagged)]
    for round_ in range(_ROUNDS):
        pairs = sorted(set(_candidates(blocks, tried, first=round_ == 0)) - tried)
        tried.update(pairs)
        found = {pair: ties for pair, ties in matcher.match(pairs) if len(ties)}
        if found:
            links |= found
            blocks = _fit_blocks(tagged, links)
    # Strips that RTK pins down are in register with each other, even with no tie between them.
    pinned = {index: pose for block in filter(_is_pinned, blocks) for index, pose in block.items()}
    loose = [block for block in blocks if block.keys().isdisjoint(pinned.keys())]
    return [dict(sorted(pinned.items())), *loose] if pinned else loose


def _is_pinned(block: Block) -> bool:
    """Whether GPS fixes the block's place, bearing and size to a few centimetres."""
    error_m = float(np.median([pose.gps_error_m for pose in block.values()]))
    radius_m = float(np.std([pose.nadir for pose in block.values()]))
    return error_m <= _PINNED_M and error_m <= _PINNED_SHARE * radius_m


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
        away, sides = nadirs[others] - pose.nadir, pose.sectors(nadirs[others], _SIDES)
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
    return _REACH_MARGIN * pose.reach_m() + pose.gps_error_m


def _fit_blocks(tagged: Sequence[Pose], links: dict[Pair, Ties], retries: int = 2) -> list[Block]:
    """Fit each connected set of photos. Links that do not fit are removed from `links`."""
    ends = np.array(list(links), int).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(len(links)), tuple(ends)), (len(tagged), len(tagged)))
    count, labels = connected_components(graph, directed=False)
    blocks: list[Block] = [{} for _ in range(count)]
    place = []  # of each photo within its block
    for index, label in enumerate(labels):
        place.append(len(blocks[label]))
        blocks[label][index] = tagged[index]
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
                if share < _LEAST_FITTING or _defies_gps(block[a], block[b], tagged[a], tagged[b])
            ]
    for pair in false:
        del links[pair]
    if not false or not retries:
        return blocks
    return _fit_blocks(tagged, links, retries - 1)


def _defies_gps(a: Pose, b: Pose, tagged_a: Pose, tagged_b: Pose) -> bool:
    moved_apart_m = abs((a.nadir - b.nadir) - (tagged_a.nadir - tagged_b.nadir))
    return moved_apart_m > a.gps_error_m + b.gps_error_m + _MOST_DRIFT * a.height_m
