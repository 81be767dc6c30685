import numpy as np
import pytest
from helpers import lines, pixels
from matplotlib.colors import to_rgb
from matplotlib.path import Path
from scipy import stats

import prmlfig
from prmlfig.config.presets import PRESETS

POSITIVE = {
    "log_density": "2*log(a) - a + 3*log(b) + log(1 - b)",
    "variables": {"a": {"transform": "log"}, "b": {"transform": "logit"}},
}
FUNNEL = {"log_density": "normal_lpdf(v, 0, 3) + normal_lpdf(x, 0, exp(v/2))"}
A, B = stats.gamma(3), stats.beta(4, 2)


def test_transformed_variables_get_axes_on_which_the_ellipse_is_one():
    run = prmlfig.laplace(**POSITIVE, view="contour")
    figure = run.figure("approximation")
    assert (figure.axes[0].get_xscale(), figure.axes[0].get_yscale()) == ("log", "logit")
    a, b = lines(figure, "ellipse")[0].get_data()
    u = np.column_stack([np.log(a), np.log(b / (1 - b))]) - run.mode
    assert np.einsum("ni,ij,nj->n", u, run.precision, u) == pytest.approx(1)
    assert {"1", "0.5"} <= {
        label.get_text() for label in figure.axes[0].get_xticklabels() + figure.axes[0].get_yticklabels()
    }


@pytest.mark.parametrize("scale", ["transformed", "original"])
@pytest.mark.parametrize(("name", "panel"), [("comparison", 0), ("pairs", 1)])
def test_the_half_region_is_the_densest_on_the_axes_drawn(scale, name, panel):
    def density(a, b):
        return A.pdf(a) * B.pdf(b) * (a * b * (1 - b) if scale == "transformed" else 1)

    ax = prmlfig.laplace(**POSITIVE, view={"scale": scale}).figure(name).axes[panel]
    rings = [line.get_xydata()[:-1] for line in ax.lines if line.get_gid() == "p"]
    ring = min(rings, key=lambda points: np.nanmax(points[:, 0]))
    heights = density(*ring.T)
    assert heights.std() < 0.06 * heights.mean()
    draws = np.column_stack([A.rvs(20_000, 0), B.rvs(20_000, 1)])
    assert Path(ring).contains_points(draws).mean() == pytest.approx(0.5, abs=0.025)


def test_a_marginal_on_a_log_axis_is_per_unit_of_that_axis():
    a, height = lines(prmlfig.laplace(**POSITIVE).figure("pairs"), "p(a)")[0].get_data()
    assert height == pytest.approx(a * A.pdf(a), abs=1e-4)


def test_the_window_holds_a_funnel():
    rng = np.random.default_rng(0)
    v = rng.normal(0, 3, 20_000)
    draws, window = (
        np.column_stack([v, rng.normal(0, np.exp(v / 2))]),
        np.array(prmlfig.laplace(**FUNNEL).result["window"]),
    )
    assert ((draws > window[:, 0]) & (draws < window[:, 1])).all(axis=1).mean() > 0.95


def test_p_shows_through_a_taller_q():
    def picture(colour):
        run = prmlfig.laplace(
            log_density="-2*log(1 + x^2 + y^2)",
            variables={name: {"range": [-2, 2]} for name in "xy"},
            style={"colors": {"p": colour}},
        )
        return pixels(run.figure("approximation"))[..., :3].astype(int)

    one, other = picture("blue"), picture("green")
    is_q = np.abs(one - 255 * np.array(to_rgb(PRESETS["screen"].q))).max(axis=-1) < 25
    row, column = np.argwhere(is_q[:-100]).mean(axis=0).astype(int)
    assert (one != other).any(axis=-1)[row - 20 : row + 20, column - 20 : column + 20].mean() > 0.05


def test_minus_ln_p_rises_off_the_page_at_an_edge():
    figure = prmlfig.laplace(
        log_density="-(x - 1)^2", variables={"x": {"support": [0, np.inf], "range": [-1, 3]}}
    ).figure("comparison")
    x, y = lines(figure, "minus ln p")[0].get_data()
    assert np.isfinite(y).all() and (y[x < 0] > figure.axes[1].get_ylim()[1]).all()


def test_f_is_headed_f():
    assert prmlfig.laplace(log_density="-x^2").figure("function").get_suptitle().startswith(r"$f(x)=\exp")


def test_p_on_transformed_axes_is_per_unit_of_them_and_mu_stands_where_it_belongs():
    run = prmlfig.laplace(**POSITIVE)
    page = run.draw("approximation")
    a, b, p = dict(page.curves)["p"]
    assert p == pytest.approx(np.outer(a * A.pdf(a), b * (1 - b) * B.pdf(b)), abs=1e-5)
    low, high = np.log([[a[0], b[0] / (1 - b[0])], [a[-1], b[-1] / (1 - b[-1])]])
    first, second, _, fourth = page.figure.axes[0].patches[0].get_xy()[:4]
    on_floor = first + (run.mode - low) / (high - low) @ np.array([second - first, fourth - first])
    assert lines(page.figure, "point")[0].get_xydata()[0] == pytest.approx(on_floor)


def test_the_picture_of_a_model_on_many_rows_is_the_model():
    y = np.random.default_rng(0).normal(3, 2, 500)
    run = prmlfig.laplace(log_density="sum(student_t_lpdf(y, 4, m, s))", data={"y": y})
    for name in ("energy", "search"):
        m, s, energy = dict(run.draw(name).curves)["energy"]
        exact = -stats.t.logpdf(y[:, None, None], 4, m[::40, None], s[::40]).sum(axis=0)
        assert energy[::40, ::40] == pytest.approx(exact, abs=2e-3 * np.ptp(exact), nan_ok=True)
