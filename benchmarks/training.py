"""`paddycount train --init none` beside 20 epochs of Ultralytics' YOLO11n, on the same cores."""

from trainers import kept, options_parser, own_run, peer_run

FINISHING_MINUTES = 0.75  # paddycount's start-up and finishing, which --minutes does not cover


def main():
    options = options_parser(__doc__).parse_args()

    def show(name, run):
        minutes = run["seconds"] / 60
        print(
            f"| {name} | {minutes:.1f} | {run['map50']:.3f} | {run['map50_95']:.3f} |", flush=True
        )

    print("| Trainer | Minutes | Test mAP@0.5 | mAP@0.5:0.95 |\n|---|--:|--:|--:|")
    peer = kept(peer_run, options, "yolo11n")
    show("Ultralytics YOLO11n, 20 epochs", peer)
    show("paddycount, defaults", kept(own_run, options, "swift"))
    minutes = round(peer["seconds"] / 60 - FINISHING_MINUTES, 1)
    show(f"paddycount, `--minutes {minutes}`", kept(own_run, options, "swift", minutes))


if __name__ == "__main__":
    main()
