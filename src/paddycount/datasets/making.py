"""`dataset`: labels of any format into split, tiled YOLO and COCO, with a sheet to check them."""

import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

from paddycount.datasets.contact_sheet import write_contact_sheet
from paddycount.datasets.cutting import TileOptions, cut
from paddycount.datasets.dataset import LAYOUT_FILE, Dataset, LabelledImage, fingerprint
from paddycount.datasets.plans import claim
from paddycount.datasets.reading import read_dataset
from paddycount.datasets.splitting import Shares, split_by_photo, with_splits
from paddycount.datasets.super_resolution import (
    Progress,
    Upscaler,
    as_upscaler,
    check_scale,
    super_resolve,
)
from paddycount.datasets.tally import Tally
from paddycount.datasets.writing import SizedImage, write_labels, write_layout
from paddycount.detect.runtime import usable_cores
from paddycount.errors import InputError, UsageError

PAGE_FILE = "dataset.html"
_COPY = re.compile(r"_(aug\d+|sr)$")


def make_dataset(
    source: str | Path,
    out: str | Path,
    *,
    classes: Sequence[str] = (),
    images: str | Path | None = None,
    tile: int = 512,
    overlap: float = 0.1,
    split: Shares | None = None,
    drop_empty: bool = False,
    augment: int = 0,
    super_resolve: str | Path | Upscaler | None = None,
    super_scale: int = 1,
    seed: int = 0,
    progress: Progress = lambda *_: None,
) -> Dataset:
    """Write `out/data.yaml` and what it lists, and return it. The same call resumes.

    `split` deals the photos out afresh; by default a set keeps its own splits, or gets 8:1:1.
    Each training tile gains `augment` copies, and one more if `super_resolve` is a file of
    weights or "download".
    """
    out, how = Path(out), TileOptions(tile, overlap, drop_empty, augment, seed)
    check_scale(super_scale)
    if super_scale > 1 and super_resolve is None:
        raise UsageError("--super-scale needs --super-resolve")
    dataset = read_dataset(source, classes, images)
    dataset = split_by_photo(dataset, split, seed) if split else with_splits(dataset, seed)
    upscaler = as_upscaler(super_resolve)
    data = {name: fingerprint(some) for name, some in dataset.splits.items()}
    claim(out, asdict(how) | {"super": upscaler and [upscaler.sha256, super_scale], "data": data})
    if (out / LAYOUT_FILE).exists():  # finished; its labels may since have been corrected
        notes = [*dataset.notes, f"{out} already holds this dataset, and is left as it is."]
        return replace(read_dataset(out), notes=notes, unread=dataset.unread)

    tally = Tally()
    splits = _cut_all(dataset, out, how, tally, progress)
    if not splits:
        raise InputError(" ".join([f"{source}: no image is left to write.", *tally.notes()]))
    if upscaler and "train" in splits:
        splits["train"] += _super_resolved(splits["train"], upscaler, super_scale, progress)
    written = Dataset(
        out / LAYOUT_FILE,
        {name: list(some) for name, some in splits.items()},
        dataset.notes + tally.notes(),
        dataset.unread + tally.unread,
    )
    write_labels(out, splits)
    write_contact_sheet(out / PAGE_FILE, dataset, written)
    write_layout(out, list(splits))  # last: it says that the rest is whole
    return written


def _cut_all(
    dataset: Dataset, out: Path, how: TileOptions, tally: Tally, progress: Progress
) -> dict[str, list[SizedImage]]:
    splits: dict[str, list[SizedImage]] = {}
    jobs = [(name, image) for name, some in dataset.splits.items() for image in some]
    stems = _stems([image.path for _, image in jobs])

    def cut_one(job: tuple[str, LabelledImage], stem: str) -> tuple[str, list[SizedImage], Tally]:
        (name, image), own = job, Tally()
        (folder := out / "images" / name).mkdir(parents=True, exist_ok=True)
        try:
            cutting = how if name == "train" else replace(how, augment=0)
            return name, cut(image, folder / stem, cutting, own), own
        except InputError as error:
            own.unread.append(str(error))
            return name, [], own

    with ThreadPoolExecutor(usable_cores()) as pool:
        for done, (name, tiles, own) in enumerate(pool.map(cut_one, jobs, stems)):
            progress("Cutting", done, len(jobs))
            tally.take_in(own)
            if tiles:
                splits.setdefault(name, []).extend(tiles)
    progress("Cutting", len(jobs), len(jobs))
    return splits


def _stems(paths: Sequence[Path]) -> list[str]:
    """The photos' own names, unless two of them, or their tiles and copies, could then clash.

    A card has namesakes in `100MEDIA` and `101MEDIA`; a copy of `a` is named like `a_aug1`.
    """
    folded = Counter(path.stem.casefold() for path in paths)  # some file systems ignore case

    def may_clash(stem: str) -> bool:
        starts = (stem[: added.start()] for added in re.finditer(r"_(x\d|aug\d|sr)", stem))
        return folded[stem] > 1 or any(start in folded for start in starts)

    if any(map(may_clash, folded)):
        return [f"{number}-{path.stem}" for number, path in enumerate(paths, 1)]
    return [path.stem for path in paths]


def _super_resolved(
    tiles: Sequence[SizedImage], upscaler: Upscaler, scale: int, progress: Progress
) -> list[SizedImage]:
    originals = [tile for tile in tiles if not _COPY.search(tile.path.stem)]
    paths = [tile.path.with_name(f"{tile.path.stem}_sr.jpg") for tile in originals]
    return super_resolve(originals, paths, upscaler, scale, progress)
