"""Whole models with `latent`, against closed forms, quadrature and other programs."""

from typing import NamedTuple

import numpy as np
import pytest
import yaml
from scipy import special, stats

import prmlfig
from prmlfig.config import examples
from prmlfig.config.schema import LaplaceConfig
from prmlfig.laplace.latent.search import first_search
from prmlfig.laplace.model import build_model

LOG = {"transform": "log"}
POSITIVE = {"support": [0, np.inf]}
EFFECTS, SE = np.array([[28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]])  # of the eight schools
CLINICS = np.genfromtxt(examples.FOLDER / "clinics.csv", delimiter=",", names=True, dtype=None)
CLINIC = np.unique(CLINICS["clinic"], return_inverse=True)[1]


class Peak(NamedTuple):
    mode: dict[str, float]
    log_f: float
    covariance: np.ndarray


def fit(log_density, data, latent, **settings):
    return prmlfig.laplace(log_density=log_density, data=data, latent=latent, figures="none", **settings)


def peak_of(log_density, data, latent, **settings):
    """The search alone, without the check, which takes most of a run's time."""
    config = LaplaceConfig(log_density=log_density, data=data, latent=latent, **settings)
    with np.errstate(all="ignore"):
        model = build_model(config)
        search = first_search(model.target, model.latent)
        assert search.diagnosis.status == "ok"
        end = search.trace.end
        return Peak(dict(zip(model.names, end.u)), -end.energy, end.gaussian.covariance)


def same(codes):
    return np.equal.outer(codes, codes)


def assert_is_the_peak_of(log_likelihood, peak):
    """The same height, no slope, and the same curvature."""

    def along(step):
        return log_likelihood(**dict(zip(peak.mode, np.add([*peak.mode.values()], step))))

    steps = 0.01 * np.linalg.cholesky(peak.covariance).T
    up, down = (np.array([along(sign * step) for step in steps]) - along(0) for sign in (1, -1))
    assert peak.log_f == pytest.approx(along(0), abs=1e-6)
    assert (up - down) / 0.02 == pytest.approx(0, abs=2e-3)
    assert (up + down) / 0.01**2 == pytest.approx(-1, abs=0.01)


@pytest.mark.parametrize("is_nested", [True, False], ids=["nested", "crossed"])
def test_two_factors_give_the_gaussian_likelihood(is_nested):
    rng = np.random.default_rng(0)
    g = np.arange(96) // 12
    h = np.arange(96) // 4 if is_nested else rng.permutation(96) % 7
    y = 5 + 2 * rng.normal(size=8)[g] + rng.normal(size=24)[h] + 0.5 * rng.normal(size=96)
    model = "sum(normal_lpdf(y, a + u[g] + v[h], sigma)) + sum(normal_lpdf(u, 0, s)) + sum(normal_lpdf(v, 0, t))"

    def log_likelihood(a, s, t, sigma):
        return stats.multivariate_normal.logpdf(y - a, cov=s**2 * same(g) + t**2 * same(h) + sigma**2 * np.eye(96))

    assert_is_the_peak_of(log_likelihood, peak_of(model, {"y": y, "g": g, "h": h}, ["u", "v"]))


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1000, 1e-3), (1e5, 100)])
def test_a_spread_is_found_from_a_start_that_is_far_off(offset, unit):
    """On the way from there the spread collapses, and the likelihood is level at a spread of 0."""
    rng = np.random.default_rng(0)
    g, x = np.arange(90) // 6, 175 + 10 * (np.arange(90) % 6)
    y = unit * (offset + 0.16 * x + 6 * rng.normal(size=15)[g] + 4.5 * rng.normal(size=90))
    model = "sum(normal_lpdf(y, a + b*x + u[g], sigma)) + sum(normal_lpdf(u, 0, s))"

    def log_likelihood(a, b, s, sigma):
        return stats.multivariate_normal.logpdf(y - a - b * x, cov=s**2 * same(g) + sigma**2 * np.eye(90))

    assert_is_the_peak_of(log_likelihood, peak_of(model, {"y": y, "x": x, "g": g}, ["u"]))


@pytest.mark.parametrize(("height", "centre"), [("(top + u[g])", "0"), ("u[g]", "top")])
def test_a_growth_curve_needs_no_starts(height, centre):
    rng, g, age = np.random.default_rng(0), np.arange(48) // 8, np.tile(np.linspace(100, 1600, 8), 6)
    y = rng.normal(rng.normal(200, 30, 6)[g] * special.expit((age - 700) / 350), 8)
    text = f"sum(normal_lpdf(y, {height}*sigmoid((age - m)/w), sigma)) + sum(normal_lpdf(u, {centre}, s))"
    peak = peak_of(text, {"g": g, "age": age, "y": y}, "u")

    def log_likelihood(m, s, sigma, top, w):
        curve = special.expit((age - m) / w)
        covariance = s**2 * same(g) * np.outer(curve, curve) + sigma**2 * np.eye(48)
        return stats.multivariate_normal(top * curve, covariance).logpdf(y)

    assert_is_the_peak_of(log_likelihood, peak)
    assert peak.mode["m"] == pytest.approx(700, rel=0.1)


def test_correlated_slopes_give_the_gaussian_likelihood_and_lme4s_fit():
    plant, week, height = np.loadtxt(examples.FOLDER / "seedlings.csv", delimiter=",", skiprows=1).T
    design = np.column_stack([np.ones_like(week), week])

    def log_likelihood(a, b, r, s0, s1, sigma):
        between = design @ [[s0**2, r * s0 * s1], [r * s0 * s1, s1**2]] @ design.T
        return stats.multivariate_normal.logpdf(height, a + b * week, same(plant) * between + sigma**2 * np.eye(108))

    peak = peak_of(**yaml.safe_load(examples.standalone(examples.find("random-slopes"))))
    assert_is_the_peak_of(log_likelihood, peak)
    # lme4 2.0.6: lmer(height ~ week + (week|plant), REML = FALSE)
    lme4 = {"a": 10.00873, "b": 2.82762, "r": 0.590, "s0": 1.65906, "s1": 0.98664, "sigma": 1.01982}
    assert peak.mode == pytest.approx(lme4, abs=1e-3)
    assert peak.log_f == pytest.approx(-205.61053, abs=1e-4)


def test_a_chain_gives_the_likelihood_of_its_differences():
    rng = np.random.default_rng(1)
    y, time = rng.normal(rng.normal(size=60).cumsum()), np.arange(60)
    model = "sum(normal_lpdf(y, level[t], sigma) + (t > 0)*normal_lpdf(level[t], level[before], s))"
    peak = peak_of(model, {"y": y, "t": time, "before": np.maximum(time - 1, 0)}, ["level"])
    differences = np.diff(np.eye(60), axis=0)

    def log_likelihood(s, sigma):
        covariance = s**2 * np.eye(59) + sigma**2 * differences @ differences.T
        return stats.multivariate_normal.logpdf(np.diff(y), cov=covariance)

    assert_is_the_peak_of(log_likelihood, peak)


def by_laplace(rows, group, s):
    """ln ∫ ∏ rows × N(u | 0, s) du. `rows` gives each row's log density, slope and curvature at its level's u."""
    u = np.zeros(group.max() + 1)
    for _ in range(20):
        value, slope, curvature = (np.bincount(group, part) for part in rows(u[group]))
        u += np.clip((slope - u / s**2) / (precision := curvature + 1 / s**2), -1, 1)
    return (value + stats.norm.logpdf(u, 0, s) + np.log(2 * np.pi / precision) / 2).sum()


def by_quadrature(rows, group, s):
    grid, step = np.linspace(-7 * s, 7 * s, 121, retstep=True)
    values = np.array([np.bincount(group, rows(u)[0]) for u in grid]) + stats.norm.logpdf(grid, 0, s)[:, None]
    return (special.logsumexp(values, axis=0) + np.log(step)).sum()


def binary_rows(a, b):
    def rows(u):
        y, p = CLINICS["cured"], special.expit(a + b * CLINICS["dose"] + u)
        return np.log(np.where(y, p, 1 - p)), y - p, p * (1 - p)

    return rows


@pytest.mark.parametrize(
    ("effect", "prior"), [("u[clinic]", "s"), ("s*u[clinic]", "1")], ids=["centred", "non-centred"]
)
def test_binary_rows_give_laplaces_likelihood_and_glmmtmbs_fit(effect, prior):
    model = f"sum(bernoulli_logit_lpmf(cured, a + b*dose + {effect})) + sum(normal_lpdf(u, 0, {prior}))"
    peak = peak_of(model, str(examples.FOLDER / "clinics.csv"), ["u"], variables={"s": POSITIVE})
    assert_is_the_peak_of(lambda a, b, s: by_laplace(binary_rows(a, b), CLINIC, s), peak)
    # glmmTMB 1.1.14: cured ~ dose + (1|clinic), family = binomial
    assert [*peak.mode.values(), peak.log_f] == pytest.approx([-1.0749, 0.7109, 1.3216, -110.4170], abs=2e-4)
    assert np.sqrt(np.diag(peak.covariance))[:2] == pytest.approx([0.44271, 0.16019], abs=2e-4)


def test_the_inner_step_is_judged_against_the_true_integral():
    model = "sum(bernoulli_logit_lpmf(cured, -1 + 0.7*dose + u[clinic])) + sum(normal_lpdf(u, 0, s))"
    run = fit(
        f"{model} + lognormal_lpdf(s, 0, 1)",
        str(examples.FOLDER / "clinics.csv"),
        ["u"],
        variables={"s": LOG},
        marginals=["s"],
    )
    rows, (logs, step) = binary_rows(-1, 0.7), np.linspace(-1.5, 1.5, 61, retstep=True)
    nested, true = (
        np.exp([integral(rows, CLINIC, s) for s in np.exp(logs)]) * stats.norm.pdf(logs) * step
        for integral in (by_laplace, by_quadrature)
    )
    s, found = np.exp(run.mode[0]), run.result["approximations"]["nested"]
    assert run.check.latent_gap == pytest.approx(by_quadrature(rows, CLINIC, s) - by_laplace(rows, CLINIC, s), abs=2e-3)
    assert [found["log_z"], run.check.log_z] == pytest.approx(np.log([nested.sum(), true.sum()]), abs=5e-3)
    assert found["total_variation"] == pytest.approx(abs(nested / nested.sum() - true / true.sum()).sum() / 2, abs=3e-3)


def crossed_counts():
    rng = np.random.default_rng(2)
    g, h, hours = np.arange(120) % 20, np.arange(120) // 20, rng.integers(1, 4, 120)
    k = rng.poisson(hours * np.exp(0.8 * rng.normal(size=20)[g] + 0.7 * rng.normal(size=6)[h]))
    return {"k": k, "g": g, "h": h, "hours": hours}


def test_crossed_counts_with_an_offset_give_glmmtmbs_fit():
    rows = "sum(poisson_lpmf(k, exp(a + log(hours) + u[g] + v[h])))"
    peak = peak_of(f"{rows} + sum(normal_lpdf(u, 0, s)) + sum(normal_lpdf(v, 0, t))", crossed_counts(), ["u", "v"])
    # glmmTMB 1.1.14: k ~ offset(log(hours)) + (1|g) + (1|h), family = poisson
    assert [*peak.mode.values(), peak.log_f] == pytest.approx([-0.33448, 0.92009, 0.31875, -204.46445], abs=2e-4)


@pytest.fixture(scope="module")
def rates():
    """Counts with gamma rates, whose true marginal is negative binomial; with that posterior of b on a grid."""
    k, hours = np.array([0, 3, 1, 9, 0, 2, 14, 1]), np.array([2, 3, 1, 4, 5, 2, 6, 3])
    model = "sum(poisson_lpmf(k, rate[row]*hours)) + sum(gamma_lpdf(rate, 1, b)) + exponential_lpdf(b, 1)"
    run = fit(model, {"k": k, "hours": hours}, ["rate"], variables={"rate": LOG, "b": LOG})
    b, step = np.linspace(1e-4, 12, 6000, retstep=True)
    f = np.exp(stats.nbinom.logpmf(k, 1, b[:, None] / (b[:, None] + hours)).sum(axis=1) - b) * step
    return run, k, hours, b, f


def test_gamma_rates_are_off_by_stirlings_formula(rates):
    run, k, _, b, f = rates
    shape = k + 1
    gap = (special.gammaln(shape) - (shape - 0.5) * np.log(shape) + shape - np.log(2 * np.pi) / 2).sum()
    assert run.result["check"]["latent_gap"] == pytest.approx(gap, abs=2e-3)
    assert run.check.log_z == pytest.approx(np.log(f.sum()), abs=5e-3)
    assert run.log_evidence == pytest.approx(np.log(f.sum()), abs=5e-3)
    assert run.result["approximations"]["nested"]["log_z"] == pytest.approx(np.log(f.sum()) - gap, abs=5e-3)
    assert run.result["approximations"]["nested"]["total_variation"] < 3e-3  # the gap does not depend on b
    assert run.result["marginals"]["b"]["p"]["mean"] == pytest.approx(np.average(b, weights=f), rel=5e-3)


def test_a_level_that_is_not_gaussian_is_drawn_from_the_truth(rates):
    run, k, hours, b, f = rates
    draws = run.draws(20_000)
    for level in (0, 6):
        mean = np.average((k[level] + 1) / (b + hours[level]), weights=f)
        assert draws[f"rate[{level + 1}]"].mean() == pytest.approx(mean, rel=0.04)
        assert run.result["marginals"][f"rate[{level + 1}]"]["p"]["mean"] == pytest.approx(mean, rel=0.04)


@pytest.fixture(scope="module")
def schools():
    return prmlfig.laplace(
        "schools-latent",
        define={"lead": 'theta["A"] - theta["C"]', "excess": "theta[school] - mu"},
        approximations=["laplace", "moments"],
        figures="none",
    )


@pytest.fixture(scope="module")
def true_schools():
    """On a grid of mu and ln tau: f times each cell's area, mu, and each school's conditional mean and variance."""
    y, s = EFFECTS, SE
    mu, tau = np.meshgrid(np.arange(-15, 25, 0.25), np.exp(np.arange(-12, 5, 0.1)))
    mu, tau = mu.reshape(-1, 1), tau.reshape(-1, 1)
    priors = stats.norm.pdf(mu, 0, 5) * stats.cauchy.pdf(tau, 0, 5) * tau
    f = stats.norm.pdf(y, mu, np.hypot(s, tau)).prod(axis=1) * priors[:, 0] * 0.025
    share = tau**2 / (tau**2 + s**2)
    return f, mu[:, 0], mu + share * (y - mu), share * s**2


def test_the_evidence_takes_the_cauchy_as_half_of_one(schools, true_schools):
    assert schools.log_evidence == pytest.approx(np.log(2 * true_schools[0].sum()), abs=2e-3)


def test_levels_and_definitions_carry_the_other_variables_uncertainty(schools, true_schools):
    f, mu, means, variances = true_schools
    draws = schools.draws(20_000)
    for name, mean, variance in (
        ("theta[A]", means[:, 0], variances[:, 0]),
        ("lead", means[:, 0] - means[:, 2], variances[:, 0] + variances[:, 2]),
        ("excess[G]", means[:, 6] - mu, variances[:, 6]),
    ):
        centre = np.average(mean, weights=f)
        true = [centre, np.sqrt(np.average(variance + (mean - centre) ** 2, weights=f))]
        p = schools.result["marginals"][name]["p"]
        assert [p["mean"], p["sd"]] == pytest.approx(true, abs=0.3)
        assert [draws[name].mean(), draws[name].std()] == pytest.approx(true, abs=0.3)
    assert draws["lead"] == pytest.approx(draws["theta[A]"] - draws["theta[C]"])


def test_other_approximations_are_of_the_variables_that_are_left(schools, true_schools):
    f, mu, *_ = true_schools
    assert schools.result["approximations"]["moments"]["mean"][0] == pytest.approx(np.average(mu, weights=f), abs=0.02)
    assert schools.result["approximations"]["nested"]["total_variation"] == pytest.approx(0, abs=1e-6)


def test_levels_are_given_the_other_variables_at_their_mode(schools):
    mu, tau = schools.mode[0], np.exp(schools.mode[1])
    share, levels = tau**2 / (tau**2 + SE**2), schools.result["latent"]["theta"]
    assert levels["levels"] == list("ABCDEFGH")
    assert levels["mode"] == pytest.approx(mu + share * (EFFECTS - mu))
    assert levels["sd"] == pytest.approx(SE * np.sqrt(share))
    assert schools.check.latent_gap == 0


def test_a_result_replays(rates, tmp_path):
    rates[0].save(tmp_path)
    assert prmlfig.laplace(tmp_path / "result.json").result == rates[0].result


def test_latent_itself_can_vary():
    y = np.array([3.0, -2])
    joint, nested = prmlfig.laplace(
        log_density="sum(normal_lpdf(y, s*z[row], 1)) + sum(normal_lpdf(z, 0, 1)) + lognormal_lpdf(s, 0, 0.3)",
        data={"y": y},
        variables={"s": LOG},
        vary={"key": "latent", "values": ["none", ["z"]]},
        figures="none",
    ).result["series"]
    assert [joint["label"], nested["label"]] == ["none", "z"]
    assert [joint["variables"], nested["variables"]] == [["s", "z[1]", "z[2]"], ["s"]]
    z = stats.lognorm(0.3).expect(lambda s: stats.norm.pdf(y, 0, np.hypot(s, 1)).prod())
    assert [joint["check"]["log_z"], nested["check"]["log_z"]] == pytest.approx([np.log(z)] * 2, abs=0.02)


def test_under_q_the_levels_leave_out_its_mass_beyond_a_bound():
    model = "sum(normal_lpdf(y, u[row], 1)) + sum(normal_lpdf(u, 0, sqrt(v))) + gamma_lpdf(v, 2, 1)"
    run = fit(model, {"y": [1, -1, 0]}, ["u"], define={"root": "sqrt(u[row])"})
    q = stats.norm(run.mode[0], np.sqrt(run.covariance[0, 0]))
    assert q.cdf(0) > 0.1
    shrinkage = q.expect(lambda v: v / (1 + v), lb=0, conditional=True)
    assert run.result["marginals"]["u[1]"]["q"]["mean"] == pytest.approx(shrinkage, abs=0.03)
    assert "n/a: each of root[1], root[2], root[3] is undefined on part of q's mass." in run.report()


def test_the_table_has_only_the_levels_asked_for_of_many_and_an_exact_step_has_one_distance():
    model = "sum(normal_lpdf(y, m + u[row], 1)) + sum(normal_lpdf(u, 0, 1))"
    run = fit(model, {"y": np.arange(13.0)}, ["u"], marginals=["m", "u[5]"])
    report = run.report()
    assert [line.split()[0] for line in report.splitlines() if "u[" in line] == ["u[5]"]
    assert "Each level of u is in result.json" in report
    assert "u[13]" in run.result["marginals"]
    assert "Against the nested posterior" not in report


def test_a_likeliest_sd_of_zero_is_a_boundary():
    data = {"g": np.arange(24) // 4, "y": np.tile([-1.0, 1, -2, 2], 6) + np.arange(24) / 100}
    with pytest.raises(prmlfig.NoApproximation, match="prior") as refusal:
        fit("sum(normal_lpdf(y, a + u[g], sigma)) + sum(normal_lpdf(u, 0, s))", data, ["u"])
    assert refusal.value.status == "boundary"
    assert "--latent" not in str(refusal.value)
