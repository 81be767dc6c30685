import numpy as np
import pytest
from helpers import words
from pytest import approx
from scipy import integrate, special, stats

import prmlfig
from prmlfig.laplace.reference import sampler

LOG = {"transform": "log"}


def fit(formula, **settings):
    return prmlfig.laplace(log_density=formula, figures="none", **settings)


def total(term, count):
    return " + ".join(term.replace("#", str(i)) for i in range(count))


def covers(check, log_z):
    return check.domain == "support" and abs(check.log_z - log_z) < 3.5 * check.log_z_error < 0.2


@pytest.mark.parametrize(
    "formula",
    [
        "normal_lpdf(v, 0, 3) + " + total("normal_lpdf(x#, 0, exp(v/2))", 14),
        "normal_lpdf(v, 0, 1.5) + normal_lpdf(w, 0, 1) + "
        + total("normal_lpdf(x#, 0, exp(v)) + normal_lpdf(y#, v, exp(w))", 3),
        total("gamma_lpdf(x#, 3, 1)", 25),
        total("student_t_lpdf(x#, 1, 0, 1)", 8),
        "normal_lpdf(a, 0, 1) + normal_lpdf(b, a^2, 0.01) + normal_lpdf(c, a*b, 0.05)",
        "normal_lpdf(a, 1, 0.5) + normal_lpdf(b, a^2, 0.1) + normal_lpdf(c, b^2, 0.1) + normal_lpdf(d, a^2, 0.1)",
    ],
    ids=["funnel", "two funnels", "skew", "heavy tails", "thin ridge", "ridges in a chain"],
)
def test_a_normalised_density_far_from_its_q_has_z_1(formula):
    check = fit(formula).check
    assert covers(check, 0)
    assert check.grade == "poor"


@pytest.mark.parametrize(
    ("formula", "seed"),
    [
        ("-(sqrt(x^2 + y^2) - 3)^2/0.1 + 0.3*x - z^2", 0),
        ("-(sqrt(z^2 + x^2) - 3)^2/0.1 - 0.3*z - y^2", 1),
        ("-a^2 - (sqrt(b^2 + c^2) - 3)^2/0.1 + 0.18*b + 0.24*c", 5),
    ],
)
def test_a_ridge_is_followed_where_it_turns_out_of_sight(formula, seed):
    ring = integrate.quad(lambda r: 2 * np.pi * r * np.exp(-((r - 3) ** 2) / 0.1) * special.i0(0.3 * r), 0, 6)[0]
    assert covers(fit(formula, seed=seed).check, np.log(ring * np.sqrt(np.pi)))


def test_a_hierarchy_has_the_marginal_that_its_closed_form_gives():
    y, t = np.random.default_rng(1).normal(0, 1.3, 20), np.linspace(-9, 4, 2001)
    logs = stats.norm.logpdf(y, 0, np.hypot(1, np.exp(t))[:, None]).sum(axis=1) + stats.norm.logpdf(t)
    terms = [f"normal_lpdf({value}, exp(t)*z{i}, 1) + normal_lpdf(z{i}, 0, 1)" for i, value in enumerate(y)]
    check = fit(" + ".join(["normal_lpdf(t, 0, 1)", *terms])).check
    assert covers(check, special.logsumexp(logs) + np.log(t[1] - t[0]))
    assert check.mean[0] == approx(special.softmax(logs) @ t, abs=0.02)


def test_the_seed_changes_the_draws_and_nothing_else():
    first, same, other = (fit(total("3*x# - exp(x#)", 3), seed=seed) for seed in (1, 1, 2))
    assert first.check.log_z == same.check.log_z != other.check.log_z
    assert (first.mode == other.mode).all()


def test_a_bound_proves_poor_where_ln_z_is_unknown(monkeypatch):
    monkeypatch.setattr(sampler, "TRUSTED_ERROR", 0)
    run = fit("normal_lpdf(a, 0, 1) + normal_lpdf(b, a^2, 0.3) - c^2")
    exact = fit("normal_lpdf(a, 0, 1) + normal_lpdf(b, a^2, 0.3)").check.total_variation
    assert (run.check.log_z, run.check.total_variation, run.check.grade) == (None, None, "poor")
    assert exact - 0.05 < run.check.total_variation_at_least < exact
    assert "by at least" in run.report()


def test_a_vast_ratio_is_not_clipped():
    assert "exp(1000) times" in fit("logaddexp(-x^2/2, 1000 - (x - 100)^2/2)", start=0).report()


def test_overflow_in_one_factor_and_underflow_in_the_other_is_no_tail():
    t = np.array([3.0, 5, 8, 13, 14, 22, 30])
    check = fit("sum(log(k) + (k - 1)*log(t) + b - t^k*exp(b))", data={"t": t}).check
    exact = integrate.quad(lambda k: k**7 * t.prod() ** (k - 1) * special.gamma(7) / (t**k).sum() ** 7, 0, 15)[0]
    assert covers(check, np.log(exact))


OUTLIER = {"y": [0.3, -1, 0.5, -0.4, 0.9, -0.1, 0.2, -0.7, 0.6, 0.1, -0.3, 0.4, 25]}


@pytest.mark.parametrize(
    ("formula", "settings"),
    [
        ("sum(student_t_lpdf(y, nu, 0, 0.5))", {"data": OUTLIER}),
        ("sum(student_t_lpdf(y, nu, m, s))", {"data": OUTLIER, "start": [0, 2, 0.5]}),
        ("sum(student_t_lpdf(y, exp(n), m, s))", {"data": OUTLIER, "start": [0, 0, 0.5]}),
        ("sum(normal_lpdf(y, a + b*x, s))", {"data": {"x": [1, 2, 3], "y": [1, 3, 2.5]}, "variables": {"s": LOG}}),
        ("sum(normal_lpdf(y, m, s))", {"data": {"y": [1, 3]}, "variables": {"s": LOG}}),
    ],
)
def test_an_improper_posterior_has_no_true_ln_z(formula, settings):
    check = fit(formula, **settings).check
    assert check.log_z is None or check.domain == "window"


def test_a_ridge_that_narrows_as_it_lengthens_is_proper():
    exact = np.pi * integrate.quad(lambda x: (1 + x**4) ** -1.0, -np.inf, np.inf)[0]
    check = fit("-(y^2 + z^2)*(1 + x^4) - x^2/1e6").check
    assert check.domain == "support" and (check.log_z is None or check.log_z == approx(np.log(exact), abs=0.05))


def test_each_variable_gets_its_own_verdict():
    formula = total("(-x#^2/2)", 7) + " + 1.5*y - exp(y) + student_t_lpdf(z, 3, 0, 1)"
    run = prmlfig.laplace(log_density=formula, style={"dpi": 40})
    distances = {name: marginal["total_variation"] for name, marginal in run.result["marginals"].items()}
    exact = [fit(part).check.total_variation for part in ("1.5*y - exp(y)", "student_t_lpdf(z, 3, 0, 1)")]
    assert [distances["y"], distances["z"]] == approx(exact, abs=0.012)
    assert max(distances[f"x{i}"] for i in range(7)) < 0.015
    assert "off for z, y, and fine for the other 7" in run.report()
    figure = run.figure("pairs")
    assert "$z$, $y$ off, the rest fine" in words(figure)
    assert {"$y$", "$z$"} < {ax.get_xlabel() for ax in figure.axes}


def test_marginal_distances_in_two_variables_are_those_of_the_factors():
    marginals = fit("1.5*y - exp(y) - x^2").result["marginals"]
    expected = [0, fit("1.5*y - exp(y)").check.total_variation]
    assert [marginals[name]["total_variation"] for name in "xy"] == approx(expected, abs=1e-3)
