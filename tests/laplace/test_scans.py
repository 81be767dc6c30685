import numpy as np
import pytest
from pytest import approx

import prmlfig
from prmlfig.config.schema import LaplaceConfig, Optimizer
from prmlfig.laplace.model import build_model
from prmlfig.laplace.search import ModeSearch

X = np.arange(400.0, 701, 3)
NOISE = np.random.default_rng(0).normal(0, 0.1, len(X))
LOG = {"transform": "log"}


def line(centre, width):
    return np.exp(-(((X - centre) / width) ** 2) / 2)


@np.errstate(all="ignore")
def highest(curve, y, variables, x=X):
    """Where the first look ends, by name."""
    settings = {"log_density": f"sum(normal_lpdf(y, {curve}, 0.1))", "data": {"x": list(x), "y": list(y + NOISE)}}
    model = build_model(LaplaceConfig(**settings, variables=variables))
    end = ModeSearch.begin(model.target, Optimizer()).multistart.highest().trace.end
    return dict(zip(model.names, model.target.to_x(end.u)))


@pytest.mark.parametrize(
    ("curve", "y", "variables", "place"),
    [
        ("a*rbf(x - m, 3)", 2 * line(450, 3) - 3 * line(660, 3), {}, 660),
        ("a*rbf(x - m, s)", line(450, 20) + 5 * line(661, 2), {"s": LOG}, 661),
        ("a*rbf(x - m, s)", 2 * line(450, 15) + 3 * line(661, 2), {"s": LOG}, 450),
        ("a*rbf(x - 500*(1 + m), 3)", 2 * line(450, 3) + 3 * line(660, 3), {}, 0.32),
        ("a*rbf(log(x) - log(m), 0.005)", 2 * line(450, 3) + 3 * line(660, 3), {"m": LOG}, 660),
        ("b + a*sigmoid(x - m)", 1.0 * (X > 461) - 2.0 * (X > 650), {}, 650),
        ("b + a*(x > m)", 1.0 * (X > 461) - 2.0 * (X > 650), {}, 650),
        ("a*sin(2*pi*x/m + c)", np.sin(X / 9) + 1.5 * np.cos(X / 2), {"m": {"support": [7, 100]}}, 4 * np.pi),
        ("a*rbf(x - m, 3) + b*rbf(x - k, 9)", line(430, 3) + 3 * line(660, 3) + 2 * line(520, 9), {}, 660),
    ],
)
def test_the_better_of_two_signals_is_found(curve, y, variables, place):
    assert highest(curve, y, variables)["m"] == approx(place, rel=0.005)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-9), (2458849, 1e-3)])
def test_a_line_is_found_in_any_units(origin, unit):
    found = highest("a*rbf(x - m, s)", 2 * line(450, 4) + 3 * line(660, 4), {"s": LOG}, origin + unit * X)
    assert (found["m"] - origin) / unit == approx(660, abs=1)


def test_the_verdict_says_when_the_search_was_not_thorough():
    well = "-20*(x^2 - 1)^2 + x"
    settings = {"figures": "none", "variables": {name: {"support": [-2, 2]} for name in "xy"}}
    assert "peaks that were found" not in prmlfig.laplace(log_density=f"{well} - 9*y^2", **settings).report()
    assert "peaks that were found" in prmlfig.laplace(log_density=f"{well} - 20*(y^2 - 1)^2", **settings).report()


@pytest.mark.parametrize(("origin", "rows"), [(1e9, 12), (1e9, 300), (-2e9, 30)])
def test_an_offset_in_x_changes_nothing_but_the_intercept(origin, rows):
    x = np.arange(rows)
    y = np.random.default_rng(0).normal(1 + x / 2, 0.3)
    near, far = (
        prmlfig.laplace(
            log_density="sum(normal_lpdf(y, a + b*x, s))", data={"x": x, "y": y}, variables={"s": LOG}, figures="none"
        )
        for x in (x, x + origin)
    )
    assert far.mode[1:] == approx(near.mode[1:], abs=1e-3)
    assert far.check.log_z == approx(near.check.log_z, abs=4 * far.check.log_z_error)
