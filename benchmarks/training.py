"""`paddycount train --init none` beside 20 epochs of Ultralytics' YOLO11n, on the same cores."""

from trainers import kept, options_parser, own_run, peer_run


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--minutes", type=float, help="paddycount's budget, if not its default")
    options = parser.parse_args()
    print("| Trainer | Minutes | Test mAP@0.5 | mAP@0.5:0.95 |\n|---|--:|--:|--:|")
    for title, trainer, name, minutes in (
        ("Ultralytics YOLO11n, 20 epochs", peer_run, "yolo11n", None),
        ("paddycount", own_run, "swift", options.minutes),
    ):
        run = kept(trainer, options, name, minutes)
        figures = f"{run['seconds'] / 60:.1f} | {run['map50']:.3f} | {run['map50_95']:.3f}"
        print(f"| {title} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
