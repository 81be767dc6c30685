import numpy as np
import pytest
from pytest import approx
from scipy import stats

import prmlfig
from prmlfig.laplace.reference.summary import from_sample

GROUPS = {
    "g": ["b", "a", "b", "c", "a", "b"],
    "k": [10, 2, 2, 10, 1.5, 2],
    "x": [0, 1, 2, 3, 4, 5],
    "y": [1, 3, 2, 7, 6, 4],
}
LEVELS = [0.025, 0.25, 0.5, 0.75, 0.975]


def fit(formula, data=GROUPS, **settings):
    return prmlfig.laplace(log_density=formula, data=data, **{"figures": "none"} | settings)


@pytest.mark.parametrize("others", ["", " - u^2", " - u^2 - v^2"])
def test_marginals_are_on_the_original_scale(others):
    define = {"square": "r^2", "large": "r > 3", "ratio": "1/log(r)"}
    run = fit(f"gamma_lpdf(r, 5, 2){others}", None, variables={"r": {"transform": "log"}}, define=define)
    found, slack = run.result["marginals"], 0.03 if "v" in others else 0.003
    for key, family in (("p", stats.gamma(5, scale=0.5)), ("q", stats.lognorm(5**-0.5, scale=2.5))):
        assert [found["r"][key]["mean"], found["r"][key]["sd"]] == approx([family.mean(), family.std()], rel=slack)
        assert found["r"][key]["quantiles"] == approx(family.ppf(LEVELS), rel=slack)
        assert found["square"][key]["quantiles"] == approx(family.ppf(LEVELS) ** 2, rel=0.05)
        assert found["large"][key]["mean"] == approx(family.sf(3), abs=0.01)
        assert found["ratio"][key]["mean"] is None
        assert stats.kstest(run.draws(3000, of=key)["r"], family.cdf).statistic < 0.03
    assert found["square"]["total_variation"] == approx(found["r"]["total_variation"], abs=0.015)
    assert run.result["log_f_mode"] + run.result["log_occam_factor"] == approx(run.log_z_laplace)


def test_a_definition_with_an_index_is_reported_for_each_level():
    run = fit(
        "sum(normal_lpdf(y, t, 1))", define={"t": "2*a[g]", "gap": 't["a"] - t["b"]', "line": "t*x", "e": "exp(a)"}
    )
    assert list(run.result["marginals"])[3:] == ["t[b]", "t[a]", "t[c]", "gap", "e[b]", "e[a]", "e[c]"]
    assert run.result["marginals"]["gap"]["p"]["mean"] == approx(4.5 - 7 / 3, abs=0.03)


def test_the_table_has_the_digits_that_the_sd_calls_for():
    row = fit("normal_lpdf(t, 2458849.12345, 2e-5)", None).report().splitlines()[3].split()
    assert row[:6] == ["t", "2458849.12345", "2458849.1234500", "0.0000200", "[2458849.1234108,", "2458849.1234892]"]


def test_a_sampled_interval_stops_at_its_error_and_that_covers_the_truth():
    run = prmlfig.laplace(log_density=" + ".join(f"gamma_lpdf(x{i}, 2, 0.01)" for i in range(3)), figures="none")
    found = run.result["marginals"]["x0"]["p"]
    truth = stats.gamma(2, scale=100).ppf([0.025, 0.975])
    ends, errors = np.array(found["quantiles"][::4]), np.array(found["sampling_error"])
    assert 0.1 < errors[0] < 3 < errors[1] < 30
    assert (np.abs(ends - truth) < 1.5 * errors).all()
    assert f"[{ends[0]:.0f}, {round(ends[1], -int(np.log10(errors[1]))):.0f}]" in run.report()


def test_the_near_end_of_a_skewed_interval_does_not_print_as_zero():
    run = prmlfig.laplace(log_density="lognormal_lpdf(x, 5, 2.5)", variables={"x": {"transform": "log"}})
    assert "[1.1, 19900]" in run.report()


def test_other_peaks_are_given_in_the_users_own_units():
    peaks = "log(3*exp(lognormal_lpdf(k, 0, 0.1)) + exp(lognormal_lpdf(k, 3, 0.1)))"
    run = prmlfig.laplace(log_density=peaks, variables={"k": {"transform": "log"}}, figures="none")
    assert "Another peak, at k ≈ 20.09," in run.report()


def test_a_quantiles_sampling_error_is_two_standard_errors():
    count = 20_000
    summary = from_sample(stats.expon.ppf((np.arange(count) + 0.5) / count), np.full(count, 1 / count))
    densities = stats.expon.pdf(stats.expon.interval(0.95))
    assert summary.sampling_error == approx(2 * np.sqrt(0.025 * 0.975 / count) / densities, rel=0.02)


def test_a_skewed_sd_is_given_although_few_draws_decide_it():
    rng = np.random.default_rng(3)
    values = np.append(rng.gamma(8, size=19_999), 62)  # that draw holds 2% of the variance
    assert from_sample(values, np.full(len(values), 1 / len(values))).sd == pytest.approx(8**0.5, rel=0.02)


def test_every_missing_number_has_its_reason():
    run = prmlfig.laplace(log_density="student_t_lpdf(x, 2, 0, 1)", define={"root": "sqrt(x - 1)"}, figures="none")
    reasons = run.result["check"]["reasons"]
    assert run.result["marginals"]["x"]["p"]["sd"] is None and "too heavy" in reasons["marginals.x.p.sd"]
    assert {"marginals.root.p", "marginals.root.q", "marginals.root.mode"} <= reasons.keys() == run.check.reasons.keys()
    assert all(f"n/a: {reason}." in run.report() for reason in reasons.values())
