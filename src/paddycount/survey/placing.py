"""Putting each flight's images on the ground. Heavy libraries load only if one has a place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from paddycount.mapping.scale import Scale
from paddycount.survey.flights import FlightImages, same_ground, split_into_flights
from paddycount.survey.previews import PreviewRaster
from paddycount.survey.records import Result, RunImage, Survey
from paddycount.survey.reviewed import ReviewedBoxes
from paddycount.survey.store import Store
from paddycount.tables.ids import some

if TYPE_CHECKING:
    from paddycount.mapping.ground import Ground
    from paddycount.mapping.pose import Pose

Map = Callable[..., Iterable[Any]]


@dataclass(frozen=True)
class PlacedFlight:
    of: FlightImages
    ground: Ground | None = None
    scales: Mapping[str, Scale] = field(default_factory=dict)  # of photos with neighbours, by name
    poses: Mapping[str, Pose] = field(default_factory=dict)
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Placing:
    flights: list[PlacedFlight]
    scales: dict[str, Scale]  # of every image that was read, by name
    copy_of: dict[str, str]  # the original of each image whose bytes came twice


def place(survey: Survey, boxes: ReviewedBoxes, map: Map = map) -> Placing:
    """Each flight is registered alone. Pass a thread pool's `map` to use more cores."""
    copy_of = find_copies(survey.images)
    flights = [
        place_flight(flight, copy_of, survey, boxes, map)
        for flight in split_into_flights(survey.images, copy_of)
    ]
    scales = {name: scale for flight in flights for name, scale in flight.scales.items()}
    for image in survey.images:
        if image.result and image.name not in scales:
            scales[image.name] = image.result.scale(survey.settings.scale)
    scales |= {copy: scales[original] for copy, original in copy_of.items()}
    return Placing(flights, scales, copy_of)


def find_copies(images: Sequence[RunImage]) -> dict[str, str]:
    """The original has the shortest name, and then the first folder: copying adds ` - Copy`."""
    alike: dict[str, list[str]] = defaultdict(list)
    for image in images:
        if image.result:
            alike[image.result.content].append(image.name)
    for names in alike.values():
        names.sort(key=lambda n: (len(PurePosixPath(n).name), n.count("/"), n.split("/")))
    return {copy: original for original, *copies in alike.values() for copy in copies}


def place_flight(
    flight: FlightImages,
    copy_of: Mapping[str, str],
    survey: Survey,
    boxes: ReviewedBoxes,
    map: Map = map,
) -> PlacedFlight:
    results = {i.name: i.result for i in flight.images if i.result and i.name not in copy_of}
    mosaics = {name: result for name, result in results.items() if result.mosaic}
    photos = {
        name: replace(result, camera=survey.cameras.get(name, result.camera))
        for name, result in results.items()
        if not result.mosaic
    }
    placed = PlacedFlight(flight)
    if any(result.camera.position for result in photos.values()):
        placed = _register(flight, photos, boxes, map)
    ground = _mosaic_ground(mosaics, boxes) if mosaics else None
    if ground is None or (placed.ground and ground.covered.is_empty):
        return placed

    notes = []
    if photos:
        notes.append("The map, the total and the plots come from the mosaics, not from the photos.")
    unplaced = [
        name for name, result in mosaics.items() if result.zoom and name not in ground.images
    ]
    if unplaced and not ground.covered.is_empty:
        notes.append(f"Left out of the total, with no coordinate system: {some(unplaced)}.")
    for one, other in same_ground(flight.images)[:1] if flight.day else ():
        notes.append(
            f"{one.name} and {other.name} show the same ground under one date, so only the finer "
            "or the first counts there. If they are two flights, put each one's date in its name."
        )
    return replace(placed, ground=ground, poses={}, notes=notes)


def _register(
    flight: FlightImages, photos: Mapping[str, Result], boxes: ReviewedBoxes, map: Map
) -> PlacedFlight:
    from paddycount.mapping.flight import FlightPhoto, map_flight

    def overview(result: Result) -> PreviewRaster:
        """Enough to match photos by, and far quicker than decoding the file again."""
        return PreviewRaster(boxes.store.previews(boxes.model, result)[0])

    flown = [
        FlightPhoto(
            name,
            result.camera,
            open=partial(overview, result),
            panicles=None if result.zoom is None else partial(boxes.panicles, result),
        )
        for name, result in photos.items()
    ]
    # A project's headings can match photos that their own tags could not.
    keys = {name: r.content + ":solved" * r.camera.is_solved for name, r in photos.items()}
    ties = _StoredTies(boxes.store, keys)
    mapped = map_flight(flown, boxes.settings.scale, ties, map)
    scales = {
        name: result.over_valid_pixels(mapped.scales[name]) for name, result in photos.items()
    }
    return PlacedFlight(flight, mapped.ground, scales, mapped.poses or {}, mapped.notes)


def _mosaic_ground(mosaics: Mapping[str, Result], boxes: ReviewedBoxes) -> Ground | None:
    from paddycount.imagery.mosaic_extent import MosaicExtent
    from paddycount.mapping.mosaic_ground import mosaic_ground

    return mosaic_ground(
        {
            name: (
                MosaicExtent(**result.mosaic.extent),
                None if result.zoom is None else boxes.panicles(result),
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
