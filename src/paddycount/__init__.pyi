"""The public names. `__init__.py` loads each from here at its first use."""

from .datasets.making import make_dataset as make_dataset
from .datasets.reading import read_dataset as read_dataset
from .demonstration import demo as demo
from .errors import InputError as InputError
from .errors import PaddycountError as PaddycountError
from .errors import UsageError as UsageError
from .evaluation.scoring import evaluate as evaluate
from .experiments.running import run_experiments as run_experiments
from .exporting.formats import export as export
from .plots.field_map import read_field_map as read_field_map
from .plots.grid import lay_out_plots as lay_out_plots
from .plots.grid import number_plots as number_plots
from .plots.plot_map import write_plots as write_plots
from .plots.trial_sheet import join_sheet as join_sheet
from .review.adapting import adapt as adapt
from .review.dataset import export_checked as export_checked
from .survey.agronomy import estimate_yield as estimate_yield
from .survey.agronomy import track_season as track_season
from .survey.agronomy import write_season as write_season
from .survey.agronomy import write_yield as write_yield
from .survey.measuring import Run as Run
from .survey.pipeline import count as count
from .training.train import train as train

__version__: str
