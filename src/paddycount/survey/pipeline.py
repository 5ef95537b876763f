"""`paddycount.count`: the whole job in one call."""

import os
from collections.abc import Iterable
from pathlib import Path

from paddycount.detect.detector import Detector
from paddycount.detect.model import SHIPPED
from paddycount.errors import UsageError
from paddycount.mapping.scale import ScaleOptions
from paddycount.survey.counting import Counter, Progress
from paddycount.survey.folder import claim
from paddycount.survey.records import RunSettings
from paddycount.survey.results import Run
from paddycount.survey.reviewed import drop_chosen_threshold
from paddycount.survey.session import conclude, find_images
from paddycount.survey.watch import keep_counting
from paddycount.survey.workers import Workers, load_detector

PathLike = str | os.PathLike[str]


def count(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    model: PathLike | None = None,
    gsd: float | None = None,
    distance: float | None = None,
    canopy_height: float | None = None,
    plots: PathLike | None = None,
    plot_buffer: float = 0.0,
    plot_id: str | None = None,
    plot_layer: str | None = None,
    threshold: float | None = None,
    cluster: str | None = None,
    watch: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Count the panicles in photos, folders and mosaics, and write the results to `out`.

    The options are the command's: `gsd` in mm per pixel, other lengths in metres. Work that `out`
    already holds is not repeated. An unreadable image does not raise: see `Run.errors`.
    `progress` is called with the images done and the images in all. With `watch`, this returns
    only after a KeyboardInterrupt.
    """
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    paths, folder = [Path(path) for path in given], Path(out).absolute()
    scale = ScaleOptions(gsd, distance, canopy_height)
    found = find_images(paths, folder)
    if not paths or not (found.sources or watch):
        where = ", ".join(map(str, paths)) or "no inputs"
        raise UsageError(" ".join([f"{where}: no JPEG, PNG, TIFF or VRT images.", *found.notes]))
    if plots is not None:
        from paddycount.plots.plot_map import read_plots

        read_plots(Path(plots), id_column=plot_id, layer=plot_layer)  # to fail before counting

    detector = load_detector(None if model is None else os.fspath(model))
    settings = RunSettings(
        inputs=[str(path.absolute()) for path in paths],
        model_name=detector.model.name,
        model_sha256=detector.model.sha256,
        model_card=detector.model.card,
        threshold=_threshold(threshold, detector),
        scale=scale,
        plots=None if plots is None else str(Path(plots).absolute()),
        plot_buffer_m=plot_buffer,
        plot_id=plot_id,
        plot_layer=plot_layer,
        notes=found.notes,
        model_source=detector.model.name
        if detector.model.name in SHIPPED
        else str(detector.model.path.absolute()),
    )
    # The workers leaves first: its threads may still be reading the store.
    with claim(folder) as store, _workers(detector, cluster) as workers:
        store.forget_other_versions()
        if threshold is not None:
            drop_chosen_threshold(store, settings.model_sha256)
        counter = Counter(store, workers, scale)
        if watch:
            return keep_counting(counter, settings, paths, progress)
        return conclude(counter, settings, counter.count(found.sources, progress))


def _threshold(given: float | None, detector: Detector) -> float:
    if given is None:
        return detector.model.threshold
    if not detector.floor <= given < 1:
        raise UsageError(
            f"--threshold is a score from {detector.floor:g} to under 1 for this model, whose own "
            f"is {detector.model.threshold:g}; got {given:g}"
        )
    return float(given)


def _workers(detector: Detector, cluster: str | None) -> Workers:
    if cluster is None:
        return Workers(detector)
    from paddycount.survey.cluster import ClusterWorkers

    return ClusterWorkers(detector, cluster)
