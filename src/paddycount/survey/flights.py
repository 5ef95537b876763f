"""Which of a run's images belong to one flight, and on which day that was."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from pathlib import PurePosixPath
from typing import NamedTuple

from paddycount.survey.dates import date_in
from paddycount.survey.moving import shared_start
from paddycount.survey.records import RunImage

# A camera's clock is often in another time zone, so that its midnight falls in a flight.
_LONGEST_PAUSE, _LONGEST_FLIGHT = timedelta(hours=1), timedelta(hours=6)
_SAME_GROUND = 0.5  # share of the smaller mosaic; the parts of one flight overlap by less
# Folders that a camera or a stitching program names, inside the one that the user names.
_PROGRAM_FOLDER = re.compile(
    r"dcim|\d{3}media|images|odm_orthophoto|3_dsm_ortho|2_mosaic|map", re.I
)


class FlightImages(NamedTuple):
    name: str
    day: date | None
    images: list[RunImage]


def split_into_flights(
    images: Sequence[RunImage], copy_of: Mapping[str, str]
) -> list[FlightImages]:
    """A flight for each day, in order, and then the undated ones. A copy goes with its original."""
    days = _days([image for image in images if image.name not in copy_of])
    by_day: dict[date | None, list[RunImage]] = defaultdict(list)
    for image in images:
        by_day[days[copy_of.get(image.name, image.name)]].append(image)
    undated = by_day.pop(None, [])
    if len(by_day) == 1 and not any(map(_is_counted, undated)):
        return [_dated(next(iter(by_day)), list(images))]
    flights = [_dated(day, by_day[day]) for day in sorted(filter(None, by_day))]
    if not undated:
        return flights
    parts = _undated_flights(undated)
    if not flights and len(parts) == 1 and (day := date_in(_holding_folder(undated))):
        return [_dated(day, undated)]
    names = [_name(part) for part in parts]
    times = Counter([*names, *(flight.name for flight in flights)])
    return flights + [
        FlightImages(name if times[name] == 1 else part[0].name, None, part)
        for name, part in zip(names, parts, strict=True)
    ]


def same_ground(mosaics: Sequence[RunImage]) -> list[tuple[RunImage, RunImage]]:
    """The pairs of counted mosaics that mostly cover the same ground, and are not copies."""
    facts = {
        m.name: m.result.mosaic for m in mosaics if m.result and m.result.mosaic and m.result.zoom
    }
    if len(facts) < 2:
        return []
    import shapely

    from paddycount.imagery.mosaic_extent import MosaicExtent
    from paddycount.mapping.mosaic_ground import mosaic_ground

    ground = mosaic_ground({name: (MosaicExtent(**f.extent), None) for name, f in facts.items()})
    if ground is None:
        return []
    by_name, pairs = {mosaic.name: mosaic for mosaic in mosaics}, []
    touching = shapely.STRtree(ground.footprints).query(ground.footprints, predicate="intersects")
    for pair in touching.T[touching[0] < touching[1]].tolist():
        one, other = (ground.footprints[index] for index in pair)
        first, second = (ground.images[index] for index in pair)
        is_copy = facts[first].fingerprint == facts[second].fingerprint
        if not is_copy and (one & other).area > _SAME_GROUND * min(one.area, other.area):
            pairs.append((by_name[first], by_name[second]))
    return pairs


def _days(images: Sequence[RunImage]) -> dict[str, date | None]:
    """By the camera, the file's name, the files beside a photo, or else the folders' names.

    A mosaic's own tags are not asked: they say when it was stitched.
    """
    times = {i.name: at for i in images if i.result and (at := i.result.camera.taken_at)}
    flown = _days_flown(sorted(set(times.values())))
    own = {
        i.name: flown[times[i.name]] if i.name in times else date_in(PurePosixPath(i.name).name)
        for i in images
    }
    in_folder: dict[PurePosixPath, set[date]] = defaultdict(set)
    for image in images:
        if day := own[image.name]:
            in_folder[_folder(image)].add(day)

    def from_folder(image: RunImage) -> date | None:
        beside = in_folder[_folder(image)]
        if len(beside) == 1 and not _is_mosaic(image):
            return min(beside)
        return next(filter(None, map(date_in, reversed(_folder(image).parts))), None)

    return {image.name: own[image.name] or from_folder(image) for image in images}


def _days_flown(times: Sequence[datetime]) -> dict[datetime, date]:
    spells: list[list[datetime]] = []
    for time in times:
        if not spells or time - spells[-1][-1] > _LONGEST_PAUSE:
            spells.append([])
        spells[-1].append(time)
    return {
        time: (spell[0] if spell[-1] - spell[0] <= _LONGEST_FLIGHT else time).date()
        for spell in spells
        for time in spell
    }


def _undated_flights(images: list[RunImage]) -> list[list[RunImage]]:
    """One, unless mosaics show the same ground: then each folder, or in one folder each mosaic."""
    if not (rivals := same_ground(images)):
        return [images]
    crowded = {_folder(one) for one, other in rivals if _folder(one) == _folder(other)}
    parts: dict[object, list[RunImage]] = defaultdict(list)
    for image in images:
        alone = image.result.identity if image.result else image.name
        is_alone = _folder(image) in crowded and (_is_mosaic(image) or image.error)
        parts[alone if is_alone else _folder(image)].append(image)
    return list(parts.values())


def _name(images: Sequence[RunImage]) -> str:
    if len({image.result.identity if image.result else image.name for image in images}) == 1:
        return str(PurePosixPath(images[0].name).with_suffix(""))
    shared = shared_start([_folder(image).parts for image in images])
    return "/".join(shared) or _holding_folder(images) or "undated"


def _holding_folder(images: Sequence[RunImage]) -> str:
    """The name that the user gave to the folder which holds them all."""
    shared = shared_start([image.path.parent.parts[1:] for image in images])
    name = next((part for part in reversed(shared) if not _PROGRAM_FOLDER.fullmatch(part)), "")
    return name.encode(errors="replace").decode()


def _dated(day: date | None, images: list[RunImage]) -> FlightImages:
    return FlightImages(str(day), day, images)


def _folder(image: RunImage) -> PurePosixPath:
    return PurePosixPath(image.name).parent


def _is_mosaic(image: RunImage) -> bool:
    return bool(image.result and image.result.mosaic)


def _is_counted(image: RunImage) -> bool:
    return bool(image.result and image.result.zoom)
