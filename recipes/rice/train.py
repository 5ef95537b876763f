"""Train the shipped models, and write them into the package.

    python recipes/rice/train.py DATA [--work runs/rice] [--only gauge|swift|cblp]

DATA holds rice-boxes, rice-frames, rice-season, rice-points.json and wheat, with
tools/score_rice.py beside it. The same command resumes.
"""

import argparse
from pathlib import Path

import stages
from gauge import train_gauge
from shipping import settings_for, ship, unbiased_threshold
from teacher import taught

from paddycount.detect.model import WEIGHTS
from paddycount.exporting.onnx_export import to_onnx
from paddycount.nn.network import Network, build_network
from paddycount.training.finishing import draft


def gauge(shop: stages.Workshop) -> None:
    path = shop.work / "gauge.onnx"
    if not path.exists():
        network = train_gauge(shop.data, shop.work / "scenes", scenes=2400, steps=2000)
        path.write_bytes(to_onnx(network))
    (WEIGHTS / path.name).write_bytes(path.read_bytes())


def swift_on_rice(shop: stages.Workshop) -> Network:
    broad = shop.run(stages.SWIFT_BROAD, lambda: build_network("swift"))
    return shop.run(stages.SWIFT_RICE, lambda: broad)


def teach(shop: stages.Workshop) -> None:
    """Add the teacher's labels of the whole train images to the workshop's samples."""
    teacher = swift_on_rice(shop)
    threshold = unbiased_threshold(draft(teacher, settings_for("swift")), shop.data)
    for kind in ("season", "frames"):
        shop.samples[f"taught {kind}"] = taught(teacher, threshold, shop.data, f"rice-{kind}")


def swift(shop: stages.Workshop) -> None:
    teach(shop)
    network = shop.run(stages.SWIFT_TAUGHT, lambda: swift_on_rice(shop))
    ship("swift", network, shop.sources(stages.SWIFT_TAUGHT), shop.data)


def cblp(shop: stages.Workshop) -> None:
    broad = shop.run(stages.CBLP_BROAD, lambda: build_network("cblp"))
    on_rice = shop.run(stages.CBLP_RICE, lambda: broad)
    teach(shop)
    network = shop.run(stages.CBLP_TAUGHT, lambda: on_rice)
    ship("cblp", network, shop.sources(stages.CBLP_TAUGHT), shop.data)


def main() -> None:
    models = {"gauge": gauge, "swift": swift, "cblp": cblp}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("runs/rice"))
    parser.add_argument("--only", choices=models)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    shop = stages.Workshop(options.data.resolve(), options.work)
    for name in [options.only] if options.only else models:
        models[name](shop)


if __name__ == "__main__":
    main()
