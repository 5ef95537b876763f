"""Plot IDs: which column holds them, and which spellings mean the same plot."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

PLOT_COLUMNS = (
    *("plot", "plot_id", "plot_ids", "plot_name", "plot_no", "plot_number", "plot_num"),
    *("plot_nr", "plot_code", "plots", "observation_unit_name", "observation_unit_db_id"),
)
ID_COLUMNS = (*PLOT_COLUMNS, "unique_id", "id", "name")

_OTHER_WIDTHS = re.compile("[\\u00a0\\u2000-\\u200a\\u202f\\u3000\\uff01-\\uffee]+")
_INVISIBLE = re.compile("[\\u00ad\\u200b\\u200e\\u200f\\u2060\\ufeff]")


def plain_name(name: str) -> str:
    """The one spelling of names that look alike, for comparing them and for showing them.

    macOS stores an accent apart from its letter, and East Asian keyboards type digits at full
    width. NFKC alone would go too far: it also makes `1²` into `12`. Letter case is kept.
    """
    if name.isascii():
        return name
    name = _OTHER_WIDTHS.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), name)
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", name))


def name_key(name: str) -> str:
    """`Plot ID`, `plot_id` and `PlotId` share a key; so do `area (m²)` and `area_m2`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def columns_named(columns: Iterable[str], names: Iterable[str]) -> list[str]:
    """The columns that go by one of `names`, in the order of `names`."""
    rank = {name_key(name): place for place, name in enumerate(names)}
    return sorted((c for c in columns if name_key(c) in rank), key=lambda c: rank[name_key(c)])


def free_name(name: str, taken: Iterable[str], prefix: str) -> str:
    """`name`, prefixed until it differs from the names taken by more than letter case."""
    folded = {other.casefold() for other in taken}
    while name.casefold() in folded:
        name = prefix + name
    return name


def repeated(values: Iterable[str]) -> list[str]:
    return [value for value, times in Counter(values).items() if times > 1]


def some(values: Iterable[str], limit: int = 5) -> str:
    """The first few values, for a message."""
    values = list(values)
    more = f" and {len(values) - limit} more" if len(values) > limit else ""
    return ", ".join(values[:limit]) + more


def one_spelling(names: Iterable[str]) -> list[str]:
    """Each name as it was first spelt, so that `007`, `7` and `7.0` are one, like `J1` and `j1`."""
    first: dict[str, str] = {}
    return [first.setdefault(_loose(name), plain_name(name)) for name in names]


class IdMatcher:
    """Finds a known ID from its spelling in another file.

    Spreadsheets turn `007` into `7` or `7.0`, and people change letter case. Such a spelling
    matches only where a single known ID fits it.
    """

    def __init__(self, known: Iterable[str]) -> None:
        self._known = set(known)
        shared = set(repeated(map(_loose, self._known)))
        self._by_loose = {_loose(id_): id_ for id_ in self._known if _loose(id_) not in shared}

    def __call__(self, spelling: str) -> str | None:
        return spelling if spelling in self._known else self._by_loose.get(_loose(spelling))


@lru_cache(4096)  # a column repeats its few genotypes and blocks
def _loose(id_: str) -> str:
    text = " ".join(plain_name(id_).casefold().split())
    number = re.fullmatch(r"0*(\d+)(?:[.,]0)?", text)
    return number[1] if number else text
