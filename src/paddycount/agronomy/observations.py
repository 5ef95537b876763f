"""What a finished run saw of each plot, read back from its tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from paddycount.errors import InputError
from paddycount.tables import Sheet, read_sheet
from paddycount.tables.ids import some

IMAGE_COLUMNS = ("image", "image_name", "photo", "file", "file_name")
_FIGURES = ("area_m2", "density_per_m2", "density_low", "density_high")


@dataclass(frozen=True)
class Observation:
    """Visible panicles on a plot or in an image. What is unknown is None."""

    name: str
    count: float | None
    area_m2: float | None = None
    density_per_m2: float | None = None
    density_low: float | None = None
    density_high: float | None = None
    copy_of: str = ""  # the image that this one is a copy of


def read_table(run: Path, name: str) -> Sheet:
    if not (run / name).is_file():
        raise InputError(f"{run}: has no {name}; give the folder that `count --out` wrote")
    return read_sheet(run / name, ["count"])


def observations(table: Sheet, name_column: str) -> list[Observation]:
    """The rows of plots.csv or counts.csv."""
    names, counts = table.columns[table.require(name_column)], table.require("count")
    # Apart from the plot file's columns, whose decimal commas would put `4.997` in doubt.
    own = replace(
        table, columns={n: c for n, c in table.columns.items() if n in (counts, *_FIGURES)}
    )
    figures = [
        own.numbers(name) if name in own.columns else [None] * len(names) for name in _FIGURES
    ]
    copies = table.columns.get("copy_of", [""] * len(names))
    rows = zip(names, own.numbers(counts), *figures, copies, strict=True)
    return [Observation(*row) for row in rows]


def without_copies(images: Sequence[Observation]) -> list[Observation]:
    names = {image.name for image in images}
    return [image for image in images if not (image.copy_of and image.copy_of in names)]


def pooled(name: str, images: Sequence[Observation]) -> Observation:
    """A plot from its images, each a sample of it: densities weighted by area, and a mean count."""
    images = without_copies(images)
    scaled = [image for image in images if image.density_per_m2 is not None]
    counts = [image.count for image in scaled or images if image.count is not None]
    count = sum(counts) / len(counts) if counts else None
    if not scaled:
        return Observation(name, count)
    weights = [image.area_m2 or 1.0 for image in scaled]

    def mean(field: str) -> float | None:
        values = [getattr(image, field) for image in scaled]
        if None in values:
            return None
        return float(sum(v * w for v, w in zip(values, weights, strict=True)) / sum(weights))

    area_m2 = sum(image.area_m2 or 0 for image in scaled) or None
    density, low, high = map(mean, _FIGURES[1:])
    return Observation(name, count, area_m2, density, low, high)


class PathMatcher:
    """Finds paths from how a sheet names them: whole, by their end, or without the extension."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._whole: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._ends: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, path in enumerate(paths):
            parts = _parts(path)
            self._whole[parts].append(index)
            for form in {parts, (*parts[:-1], parts[-1].rsplit(".", 1)[0])}:
                for start in range(len(form)):
                    self._ends[form[start:]].append(index)

    def __call__(self, spelling: str) -> list[int]:
        """The places of all the paths that fit best."""
        parts = _parts(spelling)
        if parts not in self._whole and parts in self._ends:
            return self._ends[parts]
        tails = (parts[start:] for start in range(len(parts)))
        return next((self._whole[tail] for tail in tails if tail in self._whole), [])


def _parts(path: str) -> tuple[str, ...]:
    parts = path.casefold().replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in {"", ".", ".."}) or ("",)


def match_images(sheet: Sheet, column: str, images: Sequence[Observation]) -> list[str | None]:
    """The image that each row of the sheet names, or None where the run has no such image."""
    find = PathMatcher(image.name for image in images)
    matches: list[str | None] = []
    for row, cell in enumerate(sheet.columns[column]):
        names = [images[index].name for index in find(cell)]
        if len(names) > 1:
            raise sheet.error(row, column, f"could be {some(names)}; add its folder")
        matches.append(names[0] if names else None)
    return matches
