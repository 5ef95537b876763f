from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from run_tables import (
    DAYS,
    image_flight,
    image_run,
    plot_flight,
    plot_run,
    ramp,
    seen,
    sheet,
    stored,
)

from paddycount import estimate_yield
from paddycount.agronomy.options import YieldOptions
from paddycount.agronomy.visible_share import fit_visible_share
from paddycount.agronomy.yields import yield_of
from paddycount.errors import InputError, UsageError

PANICLE = {"spikelets": 100, "filled": 0.8, "grain_weight": 25}  # 2 g of grain


@pytest.fixture
def run(tmp_path):
    return plot_run(tmp_path / "run", {"007": 240, "008": 160, "009": 200, "010": None})


def yields(estimate):
    return [plot.yield_t_ha for plot in estimate.plots]


def test_the_formula(run):
    # 240 / 0.8 = 300 panicles of 2 g: 600 g/m², or 6 t/ha.
    estimate = estimate_yield(run, visible_share=0.8, **PANICLE)
    assert yields(estimate) == [6, 4, 5, None]
    assert estimate.mean_t_ha == 5
    assert "takes as exact" in estimate.notes[-1]


@pytest.mark.parametrize("left_out", ["visible_share", *PANICLE])
def test_nothing_is_assumed(run, left_out):
    given = {**PANICLE, "visible_share": 0.8, left_out: None}
    with pytest.raises(UsageError, match="--" + left_out.replace("_", "-")):
        estimate_yield(run, **given)


@pytest.mark.parametrize(
    "wrong",
    [{"filled": 85}, {"grain_weight": 0.025}, {"visible_share": 0}, {"spikelets": float("nan")}],
)
def test_wrong_units_are_refused(run, wrong):
    with pytest.raises(UsageError, match="is outside"):
        estimate_yield(run, **{**PANICLE, "visible_share": 0.8, **wrong})


def test_the_interval_holds_counting_components_and_scale(tmp_path):
    def interval(spikelets=100, **options):
        run = plot_run(tmp_path, {"1": 250}, **options)
        (plot,) = estimate_yield(run, visible_share=1, **PANICLE | {"spikelets": spikelets}).plots
        return plot.yield_low, plot.yield_high

    assert interval() == pytest.approx((5 * 0.9608, 5 * 1.0392))  # 1.96 / √2500
    assert interval((100, 10), area_m2=1e8) == pytest.approx((4.5, 5.5))
    assert interval(scale_error=0.04, area_m2=1e8) == pytest.approx((4.8, 5.2))


@pytest.mark.parametrize(
    "text",
    [
        "plot,spikelets_per_panicle,filled_share\n007,200,0.8\n008,,0.4\n009,100,\n",
        "Harvest 2024\nPlot ID;Spikelets;Filled (%)\n7;200;80,0\n8;NA;40\n9;100;\n",
        "plot,spikelets,seed setting rate\n9,100,\n8,,40\n7,200,80\n",
    ],
)
def test_components_per_plot_come_before_options(run, text):
    options = {"visible_share": 0.8, "spikelets": 100, "grain_weight": 25}
    estimate = estimate_yield(run, sheet=sheet(run, text), **options)
    assert yields(estimate) == [12, 2, None, None]
    assert [plot.status for plot in estimate.plots[2:]] == [
        "no share of filled grains",
        "off the imagery",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("plot,Filled grains\n7,90\n", "could be a number of grains"),
        ("plot,Grains filled\n7,90\n", "'Grains filled' would go unused"),
        ("plot,Wt. of 1000 seeds\n7,22\n", "name it 'grain_weight_g'"),
        ("plot,tgw,grain weight\n7,22,30\n", "'grain weight' and 'tgw' could each be"),
        ("plot_id,plot_no,tgw\n7,8,22\n8,7,30\n", "choose one with --sheet-id"),
        ("plot,tgw\n7,25\n8,250\n", "line 3, column 'tgw': '250' is outside"),
        ("plot,filled\n7,80\n8,0.8\n9,85\n", "a share among percentages"),
        ("plot,tgw\n7,25\n007,26\n", "differs from an earlier row"),
        ("plot,tgw\n70,25\n", "match none of the plots"),
    ],
)
def test_unclear_sheets(run, text, cause):
    with pytest.raises(InputError, match=cause):
        estimate_yield(run, sheet=sheet(run, text), visible_share=0.8, **PANICLE)


@pytest.mark.parametrize(
    ("text", "area"),
    [
        ("plot,panicles,area_m2\n7,70,0.25\n7,230,0.75\n8,100,0.5\n9,250,1\n10,99,1\n", None),
        ("plot,count\n7,150\n8,100\n9,125\n", 0.5),
        ("plot,panicles,panicles/m2\n7,150,300\n8,100,200\n9,125,250\n", 0.5),
        ("plot,panicles per m²\n7,300\n8,200\n9,250\n", None),
    ],
)
def test_quadrats_give_the_visible_share(run, text, area):
    estimate = estimate_yield(run, quadrats=sheet(run, text), quadrat_area=area, **PANICLE)
    assert (estimate.fit.share, estimate.fit.r2) == pytest.approx((0.8, 1))
    assert yields(estimate) == [6, 4, 5, None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("plot,count\n7,150\n8,100\n9,125\n", "--quadrat-area"),
        ("plot,density\n7,300\n8,200\n10,250\n", "3 or more plots"),
        ("plot,count,area\n7,75,2500\n8,50,2500\n9,60,2500\n", "check the quadrats' area"),
        ("plot,count,area\n7,75,0\n", "line 2"),
    ],
)
def test_quadrats_that_cannot_calibrate(run, text, cause):
    with pytest.raises((InputError, UsageError), match=cause):
        estimate_yield(run, quadrats=sheet(run, text), **PANICLE)


def test_fitted_intervals_hold_95_percent_of_simulated_plots():
    random, held_plot, held_share = np.random.default_rng(0), [], []
    for _ in range(500):
        true = random.uniform(200, 400, 9)
        visible = true * 0.7 * random.normal(1, 0.08, 9)
        fit = fit_visible_share(dict(enumerate(true[:8])), dict(enumerate(visible)))
        held_plot.append(abs(true[8] / (visible[8] / fit.share) - 1) < fit.plot_error)
        held_share.append(abs(fit.share - 0.7) < fit.share_error)
    assert (np.mean(held_plot), np.mean(held_share)) == pytest.approx((0.95, 0.95), abs=0.03)


def test_images_stand_in_for_plots(tmp_path):
    run = image_run(tmp_path, {"a/1.JPG": 400, "a/2.JPG": 600, "b/2.JPG": 200}, area_m2=2)
    assert yields(estimate_yield(run, visible_share=1, **PANICLE)) == [4, 6, 2]
    plots = sheet(run, "image,plot\n1,A\na\\2.jpg,A\nD:/card/b/2.JPG,B\n")
    assert yields(estimate_yield(run, sheet=plots, visible_share=1, **PANICLE)) == [5, 2]
    with pytest.raises(InputError, match="add its folder"):
        estimate_yield(run, sheet=sheet(run, "image,tgw\n2.JPG,25\n"), visible_share=1, **PANICLE)


def test_a_run_without_scale_has_no_yield(tmp_path):
    with pytest.raises(InputError, match="has no density"):
        estimate_yield(image_run(tmp_path, {"a.jpg": 50}), visible_share=1, **PANICLE)


def test_a_copied_photo_weighs_once(tmp_path):
    flight = image_flight({"a": 400, "b": 600}, area_m2=2)
    copy = replace(flight.images[1], name="b copy", copy_of="b")
    run = stored(tmp_path, replace(flight, images=[*flight.images, copy]))
    plots = sheet(tmp_path, "image,plot\na,1\nb,1\nb copy,1\n")
    assert yields(estimate_yield(run, visible_share=1, **PANICLE)) == [4, 6]
    assert yields(estimate_yield(run, sheet=plots, visible_share=1, **PANICLE)) == [5]


def test_components_under_a_breeders_own_headings(run):
    own = sheet(run, "Plot,Filled grains (%),1000-grain wt (g),Height\n7,40,20,90\n8,,,95\n")
    estimate = estimate_yield(run, sheet=own, visible_share=0.8, **PANICLE)
    assert yields(estimate) == [2.4, 4, 5, None]
    assert "sheet.csv: columns not used for the yield: 'Height'" in estimate.notes


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("count,area_m2,density_per_m2,quadrat_count", "'count', 'quadrat_count' and 'density_per"),
        ("x,y,density,panicles", "'panicles' and 'density' could each be"),
        ("x,area_m2,y,quadrat_count", "'area_m2' and --quadrat-area 0.25 give different"),
        ("x,y,density,heads", "'density' is per m², so --quadrat-area would go unused"),
    ],
)
def test_quadrats_typed_beside_other_figures(run, header, cause):
    copy = sheet(run, f"plot,{header}\n7,2400,10,240,100\n8,1600,10,160,67\n9,2000,10,200,83\n")
    with pytest.raises((InputError, UsageError), match=cause):
        estimate_yield(run, quadrats=copy, quadrat_area=0.25, **PANICLE)


def test_the_cameras_own_counts_are_no_quadrats(run):
    copy = sheet(run, "plot,count,area_m2,heads\n7,2400,10,100\n8,1600,10,67\n9,2000,10,83\n")
    with pytest.raises(InputError, match="'count' holds the camera's own figures"):
        estimate_yield(run, quadrats=copy, **PANICLE)


def test_a_plots_own_visible_share_comes_before_the_fit(run):
    quadrats = sheet(run, "plot,density\n7,300\n8,200\n9,250\n", "quadrats.csv")
    own = sheet(run, "plot,visible_share\n7,0.4\n")
    assert yields(estimate_yield(run, quadrats=quadrats, sheet=own, **PANICLE)) == [12, 4, 5, None]


@pytest.mark.parametrize("slip", [650, 6])
def test_a_mistyped_quadrat_is_named(run, slip):
    quadrats = sheet(run, f"plot,panicles\n7,75\n8,50\n9,60\n9,{slip}\n9,63\n")
    with pytest.raises(InputError, match=f"line 5, column 'panicles': '{slip}' is an outlier"):
        estimate_yield(run, quadrats=quadrats, quadrat_area=0.25, **PANICLE)


@pytest.mark.parametrize(
    ("densities", "cause"), [((183, 122, 153), "1.31 times"), ((230, 270, 250), "R² = -")]
)
def test_a_bad_fit_gives_no_ok_yield(run, densities, cause):
    quadrats = sheet(run, "plot,density\n7,{}\n8,{}\n9,{}\n".format(*densities))
    estimate = estimate_yield(run, quadrats=quadrats, **PANICLE)
    assert all(cause in plot.status for plot in estimate.plots[:3])


def test_images_of_many_dates_give_the_plateau(tmp_path):
    counts = {f"{day}.jpg": ramp(day, DAYS[3], 500) for day in DAYS} | {f"{DAYS[-1]}.jpg": 200}
    plots = sheet(tmp_path, "image,plot,date\n" + "".join(f"{d}.jpg,A,{d}\n" for d in DAYS))
    run = image_run(tmp_path, counts, area_m2=2)
    (plot,) = estimate_yield(run, sheet=plots, visible_share=1, **PANICLE).plots
    assert plot.yield_t_ha == pytest.approx(5, rel=0.02)
    assert plot.status.startswith("lodged or hidden")


@pytest.mark.parametrize(
    ("densities", "t_ha", "status"),
    [
        ([50, 150], 3, "no plateau: from the flight of 2024-08-18 alone"),
        ([50, 245, 255], 5, "ok"),
        ([200, 141, 93], 4, "lodged or hidden: the count fell to 46% of its plateau"),
        ([240, 250, 260, 250, 230], 5, "ok"),
        ([0, 0, 20, 150], None, "no plateau: the flights miss the plateau"),
    ],
)
def test_flights_of_several_days_are_never_averaged(tmp_path, densities, t_ha, status):
    days = zip(densities, DAYS[::2], strict=False)
    run = stored(tmp_path, *(plot_flight({"A": one, "B": 200}, day) for one, day in days))
    plot = estimate_yield(run, visible_share=1, **PANICLE).plots[0]
    assert (plot.yield_t_ha, plot.status) == (t_ha, status)


def test_undated_flights_of_one_trial_need_dates(tmp_path):
    run = stored(
        tmp_path, plot_flight({"A": 50}, name="early"), plot_flight({"A": 250}, name="late")
    )
    with pytest.raises(InputError, match=r"no date is known for .*early"):
        estimate_yield(run, visible_share=1, **PANICLE)
    dates = sheet(run, "flight,date\nearly,2024-08-20\nlate,2024-09-10\n")
    assert yields(estimate_yield(run, sheet=dates, visible_share=1, **PANICLE)) == [5]


def test_a_flight_with_no_plots_is_one_field_over_its_crop(tmp_path):
    photos = image_flight({f"{n}.jpg": 900 for n in range(20)}, DAYS[0], area_m2=6)
    run = stored(tmp_path, replace(photos, ground=seen("ground", 150, 40), cropped_share=0.6))
    estimate = estimate_yield(run, visible_share=1, **PANICLE)
    assert (yields(estimate), estimate.extent) == ([5], "as one field")


def test_flights_of_other_ground_each_have_their_own_cropped_share(tmp_path):
    def flight(day, per_m2, area_m2):
        ground = seen("ground", per_m2, area_m2)
        return replace(image_flight({"a.jpg": 1}, day), ground=ground, cropped_share=per_m2 / 250)

    run = stored(tmp_path, flight(DAYS[0], 150, 40), flight(DAYS[0] + timedelta(1), 75, 80))
    assert yields(estimate_yield(run, visible_share=1, **PANICLE)) == [5]


def test_stored_options_need_their_sheets_no_more(run):
    quadrats = sheet(run, "plot,density\n7,300\n8,200\n9,250\n", "quadrats.csv")
    own = sheet(run, "plot;tgw\n7;12,5\n")
    estimate = estimate_yield(run, quadrats=quadrats, sheet=own, **PANICLE | {"filled": (0.8, 0.1)})
    quadrats.unlink()
    own.unlink()
    again = yield_of(estimate.runs, YieldOptions.from_json(estimate.options.to_json()))
    assert (again.plots, yields(again)) == (estimate.plots, [3, 4, 5, None])
