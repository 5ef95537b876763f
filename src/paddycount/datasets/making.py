"""`dataset`: labels of any format into split, tiled YOLO and COCO, with a page to check them."""

import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

from paddycount.datasets.contact_sheet import write_contact_sheet
from paddycount.datasets.cutting import TileOptions, cut
from paddycount.datasets.dataset import LAYOUT_FILE, Dataset, LabelledImage, fingerprint
from paddycount.datasets.names import folded
from paddycount.datasets.plans import resuming
from paddycount.datasets.reading import read_dataset, without_mosaics
from paddycount.datasets.splitting import Shares, split_by_photo, with_splits
from paddycount.datasets.super_resolution import (
    Progress,
    Upscaler,
    as_upscaler,
    check_scale,
    super_resolve,
)
from paddycount.datasets.tally import Tally
from paddycount.datasets.writing import SizedImage, write_labels, write_layout, write_photo_digests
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
    layer: str | None = None,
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
    """Write labelled images as tiles, in YOLO and COCO form. The same call resumes.

    Args:
        source: A label file, or a folder of them.
        out: A new or empty folder.
        classes: Those that mean a panicle, where their names leave doubt.
        images: The images' folder, or the mosaic, if it is not with the labels.
        layer: The layer of boxes, in a GeoPackage that has several.
        tile: A tile's side in pixels; 0 leaves photos whole.
        overlap: The least share by which neighbouring tiles overlap.
        split: Shares of train, val and test, to deal the photos out afresh. By default a set
            keeps its own splits, or gets 8:1:1.
        drop_empty: Leave out the tiles that hold no box.
        augment: The number of augmented copies of each training tile.
        super_resolve: Real-ESRGAN's weights, or "download", for one more copy of each.
        super_scale: That copy's size, from 1 to 4 times the tile's.
        seed: For the split and the augmentation.
        progress: Called with the stage, its work done, and its work in all.

    Returns:
        The dataset that `out/data.yaml` lists. Its `notes` and `unread` say what was left out.
    """
    out, how = Path(out), TileOptions(tile, overlap, drop_empty, augment, seed)
    check_scale(super_scale)
    if super_scale > 1 and super_resolve is None:
        raise UsageError("--super-scale needs --super-resolve")
    dataset = without_mosaics(read_dataset(source, classes, images, layer), keep_whole=not tile)
    dataset = split_by_photo(dataset, split, seed) if split else with_splits(dataset, seed)
    upscaler = as_upscaler(super_resolve)
    data = {name: fingerprint(some) for name, some in dataset.splits.items()}
    sharpening = upscaler and [upscaler.sha256, super_scale]
    with resuming(out, asdict(how) | {"super": sharpening, "data": data}):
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
        write_photo_digests(out, dataset)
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
    taken = Counter(folded(path.stem) for path in paths)  # some file systems ignore case and form

    def may_clash(stem: str) -> bool:
        starts = (stem[: added.start()] for added in re.finditer(r"_(x\d|aug\d|sr)", stem))
        return taken[stem] > 1 or any(start in taken for start in starts)

    if any(map(may_clash, taken)):
        return [f"{number}-{path.stem}" for number, path in enumerate(paths, 1)]
    return [path.stem for path in paths]


def _super_resolved(
    tiles: Sequence[SizedImage], upscaler: Upscaler, scale: int, progress: Progress
) -> list[SizedImage]:
    originals = [tile for tile in tiles if not _COPY.search(tile.path.stem)]
    paths = [tile.path.with_name(f"{tile.path.stem}_sr.jpg") for tile in originals]
    return super_resolve(originals, paths, upscaler, scale, progress)
