"""How wide a map must be drawn for each plot's ID to show without covering another."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from paddycount.report.budget import spread

WIDTHS_PX = tuple(round(300 * 1.5**step) for step in range(12))
_LETTER_PX, _PADDING_PX, _LINE_PX = 7, 6, 16  # as map.css sets them
_MOST_LEFT_OUT = 0.1  # where more IDs would not fit, only a few show, or they would hide the map
_SPARSE = 2.5, 4  # the room that each of those few takes, across and down


def label_steps(texts: Sequence[str], places: Sequence[Sequence[float]]) -> list[int]:
    """For each label, the first of `WIDTHS_PX` that has room for it, or else the last.

    `places` are the labels' middles, in map widths.
    """
    lengths = [_LETTER_PX * len(text) + _PADDING_PX for text in texts]
    steps, waiting = [len(WIDTHS_PX) - 1] * len(texts), spread(len(texts))
    shown: list[int] = []
    for step, width_px in enumerate(WIDTHS_PX):
        added = _fitting(shown, waiting, lengths, places, width_px, width_px)
        if len(waiting) - len(added) > _MOST_LEFT_OUT * len(texts):
            added = _fitting(shown, waiting, lengths, places, *(width_px / s for s in _SPARSE))
        for label in added:
            steps[label] = step
        shown += added
        if not (waiting := [label for label in waiting if steps[label] > step]):
            break
    return steps


def _fitting(
    shown: Sequence[int],
    waiting: Sequence[int],
    lengths: Sequence[int],
    places: Sequence[Sequence[float]],
    across_px: float,
    down_px: float,
) -> list[int]:
    """Those of `waiting` that find room, each in its turn, beside the labels that are `shown`."""
    cell_px, added = max(lengths), []
    near: dict[tuple[int, int], list[tuple[float, float, int]]] = defaultdict(list)
    for turn, label in enumerate([*shown, *waiting]):
        x, y, length = places[label][0] * across_px, places[label][1] * down_px, lengths[label]
        column, row = int(x // cell_px), int(y // _LINE_PX)
        if turn >= len(shown):
            if any(
                2 * abs(x - other_x) < length + other_length and abs(y - other_y) < _LINE_PX
                for other_x, other_y, other_length in near[column, row]
            ):
                continue
            added.append(label)
        for cell in product(range(column - 1, column + 2), range(row - 1, row + 2)):
            near[cell].append((x, y, length))
    return added
