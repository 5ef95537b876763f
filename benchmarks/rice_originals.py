"""The source pixels of rice-boxes' enlarged windows, for `paddycount experiments --originals`.

python benchmarks/rice_originals.py DATA OUT
"""

import csv
import sys
from pathlib import Path

from PIL import Image


def main(data, out):
    out.mkdir(parents=True, exist_ok=True)
    with (data / "rice-boxes/windows.csv").open() as file:
        for row in csv.DictReader(file):
            edges = [int(row[key]) for key in ("x_min", "y_min", "x_max", "y_max")]
            window = Image.open(data / "rice-boxes/images" / row["split"] / row["image"])
            if edges[2] - edges[0] < window.width:
                source = Image.open(data / row["source"]).crop(edges)
                source.save(out / row["image"], quality=100, subsampling=0)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
