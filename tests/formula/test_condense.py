import numpy as np
import pytest

import prmlfig
from prmlfig.config.schema import LaplaceConfig
from prmlfig.formula.graph import node, substitute
from prmlfig.formula.lower import internal
from prmlfig.formula.program import Program
from prmlfig.laplace.model import build_model

RNG = np.random.default_rng(0)
COLUMNS = {
    "k": 1.0 * RNG.poisson(3, 600),
    "g": 1.0 * RNG.integers(2, size=600),
    "x": RNG.normal(size=600),
    "y": RNG.normal(5, 2, 600),
}


@pytest.mark.parametrize(
    ("formula", "rows"),
    [
        ("sum(normal_lpdf(y, a + b*x - 2*c*x^2, exp(c)))", 4),
        ("-sum((y - a - b*x)^2/(2*c^2)) - sum((x - c)^2) + sum(a*k + 1)", 3),
        ("-sum((y - a*sum(x)/600 - b*(x - sum(x)/600))^2)/sum(c + 0*x)", 3),
        ("-sum((y - a*x*k - x*(b + c*g))^2)", 4),
        ("sum(lgamma(k + a) - lgamma(a) + k*log(b) + c*g)", 24),
        ("sum(log(sigmoid(a*x + b*y + c*k + a*b*g + 1)))", 600),
        ("-sum((y - a*x^2 - b*(2*x^2 + 1) - c)^2)", 600),
    ],
)
def test_condensed_rows_give_the_same_values_and_derivatives(formula, rows):
    tree = internal(formula)
    columns = {name: COLUMNS[name] for name in tree.names & COLUMNS.keys()}
    tree = substitute(tree, {name: node("column", name=name) for name in columns})
    plain, short = (Program(tree, "abc", columns, is_summed=flag) for flag in (False, True))
    points = np.random.default_rng(1).uniform(0.2, 2, (5, 3))
    values, gradients, _ = plain.value_and_grad(points)
    assert (short.rows == rows or short.rows < rows < 600) and short(points) == pytest.approx(values, rel=1e-11)
    assert short.value_and_grad(points)[1] == pytest.approx(gradients, rel=1e-9)
    assert short.hessian(points[0]) == pytest.approx(plain.hessian(points[0]), rel=1e-9, abs=1e-8)


def by_group(formula, rows):
    rng = np.random.default_rng(2)
    data = {"g": rng.integers(5, size=rows), "h": rng.integers(3, size=rows), "x": rng.normal(size=rows)}
    data["y"] = rng.normal(data["g"] + data["x"])
    return build_model(LaplaceConfig(log_density=formula, data=data)), data


@pytest.mark.parametrize(
    ("predictor", "direct", "is_condensed"),
    [
        ("a[g] + b*x", lambda a, b, c, g, h, x: a[g] + b[0] * x, True),
        ("c + exp(b)*a[g]", lambda a, b, c, g, h, x: c[0] + np.exp(b[0]) * a[g], True),
        ("c + a[g]*x + b[g]", lambda a, b, c, g, h, x: c[0] + a[g] * x + b[g], True),
        ("a[g] + b[h] + x", lambda a, b, c, g, h, x: a[g] + b[h] + x, False),
        ("a[g]*b[g] + x", lambda a, b, c, g, h, x: a[g] * b[g] + x, False),
    ],
)
def test_least_squares_with_levels(predictor, direct, is_condensed):
    model, data = by_group(f"-sum((y - ({predictor}))^2)/2", 3000)
    points = np.random.default_rng(3).normal(size=(30, len(model.names)))

    def exact(point):
        owners = [point[[name[0] == owner for name in model.names]] for owner in "abc"]
        return -((data["y"] - direct(*owners, data["g"], data["h"], data["x"])) ** 2).sum() / 2

    function, steps = model.target.function, 1e-5 * np.eye(len(model.names))
    assert (function.rows < 20) == is_condensed
    assert function(points) == pytest.approx([exact(point) for point in points], rel=1e-11)
    slopes = [(exact(points[0] + step) - exact(points[0] - step)) / 2e-5 for step in steps]
    assert function.value_and_grad(points)[1][0] == pytest.approx(slopes, rel=1e-6, abs=1e-4)


def test_terms_that_the_quick_paths_must_not_change():
    """A term without data still counts once a row, and 0·∞ is 0 in a linear predictor too."""
    columns = {"x": np.array([1.0, 2.0]), "y": np.array([3.0, 0.0])}
    tree = internal("sum(a^2) + sum(exp(a*x + b*x^2 + c*log(y)))")
    program = Program(substitute(tree, {name: node("column", name=name) for name in columns}), "abc", columns)
    assert program(np.array([[1.0, -1.0, 0.0]])) == pytest.approx([2 + 1 + np.exp(-2)])


def test_values_do_not_depend_on_how_many_points_come_at_once():
    """Enough points to fill several blocks, both of the terms without data and of the rows."""
    model, data = by_group("sum(sin(a[g] - b*x*sum(y*c^2)/100)) - sum(a^2)", 150)
    points = np.random.default_rng(4).normal(size=(20_000, 7))
    a, b, c = points[:, :5], points[:, 5:6], points[:, 6:]
    exact = np.sin(a[:, data["g"]] - b * data["x"] * data["y"].sum() * c**2 / 100).sum(axis=1) - (a**2).sum(axis=1)
    assert model.target.function(points) == pytest.approx(exact, abs=1e-9)


def test_a_start_for_one_variable_does_not_lose_a_hierarchy_its_peak():
    """The starts that we choose are all alike, and from there f climbs the spike at tau = 0."""
    rng = np.random.default_rng(0)
    groups = np.arange(400) % 8
    settings = {
        "log_density": "sum(normal_lpdf(y, a[g], 1)) + sum(normal_lpdf(a, mu, tau)) - tau",
        "data": {"g": groups, "y": rng.normal(0.5 + np.linspace(-0.6, 0.6, 8)[groups])},
        "figures": "none",
    }
    free, given = (
        prmlfig.laplace(**settings, variables={"tau": {"transform": "log", "start": start}}) for start in (None, 0.02)
    )
    assert given.mode == pytest.approx(free.mode, abs=1e-6)
    assert "only a local one" in given.report()


def test_a_perfect_fit_still_has_no_maximum():
    x = np.arange(300.0)
    with pytest.raises(prmlfig.NoApproximation):
        prmlfig.laplace(
            log_density="sum(normal_lpdf(y, a*x, s))", data={"x": x, "y": 2 * x}, variables={"s": {"transform": "log"}}
        )


def test_an_undefined_row_keeps_its_own_number():
    k = np.ones(400)
    k[250] = -1
    with pytest.raises(prmlfig.PrmlfigError, match="251"):
        prmlfig.laplace(log_density="sum(log(k*exp(a)) - a^2)", data={"k": k})
