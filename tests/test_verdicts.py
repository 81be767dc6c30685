"""Hard posteriors: the verdict is given, and what it says is true."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from helpers import words
from pytest import approx
from scipy import integrate, special, stats

import prmlfig
from prmlfig.laplace import modes
from prmlfig.laplace.reference import sampler

CALIBRATION = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "calibration.py"))
LOG = {"transform": "log"}


def fit(formula, **settings):
    return prmlfig.laplace(log_density=formula, figures="none", **settings)


def refusal(formula, **settings):
    with pytest.raises(prmlfig.NoApproximation) as error:
        fit(formula, **settings)
    return error.value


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


def test_a_ridge_is_followed_where_it_turns_out_of_sight():
    ring = integrate.quad(lambda r: 2 * np.pi * r * np.exp(-((r - 3) ** 2) / 0.1) * special.i0(0.3 * r), 0, 6)[0]
    assert covers(fit("-(sqrt(x^2 + y^2) - 3)^2/0.1 + 0.3*x - z^2").check, np.log(ring * np.sqrt(np.pi)))


def test_a_hierarchy_has_the_marginal_that_its_closed_form_gives():
    y, t = np.random.default_rng(1).normal(0, 1.3, 20), np.linspace(-9, 4, 2001)
    logs = stats.norm.logpdf(y, 0, np.hypot(1, np.exp(t))[:, None]).sum(axis=1) + stats.norm.logpdf(t)
    terms = [f"normal_lpdf({value}, exp(t)*z{i}, 1) + normal_lpdf(z{i}, 0, 1)" for i, value in enumerate(y)]
    check = fit(" + ".join(["normal_lpdf(t, 0, 1)", *terms])).check
    assert covers(check, special.logsumexp(logs) + np.log(t[1] - t[0]))
    assert check.mean[0] == approx(special.softmax(logs) @ t, abs=0.02)


def test_annealing_alone_reaches_p(monkeypatch):
    monkeypatch.setattr(
        sampler.Sampler, "run", lambda self: self._finished(self._annealed(sampler.Proposal.around(self.modes)))
    )
    check = fit(total("2*x# - exp(x#)", 6)).check
    assert covers(check, 0)
    assert check.mean == approx([special.digamma(2)] * 6, abs=0.06)


@pytest.mark.parametrize("family", range(4))
def test_stated_errors_cover_the_truth(family):
    in_errors, kl = np.array([CALIBRATION["errors"](family, seed) for seed in range(1000, 1008)]).T
    assert (np.abs(in_errors) < 3).all()
    assert not (np.abs(kl) > 0.12).any()


def test_the_seed_changes_the_draws_and_nothing_else():
    one, same, other = (fit(total("3*x# - exp(x#)", 3), seed=seed) for seed in (1, 1, 2))
    assert one.check.log_z == same.check.log_z != other.check.log_z
    assert (one.mode == other.mode).all()


def test_a_bound_proves_poor_where_ln_z_is_unknown(monkeypatch):
    monkeypatch.setattr(sampler, "TRUSTED_ERROR", 0)
    monkeypatch.setattr(sampler, "ANNEALING_STEPS", ())
    run = fit("normal_lpdf(a, 0, 1) + normal_lpdf(b, a^2, 0.3) - c^2")
    exact = fit("normal_lpdf(a, 0, 1) + normal_lpdf(b, a^2, 0.3)").check.total_variation
    assert (run.check.log_z, run.check.total_variation, run.check.grade) == (None, None, "poor")
    assert exact - 0.05 < run.check.total_variation_at_least < exact
    assert "by at least" in run.report()


def test_a_mixture_of_two_regressions_has_two_equal_peaks():
    rng = np.random.default_rng(0)
    x = rng.normal(size=80)
    y = np.where(rng.random(80) < 0.4, 1 + 2 * x, -1 - x) + rng.normal(0, 0.4, 80)
    mixture = "sum(log(w*exp(normal_lpdf(y, a + b*x, 0.4)) + (1 - w)*exp(normal_lpdf(y, c + d*x, 0.4))))"
    run = fit(f"{mixture} - (a^2 + b^2 + c^2 + d^2)/50", data={"x": x, "y": y}, variables={"w": {"transform": "logit"}})
    assert run.check.total_variation == approx(0.5, abs=0.02)
    assert run.check.log_z == approx(run.log_z_laplace + np.log(2), abs=0.05)
    assert run.result["equal_peaks"] == {"count": 2, "total_variation": approx(0.025, abs=0.025)}
    assert "2 equal peaks" in run.report()


def test_every_choice_of_signs_is_a_peak():
    well = integrate.quad(lambda x: np.exp(-20 * (x * x - 1) ** 2), -3, 3, points=[-1, 1])[0]
    run = fit(total("(-20*(x#^2 - 1)^2)", 4))
    assert run.result["equal_peaks"]["count"] == 16
    assert covers(run.check, 4 * np.log(well))


def test_ln_z_is_withheld_while_peaks_keep_coming(monkeypatch):
    monkeypatch.setattr(modes, "MOST_MODES", 20)
    run = fit(total("(-20*(x#^2 - 1)^2)", 6))
    assert (run.check.log_z, run.check.grade) == (None, "poor")
    assert "peaks" in run.check.reasons["log_z"]
    assert "at least 20 equal peaks" in run.report()


def test_the_true_frequency_is_found_among_hundreds_of_peaks():
    rng = np.random.default_rng(1)
    t = rng.uniform(0, 200, 80)
    data = {"t": t, "y": np.sin(1.37 * t + 1) + rng.normal(0, 0.5, 80)}
    run = fit("sum(normal_lpdf(y, a*sin(w*t) + b*cos(w*t), 0.5))", data=data, variables={"w": {"support": [0.05, 3]}})
    assert run.mode[2] == approx(1.37, abs=0.005)


def test_a_higher_peak_that_only_the_check_sees_is_the_one_approximated(monkeypatch):
    monkeypatch.setattr(modes, "scatter", lambda target, centre, widths: np.empty((0, len(centre))))
    run = fit("logaddexp(-(x^2 + y^2)/2, 3 - ((x - 7)^2 + (y - 5)^2)*2)")
    assert run.mode == approx([7, 5])


def test_a_vast_ratio_is_not_clipped():
    assert "exp(1000) times" in fit("logaddexp(-x^2/2, 1000 - (x - 100)^2/2)", start=0).report()


COUNTS = "sum(lgamma(y + r) - lgamma(r) + r*log(r/(r + m)) + y*log(m/(r + m))) - log(r) - log(m)"


def test_rounding_far_out_makes_no_higher_peak_and_no_boundary():
    variables = {"m": LOG, "r": LOG}
    run = fit(f"{COUNTS} + normal_lpdf(log(r), 0, 3)", data={"y": [0, 1, 9, 4, 7, 2, 12, 3]}, variables=variables)
    assert "local" not in run.report()
    error = refusal(COUNTS, data={"y": [5, 6, 6, 7, 5, 6]}, variables=variables)
    assert (error.status, "r rises" in str(error)) == ("no_maximum", True)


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
        ("sum(student_t_lpdf(y, nu, m, 0.5))", {"data": OUTLIER, "start": [0, 2]}),
        ("sum(student_t_lpdf(y, nu, m, s))", {"data": OUTLIER, "start": [0, 2, 0.5]}),
        ("sum(student_t_lpdf(y, exp(n), m, s))", {"data": OUTLIER, "start": [0, 0, 0.5]}),
        ("sum(student_t_lpdf(y, nu, m, s))", {"data": OUTLIER, "start": [0, 2, 0.5], "variables": {"nu": LOG}}),
        ("sum(normal_lpdf(y, a + b*x, s))", {"data": {"x": [1, 2, 3], "y": [1, 3, 2.5]}, "variables": {"s": LOG}}),
        ("sum(normal_lpdf(y, a + b*x, s))", {"data": {"x": [1, 2, 3], "y": [1, 3, 2.5]}}),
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


@pytest.mark.parametrize(("origin", "step"), [(1.7e9, 600), (1.7e12, 1000), (2458849, 0.001)])
def test_a_regression_on_raw_timestamps(origin, step):
    t, y = origin + step * np.arange(6), np.array([1, 2.1, 2.9, 4.2, 5, 5.8])
    run, centred = fit("sum(normal_lpdf(y, a + b*t, 0.5))", data={"t": t, "y": y}), t - t.mean()
    variance = 0.25 / (centred @ centred)
    assert run.mode[1] == approx(centred @ y / (centred @ centred), abs=1e-3 * variance**0.5)
    assert (run.covariance[1, 1], run.check.grade) == (approx(variance, rel=1e-3), "excellent")


@pytest.mark.parametrize(
    ("formula", "start", "mode", "precision"),
    [
        ("log(x/sinh(x))", None, [0], [[1 / 3]]),
        ("log(sin(x)/x) - x^2", 0, [0], [[7 / 3]]),
        ("log((1 - cos(x - 0.7))/(x - 0.7)^2)", 1, [0.7], [[1 / 6]]),
        ("log(x/(exp(x) - 1)) + x/2 - (y - x)^2/2", [1, 2], [0, 0], [[13 / 12, -1], [-1, 1]]),
        ("-sqrt(x^2 + y^2)^2", None, [0, 0], [[2, 0], [0, 2]]),
    ],
)
def test_a_removable_gap_takes_its_limit(formula, start, mode, precision):
    run = fit(formula, start=start)
    assert (run.mode, run.precision) == (approx(mode, abs=1e-5), approx(np.array(precision), abs=1e-4))


@pytest.mark.parametrize("formula", ["-x^2 - 0.01*abs(x)", "-x^2 - max(0, x)^2"])
def test_a_slight_kink_is_not_taken_for_a_gap(formula):
    assert refusal(formula, start=-1).status == "kink"


def test_a_start_on_the_shoulder_of_a_narrow_peak_leads_to_it():
    x = np.linspace(400, 500, 35)
    data = {"x": x, "y": 0.4 * np.exp(-(((x - 452) / 4) ** 2) / 2) + 0.001}
    run = fit("sum(normal_lpdf(y, a/s*exp(-((x - m)/s)^2/2), 0.007))", data=data, start=[1, 500, 10])
    assert np.abs(run.mode) == approx([1.6, 452, 4], abs=0.02)


def test_a_row_on_which_f_is_never_defined_is_named():
    error = refusal("sum(normal_lpdf(y, a + b*log(x), 1))", data={"x": [2, 1, 0, 4], "y": [1, 2, 3, 4]})
    assert (error.status, "on row 3 of" in str(error)) == ("bad_start", True)


def test_no_advice_that_is_already_followed_and_no_code_in_a_sentence():
    assert "log_density" not in str(refusal("log(-1 - x^2)"))
    assert "transform" not in str(refusal("-x + 0*log(x - 2)", variables={"x": LOG}, start=3))
    assert "_" not in fit("-x^2/2 + x^3/100", start=1).result["message"]


def test_each_variable_gets_its_own_verdict():
    formula = total("(-x#^2/2)", 7) + " + 1.5*y - exp(y) + student_t_lpdf(z, 3, 0, 1)"
    run = prmlfig.laplace(log_density=formula, style={"dpi": 40})
    distances = {name: one["total_variation"] for name, one in run.result["marginals"].items()}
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
