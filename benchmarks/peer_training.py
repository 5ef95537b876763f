"""Training a peer from scratch with its own package. Runs in the peers' environment.

python peer_training.py NAME WORK DATA [MINUTES]

DATA is in YOLO layout. With no MINUTES, this is the reference run: 20 epochs of Ultralytics, with
its defaults but for the settings in COMMON. WORK/peer.json gets the costs and the test boxes.
"""

import json
import random
import sys
import time
from pathlib import Path

STARTED = time.perf_counter()

import torch  # noqa: E402
from network_costs import SIDE_PX, network_costs, use_every_core  # noqa: E402
from peer_offline import offline_ultralytics  # noqa: E402
from torchvision.io import decode_image  # noqa: E402
from torchvision.models import detection  # noqa: E402
from torchvision.ops import box_convert  # noqa: E402

IMAGE_PX, FLOOR, SUPPRESSION_IOU, MOST_BOXES = 384, 0.001, 0.5, 1000
COMMON = {"imgsz": IMAGE_PX, "batch": 8, "optimizer": "AdamW", "lr0": 0.002, "flipud": 0.5}
# The defaults would spend a short run warming up, and update the weights once in 8 batches.
FOR_SHORT_RUNS = {"nbs": 8, "warmup_epochs": 0, "close_mosaic": 0}
TORCHVISION = {
    "ssd300_vgg16": {
        "score_thresh": FLOOR,
        "nms_thresh": SUPPRESSION_IOU,
        "detections_per_img": MOST_BOXES,
    },
    "fasterrcnn_resnet50_fpn": {
        "min_size": IMAGE_PX,
        "box_score_thresh": FLOOR,
        "box_detections_per_img": MOST_BOXES,
    },
}


def with_ultralytics(name, work, data, minutes, tests):
    ultralytics = offline_ultralytics(work)
    is_transformer = name.startswith("rtdetr")
    load = ultralytics.RTDETR if is_transformer else ultralytics.YOLO
    model, steps = load(f"{name}.yaml"), []

    def prepare(trainer):
        use_every_core()  # it would leave one idle
        trainer.validate = lambda: ({}, 0.0)  # scoring is not charged to the peer
        trainer.final_eval = lambda: None

    model.add_callback("on_pretrain_routine_end", prepare)
    model.add_callback("on_train_batch_start", steps.append)
    options = COMMON | ({"time": minutes / 60} | FOR_SHORT_RUNS if minutes else {"epochs": 20})
    model.train(
        data=data / "data.yaml", device="cpu", amp=False, val=False, plots=False, project=work,
        name="train", exist_ok=True, **options | ({"lr0": 0.0001} if is_transformer else {}),
    )  # fmt: skip
    seconds, weights = time.perf_counter() - STARTED, work / "train/weights/last.pt"
    ultralytics.utils.torch_utils.strip_optimizer(weights)
    model = load(weights)
    options = {"imgsz": IMAGE_PX, "conf": FLOOR, "iou": SUPPRESSION_IOU, "max_det": MOST_BOXES}
    found = [model.predict(path, **options)[0].boxes.data[:, :5] for path in tests]
    return model.model.fuse(verbose=False), weights, seconds, len(steps) * COMMON["batch"], found


def labelled_view(path):
    """Flipped by chance, both ways."""
    image, labels = decode_image(path, "RGB") / 255, path.parents[2] / "labels/train"
    numbers = [float(word) for word in (labels / f"{path.stem}.txt").read_text().split()]
    boxes = torch.tensor(numbers).reshape(-1, 5)[:, 1:]
    for axis in (0, 1):
        if random.random() < 0.5:
            image, boxes[:, axis] = image.flip(2 - axis), 1 - boxes[:, axis]
    boxes = box_convert(boxes, "cxcywh", "xyxy") * torch.tensor(image.shape[:0:-1] * 2)
    return image, {"boxes": boxes, "labels": torch.ones(len(boxes), dtype=torch.long)}


def with_torchvision(name, work, data, minutes, tests):
    """torchvision has no trainer: AdamW at 0.0003, falling to 0, in batches of 2."""
    use_every_core()
    random.seed(0)
    torch.manual_seed(0)
    model = getattr(detection, name)(num_classes=2, weights_backbone=None, **TORCHVISION[name])
    optimiser = torch.optim.AdamW(model.parameters())
    paths, seen, start = sorted((data / "images/train").iterdir()), 0, time.perf_counter()
    while (spent := (time.perf_counter() - start) / 60 / minutes) < 1:
        optimiser.param_groups[0]["lr"] = 0.0003 * min(spent / 0.05 + 0.01, 1 - spent)
        images, targets = zip(*map(labelled_view, random.sample(paths, 2)), strict=True)
        optimiser.zero_grad()
        sum(model(list(images), list(targets)).values()).backward()
        optimiser.step()
        seen += len(images)
    seconds, weights = time.perf_counter() - STARTED, work / "weights.pt"
    torch.save(model.eval().state_dict(), weights)
    with torch.no_grad():
        outputs = [model([decode_image(path, "RGB") / 255])[0] for path in tests]
    if "min_size" in TORCHVISION[name]:
        model.transform.min_size = (SIDE_PX,)
    found = [torch.column_stack([output["boxes"], output["scores"]]) for output in outputs]
    return model, weights, seconds, seen, found


def main(name, work, data, minutes="0"):
    work, data = Path(work).resolve(), Path(data).resolve()
    tests = sorted((data / "images/test").iterdir())
    train = with_torchvision if name in TORCHVISION else with_ultralytics
    network, weights, seconds, seen, found = train(name, work, data, float(minutes), tests)
    result = network_costs(network) | {
        "seconds": seconds,
        "epochs": seen / len(list((data / "images/train").iterdir())),
        "file_bytes": weights.stat().st_size,
        "boxes": {path.name: rows.tolist() for path, rows in zip(tests, found, strict=True)},
    }
    (work / "peer.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
