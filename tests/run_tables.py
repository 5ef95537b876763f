"""Small run folders, as `count` writes them, for testing what reads them."""

from paddycount.tables import write_csv

FIGURES = ["count", "area_m2", "density_per_m2", "density_low", "density_high"]


def figures(density, area_m2=10, scale_error=0):
    if density is None:
        return [None] * 5
    bounds = density * (1 - scale_error), density * (1 + scale_error)
    return [round(density * area_m2), area_m2, density, *bounds]


def plot_run(folder, densities, taken=None, **options):
    image_run(folder, {"DJI_0001.JPG": 100}, taken)
    rows = [[plot, *figures(density, **options)] for plot, density in densities.items()]
    write_csv(folder / "plots.csv", ["plot", *FIGURES], rows)
    return folder


def image_run(folder, counts, taken=None, area_m2=None):
    folder.mkdir(parents=True, exist_ok=True)
    rows = [
        [image, taken, *(figures(n / area_m2, area_m2) if area_m2 else [n, *[None] * 4])]
        for image, n in counts.items()
    ]
    write_csv(folder / "counts.csv", ["image", "taken", *FIGURES], rows)
    return folder


def sheet(folder, text, name="sheet.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name
