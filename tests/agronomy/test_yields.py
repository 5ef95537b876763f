import numpy as np
import pytest
from run_tables import image_run, plot_run, sheet

from paddycount.agronomy.visible_share import fit_visible_share
from paddycount.agronomy.yields import estimate_yield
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
    assert [plot.status for plot in estimate.plots[2:]] == ["no filled_share", "no density"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("plot,height\n7,90\n", "none of the columns"),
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
    rows = "a,400,2,200,\nb,600,2,300,\nb copy,600,2,300,b\n"
    sheet(tmp_path, "image,count,area_m2,density_per_m2,copy_of\n" + rows, "counts.csv")
    plots = sheet(tmp_path, "image,plot\na,1\nb,1\nb copy,1\n")
    assert yields(estimate_yield(tmp_path, visible_share=1, **PANICLE)) == [4, 6]
    assert yields(estimate_yield(tmp_path, sheet=plots, visible_share=1, **PANICLE)) == [5]


def test_a_joined_sheets_decimal_commas_leave_the_runs_own_numbers_clear(tmp_path):
    rows = 'plot,count,area_m2,density_per_m2,height\n1,1199,4.997,240.0,"0,95"\n'
    sheet(tmp_path, rows, "plots.csv")
    assert yields(estimate_yield(tmp_path, visible_share=0.8, **PANICLE)) == [6]
