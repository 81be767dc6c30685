"""A row's derivatives by its levels, against differences of its values."""

from itertools import combinations_with_replacement

import numpy as np
import pytest

from prmlfig.formula.graph import node, substitute, symbol
from prmlfig.formula.lower import PI
from prmlfig.formula.parse import parse
from prmlfig.formula.program import Program
from prmlfig.formula.rows import Rows

STEP = 1e-5
RNG = np.random.default_rng(0)
COLUMNS = {"x": RNG.normal(size=5), "y": np.array([0.0, 1, 1, 0, 1]), "g": np.arange(5), "h": np.arange(5)}
POINTS, LEVELS = RNG.uniform(0.5, 1.5, (3, 2)), RNG.uniform(0.3, 1.2, (3, 3, 5))
TAKES = {
    name: node("take", node("column", name=codes), symbol(f"{vector}[]"))
    for name, codes, vector in [("u", "g", "u"), ("v", "h", "v"), ("w", "h", "u")]
}
QUADRATIC = [
    "u",
    "u*u",
    "a*u*v - w/s + x + a",
    "normal_lpdf(y, a + x + u + v*x, s)",
    "normal_lpdf(y, s*u + exp(a)*v, 1)",
    "normal_lpdf(u, a*w, s)",
    "-(u - a)^2/(2*s^2) - log(s)",
]
OTHERS = [
    "u^3",
    "u*v*w",
    "u^2*v",
    "a/u",
    "u/v",
    "a^u",
    "u^a",
    "u^v",
    "sqrt(u)",
    "abs(u - 0.7)*v",
    "max(u, v)^2",
    "(u > 0.7)*v^2",
    "(u > 0.7)*a",
    "hypot(u, u*v)",
    "normal_lpdf(y, u, exp(v))",
    "bernoulli_logit_lpmf(y, a + s*u + v*x)",
    "poisson_lpmf(y, exp(a + u))",
    "student_t_lpdf(u, 4, w, s)",
    "gamma_lpdf(u, a, s)",
    "beta_lpdf(sigmoid(u), a*v, s)",
]


def tree_of(text):
    return substitute(parse(text).tree, PI | {name: node("column", name=name) for name in "xy"})


def rows_of(text):
    return Rows(substitute(tree_of(text), TAKES), ["a", "s"], COLUMNS)


@pytest.mark.parametrize("text", QUADRATIC + OTHERS)
def test_only_a_quadratic_in_the_levels_is_called_one(text):
    assert rows_of(text).is_quadratic == (text in QUADRATIC)


@pytest.mark.parametrize("text", QUADRATIC + OTHERS)
def test_values_are_those_of_the_formula_with_the_levels_as_variables(text):
    rows = rows_of(text)
    levels = [LEVELS[list(TAKES.values()).index(take)] for take in rows.takes]
    plain = Program(tree_of(text), ["a", "s", *TAKES], COLUMNS)
    expected = [plain.on_rows(np.hstack([POINTS, LEVELS[..., row].T]))[:, row] for row in range(5)]
    assert rows.at(rows.given(POINTS), levels) == pytest.approx(np.transpose(expected))


@pytest.mark.parametrize("text", QUADRATIC + OTHERS)
def test_derivatives_agree_with_differences(text):
    rows = rows_of(text)
    given, count = rows.given(POINTS), len(rows.takes)
    levels, nudges = LEVELS[:count], STEP * np.eye(count)[..., None, None]
    value, slopes, bends = rows.expanded(given, levels)
    by_variable, *by_level = rows.gradients(given, levels)
    assert np.array_equal(value, rows.at(given, levels))
    for a, nudge in enumerate(nudges):
        slope = (rows.at(given, levels + nudge) - rows.at(given, levels - nudge)) / (2 * STEP)
        assert np.allclose(slopes.get(a, 0), slope, atol=1e-7) and np.allclose(by_level[a], slope, atol=1e-7)
    for a, b in combinations_with_replacement(range(count), 2):
        ahead, behind = (rows.gradients(given, levels + side * nudges[b])[1 + a] for side in (1, -1))
        assert np.allclose(bends.get((a, b), 0), (ahead - behind) / (2 * STEP), atol=1e-7)
    for i, nudge in enumerate(STEP * np.eye(2)):
        ahead, behind = (rows.at(rows.given(POINTS + side * nudge), levels).sum(axis=1) for side in (1, -1))
        assert np.allclose(by_variable[:, i], (ahead - behind) / (2 * STEP), atol=1e-7)


@pytest.mark.parametrize("text", QUADRATIC + OTHERS)
def test_values_along_a_line_are_those_at_its_points(text):
    rows, ts = rows_of(text), np.array([-0.2, 0, 3])
    given, levels, steps = rows.given(POINTS), LEVELS[: len(rows.takes)], LEVELS[::-1][: len(rows.takes)]
    assert np.allclose([*rows.along(given, levels, steps, ts)], [rows.at(given, levels + t * steps) for t in ts])
