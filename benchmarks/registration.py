"""CPU time a photo that registering a flight takes, on one core, and where it goes.

    python benchmarks/registration.py [--photos 100] [--rounds 3] [--profile]

The flight is the simulated one of commands.py. It is registered as `count` does it: from the stored
overviews, with the boxes already found. overlap.py judges the accuracy.
"""

import argparse
import cProfile
import pstats
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
from command_inputs import GSD_M, SCENE_PX, SCENE_SEED, write_flight

from paddycount.detect.detector import Detector
from paddycount.detect.model import load_model
from paddycount.imagery.camera import camera_from_tags
from paddycount.imagery.photo import open_photo
from paddycount.mapping.flight import FlightPhoto, map_flight
from paddycount.mapping.scale import ScaleOptions
from paddycount.simulate.scene import random_scene
from paddycount.survey.previews import PreviewRaster, make_previews


def counted_photos(folder: Path) -> list[FlightPhoto]:
    detector, photos = Detector(load_model(None)), []
    for path in sorted(folder.iterdir()):
        photo = open_photo(path)
        overview = make_previews(photo.whole(1).pixels, photo.size)[0]
        panicles = partial(detector.detect(photo, 1).above, detector.model.threshold)
        camera = camera_from_tags(photo.tags)
        photos.append(FlightPhoto(path.name, camera, partial(PreviewRaster, overview), panicles))
    return photos


def cpu_ms(photos: list[FlightPhoto], ties: dict) -> float:
    start = time.process_time()
    if map_flight(photos, ScaleOptions(), ties).ground.total is None:
        raise SystemExit("The flight was not registered.")
    return 1000 * (time.process_time() - start) / len(photos)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--profile", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scene = random_scene(SCENE_SEED, SCENE_PX, 1000 * GSD_M)
        write_flight(Path(folder, "flight"), scene, options.photos)
        photos = counted_photos(Path(folder, "flight"))

    cv2.setNumThreads(1)
    times = []
    for _ in range(options.rounds):
        ties = {}
        times.append((cpu_ms(photos, ties), cpu_ms(photos, ties)))
    whole, again = map(statistics.median, zip(*times, strict=True))
    print(f"{len(photos)} photos, {len(ties) / len(photos):.1f} pairs a photo")
    print(f"{whole:.1f} ms a photo; {again:.1f} ms with the ties stored, as after a correction")
    if options.profile:
        with cProfile.Profile(time.process_time) as profile:
            cpu_ms(photos, {})
        pstats.Stats(profile).sort_stats("cumulative").print_stats("mapping", 25)


if __name__ == "__main__":
    main()
