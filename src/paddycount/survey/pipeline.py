"""`paddycount.count`, from top to bottom: find the images, count them, place them, and write."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from paddycount.corrections.store import Corrections, CorrectionStore
from paddycount.detect.detector import Detector
from paddycount.detect.model import SHIPPED
from paddycount.errors import UsageError
from paddycount.folders import set_aside
from paddycount.imagery.discover import InputImage
from paddycount.mapping.scale import Scale, ScaleOptions
from paddycount.survey.choices import Choices, choose
from paddycount.survey.counting import Counter, Progress
from paddycount.survey.folder import RESULTS, claim, find_images
from paddycount.survey.following import derived_results, forget_derived
from paddycount.survey.measuring import Run, measure
from paddycount.survey.own_model import keep_model
from paddycount.survey.placing import place
from paddycount.survey.publishing import publish
from paddycount.survey.records import RunImage, RunSettings, Survey
from paddycount.survey.reviewed import ReviewedBoxes
from paddycount.survey.store import Store
from paddycount.survey.watch import keep_counting
from paddycount.survey.workers import Workers, load_detector
from paddycount.survey.zoom import known_zoom

PathLike = str | os.PathLike[str]

# The network does not mind being this far from its working resolution.
_TOLERATED_OCTAVES = 0.4


def count(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    model: PathLike | None = None,
    gsd: float | None = None,
    distance: float | None = None,
    canopy_height: float | None = None,
    cameras: PathLike | Iterable[PathLike] | None = None,
    plots: PathLike | None = None,
    plot_buffer: float | None = None,
    plot_id: str | None = None,
    plot_layer: str | None = None,
    align: bool | None = None,
    threshold: float | None = None,
    zoom_factor: float | None = None,
    cluster: str | None = None,
    watch: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Count the panicles in photos, folders and mosaics, of one flight or of many.

    Args:
        inputs: A file or folder, or several.
        out: The run's folder. Work that it already holds is not repeated.
        model: A shipped model's name, or a model file. By default, the one that last counted
            this survey in `out`, or else the shipped one.
        gsd: Millimetres of canopy for each pixel.
        distance: Metres from the camera down to the panicles.
        canopy_height: Metres of the panicles above the take-off point.
        cameras: A photogrammetry project of the photos, or several, whose poses and lenses replace
            GPS. By default, the cameras that `out` holds for these photos; "none" drops them.
        plots: A plot file. By default, the plots that `out` holds for this survey; "none" drops
            them.
        plot_buffer: Metres to leave out inside each plot's border.
        plot_id: The plot file's column of IDs.
        plot_layer: The plot file's layer.
        align: Whether to fit a grid that clearly misses the crop. By default it is fitted,
            unless the plots are kept from a count that turned this off.
        threshold: The least score that counts. By default, the review's, or else the model's.
        zoom_factor: How many times as large the model sees the images as it would by itself. By
            default, this survey's last one with this model, as the review fitted it, or else 1.
        cluster: The address of a Dask scheduler to count on.
        watch: Count photos as they land, and return only after a KeyboardInterrupt.
        progress: Is called with the images done and the images in all.

    Returns:
        The rows and figures that were written to `out`. An image that cannot be read raises
        nothing: it is listed in `errors`.
    """
    paths, folder = [Path(path) for path in _each(inputs)], Path(out).absolute()
    projects = [] if cameras is None else _each(cameras)
    if projects and watch:
        raise UsageError("--cameras is for photos that are all there: count again without --watch")
    scale = ScaleOptions(gsd, distance, canopy_height)
    found = find_images(paths, folder)
    if not paths or not (found.sources or watch):
        where = ", ".join(map(str, paths)) or "no inputs"
        raise UsageError(" ".join([f"{where}: no JPEG, PNG, TIFF or VRT images.", *found.notes]))

    asked = Choices(
        _text(model), _text(plots), plot_buffer, plot_id, plot_layer, align, projects, zoom_factor
    )
    chosen = choose(asked, folder, paths, found.sources)
    detector = load_detector(chosen.model)
    settings = _settings(paths, folder, chosen, detector, threshold, scale)

    # The workers leave first: their threads may still be reading the store.
    with claim(folder) as store, _workers(detector, cluster) as workers:
        keep_model(folder, settings, detector.model.onnx)
        counter = Counter(store, workers, scale, settings.zoom_factor)
        corrections = CorrectionStore(folder)
        if threshold is not None and settings.model_sha256 in corrections.read().thresholds:
            corrections.set_threshold(settings.model_sha256, None)

        def finish(images: Sequence[RunImage], notes: list[str]) -> Run:
            solved = chosen.cameras_of(images)
            survey = Survey(replace(settings, notes=notes), images, chosen.plots, solved)
            run = _place_and_write(survey, counter, corrections)
            return replace(run, notes=[*run.notes, *chosen.notes])

        if watch:
            return keep_counting(counter, paths, finish, progress)
        return finish(counter.count(found.sources, progress), found.notes)


def _place_and_write(survey: Survey, counter: Counter, corrections: CorrectionStore) -> Run:
    store, workers = counter.store, counter.workers
    boxes = ReviewedBoxes(store, survey.settings, _at_this_zoom(corrections, survey, store))
    placing = place(survey, boxes, workers.pool.map)

    # A second pass, for the photos whose range the overlap has shown to be far out.
    if misjudged := [
        InputImage(image.name, image.path)
        for image in survey.images
        if _is_misjudged(image, placing.scales.get(image.name), workers.detector)
    ]:
        again = {image.name: image for image in counter.count(misjudged, scales=placing.scales)}
        survey = replace(survey, images=[again.get(image.name, image) for image in survey.images])
        placing = place(survey, boxes, workers.pool.map)

    run = measure(survey, boxes, placing)
    moved = _set_aside_another_survey(store, survey.images)
    store.save_survey(survey)
    run = publish(run, survey, boxes, is_new_count=True)
    return replace(run, notes=[*moved, *run.notes], newly_examined=counter.newly_examined)


def _at_this_zoom(corrections: CorrectionStore, survey: Survey, store: Store) -> Corrections:
    """A threshold that was set at another zoom no longer holds."""
    model, last = survey.settings.model_sha256, store.settings()
    is_zoomed_anew = last and last.zoom_factor != survey.settings.zoom_factor
    if is_zoomed_anew and model in corrections.read().thresholds:
        corrections.set_fit(model, None)
    return corrections.read()


def _is_misjudged(image: RunImage, scale: Scale | None, detector: Detector) -> bool:
    """Whether the photo's own tags gave it a wrong zoom, as over a terrace."""
    if (result := image.result) is None or scale is None:
        return False
    if scale.no_count:
        return result.zoom is not None
    if not scale.range or scale.range.source != "overlap":
        return False
    if not (result.zoom or result.is_soft):
        return True
    zoom = known_zoom(scale, detector)
    if zoom is None or result.scale_zoom is None:  # the photo's own pixels chose the zoom
        return False
    return abs(math.log2(zoom / result.scale_zoom)) > _TOLERATED_OCTAVES


def _set_aside_another_survey(store: Store, images: Sequence[RunImage]) -> list[str]:
    """By content, not by path: each flight on a reused card has the names of the one before."""
    last = store.settings()
    earlier = _identities(store.images(last.model_sha256)) if last else set()
    if not earlier or earlier & _identities(images):
        return []
    kept = set_aside(store.folder, [*derived_results(store, in_subfolders=True), *RESULTS])
    forget_derived(store)
    return [f"The folder held the results of other images: they are now in {kept}."] if kept else []


def _identities(images: Sequence[RunImage]) -> set[str]:
    return {image.result.identity for image in images if image.result}


def _settings(
    inputs: Sequence[Path],
    folder: Path,
    chosen: Choices,
    detector: Detector,
    threshold: float | None,
    scale: ScaleOptions,
) -> RunSettings:
    model = detector.model
    if threshold is not None and not detector.floor <= threshold < 1:
        raise UsageError(
            f"--threshold is a score from {detector.floor:g} to under 1 for this model, whose own "
            f"is {model.threshold:g}; got {threshold:g}"
        )
    source = model.name if model.name in SHIPPED else _plain(model.path)
    return RunSettings(
        inputs=[_plain(path) for path in inputs],
        model_name=model.name,
        model_sha256=model.sha256,
        model_card=model.card,
        threshold=model.threshold if threshold is None else float(threshold),
        scale=scale,
        plots=chosen.plot_file and _plain(Path(chosen.plot_file)),
        plot_buffer_m=chosen.plot_buffer_m or 0.0,
        plot_id=chosen.plot_id,
        plot_layer=chosen.plot_layer,
        align=chosen.align is not False,
        model_source=source if chosen.model else None,
        home=_plain(folder),
        zoom_factor=1.0 if chosen.zoom_factor is None else float(chosen.zoom_factor),
    )


def _workers(detector: Detector, cluster: str | None) -> Workers:
    if cluster is None:
        return Workers(detector)
    from paddycount.survey.cluster import ClusterWorkers

    return ClusterWorkers(detector, cluster)


def _plain(path: Path) -> str:
    """Absolute and with no `..`, as the images' paths are. Links keep their names."""
    return os.path.abspath(path)  # noqa: PTH100


def _each(paths: PathLike | Iterable[PathLike]) -> list[str]:
    each = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(path) for path in each]


def _text(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)
