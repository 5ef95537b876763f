"""The paper's Table 4: each detector's size and speed, and its mAP after an equal training time."""

from trainers import kept, options_parser, own_run, peer_run

# No kept package provides YOLOv7-tiny.
DETECTORS = {
    "SSD": (peer_run, "ssd300_vgg16"),
    "Faster R-CNN": (peer_run, "fasterrcnn_resnet50_fpn"),
    "RT-DETR": (peer_run, "rtdetr-resnet50"),
    "YOLOv5n": (peer_run, "yolov5n"),
    "YOLOv8n": (peer_run, "yolov8n"),
    "YOLOv9t": (peer_run, "yolov9t"),
    "YOLOv10n": (peer_run, "yolov10n"),
    "YOLO11n": (peer_run, "yolo11n"),
    "YOLO12n": (peer_run, "yolo12n"),
    "cblp": (own_run, "cblp"),
    "swift": (own_run, "swift"),
}


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--minutes", type=float, default=3, help="of training, for each")
    parser.add_argument("--only", nargs="+", choices=DETECTORS, default=DETECTORS)
    options = parser.parse_args()
    print(
        "| Detector | Parameters, M | GFLOPs | File, MB | PyTorch, ms | In `count`, ms "
        "| Epochs | mAP@0.5, % |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    for title in options.only:
        trainer, name = DETECTORS[title]
        run = kept(trainer, options, name, options.minutes)
        cells = [
            f"{run['parameters'] / 1e6:.2f}",
            f"{run['flops'] / 1e9:.1f}",
            f"{run['file_bytes'] / 1e6:.1f}",
            f"{run['pytorch_ms']:.0f}",
            f"{run['runtime_ms']:.0f}" if "runtime_ms" in run else "",
            f"{run['epochs']:.1f}" if "epochs" in run else "",
            f"{100 * run['map50']:.1f}",
        ]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
