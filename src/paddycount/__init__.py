"""Count rice panicles in drone photos and orthomosaics.

Each name loads its module at first use, so that importing the package takes no time.
"""

from contextlib import nullcontext
from importlib import import_module
from typing import TYPE_CHECKING

from paddycount.errors import InputError, PaddycountError, UsageError, needs_extra

if TYPE_CHECKING:
    from paddycount.agronomy.season import track_season as track_season
    from paddycount.agronomy.yields import estimate_yield as estimate_yield
    from paddycount.datasets.making import make_dataset as make_dataset
    from paddycount.datasets.reading import read_dataset as read_dataset
    from paddycount.demonstration import demo as demo
    from paddycount.evaluation.scoring import evaluate as evaluate
    from paddycount.experiments.running import run_experiments as run_experiments
    from paddycount.exporting.formats import export as export
    from paddycount.plots.grid import join_sheet as join_sheet
    from paddycount.plots.grid import lay_out_plots as lay_out_plots
    from paddycount.plots.grid import number_plots as number_plots
    from paddycount.plots.grid import read_field_map as read_field_map
    from paddycount.plots.plot_map import write_plots as write_plots
    from paddycount.report.agronomy import write_season as write_season
    from paddycount.report.agronomy import write_yield as write_yield
    from paddycount.review.adapting import adapt as adapt
    from paddycount.review.dataset import export_checked as export_checked
    from paddycount.survey.pipeline import count as count
    from paddycount.survey.results import Run as Run
    from paddycount.training.train import train as train

__version__ = "0.2.0"

_MODULES = {
    "Run": "survey.results",
    "adapt": "review.adapting",
    "count": "survey.pipeline",
    "demo": "demonstration",
    "estimate_yield": "agronomy.yields",
    "evaluate": "evaluation.scoring",
    "export": "exporting.formats",
    "export_checked": "review.dataset",
    "join_sheet": "plots.grid",
    "lay_out_plots": "plots.grid",
    "make_dataset": "datasets.making",
    "number_plots": "plots.grid",
    "read_dataset": "datasets.reading",
    "read_field_map": "plots.grid",
    "run_experiments": "experiments.running",
    "track_season": "agronomy.season",
    "train": "training.train",
    "write_plots": "plots.plot_map",
    "write_season": "report.agronomy",
    "write_yield": "report.agronomy",
}
# These load PyTorch. They are not listed, so that `import *` and `help` work without it.
_EXTRAS = {"adapt": "train", "export": "export", "train": "train"}
__all__ = ["InputError", "PaddycountError", "UsageError", *sorted(_MODULES.keys() - _EXTRAS)]

if not TYPE_CHECKING:  # a type checker would otherwise accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with needs_extra(_EXTRAS[name]) if name in _EXTRAS else nullcontext():
            return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
