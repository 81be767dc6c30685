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


def test_a_bump_far_from_every_row_asks_for_a_start():
    y, bump = 5 * np.exp(-(((X - 30) / 2) ** 2)) + 0.3 * ERRORS, "h*exp(-(x - t)^2/4)"
    with pytest.raises(prmlfig.InputError, match=r"do not determine .*`start`"):
        fitted(y, {}, mean=bump, noise=0.3)
    assert fitted(y, {"t": {"start": 28}}, mean=bump, noise=0.3) == approx({"h": 5, "t": 30}, abs=0.3)


def test_a_mean_that_is_undefined_beyond_the_first_row_is_fitted():
    found = fitted(4 * np.sqrt(X - 9.9) + 0.1 * ERRORS, {}, mean="m*sqrt(x - z)", noise=0.1)
    assert found == approx({"m": 4, "z": 9.9}, abs=0.05)
