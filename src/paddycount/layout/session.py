"""What the page's server holds: the imagery, the draft, and where the plots are saved."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import shapely
import xxhash
from pydantic import ValidationError

from paddycount.errors import UsageError
from paddycount.folders import digest
from paddycount.imagery.raster import Raster
from paddycount.layout.arranging import adopt, make_grid, place_grid, with_sheet
from paddycount.layout.backdrops import MapBackdrop, flight_backdrops
from paddycount.layout.choices import Layout, QuadratMark
from paddycount.layout.draft import read_draft, write_draft
from paddycount.plots.plot_map import PlotMap, read_plots, write_plots
from paddycount.plots.quadrats import Quadrat
from paddycount.review.counted import CountedImage, CountedRun
from paddycount.review.pixels import open_image
from paddycount.survey.folder import open_store, read_survey
from paddycount.survey.measuring import Run
from paddycount.survey.results import read_run, set_plots
from paddycount.tables.ids import plain_name, repeated, some
from paddycount.wording import quantity

_OPEN_PHOTOS = 2


class LayoutSession:
    def __init__(
        self,
        source: MapBackdrop | Path,
        out: Path,
        overwrite: bool = False,
        say: Callable[[str], None] = lambda line: None,
    ) -> None:
        """`source` is a mosaic, or a run's folder. `out` is the plot file to write."""
        self.out, self._overwrite, self._say = out, overwrite, say
        self._draft_path = out.with_suffix(".layout.json")
        self.draft, self.revision, self.lock = read_draft(self._draft_path), 0, threading.RLock()
        self._require_own_file()
        self.run: Run | None = None
        self.opens_on: str | None = None  # the key of a backdrop
        self.photos: dict[str, CountedImage] = {}
        if isinstance(source, MapBackdrop):
            self.title, self.maps = source.title, {source.key: source}
        else:
            self.run = run = read_run(source)
            self.title, self.maps = source.resolve().name, {b.key: b for b in flight_backdrops(run)}
            if any(row.count is not None for row in run.images) or not self.maps:
                mapped = {i.identity for b in self.maps.values() for i in b.quick_map.images}
                self.photos = {
                    key: image
                    for key, image in CountedRun(source).images.items()
                    if not (image.result.mosaic and key in mapped)
                }
        self.draft.follow(self.maps)
        if self.run:
            self._take_up_run(self.run.out)
        self._photo = lru_cache(_OPEN_PHOTOS)(lambda key: open_image(self.photos[key]))
        self._opening = threading.Lock()

    @property
    def is_saved(self) -> bool:
        return self.draft.layout == self.draft.saved

    def raster(self, key: str) -> Raster:
        if key in self.maps:
            return self.maps[key].quick_map
        with self._opening:  # or each of a view's tiles would decode the photo for itself
            return self._photo(key)

    def start_from(self, options: Mapping[str, Any], files: Mapping[str, Path]) -> None:
        """Take up what the command was given, by the layout's field names."""
        attached = {k: self.draft.attach(path.name, path.read_bytes()) for k, path in files.items()}
        fields = self.draft.layout.model_dump() | dict(options) | attached
        try:
            self.draft.change(Layout.model_validate(fields))
        except ValidationError as error:
            fault = error.errors()[0]
            raise UsageError(f"{fault['loc'][0]}: {fault['msg']}") from error

    def keep(self) -> None:
        self.revision += 1
        write_draft(self._draft_path, self.draft)

    def save(self) -> list[str]:
        """Write the plot file, and count the run's plots and quadrats. Returns what to say."""
        layout, said, plots = self.draft.layout, [], None
        quadrats = self._quadrats(layout)
        if grid := make_grid(layout, self.draft, self.maps):
            placed = place_grid(with_sheet(grid, layout, self.draft), layout, self.maps)
            self._require_own_file()
            self.out.parent.mkdir(parents=True, exist_ok=True)
            write_plots(self.out, placed)
            self.draft.saved_digest, plots = digest(self.out), read_plots(self.out)
            self.keep()
            said.append(f"Saved {quantity(len(plots.plots), 'plot')} in {self.out}.")
        elif not quadrats and not (self.draft.saved and self.draft.saved.quadrats):
            raise UsageError("There is nothing to save yet: click four corners.")
        if self.run:
            self.run = set_plots(self.run.out, plots, self.out, quadrats)
            self.draft.run_plots = _digest_of(plots) if plots else self.draft.run_plots
            said += _outcome(self.run)
        else:
            said.append(f"Next: paddycount count {self.title} --plots {self.out} --out run")
        self.draft.saved = layout.model_copy(deep=True)
        self.keep()
        self._say("\n".join(said))
        return said

    def _quadrats(self, layout: Layout) -> list[Quadrat]:
        marks = [mark for mark in layout.quadrats if len(mark.corners) == 4]
        quadrats = []
        for mark in marks:
            if not (id_ := plain_name(mark.id).strip()) or mark.area_m2 is None:
                raise UsageError(f"Give quadrat {mark.id} {'its area' if id_ else 'an ID'}.")
            quadrats.append(Quadrat(id_, mark.photo, mark.corners, mark.area_m2))
        flights = {row.image: row.flight for row in (self.run.images if self.run else ())}
        named = [
            f"{quadrat.id} of {flights[photo.name]}"
            for quadrat in quadrats
            if (photo := self.photos.get(quadrat.image))
        ]
        if twice := repeated(named):
            raise UsageError(f"Two quadrats are called {some(twice)}: rename one.")
        return quadrats

    def _take_up_run(self, folder: Path) -> None:
        """Plots and quadrats that the run has from elsewhere become a step, which can be undone."""
        with open_store(folder) as store:
            survey, stored = read_survey(store), store.value("quadrats") or []
        draft, plots = self.draft, survey.plots
        was_saved = self.is_saved or draft.layout == Layout()
        marks = [
            QuadratMark(id=q["id"], photo=q["image"], corners=q["corners"], area_m2=q["area_m2"])
            for q in stored
        ]
        if marks and not (draft.saved and draft.saved.quadrats):
            draft.change(draft.layout.model_copy(update={"quadrats": marks}, deep=True))
        if plots and self.maps and draft.run_plots != (seen := _digest_of(plots)):
            draft.run_plots, name = seen, Path(survey.settings.plots or "").name
            draft.change(adopt(plots, name, draft, self.maps) or draft.layout)
        if was_saved and (plots or marks):
            draft.saved = draft.layout.model_copy(deep=True)

    def _require_own_file(self) -> None:
        if self.out.suffix.lower() not in {".gpkg", ".geojson"}:
            raise UsageError(f"{self.out}: plots are written as .gpkg or .geojson")
        if (
            self.out.exists()
            and not self._overwrite
            and digest(self.out) != self.draft.saved_digest
        ):
            raise UsageError(
                f"{self.out} exists, and is not as this page saved it; choose another --out, or "
                "add --overwrite"
            )


def _outcome(run: Run) -> list[str]:
    lacking = Counter(plot.status for plot in run.plots if plot.density_per_m2 is None)
    counted = f"{len(run.plots) - lacking.total():,} of {len(run.plots):,}"
    said = [f"Counted in {run.out / 'plots.csv'}: {counted} with a density."] if run.plots else []
    said += [f"{number:,}: {status}" for status, number in lacking.most_common(2)]
    return said + [note for note in run.notes if "--no-align turns" in note or "No plots:" in note]


def _digest_of(plots: PlotMap) -> str:
    outlines = shapely.to_wkb([plot.outline for plot in plots.plots], hex=True).tolist()
    rows = [(plot.id, plot.attributes) for plot in plots.plots]
    return xxhash.xxh3_64_hexdigest(ascii((outlines, rows)).encode())
