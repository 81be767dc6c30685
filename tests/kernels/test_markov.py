"""Sums of Matérn kernels: which formulas are, and that their solver agrees with the dense one."""

import numpy as np
import pytest

import prmlfig
from prmlfig.errors import LimitError
from prmlfig.kernels import evidence as evidences
from prmlfig.kernels.markov import StateSpace

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 10, 320).round(2)
DATA = {"x": X, "y": 3 + np.sin(X) + 0.2 * RNG.standard_normal(320), "error": RNG.uniform(0.1, 0.3, 320)}


def fit(formula, data=DATA, **predict):
    kernel = {"formula": formula, "define": {"d": "x - x'"}}
    return prmlfig.kernel(data=data, kernel=kernel, predict={"x": "x", "y": "y", **predict})


@pytest.mark.parametrize(
    ("formula", "is_markov"),
    [
        ("matern32(d, 2)/3", True),
        ("2*(exp(-abs(x' - x)/3) + matern52(d/2, 1)*0.5) + 4", True),
        ("exp(-2*abs(-3*d)) + matern12(abs(d), 5)", True),
        ("matern32(d, 2) + rbf(d, 1)", False),
        ("matern32(d, 2)*matern12(d, 1)", False),
        ("x*matern32(d, 2)*x'", False),
        ("matern32(x^2 - x'^2, 20)", False),
        ("exp(-abs(d)^1.5)", False),
    ],
)
def test_the_solver_changes_nothing(formula, is_markov, monkeypatch):
    def numbers():
        run = fit(formula, mean="c + e*x", noise="error", at=[-1, X[0], 5.005, 30])
        return run.computed.numbers[0].posterior.solver, run.result["predictive"][0]

    solver, quick = numbers()
    monkeypatch.setattr(evidences, "STATE_SPACE_FROM", np.inf)
    dense = numbers()[1]
    assert isinstance(solver, StateSpace) == is_markov
    for key in ("log_evidence", "fitted", "leave_one_out"):
        assert quick[key] == pytest.approx(dense[key], rel=1e-6)
    pairs = [(quick["at"], dense["at"]), *zip(quick.get("components") or [], dense.get("components") or [])]
    for ours, theirs in pairs:
        assert [*ours["mean"], *ours["sd"]] == pytest.approx([*theirs["mean"], *theirs["sd"]], abs=1e-5)


def test_the_gradient_is_that_of_the_evidence():
    run = fit("a^2*(matern32(d, l) + exp(-abs(d)/(l*a))/9)", noise="error*exp(s)")
    evidence, point = run.computed.model.entries[0].evidence, np.array([0.3, -0.4, 0.2])
    slopes = [(evidence.value(point + step) - evidence.value(point - step)) / 2e-5 for step in 1e-5 * np.eye(3)]
    assert evidence.matern_sum
    assert evidence(point)[1] == pytest.approx(slopes, rel=1e-5)


def test_a_length_of_a_few_rows_is_found_among_more_rows_than_other_kernels_take():
    rng, y = np.random.default_rng(1), np.zeros(15_000)
    for row in range(1, len(y)):
        y[row] = np.exp(-1 / 4) * y[row - 1] + np.sqrt(1 - np.exp(-2 / 4)) * rng.standard_normal()
    data = {"x": np.arange(len(y)), "y": y + 0.3 * rng.standard_normal(len(y))}
    fitted = fit("a^2*matern12(d, l)", data, mean=0).result["predictive"][0]["fitted"]
    assert fitted == pytest.approx({"a": 1, "l": 4, "noise": 0.3}, rel=0.12)
    with pytest.raises(LimitError, match="no sum of Matérn"):
        fit("a^2*rbf(d, l)", data)


def test_an_exact_curve_on_many_rows_is_fitted_with_next_to_no_noise():
    x = np.random.default_rng(0).uniform(0, 10, 600)
    found = fit("a^2*matern32(d, l)", {"x": x, "y": np.sin(x)}, at=[2.5]).result["predictive"][0]
    assert found["fitted"]["noise"] < 1e-4
    assert found["at"]["mean"] == pytest.approx([np.sin(2.5)], abs=1e-5)
