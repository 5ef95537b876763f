"""`paddycount.demo`: count a simulated trial, and set the result beside its known truth."""

import os
from pathlib import Path

from paddycount.detect.model import DEFAULT
from paddycount.folders import require_free
from paddycount.results.rows import Truth
from paddycount.simulate.mosaic import write_mosaic
from paddycount.simulate.trial import plant_trial, write_plot_file
from paddycount.survey.folder import RESULTS
from paddycount.survey.measuring import Run
from paddycount.survey.pipeline import count
from paddycount.survey.results import rewrite

_INPUTS_FOLDER = "simulated-trial"


def demo(out: str | os.PathLike[str] = "demo") -> Run:
    """Write a simulated mosaic and plot file under `out`, and count them as `count` would.

    Args:
        out: A folder that holds no other run.

    Returns:
        The run, with the truth in its `report.truth`.
    """
    folder = Path(out)
    inputs = folder / _INPUTS_FOLDER
    if not inputs.is_dir():
        require_free(folder, RESULTS)
    inputs.mkdir(parents=True, exist_ok=True)

    trial = plant_trial(seed=2, ranges=2, columns=4, tillers_per_m2=(90, 230))
    mosaic = write_mosaic(trial, inputs / "simulated.tif")
    write_plot_file(trial, inputs / "plots.geojson")
    count(mosaic.path, folder, model=DEFAULT, plots=inputs / "plots.geojson")
    return rewrite(folder.absolute(), Truth(total=len(mosaic.boxes), plots=mosaic.plot_counts))
