import numpy as np
import pytest
from processes import fit, log_evidence, raw_incomes, sine
from pytest import approx
from scipy import optimize

import prmlfig
from prmlfig.kernels.periods import likely_periods


@pytest.mark.parametrize("seed", range(6))
def test_the_best_of_several_optima_is_found(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, 30)
    data = {"x": x, "y": np.sin(x / 2) + 0.5 * np.sin(5 * x) + 0.1 * rng.normal(size=30)}
    searches = [
        optimize.minimize(
            lambda logs: -log_evidence(data, *np.exp(logs)),
            np.log([1, length, noise]),
            method="L-BFGS-B",
            bounds=[(-5, 5)] * 3,
        )
        for length in (0.2, 0.6, 3)
        for noise in (0.05, 0.5)
    ]
    assert fit(data).computed.numbers[0].log_evidence > -min(search.fun for search in searches) - 1e-3


def test_a_period_is_found():
    rng = np.random.default_rng(0)
    x = rng.uniform(1990, 2020, 120)
    data = {"x": x, "y": np.exp(np.sin(2 * np.pi * x / 1.37)) + 0.1 * rng.normal(size=120)}
    assert fit(data, "a^2*periodic(x - x', l, p)").computed.numbers[0].fitted["p"] == approx(1.37, abs=0.002)


def test_a_value_that_runs_off_is_reported_as_that():
    exact = fit(sine(15, noise=0))
    assert (exact.result["predictive"][0]["fitted"]["noise"], "→ 0" in exact.report()) == (0, True)
    level = fit({"x": range(20), "y": 5 + 0.1 * (-1) ** np.arange(20)}, predict={"mean": 0})
    assert (level.result["predictive"][0]["limits"], "→ ∞" in level.report()) == ({"l": "inf"}, True)


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_powers_of_a_raw_input_reach_the_best_evidence(degree):
    """Each power makes a peak, at an alpha many orders from the next. The reference is a grid, through the SVD."""
    data = raw_incomes()
    left, singular, _ = np.linalg.svd(np.vander(data["x"], degree + 1), full_matrices=False)
    seen = left.T @ data["y"]
    alpha, noise = np.meshgrid(np.geomspace(1e-8, 1e28, 700), np.geomspace(30, 1000, 300))
    variances = singular**2 / alpha[..., None] + noise[..., None] ** 2
    unseen = (data["y"] @ data["y"] - seen @ seen) / noise**2 + (200 - len(seen)) * np.log(noise**2)
    grid = -((seen**2 / variances + np.log(variances)).sum(axis=-1) + unseen + 200 * np.log(2 * np.pi)) / 2
    basis = {"type": "polynomial", "n": degree, "constant": True}
    (found,) = prmlfig.kernel(data=data, basis=basis, predict={"mean": 0}, figures="none").result["predictive"]
    assert found["log_evidence"] == approx(grid.max(), abs=0.05)
    assert np.log(found["fitted"]["alpha"]) == approx(np.log(alpha.flat[grid.argmax()]), abs=0.2)


def test_a_short_scale_that_scattered_rows_take_for_noise_is_found():
    """A trend with seasons, by the month for 43 years."""
    x = 1958 + np.arange(520) / 12
    y = 0.012 * (x - 1930) ** 2 - 31 + 3 * np.sin(2 * np.pi * x) + np.random.default_rng(0).normal(0, 0.2, 520)
    data = {"x": x, "y": y}
    (found,) = fit(data).result["predictive"]
    assert found["fitted"]["l"] < 1 and found["log_evidence"] >= log_evidence(data, 13, 0.35, 0.2)


def test_of_two_close_optima_on_few_rows_the_higher_is_found():
    """A curve through all twelve points is a little likelier than a smooth one with noise."""
    data = sine(12)
    grid = [
        log_evidence(data, a, length, 1e-4) for a in np.linspace(0.4, 1.2, 9) for length in np.geomspace(0.01, 0.1, 40)
    ]
    assert fit(data).computed.numbers[0].log_evidence >= max(grid)


def test_a_fast_wave_that_no_part_of_the_rows_can_prove_is_found():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 32, 900)
    data = {"x": x, "y": np.sin(x / 5) + 0.5 * np.sin(29 * x) + rng.normal(0, 0.2, 900)}
    assert fit(data).computed.numbers[0].log_evidence >= log_evidence(data, 0.8, 0.075, 0.2)


def test_a_small_period_is_found_under_a_large_trend():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 50, 1000)
    y = 5 * np.sin(x / 2) + 0.15 * np.sin(40 * x) + rng.normal(0, 0.3, 1000)
    assert np.abs(likely_periods(x, y) / (2 * np.pi / 40) - 1).min() < 1e-3


@pytest.mark.parametrize("seed", [3, 4])
def test_white_noise_is_called_noise_and_not_a_kernel_of_no_length(seed):
    """In these samples neighbours happen not to correlate, so no length helps."""
    y = np.random.default_rng(seed).normal(size=30)
    run = prmlfig.kernel(kernel="a^2*matern12(x - x', l)", data={"x": np.arange(30), "y": y})
    fitted = run.result["predictive"][0]["fitted"]
    assert (fitted["a"], fitted["noise"]) == (0, approx(y.std(), rel=0.01))
