"""Train the shipped models, and write them into the package.

    python recipes/rice/train.py DATA [--work runs/rice] [--only gauge|steady-gauge|swift|cblp]

DATA holds rice-boxes, rice-frames, rice-season, rice-extra, rice-points.json and wheat, with
tools/score_rice.py beside it. rice-elsewhere, also there, only gives the card its figures. Run it
in a clone, whose history has the weights to start from. The same command resumes.
The gauges are trained afresh only if `--only` names one.
"""

import argparse
from pathlib import Path

from detectors import TrainingFolder
from gauge import GAUGES, train_gauge
from shipping import ship

from paddycount.detect.model import SHIPPED, WEIGHTS
from paddycount.exporting.onnx_export import to_onnx


def gauge(name: str, folder: TrainingFolder) -> None:
    path = folder.work / f"{name}.onnx"
    if not path.exists():
        path.write_bytes(to_onnx(train_gauge(name, folder)))
    (WEIGHTS / path.name).write_bytes(path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("runs/rice"))
    parser.add_argument("--only", choices=[*SHIPPED, *GAUGES])
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    folder = TrainingFolder(options.data.resolve(), options.work)
    for name in [options.only] if options.only else SHIPPED:
        if name in GAUGES:
            gauge(name, folder)
        else:
            network = folder.narrow_swift() if name == "swift" else folder.released(name)
            ship(name, network, folder.pools, folder.data)


if __name__ == "__main__":
    main()
