"""What the predictive figures of both subjects share."""

import numpy as np
import pytest
from helpers import lines, points
from matplotlib.colors import rgb_to_hsv, to_rgb
from pytest import approx

import prmlfig
from prmlfig.errors import InputError
from prmlfig.plotting.scales import scale_ticks
from prmlfig.transforms import Log

X1, X2 = np.random.default_rng(0).uniform(-1, 1, (2, 30))
CLASSES = {"x1": X1, "x2": X2, "t": 1 * (X1 > 0.4 * X2)}
MAPS = {
    "laplace": {
        "log_density": "sum(bernoulli_logit_lpmf(t, a*x1 + b*x2)) - (a^2 + b^2)/18",
        "predict": {"formula": "sigmoid(a*x1 + b*x2)", "y": "t"},
    },
    "kernel": {"kernel": "9*(x1*x1' + x2*x2')", "predict": {"likelihood": "bernoulli"}},
}


@pytest.mark.parametrize("subject", MAPS)
def test_on_a_map_the_scale_the_colours_the_legend_and_the_boundary_agree_on_each_class(subject):
    figure = getattr(prmlfig, subject)(data=CLASSES, **MAPS[subject], style={"dpi": 20}).figure("predictive")
    ax, (legend,) = figure.axes[0], figure.legends
    (image,), keys = ax.images, {text.get_text(): key for text, key in zip(legend.texts, legend.legend_handles)}

    def shown_at(xy):
        low, high = np.array([ax.get_xlim(), ax.get_ylim()]).T
        column, row = ((xy - low) / (high - low) * (np.array(image.get_array().shape[::-1]) - 1)).round().astype(int).T
        return np.asarray(image.get_array())[row, column]

    assert ax.child_axes[0].get_ylabel() == "probability of $t$ = 1"
    for value in (0, 1):
        colour = to_rgb(keys[f"$t$ = {value}"].get_color())
        (dots,) = (line for line in ax.lines if line.get_gid() == "data" and to_rgb(line.get_color()) == colour)
        assert points(dots) == approx(np.column_stack([X1, X2])[CLASSES["t"] == value])
        typical = np.median(shown_at(points(dots)))
        assert typical == approx(value, abs=0.2)
        assert rgb_to_hsv(image.to_rgba(typical)[:3])[0] == approx(rgb_to_hsv(colour)[0], abs=0.03)  # the same hue
    (boundary,) = (line for line in ax.lines if line.get_gid().endswith("boundary"))
    assert shown_at(points(boundary)) == approx(0.5, abs=0.04)


def test_a_curve_of_two_classes_is_high_at_the_class_that_its_axis_names():
    data = {"x": np.linspace(-1, 1, 12), "t": ["well"] * 6 + ["ill"] * 6}
    run = prmlfig.kernel(data=data, kernel="4*rbf(x - x', 1)", predict={"likelihood": "bernoulli"}, style={"dpi": 20})
    figure = run.figure("predictive")
    curve, dots = (lines(figure, gid)[0].get_ydata() for gid in ("kernel 1 mean", "data"))
    assert figure.axes[0].get_ylabel() == "probability of $t$ = well"
    assert (curve[[0, -1]].round().tolist(), dots.tolist()) == ([1, 0], [1] * 6 + [0] * 6)


def test_the_band_lies_as_far_above_the_mean_as_below_and_as_far_as_its_share_says():
    run = prmlfig.kernel(data={"x": [1], "y": [2]}, kernel="1 + 0*x*x'", predict={"noise": 1}, style={"dpi": 20})
    (band,) = run.figure("predictive").axes[0].collections
    edges = band.get_paths()[0].vertices[:, 1]  # the posterior is N(1, ½) everywhere
    assert (edges.min(), edges.max()) == approx((1 - 1.96 / 2**0.5, 1 + 1.96 / 2**0.5), abs=1e-3)


LINE = {"dose": [0, 1, 2, 3, 50], "gain": [0.1, 0.9, 2.2, 2.9, 50]}


def line_fit(subject, span=(0, 3), **predict):
    if subject == "kernel":
        settings = {"kernel": "4*x*x'", "range": span, "predict": {"noise": 0.5, "mean": 0} | predict}
    else:
        curve = {"formula": "a*dose", "y": "gain", "noise": 0.5, "range": span}
        settings = {"log_density": "-2*sum((gain - a*dose)^2) - a^2/8", "predict": curve | predict}
    return getattr(prmlfig, subject)(data=LINE, **settings, figures="none", style={"dpi": 20})


@pytest.mark.parametrize("subject", MAPS)
def test_a_zoomed_curve_has_one_band_its_own_heights_and_whole_points(subject):
    page = line_fit(subject).draw("predictive")
    (ax,) = page.figure.axes  # p is Gaussian, so q needs no panel
    (dots,) = lines(page.figure, "data")
    assert page.figure.get_suptitle() == "Predicting gain from dose"
    assert len(ax.collections) == 1
    assert {line.get_gid().split()[-1] for line in ax.lines} == {"data", "mean", "low", "high"}
    assert 3.9 < ax.get_ylim()[1] < 4.5
    assert (dots.get_clip_on(), dots.get_markevery().tolist()) == (False, [True] * 4 + [False])
    if subject == "laplace":
        assert "looks the same under $q$" in ax.get_title()
        assert dict(page.curves)["q mean"][1][-1] == approx(3, abs=0.01)


@pytest.mark.parametrize("subject", MAPS)
def test_the_true_curve_is_in_view_and_show_chooses_the_rest(subject):
    (ax,) = line_fit(subject, truth="dose^2", show="draws").figure("predictive").axes
    (truth,) = (line for line in ax.lines if line.get_gid().endswith("truth"))
    ends = [line.get_ydata()[-1] for line in ax.lines if " draw " in line.get_gid()]
    assert truth.get_ydata() == approx(truth.get_xdata() ** 2)
    assert ax.get_ylim()[1] > 9
    assert len(set(ends)) >= 5
    assert ends == approx([3] * len(ends), abs=0.12)  # four sds
    assert (len(ax.collections), len(ax.lines)) == (0, 3 + len(ends))
    with pytest.raises(InputError, match="'slope' is not"):
        line_fit(subject, truth="slope*dose")


@pytest.mark.parametrize("span", [(2.1, 8.6), (1.1, 1.9), (0.3, 0.9), (1e-9, 3e-2)])
def test_a_log_axis_has_two_ticks_in_any_room(span):
    values, labels = scale_ticks(Log(0.0), *span, room=2, is_horizontal=True)
    assert len(set(labels)) == len(values) >= 2
    assert span[0] <= min(values) < max(values) <= span[1]
