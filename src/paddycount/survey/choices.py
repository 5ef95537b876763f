"""A count's model, plots and cameras: those given, or else those of the survey's last count."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from paddycount.detect.model import DEFAULT, load_model
from paddycount.errors import InputError
from paddycount.folders import digest
from paddycount.imagery.camera import Camera
from paddycount.imagery.discover import InputImage, file_stamp
from paddycount.imagery.mosaic_files import is_mosaic
from paddycount.survey.folder import has_store, read_stored_plots
from paddycount.survey.moving import locate, locate_images
from paddycount.survey.own_model import require_model
from paddycount.survey.records import RunImage, RunSettings
from paddycount.survey.store import Store
from paddycount.wording import quantity

if TYPE_CHECKING:
    from paddycount.plots.plot_map import PlotMap

NO_PLOTS = NO_PROJECT = "none"


@dataclass(frozen=True)
class Choices:
    """What is None was not given."""

    model: str | None
    plot_file: str | None
    plot_buffer_m: float | None
    plot_id: str | None
    plot_layer: str | None
    align: bool | None = None
    projects: Sequence[str] = ()
    zoom_factor: float | None = None
    plots: PlotMap | None = None
    cameras: Mapping[str, Camera] = field(default_factory=dict)  # the projects', by image name
    kept_cameras: Mapping[str, Camera] = field(default_factory=dict)  # by content: names are reused
    notes: Sequence[str] = ()  # on what was kept, and on photos that the projects lack

    def cameras_of(self, images: Sequence[RunImage]) -> dict[str, Camera]:
        kept = {i.name: self.kept_cameras.get(i.result.content) for i in images if i.result}
        return {name: camera for name, camera in kept.items() if camera} | dict(self.cameras)


def choose(
    given: Choices, folder: Path, inputs: Sequence[Path], sources: Sequence[InputImage]
) -> Choices:
    """Reads the plot file and the projects, so that a bad one fails before the counting."""
    chosen = given
    if has_store(folder):
        with Store(folder) as store:
            if earlier := store.settings():
                chosen = _with_earlier(given, store, earlier, inputs, sources)
    if given.projects and list(given.projects) != [NO_PROJECT]:
        from paddycount.imagery.projects.matching import solved_cameras

        cameras, notes = solved_cameras([Path(project) for project in given.projects], sources)
        chosen = replace(chosen, cameras=cameras, notes=[*chosen.notes, *notes])
    if given.plot_file == NO_PLOTS:
        return replace(chosen, plot_file=None)
    if given.plot_file is None:
        return chosen
    from paddycount.plots.plot_map import read_plots

    path = Path(given.plot_file)
    plots = read_plots(path, given.plot_id, given.plot_layer)
    return replace(chosen, plots=plots)


def _with_earlier(
    given: Choices,
    store: Store,
    earlier: RunSettings,
    inputs: Sequence[Path],
    sources: Sequence[InputImage],
) -> Choices:
    folder = store.folder
    cameras = {} if NO_PROJECT in given.projects else store.cameras()
    lacks_model = given.model is None and earlier.model_source not in (None, DEFAULT)
    lacks_plots = earlier.plots and not (given.plot_file or given.plot_id or given.plot_layer)
    lacks_zoom = given.zoom_factor is None and earlier.zoom_factor != 1
    if not (lacks_model or lacks_plots or lacks_zoom or cameras):
        return given
    if not _is_same_survey(store, earlier, inputs, sources):
        note = "These are other images, so the last count's model and plots are not kept."
        zoom_note = "The last count's zoom factor is not kept for these other images."
        notes = [note] if lacks_model or lacks_plots else [zoom_note] if lacks_zoom else []
        return replace(given, notes=notes)

    images = store.images(earlier.model_sha256) if cameras else []
    kept = {i.result.content: cameras[i.name] for i in images if i.result and i.name in cameras}
    chosen, notes = replace(given, kept_cameras=kept), []
    if kept and not given.projects:
        notes.append(
            f"Kept the project's cameras of {quantity(len(kept), 'photo')}. `--cameras PROJECT` "
            f"reads them anew, and `--cameras {NO_PROJECT}` drops them."
        )
    if lacks_model:
        chosen = replace(chosen, model=require_model(folder, earlier, "--model"))
        notes.append(
            f"Kept this run's model, {chosen.model}. `--model {DEFAULT}` gives the default one."
        )
    if lacks_zoom and given.model and load_model(given.model).sha256 != earlier.model_sha256:
        # A model that was adapted in this run has the factor in its own settings.
        notes.append(f"The zoom factor, {earlier.zoom_factor:g}, was the last model's: not kept.")
    elif lacks_zoom:
        chosen = replace(chosen, zoom_factor=earlier.zoom_factor)
        notes.append(
            f"Kept this run's zoom factor, {earlier.zoom_factor:g}. `--zoom-factor 1` drops it."
        )
    if lacks_plots and earlier.plots and (plots := read_stored_plots(store, earlier)):
        path = locate(earlier.plots, earlier, folder)
        buffer_m = earlier.plot_buffer_m if given.plot_buffer_m is None else given.plot_buffer_m
        chosen = replace(
            chosen,
            plot_file=str(path),
            plot_buffer_m=buffer_m,
            plot_id=earlier.plot_id,
            plot_layer=earlier.plot_layer,
            align=earlier.align if given.align is None else given.align,
            plots=plots,
        )
        notes.append(
            f"Kept this run's {quantity(len(plots.plots), 'plot')}, as read from {path.name} "
            f"before. `--plots FILE` reads them anew, and `--plots {NO_PLOTS}` drops them."
        )
    return replace(chosen, notes=notes)


def _is_same_survey(
    store: Store, earlier: RunSettings, inputs: Sequence[Path], sources: Sequence[InputImage]
) -> bool:
    """Whether any image is one of the run's. A photo's path does not tell: cards are reused."""
    if not sources:  # a watched folder that is still empty
        watched = {locate(root, earlier, store.folder).resolve() for root in earlier.inputs}
        return any(path.resolve() in watched for path in inputs)
    images = locate_images(store.images(earlier.model_sha256), earlier, store.folder)
    contents = {image.result.content for image in images if image.result}
    mosaics = [image for image in images if image.result and image.result.mosaic]
    if not {source.path for source in sources}.isdisjoint(mosaic.path for mosaic in mosaics):
        return True
    sizes = store.photo_sizes()
    for source in sources:
        with suppress(InputError, OSError):
            if is_mosaic(source.path):
                if mosaics and _is_among(source, mosaics):
                    return True
            elif (
                file_stamp(source.path).partition(":")[0] in sizes
                and digest(source.path) in contents
            ):
                return True
    return False


def _is_among(source: InputImage, mosaics: Sequence[RunImage]) -> bool:
    from paddycount.imagery.mosaic import open_mosaic
    from paddycount.survey.mosaics import fingerprint

    with open_mosaic(source.path, source.tiles) as mosaic:
        alike = {
            m.result.identity for m in mosaics if m.result and m.result.camera.size == mosaic.size
        }
        return bool(alike) and fingerprint(mosaic) in alike
