"""Flights worked out on paper: true cameras, points for panicles, and no pixels."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

import cv2
import numpy as np
from pyproj import Transformer
from scipy.spatial import KDTree

from paddycount.boxes import Detections, from_centres
from paddycount.imagery.attitude import attitude_of
from paddycount.imagery.camera import Camera, Position
from paddycount.imagery.lens import Lens
from paddycount.imagery.raster import Size
from paddycount.mapping.flight import FlightPhoto, map_flight
from paddycount.mapping.scale import ScaleOptions
from paddycount.simulate.pinhole import camera_axes
from paddycount.simulate.trial import degrees

SIZE, FOCAL_PX, ALTITUDE_M = Size(1500, 1000), 1000.0, 3.0  # at 2 m, a frame is 3 × 2 m
ID_STEP = 2.0**-23  # a panicle's ID travels in its score


def ids_of(ground):
    return np.round(ground.scores / ID_STEP).astype(int)


def in_field(ground):
    """The ground's points in the simulator's metres."""
    to_ground = Transformer.from_crs(4326, ground.crs, always_xy=True)
    return ground.points - to_ground.transform(*degrees(0, 0))


def strips(count, length, step_m=(0.9, 0.6)):
    """East, north and heading of each photo, to and fro."""
    return [
        (strip * step_m[0], stop * step_m[1], 180 * (strip % 2))
        for strip in range(count)
        for stop in range(length)[:: (-1) ** strip]
    ]


@dataclass
class PaperFlight:
    stops: list
    gps_m: float = 0.01  # standard deviation; over 0.02 the tags claim no RTK
    per_m2: float = 200
    found: float = 1.0  # the share of the panicles that each photo detects
    canopy_m: object = lambda east, north: 1.0
    slope: float = 0.0  # of the field towards the north, which the drone follows
    distortion: tuple = ()
    blurred: tuple = ()  # photos that match no other

    def __post_init__(self):
        self.rng = rng = np.random.default_rng(0)
        places = np.array(self.stops, float)[:, :2]
        low, high = places.min(axis=0) - 3, places.max(axis=0) + 3
        flat = rng.uniform(low, high, (int(self.per_m2 * np.prod(high - low)), 2))
        self.panicles = np.column_stack(
            [flat, self.canopy_m(*flat.T) + rng.normal(0, 0.05, len(flat))]
        )
        self.tree = KDTree(flat)
        self.positions = np.insert(places, 2, ALTITUDE_M, axis=1) + rng.normal(
            0, 0.03, (len(places), 3)
        )
        for points in (self.panicles, self.positions):
            points[:, 2] += self.slope * points[:, 1]
        attitudes = [(heading, 0, 0) for *_, heading in self.stops] + rng.normal(
            0, (2, 0.4, 0.4), (len(places), 3)
        )
        self.axes = [camera_axes(*angles) for angles in np.radians(attitudes)]
        self.photos = [self._photo(index) for index in range(len(places))]
        self.pairs = set()

    def view(self, index, sway_m=0.008):
        """IDs and pixels of the panicles in a photo."""
        ids = np.array(self.tree.query_ball_point(self.positions[index, :2], 3), int)
        sway = np.random.default_rng(index).normal(0, sway_m, (len(ids), 3))
        local = (self.panicles[ids] + sway - self.positions[index]) @ self.axes[index].T
        matrix = np.array([(FOCAL_PX, 0, 750), (0, FOCAL_PX, 500), (0, 0, 1)])
        pixels = FOCAL_PX * local[:, :2] / local[:, 2:] + (750, 500)
        if self.distortion:
            pixels = cv2.projectPoints(local, np.zeros(3), np.zeros(3), matrix, self.distortion)[0][
                :, 0
            ]
        inside = ((pixels > 0) & (pixels < SIZE)).all(axis=1)
        inside &= np.hypot(*local[:, :2].T) < 1.3 * local[:, 2]  # where the lens model folds back
        return ids[inside], pixels[inside]

    def in_view(self):
        return np.unique(np.concatenate([self.view(i, 0)[0] for i in range(len(self.photos))]))

    def solve(self, **changes):
        """Give the photos their true cameras, as a project would."""
        for index, (position, axes) in enumerate(zip(self.positions, self.axes, strict=True)):
            angles = attitude_of(axes * (1, 1, -1))
            camera = replace(
                self.photos[index].camera,
                position=Position(*degrees(*position[:2])[::-1], 0.02),
                elevation_m=1900 + position[2],
                **dict(zip(("yaw_deg", "pitch_deg", "roll_deg"), angles, strict=True)) | changes,
            )
            self.photos[index] = replace(self.photos[index], camera=camera)
        return self

    def map(self, **options):
        return map_flight(self.photos, ScaleOptions(**options), self)

    def _detections(self, index):
        ids, pixels = self.view(index)
        keep = np.random.default_rng([1, index]).random(len(ids)) < self.found
        boxes = from_centres(np.hstack([pixels, np.full_like(pixels, 30)]))
        return Detections(boxes, (ids * ID_STEP).astype(np.float32))[keep]

    def _photo(self, index):
        longitude, latitude = degrees(*self.rng.normal(self.positions[index, :2], self.gps_m))
        camera = Camera(
            SIZE,
            taken_at=datetime(2025, 9, 1) + timedelta(seconds=index),
            lens=Lens(FOCAL_PX, (750, 500), distortion=self.distortion),
            position=Position(latitude, longitude, 0.04 if self.gps_m <= 0.02 else 2.5),
            altitude_m=ALTITUDE_M,
            yaw_deg=self.stops[index][2],
            pitch_deg=-90,
        )
        return FlightPhoto(str(index), camera, None, partial(self._detections, index))

    # It stands in for the store of ties, in which every pair is already matched.
    def __contains__(self, names):
        return True

    def __getitem__(self, names):
        self.pairs.add(names)
        (ids_a, in_a), (ids_b, in_b) = (self.view(int(name)) for name in names)
        _, at_a, at_b = np.intersect1d(ids_a, ids_b, return_indices=True)
        if len(at_a) <= 0.3 * len(ids_a) or {*map(int, names)} & {*self.blurred}:
            return np.empty((0, 4), np.float32)
        ties = np.hstack([in_a[at_a], in_b[at_b]])[:32].astype(np.float32)
        ties[-2:, 2:] += (40, -30)  # two false ones
        return ties
