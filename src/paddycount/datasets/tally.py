"""Counting what was converted or left out, to say each kind once."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from paddycount.tables.ids import some


@dataclass
class Tally:
    remarks: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    _counts: Counter[str] = field(default_factory=Counter)
    _first: dict[str, Path] = field(default_factory=dict)

    def add(self, what: str, where: Path, count: int = 1) -> None:
        if count:
            self._counts[what] += int(count)
            self._first.setdefault(what, where)

    def take_in(self, other: "Tally") -> None:
        self.remarks += other.remarks
        self.unread += other.unread
        for what, count in other._counts.items():
            self.add(what, other._first[what], count)

    def notes(self) -> list[str]:
        notes = self.remarks + [
            f"{what}: {count:,} ({'first: ' * (count > 1)}{self._first[what].name})."
            for what, count in self._counts.items()
        ]
        if self.unread:
            notes.append(f"Left out, unreadable: {len(self.unread):,} ({some(self.unread, 3)}).")
        return notes
