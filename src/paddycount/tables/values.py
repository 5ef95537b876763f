"""Numbers and dates as people type them. What could mean two things is never guessed."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime

_MISSING = {"", ".", "-", "--", "–", "—", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_TIME = re.compile(r"(T|,? )\d{1,2}:\d\d.*")
_CLEAR_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
_ORDERS = {"day first": ("%d %m %Y", "%d %m %y"), "month first": ("%m %d %Y", "%m %d %y")}


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


def is_damaged(text: str) -> bool:
    """Whether a spreadsheet put an error such as `#REF!`, or a rounded number, for a name."""
    return bool(re.fullmatch(r"#\D.*[!?]|#{3,}|\d([.,]\d+)?E\+\d+", text))


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that these cells use in a way that cannot be a thousands separator."""
    plain = (text for text in texts if _NUMBER.fullmatch(text) and not _GROUPED.fullmatch(text))
    return {mark for text in plain for mark in ".," if mark in text}


def parse_number(text: str, marks: set[str]) -> float:
    """`marks` are the sheet's `decimal_marks`, which settle `1,250`. `85%` is 0.85."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if text.endswith("%"):
        return parse_number(text.rstrip("% "), marks) / 100
    if grouped := _GROUPED.fullmatch(text):
        mark = grouped[1]
        if grouped[2] or grouped[3] or mark in "' ":
            text = text.replace(mark, "")
        elif (marks or {"."}) != {mark}:
            raise ValueError(f"is ambiguous: is '{mark}' a decimal mark, or between thousands?")
    if not _NUMBER.fullmatch(text):
        raise ValueError("is not a number")
    return float(text.replace(",", "."))


def date_readings(text: str) -> dict[str, date]:
    """The date under each order of day and month that can read the text."""
    day = _TIME.sub("", unicodedata.normalize("NFKC", text))
    day = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", day)
    words = " ".join(re.findall(r"\d+|[A-Za-z]{3,}", day)).replace("Sept ", "Sep ")
    readings = {}
    for order, patterns in _ORDERS.items():
        if order == "month first" and re.fullmatch(r"\d+\.\d+\.\d{4}", day):
            continue  # with dots, the day comes first everywhere
        for pattern in (*_CLEAR_DATES, *patterns):
            with suppress(ValueError):
                readings[order] = datetime.strptime(words, pattern).date()
                break
    if not readings:
        raise ValueError("is not a date; write it as 2024-08-22")
    if re.fullmatch(r"\d\d \d\d? \d\d?", words):  # 24-08-22 may be year first too
        with suppress(ValueError):
            readings["year first"] = datetime.strptime(words, "%y %m %d").date()
    return readings
