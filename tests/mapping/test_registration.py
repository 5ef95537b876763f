"""Registration from pixels: on a simulated flight, and on a real one."""

import shutil
from dataclasses import replace
from functools import partial
from itertools import combinations

import cv2
import numpy as np
import pytest
from paper_flight import ID_STEP, ids_of
from tagged import read_camera

from paddycount.boxes import Detections
from paddycount.imagery.camera import Position
from paddycount.imagery.photo import open_photo
from paddycount.imagery.raster import ArrayRaster
from paddycount.mapping.flight import FlightPhoto, map_flight
from paddycount.mapping.matching import find_keypoints, find_ties
from paddycount.mapping.scale import ScaleOptions
from paddycount.simulate.flight import write_flight
from paddycount.simulate.mosaic import write_mosaic
from paddycount.simulate.trial import degrees, plant_trial


def photo_at(path, panicles=None):
    return FlightPhoto(path.name, read_camera(path), partial(open_photo, path), panicles)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """Photos with their true boxes, and the count in one view of the same ground."""
    folder = tmp_path_factory.mktemp("flight")
    trial = plant_trial(3, ranges=2, columns=2, heading_deg=40, detail_mm=4)
    shots = write_flight(trial, folder, seed=3, size_px=(720, 480))
    photos = [
        photo_at(shot.path, partial(Detections, shot.boxes, np.float32(shot.panicles * ID_STEP)))
        for shot in shots
    ]
    return photos, shots, len(write_mosaic(trial, folder / "mosaic.tif", gsd_mm=4.4).panicles)


@pytest.mark.parametrize("rtk", [True, False])
def test_a_simulated_flight_counts_what_one_view_does(simulated, rtk):
    photos, shots, in_one_view = simulated
    if not rtk:
        fixes = np.random.default_rng(0).normal([shot.camera.position[:2] for shot in shots], 1)
        photos = [
            replace(photo, camera=replace(photo.camera, position=Position(*degrees(*fix)[::-1])))
            for photo, fix in zip(photos, fixes, strict=True)
        ]
    ground = map_flight(photos, ScaleOptions()).ground
    assert ground.total == pytest.approx(in_one_view, rel=0.03)
    assert len(set(ids_of(ground))) > 0.985 * ground.total
    assert (ground.area_m2 is not None) == rtk


def test_stored_ties_spare_opening_the_photos(simulated):
    photos, ties = simulated[0], {}
    first = map_flight(photos, ScaleOptions(), ties).ground
    closed = [replace(photo, open=None) for photo in reversed(photos)]
    np.testing.assert_array_equal(
        map_flight(closed, ScaleOptions(), ties).ground.points, first.points
    )


def test_a_copy_of_a_photo_adds_nothing(simulated, tmp_path):
    photo, shot = simulated[0][5], simulated[1][5]
    twin = photo_at(shutil.copy(shot.path, tmp_path / "copy.jpg"), photo.panicles)
    assert map_flight([photo, twin], ScaleOptions()).ground.total == pytest.approx(
        len(shot.boxes), abs=2
    )


def test_other_ground_and_blank_frames_match_nothing(simulated):
    photo = simulated[0][5]
    pixels = cv2.imread(str(simulated[1][5].path))[..., ::-1]
    features = find_keypoints(photo.open(), photo.camera)
    for other in (pixels[::-1], np.zeros_like(pixels)):  # the same rows, mirrored
        others = find_keypoints(ArrayRaster(np.ascontiguousarray(other)), photo.camera)
        assert len(find_ties(features, others)) == 0


def test_real_neighbours_agree_on_the_ground(shared_data):
    """Judged by SIFT matches, which the fit never saw, on each pair's main plane: not the trees."""
    paths = sorted((shared_data / "real-files" / "dji-flight").iterdir())
    flight = map_flight([photo_at(path) for path in paths], ScaleOptions())
    assert (len(flight.ground.footprints), flight.ground.total) == (8, None)  # too coarse to count

    sift = cv2.SIFT.create(4000)
    features = {
        path.name: sift.detectAndCompute(
            cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_2), None
        )
        for path in paths
    }
    misses_m, across_m = [], []
    for a, b in combinations(features, 2):
        if abs(flight.poses[a].nadir - flight.poses[b].nadir) > 30:
            continue
        found = cv2.BFMatcher().knnMatch(features[a][1], features[b][1], k=2)
        good = [best for best, second in found if best.distance < 0.75 * second.distance]
        in_a = 2 * np.array([features[a][0][match.queryIdx].pt for match in good]) + 1
        in_b = 2 * np.array([features[b][0][match.trainIdx].pt for match in good]) + 1
        level = cv2.findHomography(in_a, in_b, cv2.RANSAC, 6)[1].ravel() > 0
        if level.sum() >= 15:
            first, second = flight.poses[a], flight.poses[b]
            misses = first.project(in_a[level]) - second.project(in_b[level])
            assert np.median(abs(misses)) < 0.5
            misses_m.append(abs(misses))
            # Along the baseline, a miss is mostly the ground's relief. Across it, it is the fit's.
            across_m.extend(abs((misses * np.exp(-1j * np.angle(first.nadir - second.nadir))).imag))
    every = np.concatenate(misses_m)
    print(len(misses_m), "pairs;", len(every), "matches;", np.percentile(every, [50, 90, 95]), "m")
    print("worst pair's median:", max(map(np.median, misses_m)), "m")
    print("across the baseline:", np.percentile(across_m, [50, 90]), "m")
    assert len(misses_m) >= 10
    assert np.median(every) < 0.2
    assert np.percentile(across_m, 90) < 0.1
