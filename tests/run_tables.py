"""Small runs with chosen figures, for testing yield and season without counting."""

import csv
from datetime import date, timedelta

import numpy as np

from paddycount.agronomy.counted import FlightCounts, Observation, RunCounts
from paddycount.survey.derived import store_counts

DAYS = [date(2024, 8, 10) + timedelta(4 * n) for n in range(10)]
SOWN = date(2024, 6, 1)


def seen(name, density, area_m2=10, scale_error=0):
    if density is None:
        return Observation(name, None, status="off the imagery")
    bounds = density * (1 - scale_error), density * (1 + scale_error)
    return Observation(name, round(density * area_m2), area_m2, density, *bounds)


def plot_flight(densities, day=None, name="mosaic", **options):
    plots = [seen(plot, density, **options) for plot, density in densities.items()]
    return FlightCounts(str(day or name), day, [Observation(f"{name}.tif", 100)], plots)


def image_flight(counts, day=None, area_m2=None):
    def image(name, count):
        if count is None:
            return Observation(name, None, status="not read: the file is cut short")
        return seen(name, count / area_m2, area_m2) if area_m2 else Observation(name, count)

    return FlightCounts(str(day or "card"), day, [image(*pair) for pair in counts.items()])


def stored(folder, *flights, **fields):
    fields = {"model_name": "swift", "model_sha256": "a" * 64, "threshold": 0.3} | fields
    store_counts(RunCounts(folder, flights, **fields))
    return folder


def plot_run(folder, densities, day=None, **options):
    return stored(folder, plot_flight(densities, day, **options))


def image_run(folder, counts, day=None, area_m2=None):
    return stored(folder, image_flight(counts, day, area_m2))


def ramp(day, heading, plateau=300):
    """Not a logistic: a straight rise over twelve days."""
    return round(np.interp((day - heading).days, [-6, 6], [0, plateau]))


def trial_run(folder, genotypes=6, replicates=3, columns=None, **fields):
    """Genotype n heads n days after 20 August, with 200 + 20 n panicles; replicate r adds 5 r.

    The first plot lodges, and the last is off the imagery.
    """
    random, design, outlines, curves = np.random.default_rng(0), {}, {}, {}
    for replicate, place in np.ndindex(replicates, genotypes):
        plot, number = f"{replicate + 1}{place + 1:02}", (place + 2 * replicate) % genotypes
        design[plot] = {"genotype": f"G{number}", "rep": str(replicate + 1)} | (columns or {})
        x, y = 2.5 * place, 4.0 * replicate
        outlines[plot] = [(x, y), (x + 2, y), (x + 2, y + 3), (x, y + 3)]
        plateau = 200 + 20 * number + 5 * replicate + random.normal(0, 3)
        curves[plot] = [ramp(day, date(2024, 8, 20) + timedelta(number), plateau) for day in DAYS]
    curves["101"][-2:], curves[plot] = [141, 93], [None] * len(DAYS)
    flights = [
        plot_flight({plot: curve[n] for plot, curve in curves.items()}, day)
        for n, day in enumerate(DAYS)
    ]
    return stored(folder, *flights, design=design, outlines=outlines, **fields)


def sheet(folder, text, name="sheet.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
