"""Dates in the names of files and folders."""

import re
import unicodedata
from contextlib import suppress
from datetime import date

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {
    spelling: number for number, name in enumerate(_MONTHS, 1) for spelling in (name, name[:3])
} | {"sept": 9}
_YEAR, _DAY, _GAP = r"(?P<year>20\d\d)", r"(?P<day>\d\d?)", r"[-_. ]"
_NUMBER, _WORD = r"(?P<month>\d\d?)", rf"(?<![a-z])(?P<month>{'|'.join(_MONTH_NUMBERS)})"
_YEAR_FIRST = (
    rf"{_YEAR}(?P<gap>{_GAP}){_NUMBER}(?P=gap){_DAY}",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?",  # a time may follow
    rf"{_YEAR}[年년] ?{_NUMBER}[月월] ?{_DAY}",
    rf"{_YEAR}{_GAP}?{_WORD}{_GAP}?{_DAY}",
)
_YEAR_LAST = (
    rf"{_DAY}{_GAP}?{_WORD}{_GAP}?{_YEAR}",
    rf"{_WORD}{_GAP}?{_DAY},?{_GAP}{_YEAR}",
    rf"{_DAY}(?P<gap>{_GAP}){_NUMBER}(?P=gap){_YEAR}",
    rf"{_NUMBER}(?P<gap>{_GAP}){_DAY}(?P=gap){_YEAR}",
)


def date_in(name: str) -> date | None:
    """None unless the name holds just one date: `03-04-2024` could be in March or in April."""
    text = unicodedata.normalize("NFKC", name).casefold()
    for forms in (_YEAR_FIRST, _YEAR_LAST):
        days = set()
        for found in (m for form in forms for m in re.finditer(rf"(?<!\d){form}(?!\d)", text)):
            month = _MONTH_NUMBERS.get(found["month"]) or int(found["month"])
            with suppress(ValueError):
                days.add(date(int(found["year"]), month, int(found["day"])))
        if days:
            return days.pop() if len(days) == 1 else None
    return None
