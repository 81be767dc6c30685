import numpy as np
import pytest
from pytest import approx
from scipy import integrate

import prmlfig
from prmlfig.laplace import modes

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


COUNTS = "sum(lgamma(y + r) - lgamma(r) + r*log(r/(r + m)) + y*log(m/(r + m))) - log(r) - log(m)"


def test_rounding_far_out_makes_no_higher_peak_and_no_boundary():
    variables = {"m": LOG, "r": LOG}
    run = fit(f"{COUNTS} + normal_lpdf(log(r), 0, 3)", data={"y": [0, 1, 9, 4, 7, 2, 12, 3]}, variables=variables)
    assert "local" not in run.report()
    error = refusal(COUNTS, data={"y": [5, 6, 6, 7, 5, 6]}, variables=variables)
    assert (error.status, "r rises" in str(error)) == ("no_maximum", True)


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
        ("log((1 - cos(x - 0.7))/(x - 0.7)^2) - (x - 0.7)^2", 1, [0.7], [[13 / 6]]),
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
