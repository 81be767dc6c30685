"""Means and noises that are not linear in their names."""

import numpy as np
import pytest
from pytest import approx

import prmlfig

X = np.linspace(10, 50, 120)
ERRORS = np.random.default_rng(0).normal(size=len(X))


def fitted(y, variables, **predict):
    run = prmlfig.kernel(kernel="0.01*rbf(x - x', 5)", data={"x": X, "y": y}, predict=predict, variables=variables)
    return run.result["predictive"][0]["fitted"]


def test_a_step_in_the_noise_is_found_from_a_start_for_its_place_alone():
    found = fitted(np.where(X < 35, 1, 6) * ERRORS, {"t": {"start": 30}}, mean=0, noise="c + f*sigmoid(x - t)")
    assert found == {"c": approx(1, abs=0.2), "f": approx(5, abs=1.5), "t": approx(36, abs=2)}


def test_a_bump_that_starts_far_from_every_row_asks_for_another_start():
    with pytest.raises(prmlfig.InputError, match=r"do not determine .*`start`"):
        fitted(ERRORS, {"t": {"start": -20}, "h": {"start": 1}}, mean="h*exp(-(x - t)^2/4)", noise=0.3)


@pytest.mark.parametrize("unit", [1e-3, 50])
@pytest.mark.parametrize(
    ("mean", "y", "truth"),
    [
        ("c + h*2^(-x/t)", 80 + 100 * 2 ** (-X / 20), {"t": 20}),
        ("h*exp(-(x - t)^2/w^2)", -9 * np.exp(-(((X - 41) / 2) ** 2)), {"t": 41, "w": 2}),
    ],
)
def test_a_mean_needs_no_start_in_any_units(mean, y, truth, unit):
    data, predict = {"x": unit * X, "y": y + 0.1 * ERRORS}, {"mean": mean, "noise": 0.1}
    found = prmlfig.kernel(kernel="0.0001", data=data, predict=predict).result["predictive"][0]["fitted"]
    assert {name: found[name] / unit for name in truth} == approx(truth, rel=0.03)


def test_a_mean_that_is_undefined_beyond_the_first_row_is_fitted():
    found = fitted(4 * np.sqrt(X - 9.9) + 0.1 * ERRORS, {}, mean="m*sqrt(x - z)", noise=0.1)
    assert found == approx({"m": 4, "z": 9.9}, abs=0.05)
