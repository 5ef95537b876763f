"""Putting a run's images on the ground together. Heavy libraries load only if one has a place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import Detections
from paddycount.corrections.marks import corrected
from paddycount.mapping.scale import Scale
from paddycount.survey.previews import PreviewRaster
from paddycount.survey.records import Result, RunImage, RunSettings
from paddycount.survey.store import Store
from paddycount.tables.ids import some

if TYPE_CHECKING:
    from paddycount.mapping.flight import Flight
    from paddycount.mapping.ground import Ground


@dataclass(frozen=True)
class Placing:
    scales: dict[str, Scale]  # of every image that was read, by name
    copy_of: dict[str, str]  # the first name under which the same bytes came
    ground: Ground | None
    notes: list[str]


def panicles(store: Store, settings: RunSettings, result: Result) -> Detections:
    """What counts in an image. Every table, layer and picture takes its boxes from here."""
    found = store.detections(settings.model_sha256, result)
    return corrected(found, store.corrections.marks(result.identity)).above(settings.threshold)


def place(
    store: Store,
    settings: RunSettings,
    entries: Sequence[RunImage],
    map: Callable[..., Iterable[Any]] = map,
) -> Placing:
    originals: dict[str, tuple[RunImage, Result]] = {}
    copy_of = {}
    for entry in entries:
        if entry.result:
            first, _ = originals.setdefault(entry.result.content, (entry, entry.result))
            if first is not entry:
                copy_of[entry.name] = first.name
    photos = [(entry, result) for entry, result in originals.values() if not result.mosaic]
    mosaics = {entry.name: result for entry, result in originals.values() if result.mosaic}

    scales: dict[str, Scale] = {}
    ground, notes = None, []
    if any(result.camera.position for _, result in photos):
        flight = _fly(store, settings, photos, map)
        scales = {e.name: result.over_valid_pixels(flight.scales[e.name]) for e, result in photos}
        ground, notes = flight.ground, list(flight.notes)
    of_mosaics = _mosaic_ground(store, settings, mosaics)
    if of_mosaics and not (ground and of_mosaics.covered.is_empty):
        ground = of_mosaics
        if photos:
            notes = ["The map, the total and the plots come from the mosaics, not from the photos."]
        unplaced = [n for n, result in mosaics.items() if result.zoom and n not in ground.images]
        if unplaced and not ground.covered.is_empty:
            notes.append(f"Left out of the total, with no coordinate system: {some(unplaced)}.")

    for entry, result in originals.values():
        if entry.name not in scales:
            scales[entry.name] = result.scale(settings.scale)
    scales |= {copy: scales[original] for copy, original in copy_of.items()}
    return Placing(scales, copy_of, ground, notes)


def _fly(
    store: Store,
    settings: RunSettings,
    photos: Sequence[tuple[RunImage, Result]],
    map: Callable[..., Iterable[Any]],
) -> Flight:
    from paddycount.mapping.flight import FlightPhoto, map_flight

    def overview(result: Result) -> PreviewRaster:
        """Enough to match photos by, and far quicker than decoding the file again."""
        return PreviewRaster(store.previews(settings.model_sha256, result)[0])

    flown = [
        FlightPhoto(
            entry.name,
            result.camera,
            open=partial(overview, result),
            panicles=None if result.zoom is None else partial(panicles, store, settings, result),
        )
        for entry, result in photos
    ]
    ties = _StoredTies(store, {entry.name: result.content for entry, result in photos})
    return map_flight(flown, settings.scale, ties, map)


def _mosaic_ground(
    store: Store, settings: RunSettings, mosaics: dict[str, Result]
) -> Ground | None:
    if not mosaics:
        return None
    from paddycount.imagery.mosaic_extent import MosaicExtent
    from paddycount.mapping.mosaic_ground import mosaic_ground

    return mosaic_ground(
        {
            name: (
                MosaicExtent(**result.mosaic.extent),
                None if result.zoom is None else panicles(store, settings, result),
            )
            for name, result in mosaics.items()
            if result.mosaic
        }
    )


class _StoredTies(dict[tuple[str, str], NDArray[np.float32]]):
    """Matches between photos: asked for by name, kept by content, and saved as each is made."""

    def __init__(self, store: Store, contents: dict[str, str]) -> None:
        from paddycount.mapping.matching import MATCHER_VERSION

        self._store, self._contents = store, contents
        names = {content: name for name, content in contents.items()}
        super().__init__(
            ((names[first], names[second]), np.frombuffer(points, "<f4").reshape(-1, 4))
            for first, second, points in store.ties(MATCHER_VERSION)
            if first in names and second in names
        )

    def __setitem__(self, names: tuple[str, str], ties: NDArray[np.float32]) -> None:
        first, second = (self._contents[name] for name in names)
        self._store.save_ties(first, second, ties.astype("<f4").tobytes())
        super().__setitem__(names, ties)
