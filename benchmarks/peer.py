"""The peers: Ultralytics YOLO11n, with SAHI or on OpenVINO. Runs in an environment of its own.

python peer.py prepare WORK DATA_YAML     train briefly, and export to OpenVINO INT8
python peer.py MODE WORK FOLDER [warm]    count FOLDER's photos, after one to warm up; print seconds
"""

import csv
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
from peer_offline import offline_ultralytics

WORK = Path(sys.argv[2]).resolve()
ultralytics = offline_ultralytics(WORK)
WEIGHTS = WORK / "train/weights/last.pt"
QUARTER_FRAME = (896, 1344)


def prepare(data_yaml):
    """A short run is enough: the weights only have to give a realistic number of boxes."""
    model = ultralytics.YOLO("yolo11n.yaml")
    model.train(
        data=data_yaml, epochs=8, imgsz=256, batch=8, nbs=8, optimizer="AdamW", lr0=0.002,
        warmup_epochs=0, device="cpu", amp=False, val=False, plots=False, project=WORK,
        name="train", exist_ok=True,
    )  # fmt: skip
    ultralytics.YOLO(WEIGHTS).export(
        format="openvino", int8=True, data=data_yaml, imgsz=QUARTER_FRAME, fraction=0.3
    )


def usual():
    """As in the paper: 512 px tiles with 10% overlap, each run at 640."""
    import torch
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    model = AutoDetectionModel.from_pretrained(
        "ultralytics", model_path=str(WEIGHTS), confidence_threshold=0.25, image_size=640
    )
    torch.set_num_threads(os.cpu_count())

    def count(paths):
        for path in paths:
            result = get_sliced_prediction(
                str(path), model, slice_height=512, slice_width=512, overlap_height_ratio=0.1,
                overlap_width_ratio=0.1, verbose=0,
            )  # fmt: skip
            yield [[*one.bbox.to_xyxy(), one.score.value] for one in result.object_prediction_list]

    return count


def tuned(decode_all=map):
    """The whole frame decoded at a quarter of its size, on OpenVINO INT8."""
    model = ultralytics.YOLO(WEIGHTS.with_name("last_int8_openvino_model"), task="detect")

    def count(paths):
        for pixels in decode_all(lambda p: cv2.imread(str(p), cv2.IMREAD_REDUCED_COLOR_4), paths):
            boxes = model.predict(pixels, imgsz=QUARTER_FRAME, iou=0.5, max_det=5000)[0].boxes
            yield (boxes.data[:, :5].numpy() * (4, 4, 4, 4, 1)).tolist()

    return count


def prefetching():
    """The tuned peer, with frames decoded ahead in a thread."""
    return tuned(ThreadPoolExecutor(1).map)


def main(mode, folder, warm=None):
    count = {"usual": usual, "tuned": tuned, "prefetching": prefetching}[mode]()
    every, seconds = sorted(Path(folder).iterdir()), []
    for paths in [every[:1], every] if warm else [every]:
        start = time.perf_counter()
        with (WORK / "detections.csv").open("w", newline="") as file:
            for path, rows in zip(paths, count(paths), strict=True):
                csv.writer(file).writerows([path.name, *row] for row in rows)
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


if __name__ == "__main__":
    prepare(sys.argv[3]) if sys.argv[1] == "prepare" else main(sys.argv[1], *sys.argv[3:])
