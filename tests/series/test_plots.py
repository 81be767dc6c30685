import numpy as np
import pytest
from helpers import lines, points
from scipy import stats

import prmlfig
from prmlfig.api.compute import compute
from prmlfig.config.flags import settings_from

WIDTHS = {"log_density": "-x^2/(2*s^2)", "vary": {"key": "constants.s", "values": [0.5, 1, 2], "figure": "density"}}


def test_overlaid_curves_are_each_values_own():
    lines = prmlfig.laplace(**WIDTHS).figure("series").axes[0].lines
    assert len(lines) == 3
    for line, s in zip(lines, [0.5, 1, 2]):
        assert line.get_ydata() == pytest.approx(stats.norm(0, s).pdf(line.get_xdata()), abs=1e-6)


def test_a_morph_typesets_its_name_and_counts_beside_it():
    page = prmlfig.laplace(**WIDTHS).draw("morph")
    page.figure.canvas.draw()
    name, counter = page.figure.artists[0].get_child().get_children()
    assert (name.get_text(), counter.get_text().split()[:2]) == ("$s$", ["=", "2"])
    assert counter.get_window_extent().x0 == pytest.approx(name.get_window_extent().x1, abs=1)


def test_the_score_fills_what_is_left_of_its_row():
    axes = (
        prmlfig.laplace("prml-3.7", vary={"figure": ["density", "predictive"]}, style={"dpi": 20}).figure("series").axes
    )
    assert axes[-1].get_position().x1 == pytest.approx(max(ax.get_position().x1 for ax in axes), abs=0.01)


def test_a_morph_shows_one_value_a_frame_on_axes_that_stand_still():
    page = prmlfig.laplace(**WIDTHS).draw("morph")
    ax, limits = page.figure.axes[0], set()
    for frame, s in enumerate([0.5, 1, 2]):
        page.scene.show(frame)
        (line,) = (line for line in ax.lines if line.get_visible())
        assert max(line.get_ydata()) == pytest.approx(stats.norm(0, s).pdf(0))
        limits.add((ax.get_xlim(), ax.get_ylim()))
    assert len(limits) == 1 and ax.get_ylim()[1] > stats.norm(0, 0.5).pdf(0)


def test_panels_share_their_axes_and_a_value_without_an_approximation_says_so():
    figure = prmlfig.laplace(log_density="-a*x^2 - x^4", vary={"key": "constants.a", "values": [2, 0, 1]}).figure(
        "series"
    )
    first, failed, last, _, score = figure.axes
    assert (first.get_xlim(), first.get_ylim()) == (last.get_xlim(), last.get_ylim())
    assert "no approximation" in failed.texts[0].get_text()
    assert np.isnan(score.lines[0].get_ydata()).tolist() == [True, False, False]


def test_a_turning_surface_changes_from_frame_to_frame():
    run = prmlfig.laplace(style={"dpi": 30}, vary={"key": "view.azimuth", "values": [0, 40, 80], "figure": "density"})
    floors = [floor.get_xy() for floor in run.figure("morph").axes[0].patches]
    assert [np.ptp(floor[:, 0]) for floor in floors] == pytest.approx(
        [np.cos(a) + np.sin(a) for a in np.radians([0, 40, 80])]
    )


def test_nested_models_are_numbered_and_a_hopeless_one_is_marked_on_the_score():
    x = np.linspace(-1, 1, 200)
    terms = ["a", "a + b*x", "a + b*x + c*x^2"]
    priors = ["", " + normal_lpdf(b, 0, 10)", " + normal_lpdf(b, 0, 10) + normal_lpdf(c, 0, 10)"]
    models = [f"sum(normal_lpdf(y, {mean}, 0.5)) + normal_lpdf(a, 0, 10){more}" for mean, more in zip(terms, priors)]
    run = prmlfig.laplace(data={"x": x, "y": 3 * x}, vary={"key": "log_density", "values": models}, style={"dpi": 30})
    *panels, _, _, score = run.figure("series").axes
    assert [ax.get_title() for ax in panels] == ["(1)", "(2)", "(2)", "(3)", "(3)", "(3)"]
    assert "3. sum(" in run.report()
    assert [list(line.get_xdata()) for line in score.lines if line.get_gid() == "below"] == [[0]]
    with pytest.raises(prmlfig.InputError, match="as many variables"):
        run.animation()


def test_panels_above_the_score_keep_their_width():
    run = prmlfig.laplace("prml-3.7", vary={"values": [3, 10, 20], "figure": "predictive"}, style={"dpi": 30})
    widths = [ax.get_position().width for ax in run.figure("series").axes if ax.get_title()]
    assert min(widths) > 0.7 * max(widths)


def test_labels_that_are_set_beside_the_flag_are_kept_and_numbered_if_they_are_long():
    labels = ["The first pilot study", "A later extension", "All of the districts"]
    flags = {"log_density": "n*(x - exp(x))", "vary": "constants.n=2,6,12"}
    run = compute(settings_from("laplace", flags, [(("vary", "labels"), labels), (("style", "dpi"), 20)]))
    *panels, _, score = run.figure("series").axes
    assert [ax.get_title() for ax in panels] == [f"({i + 1}) {label}" for i, label in enumerate(labels)]
    assert [tick.get_text() for tick in score.get_xticklabels()] == ["(1)", "(2)", "(3)"]


@pytest.mark.parametrize(("widths", "is_shared"), [([0.1, 0.2], True), ([0.02, 0.8], False)])
def test_curves_share_their_heights_unless_some_would_be_flat(widths, is_shared):
    vary = {"key": "basis.sigma", "values": widths, "figure": "basis"}
    first, second = prmlfig.kernel(basis="gaussian", vary=vary, style={"dpi": 20}).figure("series").axes
    assert (first.get_ylim() == second.get_ylim()) == is_shared


def test_each_model_has_its_own_evidence_and_the_star_is_on_the_greatest():
    widths = [5, 2, 0.5, 1]
    models = [f"normal_lpdf(2.2, m, 1) + normal_lpdf(m, 0, {width})" for width in widths]
    vary, evidence = (
        {"key": "log_density", "values": models, "figure": "density"},
        stats.norm(0, np.hypot(widths, 1)).logpdf(2.2),
    )
    figure = prmlfig.laplace(vary=vary, style={"dpi": 20}).figure("series")
    assert lines(figure, "score")[0].get_ydata() == pytest.approx(evidence, abs=1e-6)
    assert points(lines(figure, "best")[0])[0] == pytest.approx([1, evidence[1]])


def test_values_given_out_of_order_keep_their_scores():
    widths = [2, 0.5, 4, 1]
    vary = {"key": "kernel.constants.s", "values": widths}
    settings = {"data": {"x": [1], "y": [2.2]}, "predict": {"noise": 1}, "style": {"dpi": 20}}
    figure = prmlfig.kernel(kernel={"formula": "s^2*x*x'"}, vary=vary, **settings).figure("series")
    x, y = lines(figure, "score")[0].get_data()
    assert (x.tolist(), y) == (sorted(widths), pytest.approx(stats.norm(0, np.hypot(x, 1)).logpdf(2.2)))
    assert points(lines(figure, "best")[0])[0] == pytest.approx([2, y.max()])
