"""Genotypes' means, errors, LSD and heritability, against R's lme4 and emmeans on published trials.

    python benchmarks/genotype_means.py [john.alpha.txt]

It needs Rscript with lme4, nlme and emmeans. The complete blocks are nlme's `Wheat2`. An alpha
design is a file with the columns rep, block, gen and yield, such as agridat's `john.alpha`. Each
is also tried with a tenth of its plots missing.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from paddycount.agronomy.mixed_model import fit_trial
from paddycount.tables import read_sheet, write_csv

WHEAT = """w <- nlme::Wheat2
write.csv(data.frame(rep=w$Block, block=1, gen=w$variety, yield=w$yield), row.names=FALSE)"""
REFERENCE = """suppressMessages({library(lme4); library(emmeans)})
d <- read.csv(commandArgs(TRUE)[1], colClasses=c(rep="factor", block="factor"))
d$gen <- factor(d$gen, unique(d$gen))
if (nlevels(d$block) > 1) {
  fixed <- lmer(yield ~ gen + rep + (1|rep:block), d)
  random <- lmer(yield ~ rep + (1|gen) + (1|rep:block), d)
} else {
  fixed <- lm(yield ~ gen + rep, d)
  random <- lmer(yield ~ rep + (1|gen), d)
}
means <- emmeans(fixed, "gen", lmer.df="asymptotic")
vd <- mean(summary(pairs(means, adjust="none"))$SE^2)
vg <- VarCorr(random)$gen[1]
df <- df.residual(lm(yield ~ gen + interaction(rep, block), d))
figures <- c(summary(means)$emmean, summary(means)$SE, qt(.975, df) * sqrt(vd), vg / (vg + vd / 2))
cat("[", paste(figures, collapse=","), "]")"""


def run_r(program: str, *arguments: Path) -> str:
    call = ["Rscript", "-", *map(str, arguments)]
    return subprocess.run(call, input=program, text=True, stdout=subprocess.PIPE, check=True).stdout


def compare(name: str, trial: Path, missing: float, scratch: Path) -> None:
    names = ["yield", "gen", "rep", "block"]
    sheet = read_sheet(trial, names)
    rows = list(zip(sheet.numbers("yield"), *map(sheet.columns.get, names[1:]), strict=True))
    kept = np.random.default_rng(0).permutation(len(rows))[round(missing * len(rows)) :]
    rows = [rows[index] for index in sorted(kept)]
    write_csv(scratch / "trial.csv", names, rows)
    *of_genotypes, lsd, heritability = json.loads(run_r(REFERENCE, scratch / "trial.csv"))
    fit = fit_trial(*zip(*rows, strict=True))
    means, errors = np.abs(np.reshape(of_genotypes, (2, -1)) - [fit.means, fit.standard_errors])
    print(
        f"| {name} | {len(rows)} | {means.max():.0e} | {errors.max():.0e} "
        f"| {fit.lsd:.4f} ({lsd:.4f}) | {fit.heritability:.4f} ({heritability:.4f}) |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trials", type=Path, nargs="*", help="further trials, as CSV or tabbed")
    given = parser.parse_args().trials
    print("| Trial | Plots | Means differ by | Errors differ by | LSD (R's) | Heritability (R's) |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        (wheat := Path(scratch, "Wheat2.csv")).write_text(run_r(WHEAT))
        for trial in (wheat, *given):
            for missing in (0, 0.1):
                compare(trial.stem, trial, missing, Path(scratch))


if __name__ == "__main__":
    main()
