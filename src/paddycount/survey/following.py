"""What was derived from a run's counts: redone with them, or else said to be out of date."""

import glob
import json
from pathlib import Path, PurePosixPath

import xxhash

from paddycount.agronomy.counted import RunCounts
from paddycount.errors import PaddycountError
from paddycount.survey.store import Store
from paddycount.survey.stored_counts import to_json

_YIELDS = "yields"  # the options of each yield in the run, by its folder there
_ELSEWHERE = "derived"  # a digest of the counts behind each other result, by its folder


def follow(store: Store, counts: RunCounts, out: Path, yield_options: str | None) -> None:
    """A run writes only inside its own folder: its copy must not overwrite the original's yield."""
    out, home = out.resolve(), store.folder.resolve()
    if yield_options is not None and out.is_relative_to(home):
        inside = out.relative_to(home).as_posix()
        store.set_value(_YIELDS, (store.value(_YIELDS) or {}) | {inside: yield_options})
    else:
        store.set_value(_ELSEWHERE, (store.value(_ELSEWHERE) or {}) | {str(out): _digest(counts)})


def forget_derived(store: Store) -> None:
    store.set_value(_YIELDS, None)
    store.set_value(_ELSEWHERE, None)


def yield_results(store: Store) -> list[str]:
    """Patterns for the files that `redo_yields` writes."""
    if not (yields := _yields(store)):
        return []
    from paddycount.report.agronomy import YIELD_FILES

    return [glob.escape(str(inside / name)) for inside in yields for name in YIELD_FILES]


def redo_yields(store: Store, counts: RunCounts, staging: Path, notes: list[str]) -> None:
    for inside, options in _yields(store).items():
        from paddycount.agronomy.options import YieldOptions
        from paddycount.agronomy.yields import yield_of
        from paddycount.report.agronomy import write_yield_files

        try:
            estimate = yield_of([counts], YieldOptions.from_json(options))
        except PaddycountError as error:
            notes.append(f"{inside / 'yield.csv'} is removed, as these counts give none: {error}")
        else:
            (staging / inside).mkdir(parents=True, exist_ok=True)
            write_yield_files(estimate, staging / inside)


def outdated_notes(store: Store, counts: RunCounts) -> list[str]:
    if not (derived := store.value(_ELSEWHERE)):
        return []
    digest = _digest(counts)
    return [
        f"The yield or season in {out} is of earlier counts: run that command again."
        for out, made_from in derived.items()
        if made_from != digest and Path(out).is_dir()
    ]


def _yields(store: Store) -> dict[PurePosixPath, str]:
    """A run may come from someone else, and must not lead the writing out of its folder."""
    home = store.folder.resolve()
    return {
        PurePosixPath(inside): options
        for inside, options in (store.value(_YIELDS) or {}).items()
        if not Path(inside).anchor
        and ".." not in Path(inside).parts
        and (home / inside).resolve().is_relative_to(home)
    }


def _digest(counts: RunCounts) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(to_json(counts)["flights"]).encode())
