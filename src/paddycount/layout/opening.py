"""Opening the page on what the user named."""

from collections.abc import Callable
from pathlib import Path

from paddycount.errors import InputError, UsageError
from paddycount.folders import digest
from paddycount.imagery.mosaic_files import is_mosaic
from paddycount.layout.backdrops import mosaic_backdrop
from paddycount.layout.session import LayoutSession
from paddycount.survey.folder import find_images, has_store
from paddycount.survey.pipeline import count

PLOT_FILE = "trial.gpkg"  # in a run's folder


def open_layout(
    source: Path, out: Path | None, overwrite: bool, say: Callable[[str], None]
) -> LayoutSession:
    """`out` is the plot file; for a single photo, it is the run in which that is counted."""
    if not source.exists():
        raise UsageError(f"{source}: no such file or folder")
    if has_store(source):
        return LayoutSession(source, out or source / PLOT_FILE, overwrite, say)
    images = find_images([source], source / PLOT_FILE).sources  # a mosaic's tiles are one image
    if len(images) == 1 and (images[0].tiles or is_mosaic(images[0].path)):
        name = f"{source.resolve().stem}-plots.gpkg"
        if backdrop := mosaic_backdrop(images[0], str(source)):
            return LayoutSession(backdrop, out or Path(name), overwrite, say)
    if source.is_dir():
        raise UsageError(
            f"{source}: not a run. Count it first, with `paddycount count {source} --out run`, "
            "then give `paddycount plots run`."
        )

    run = out or Path(f"{source.stem}-run")
    if run.suffix.lower() in {".gpkg", ".geojson"}:
        raise UsageError(
            f"{source} is no mosaic with a coordinate system, so it takes quadrats and no plot "
            "file. Give --out a folder for their counts."
        )
    if not (run / "run.json").exists():
        say(f"Counting {source} into {run}")
        if errors := count(source, run).errors:
            raise InputError(errors[0])
    session, content = LayoutSession(run, run / PLOT_FILE, overwrite, say), digest(source)
    for key, photo in session.photos.items():
        if key == content or photo.path.resolve() == source.resolve():
            session.opens_on = key
            return session
    raise UsageError(f"{run}: a run that has no count of {source}; choose another --out")
