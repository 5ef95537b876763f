"""`paddycount demo`: a first run that needs no photos."""

from pathlib import Path
from typing import Annotated

import typer

_NAME_WIDTH, _TRAIT_WIDTH = 16, 20
_SHORT_LABELS = {"plateau_per_m2": "Panicles per m²"}


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Folder for the simulated trial and its results.")
    ] = Path("demo"),
) -> None:
    """Count a simulated trial's flights, and rank its genotypes beside the known truth."""
    from paddycount.demonstration import SEASON_FOLDER, demonstrate

    typer.echo("Simulating a variety trial's flights, then counting them...", err=True)
    shown = demonstrate(out)
    genotypes = shown.season.genotypes
    assert genotypes is not None
    typer.echo(
        f"A simulated trial: {len(genotypes.plots)} genotypes in {len(shown.season.plots)} plots, "
        f"flown on {len(shown.season.days)} dates. True values are in brackets.\n"
    )
    labels = (_SHORT_LABELS.get(trait.name, trait.label) for trait in genotypes.rankings)
    _echo_row("Rank  Genotype", *labels)
    for rank, name in enumerate(genotypes.plots, 1):
        cells = []
        for trait, ranking in genotypes.rankings.items():
            form, mean = f".{trait.decimals}f", ranking.means.get(name)
            true = format(shown.truth[trait.name][name], form)
            cells.append(f"{format(mean.value, form) if mean else ''} ({true})")
        _echo_row(f"{rank:>4}  {name}", *cells)
    typer.echo("\nThe trial is simulated: this is not the accuracy on real rice.")
    typer.echo(f"Each plot on the imagery: {out / 'report.html'}")
    typer.echo(f"The ranking: {out / SEASON_FOLDER / 'season.html'}")


def _echo_row(name: str, *cells: str) -> None:
    typer.echo(name.ljust(_NAME_WIDTH) + "".join(cell.rjust(_TRAIT_WIDTH) for cell in cells))
