"""Phrases that messages and pages share."""

import re


def quantity(count: int, noun: str) -> str:
    """Such as "1 exact copy" and "1,200 boxes"."""
    return f"{count:,} {noun if count == 1 else _plural(noun)}"


def _plural(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")
