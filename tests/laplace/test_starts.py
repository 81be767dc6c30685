import numpy as np
import pytest
from helpers import lines
from pytest import approx

import prmlfig


def doses():
    rng = np.random.default_rng(0)
    dose = np.repeat(np.geomspace(1e-10, 1e-4, 13), 4)
    curve = "bottom + (top - bottom)/(1 + (dose/middle)^h)"
    return {
        "log_density": f"sum(normal_lpdf(y, {curve}, s))",
        "data": {"dose": dose, "y": rng.normal(5 + 95 / (1 + (dose / 3e-8) ** 1.2), 3)},
        "variables": {name: {"transform": "log"} for name in ("middle", "h", "s")},
        "predict": {"formula": curve, "y": "y"},
        "style": {"dpi": 20},
    }


def test_flat_priors_on_logarithms_do_not_cost_a_curve_its_peak():
    """With the Jacobian, f grows for ever where the likelihood levels off."""
    run = prmlfig.laplace(**doses())
    found = dict(zip(run.variables, run.computed.target.to_x(run.mode)))
    assert [found[name] for name in ("middle", "h", "top")] == approx([3e-8, 1.2, 100], rel=0.1)
    assert run.check.domain == "window" and "no finite integral" in run.report()
    (ax,) = run.figure("predictive").axes
    assert ax.get_xscale() == "log"
    x, y = lines(ax.figure, "p mean")[0].get_data()
    assert np.interp(np.log(3e-8), np.log(x), y) == approx(52.5, abs=3)


def test_overdispersed_counts_with_flat_priors_keep_their_peak_and_its_pictures():
    rng = np.random.default_rng(0)
    people = rng.integers(400, 90_000, 300)
    run = prmlfig.laplace(
        log_density="sum(neg_binomial_2_lpmf(k, people*rate, phi))",
        data={"people": people, "k": rng.negative_binomial(20, 20 / (20 + 0.0035 * people))},
        variables={"rate": {"transform": "log"}, "phi": {"transform": "log"}},
        style={"dpi": 20},
    )
    assert np.exp(run.mode) == approx([0.0035, 20], rel=0.25) and run.figure("search").axes


def test_a_logarithm_that_rises_for_ever_is_no_boundary():
    data = {"y": np.random.default_rng(0).uniform(-1, 1, 60)}
    variables = {"nu": {"transform": "log"}, "s": {"transform": "log"}}
    with pytest.raises(prmlfig.NoApproximation, match=r"no maximum.*nu rises") as refusal:
        prmlfig.laplace(log_density="sum(student_t_lpdf(y, nu, m, s))", data=data, variables=variables)
    assert refusal.value.run.computed.search.trace.steps < 50


def test_an_f_without_a_maximum_names_its_local_peak():
    with pytest.raises(prmlfig.NoApproximation, match="local peak at x ≈ -1; to approximate that, start there"):
        prmlfig.laplace(log_density="x^3/3 - x")


def gompertz():
    ages = np.log1p(0.1 / 3e-5 * np.random.default_rng(0).exponential(size=200)) / 0.1
    variables = {name: {"transform": "log"} for name in "ab"}
    return prmlfig.laplace(
        log_density="sum(log(a) + b*t - a/b*(exp(b*t) - 1))", data={"t": ages}, variables=variables, style={"dpi": 20}
    )


def test_a_value_that_underflow_made_up_is_no_higher_place():
    run = gompertz()
    assert run.fit.higher_place is None and run.check.domain == "support"


def test_a_growth_curve_needs_no_start():
    t = np.linspace(0, 300, 40)
    y = np.random.default_rng(0).normal(5000 / (1 + np.exp(-0.023 * (t - 120))), 150)
    run = prmlfig.laplace(
        log_density="sum(normal_lpdf(y, K/(1 + exp(-r*(t - t0))), s))",
        data={"t": t, "y": y},
        variables={name: {"transform": "log"} for name in "Krs"},
        figures="none",
    )
    assert run.computed.target.to_x(run.mode)[[0, 1, 3]] == approx([5000, 0.023, 120], rel=0.1)
    assert run.check.log_z is not None and run.check.domain == "window"
