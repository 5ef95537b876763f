"""How wide a map must be drawn for each plot's ID to show without covering another."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from paddycount.report.budget import spread

WIDTHS_PX = tuple(round(300 * 1.5**step) for step in range(12))
_LETTER_PX, _PADDING_PX, _LINE_PX = 7, 6, 16  # as map.css sets them


def label_steps(texts: Sequence[str], places: Sequence[Sequence[float]]) -> list[int]:
    """For each label, the first of `WIDTHS_PX` that has room for it, or else the last.

    `places` are the labels' middles, in map widths.
    """
    halves = [(_LETTER_PX * len(text) + _PADDING_PX) / 2 for text in texts]
    cell_px = 2 * max(halves, default=1)
    steps, waiting = [len(WIDTHS_PX) - 1] * len(texts), spread(len(texts))
    shown: list[int] = []
    for step, width_px in enumerate(WIDTHS_PX):
        cells: dict[tuple[int, int], list[tuple[float, float, float]]] = defaultdict(list)
        earlier, trying, waiting = len(shown), [*shown, *waiting], []
        for turn, label in enumerate(trying):
            x, y, half = places[label][0] * width_px, places[label][1] * width_px, halves[label]
            column, row = int(x // cell_px), int(y // _LINE_PX)
            if turn >= earlier:
                if any(
                    abs(x - other_x) < half + other_half and abs(y - other_y) < _LINE_PX
                    for cell in product(range(column - 1, column + 2), range(row - 1, row + 2))
                    for other_x, other_y, other_half in cells.get(cell, ())
                ):
                    waiting.append(label)
                    continue
                steps[label] = step
                shown.append(label)
            cells[column, row].append((x, y, half))
        if not waiting:
            break
    return steps
