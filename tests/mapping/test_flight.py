"""Poses, seams and totals, on flights worked out on paper."""

from dataclasses import replace

import numpy as np
import pytest
from paper_flight import PaperFlight, ids_of, in_field, strips

from paddycount.imagery.camera import Position
from paddycount.mapping.flight import map_flight
from paddycount.mapping.scale import ScaleOptions
from paddycount.simulate.trial import degrees


def assert_counted_once(paper, ground):
    ids = ids_of(ground)
    assert ground.total == pytest.approx(paper.found * len(paper.in_view()), rel=0.02)
    assert len(ids) - len(set(ids)) < 0.025 * len(ids)


def test_with_rtk_each_panicle_is_counted_once_at_its_place_and_the_range_is_measured():
    paper = PaperFlight(strips(3, 5))
    flight = paper.map()
    ground = flight.ground
    assert_counted_once(paper, ground)
    misses_m = np.hypot(*(in_field(ground) - paper.panicles[ids_of(ground), :2]).T)
    assert np.percentile(misses_m, 95) < ground.position_error_m < 0.15
    assert ground.total / ground.area_m2 == pytest.approx(200, rel=0.04)
    assert ground.why_no_plots(1.0) is None
    for photo, position in zip(paper.photos, paper.positions, strict=True):
        scale = flight.scales[photo.name]
        assert scale.source == "overlap"
        assert scale.area_low_m2 < 1.5 * (position[2] - 1) ** 2 < scale.area_high_m2


def test_without_rtk_there_is_a_total_but_no_plots_and_no_range():
    paper = PaperFlight(strips(3, 5), gps_m=1.0)
    flight = paper.map()
    assert_counted_once(paper, flight.ground)
    assert flight.ground.area_m2 is flight.scales["0"].area_m2 is None
    ground = paper.map(distance_m=2).ground
    assert ground.total / ground.area_m2 == pytest.approx(200, rel=0.04)
    assert "RTK" in ground.why_no_plots(2.0)
    assert ground.why_no_plots(30.0) is None


def test_a_detector_that_misses_most_panicles_biases_neither_range_nor_total():
    paper = PaperFlight(strips(3, 5), found=0.3, per_m2=400)
    flight = paper.map()
    assert flight.ground.total == pytest.approx(0.3 * len(paper.in_view()), rel=0.03)
    ranges_m = [flight.scales[photo.name].range.metres for photo in paper.photos]
    assert ranges_m == pytest.approx(paper.positions[:, 2] - 1, rel=0.02)


def test_tall_and_short_plots_keep_their_own_density():
    paper = PaperFlight(strips(5, 5), found=0.8, canopy_m=lambda east, _: 0.75 + 0.4 * (east > 1.6))
    ground = paper.map().ground
    for left in (-0.2, 1.8):

        def within(points, left=left):
            return (abs(points[:, :2] - (left + 0.75, 1.2)) < (0.75, 1.5)).all(axis=1).sum()

        assert within(in_field(ground)) == pytest.approx(0.8 * within(paper.panicles), rel=0.04)


@pytest.mark.parametrize(
    "flown",
    [
        {"stops": strips(1, 8)},
        {"stops": strips(3, 12, step_m=(1.8, 0.15))},
        {"stops": strips(2, 4) + strips(2, 4)},
        {"stops": strips(1, 1) * 4},
        {"stops": strips(3, 4), "distortion": (-0.267, 0.112, 0.001, 0, -0.033)},
    ],
    ids=["one strip", "close-set strips", "flown twice", "hovering", "distorted"],
)
def test_any_pattern_counts_once(flown):
    paper = PaperFlight(**flown)
    assert_counted_once(paper, paper.map(canopy_height_m=1).ground)


def test_headings_that_are_missing_or_half_a_turn_off_are_corrected():
    paper = PaperFlight(strips(2, 4))
    for yaw_deg in (None, 0):
        photos = [replace(p, camera=replace(p.camera, yaw_deg=yaw_deg)) for p in paper.photos]
        ground = map_flight(photos, ScaleOptions(), paper).ground
        assert np.median(abs(in_field(ground) - paper.panicles[ids_of(ground), :2])) < 0.03


def test_photos_that_cannot_be_registered_have_densities_and_no_total():
    flight = PaperFlight(strips(2, 3), blurred=range(6)).map(distance_m=2)
    assert flight.ground.total is None
    assert "could not be registered" in flight.ground.why_no_plots(5.0)
    assert all(scale.area_m2 == pytest.approx(6) for scale in flight.scales.values())


def test_one_blurred_photo_is_left_out_and_named():
    paper = PaperFlight(strips(3, 5), blurred=(7,))
    flight = paper.map()
    assert_counted_once(paper, flight.ground)
    assert "(7)" in flight.notes[0]


@pytest.mark.parametrize(
    ("gps_m", "step_m", "summed"), [(0.01, 3, True), (1, 3, False), (1, 14, True)]
)
def test_separate_photos_are_summed_only_if_they_cannot_overlap(gps_m, step_m, summed):
    paper = PaperFlight(strips(1, 3, (0, step_m)), gps_m=gps_m)
    each = [len(photo.panicles()) for photo in paper.photos]
    assert paper.map(distance_m=2).ground.total == (sum(each) if summed else None)


def test_a_counted_photo_with_no_position_spoils_the_total():
    paper = PaperFlight(strips(1, 3))
    lost = replace(paper.photos[2], camera=replace(paper.photos[2].camera, position=None))
    assert map_flight([*paper.photos[:2], lost], ScaleOptions(), paper).ground.total is None
    assert map_flight([lost], ScaleOptions()).ground is None


def test_a_range_that_the_overlap_contradicts_is_pointed_out():
    flight = PaperFlight(strips(2, 4)).map(distance_m=3)
    assert flight.scales["0"].source == "distance"
    assert float(flight.notes[0].split()[4]) == pytest.approx(3 / 2, abs=0.05)


def test_a_pair_that_matched_by_chance_is_overruled():
    class Fooled(PaperFlight):
        def __getitem__(self, names):
            ties = super().__getitem__(names)
            return ties + np.float32((0, 0, 200, 200)) * (names == ("5", "6"))

    paper = Fooled(strips(3, 4), gps_m=0.3)
    ground = paper.map(distance_m=2).ground
    assert_counted_once(paper, ground)
    assert ground.total / ground.area_m2 == pytest.approx(200, rel=0.04)


def test_strips_with_no_ties_between_them_are_joined_only_by_rtk():
    stops = strips(3, 7, step_m=(2.4, 0.6))
    paper = PaperFlight(stops)
    assert_counted_once(paper, paper.map().ground)
    assert PaperFlight(stops, gps_m=0.3).map().ground.total is None


def test_photos_that_look_alike_are_not_joined_against_rtk():
    class Fooled(PaperFlight):
        def __getitem__(self, names):
            return super().__getitem__(("0", "1") if names == ("5", "6") else names)

    paper = Fooled([(0, 0.6 * stop + 2 * (stop > 5), 0) for stop in range(12)])
    assert_counted_once(paper, paper.map().ground)


def test_a_crop_that_has_not_headed_counts_zero():
    ground = PaperFlight(strips(2, 3), found=0).map(canopy_height_m=1).ground
    assert ground.total == 0
    assert ground.area_m2 > 6


def test_the_pairs_tried_grow_in_step_with_the_photos():
    paper = PaperFlight(strips(8, 12), gps_m=0.3, per_m2=20)
    assert_counted_once(paper, paper.map().ground)
    assert len(paper.pairs) < 5 * len(paper.photos)


def altered(photo, **changes):
    return replace(photo, camera=replace(photo.camera, **changes))


@pytest.mark.parametrize("options", [{}, {"distance_m": 2}])
@pytest.mark.parametrize(
    ("place", "tags"),
    [
        ((0, -0.3), {"altitude_m": 0.1}),
        ((0, -0.3), {"altitude_m": 1.8}),
        ((0, -0.3), {"altitude_m": 0.0, "position": None}),
        ((0, -30), {"altitude_m": 1.8}),
        ((0, -0.3), {"pitch_deg": -45}),
    ],
    ids=["on the ground", "climbing", "no fix yet", "far off", "oblique"],
)
def test_strays_change_neither_total_nor_plots(place, tags, options):
    clean = PaperFlight(strips(2, 3), per_m2=60)
    paper = PaperFlight(strips(2, 3), per_m2=60, blurred=(6, 7))
    paper.view = lambda index: clean.view(min(index, 5))
    tags = {"position": Position(*degrees(*place)[::-1], 0.04)} | tags
    extra = [replace(altered(paper.photos[0], **tags), name=name) for name in "67"]
    flight = map_flight(paper.photos + extra, ScaleOptions(**options), paper)
    expected = clean.map(**options).ground
    assert flight.ground.total == pytest.approx(expected.total, rel=0.01)
    assert flight.ground.area_m2 == pytest.approx(expected.area_m2, rel=0.01)
    assert flight.ground.why_no_plots(1.0) is None
    assert flight.notes[0].endswith("route: 6, 7.")


def test_lone_photos_on_the_way_to_a_grid_do_not_cost_it_its_area():
    paper = PaperFlight([(0, -14, 0), (0, -7, 0), *strips(2, 4)], per_m2=60)
    flight = paper.map()
    assert flight.ground.total / flight.ground.area_m2 == pytest.approx(60, rel=0.06)
    assert flight.notes[0].endswith("route: 0, 1.")


def test_two_photos_of_eighteen_may_fail_but_not_three():
    for blurred, has_total in (((0, 17), True), ((0, 5, 17), False)):
        ground = PaperFlight(strips(3, 6), per_m2=40, blurred=blurred).map().ground
        assert (ground.total is not None) == has_total


@pytest.mark.parametrize(
    ("flown", "tags"),
    [
        ({}, {}),
        ({}, {"altitude_m": None}),
        ({"blurred": (0, 1, 7)}, {"altitude_m": 40}),
        ({"blurred": range(15)}, {}),
        ({"stops": strips(2, 30), "slope": 0.15}, {}),
    ],
    ids=["plain", "no altitude", "wrong altitude", "no ties", "2.6 m of slope"],
)
def test_a_projects_poses_put_each_panicle_in_its_place(flown, tags):
    paper = PaperFlight(**{"stops": strips(3, 5), "gps_m": 1.0} | flown).solve(**tags)
    flight = paper.map()
    ground = flight.ground
    assert_counted_once(paper, ground)
    misses_m = np.hypot(*(in_field(ground) - paper.panicles[ids_of(ground), :2]).T)
    assert np.median(misses_m) < 0.02
    assert ground.total / ground.area_m2 == pytest.approx(200, rel=0.04)
    assert ground.why_no_plots(1.0) is None
    ranges_m = [scale.range.metres for scale in flight.scales.values()]
    assert ranges_m == pytest.approx([2] * len(ranges_m), rel=0.06)


def test_photos_that_a_project_lacks_are_left_out():
    paper = PaperFlight(strips(3, 5), gps_m=1.0)
    tagged = paper.photos[5:9]
    paper.solve().photos[5:9] = tagged
    flight = paper.map()
    assert_counted_once(paper, flight.ground)
    assert flight.notes[0].startswith("4 of 15 photos have no pose in the project")


def test_a_project_measures_no_range_where_no_photos_overlap():
    paper = PaperFlight(strips(1, 3, (0, 5)))
    assert paper.solve().map().ground.area_m2 is None
    assert paper.map(distance_m=2).ground.area_m2 == pytest.approx(18, rel=0.01)
    assert "--distance" in paper.solve(altitude_m=None).map().notes[0]


def test_the_poses_of_another_day_on_the_same_route_are_refused():
    paper, other_day = PaperFlight(strips(3, 5)), PaperFlight(strips(3, 5), per_m2=10).solve()
    photos = [
        replace(a, camera=b.camera) for a, b in zip(paper.photos, other_day.photos, strict=True)
    ]
    ground = map_flight(photos, ScaleOptions(), paper).ground
    assert ground.total is None
    assert "is of other photos" in ground.why_no_plots(5.0)


def test_poses_under_which_nothing_lines_up_give_no_plots():
    paper = PaperFlight(strips(3, 5), blurred=range(15)).solve()
    cameras = np.random.default_rng(0).permutation([photo.camera for photo in paper.photos])
    photos = [replace(p, camera=camera) for p, camera in zip(paper.photos, cameras, strict=True)]
    ground = map_flight(photos, ScaleOptions(distance_m=2), paper).ground
    assert "of other photos" in ground.why_no_plots(5.0)
