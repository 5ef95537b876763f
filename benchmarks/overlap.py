"""Unique counts of simulated flights, beside the count in one view of the same ground.

The true boxes stand in for the network, so that only the geometry is judged. With --network, the
shipped model counts both the flight and the one view as well.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import paddycount
from paddycount.boxes import Detections
from paddycount.imagery.camera import camera_from_tags
from paddycount.imagery.photo import open_photo
from paddycount.mapping.flight import FlightPhoto, map_flight
from paddycount.mapping.scale import ScaleOptions
from paddycount.simulate.flight import write_flight
from paddycount.simulate.mosaic import write_mosaic
from paddycount.simulate.trial import plant_trial

PLOTS = {"heading_deg": 25}
DENSE = {"ranges": 1, "columns": 1, "plot_m": (3.0, 2.6), "tillers_per_m2": (380, 380)}
FLIGHTS = {
    "Six plots, RTK": (PLOTS, {}),
    "Six plots, no RTK": (PLOTS, {"rtk": False}),
    "Six plots, RTK, 60% overlap": (PLOTS, {"overlap": 0.6}),
    "380 tillers/m², 2 cm sway, RTK": (DENSE, {"sway_m": 0.02}),
    "380 tillers/m², 2 cm sway, no RTK": (DENSE, {"sway_m": 0.02, "rtk": False}),
}
GSD_MM = 3.3  # of the flights' photos


def judge(seed: int, planted: dict, flown: dict, folder: Path, network: bool) -> list[str]:
    trial = plant_trial(seed, detail_mm=GSD_MM, **planted)
    shots = write_flight(trial, folder / "flight", seed=seed, **flown)
    one_view = write_mosaic(trial, folder / "one-view.tif", gsd_mm=GSD_MM)
    photos = [
        FlightPhoto(
            shot.path.name,
            camera_from_tags(open_photo(shot.path).tags),
            partial(open_photo, shot.path),
            partial(Detections, shot.boxes, np.float32(shot.panicles)),  # IDs travel as scores
        )
        for shot in shots
    ]
    flight = map_flight(photos, ScaleOptions())
    ids = flight.ground.scores
    range_errors = [
        found.metres / (shot.camera.position[2] - trial.panicles_m[shot.panicles, 2].mean()) - 1
        for shot in shots
        if (found := flight.scales[shot.path.name].range).source == "overlap"
    ]
    row = [
        str(len(shots)),
        str(len(one_view.panicles)),
        compared(flight.ground.total, len(one_view.panicles)),
        f"{1 - len(set(ids)) / len(ids):.1%}",
        f"{max(range_errors, key=abs):+.1%}" if range_errors else "not given",
    ]
    if network:
        once = paddycount.count([one_view.path], folder / "run-one-view").total
        row.append(compared(paddycount.count([folder / "flight"], folder / "run").total, once))
    return row


def compared(total: int | None, expected: int) -> str:
    return "no total" if total is None else f"{total} ({total / expected - 1:+.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", action="store_true")
    network = parser.parse_args().network
    columns = ["Flight", "Photos", "One view", "Unique count", "Twice", "Worst range from overlap"]
    print(*columns, *["With the network"] * network, sep=" | ")
    for seed, (name, (planted, flown)) in enumerate(FLIGHTS.items(), start=11):
        with tempfile.TemporaryDirectory() as folder:
            print(name, *judge(seed, planted, flown, Path(folder), network), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
