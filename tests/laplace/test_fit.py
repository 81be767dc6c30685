import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import prmlfig
from prmlfig.laplace.iterates import iterate, thinned

CASES = json.loads((Path(__file__).parents[1] / "cases" / "laplace.json").read_text())


def fit(config=None, **settings):
    return prmlfig.laplace(config, figures="none", **settings)


def refusal(**settings):
    with pytest.raises(prmlfig.NoApproximation) as error:
        fit(**settings)
    return error.value


@pytest.mark.parametrize("method", ["newton", "gd", "plain-newton"])
def test_the_articles_example(method):
    run = fit(method=method)
    assert run.mode == approx([np.pi / 2, -np.pi], abs=1e-7)
    assert run.precision == approx(np.diag([5 / 19, 4 / 19]), abs=1e-7)
    assert run.covariance == approx(np.diag([3.8, 4.75]), abs=1e-6)
    assert run.log_z_laplace == approx(3.2331566144, abs=1e-8)
    assert run.check.domain == "window"
    assert np.exp(run.check.log_z) == approx(23.1245117862, rel=1e-9)
    assert 1 - run.check.q_mass_outside == approx(0.7749043089, abs=1e-8)
    assert (run.check.kl, run.check.total_variation) == approx((0.109527, 0.132251), abs=1e-6)


def test_the_articles_gradient_descent():
    run = fit(method="gd")
    assert len(run.trace) == 161
    assert run.trace[0].tolist() == [-1, -0.5]
    assert run.trace[50] == approx([1.5694646072, -3.1320541271], abs=1e-9)
    assert np.linalg.eigvalsh(iterate(run.computed.search.trace, 0).hessian) == approx([-1.65, 0.38], abs=0.005)
    assert [iterate(run.computed.search.trace, step).q is not None for step in range(5)] == [False] * 4 + [True]
    steps = thinned(run.trace, run.computed.search.window, 60)
    assert len(set(steps)) == 60
    assert steps[:20] == list(range(20))
    assert steps[-1] == 160


def test_figure_4_14():
    run = fit("prml-4.14")
    found = [run.mode[0], run.precision[0, 0], np.exp(run.check.log_z), np.exp(run.log_z_laplace)]
    assert found == approx([0.0774795810, 2.5435885342, 1.4511893676, 1.5609077480], abs=1e-8)
    assert [run.check.mean[0], run.check.kl, run.check.total_variation] == approx(
        [0.672800, 0.568743, 0.316668], abs=1e-6
    )
    assert "up to 31.7 percentage points" in run.report()


def test_bioassay():
    run = fit("bioassay")
    assert run.mode == approx([0.846580, 7.748817], abs=1e-6)
    assert run.covariance == approx(np.array([[1.038535, 3.545987], [3.545987, 23.743865]]), abs=1e-5)
    assert (run.log_z_laplace, run.check.log_z) == approx((-2.810590, -2.72878), abs=1e-5)
    assert run.check.mean == approx([1.3147, 11.636], abs=1e-3)
    assert "poor" in run.check.summary


def test_a_proportion_with_and_without_logit():
    plain, logit = fit("proportion"), fit("proportion-logit")
    assert (plain.mode[0], plain.covariance[0, 0] ** 0.5) == approx((2 / 3, 0.157135), abs=1e-6)
    assert (logit.mode[0], logit.covariance[0, 0] ** 0.5) == approx((special.logit(7 / 11), 0.626783), abs=1e-6)
    assert [plain.check.log_z, logit.check.log_z] == approx([special.betaln(7, 4)] * 2)
    q = stats.norm(2 / 3, 0.157135)
    assert plain.check.q_mass_outside == approx(q.sf(1) + q.cdf(0), abs=1e-6)
    assert plain.check.mass_in_95 == approx(np.diff(stats.beta(7, 4).cdf(q.interval(0.95)))[0], abs=1e-6)


@pytest.mark.parametrize("r", [1, 1.5, 7, 4000])
def test_gamma(r):
    settings = {"density": "lambda^(r - 1) * exp(-lambda)", "constants": {"r": r}}
    logged = fit(**settings, variables={"lambda": {"transform": "log"}})
    assert (logged.mode[0], logged.covariance[0, 0]) == approx((np.log(r), 1 / r), abs=1e-9)
    assert (logged.check.log_z, logged.check.mean[0]) == approx((special.gammaln(r), special.digamma(r)), abs=1e-6)
    settings["variables"] = {"lambda": {"support": [0, "inf"]}}
    if r == 1:
        assert refusal(**settings).status == "boundary"
    else:
        run = fit(**settings)
        assert (run.mode[0], run.covariance[0, 0]) == approx((r - 1, r - 1))


STATUSES = {"zero_curvature": "flat", "flat_ridge": "flat", "constant": "flat", "unbounded": "no_maximum boundary"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_hard_cases(case):
    expect, formula = case["expect"], {key: case[key] for key in ("density", "log_density") if key in case}
    variables = {name: {"support": case["support"].get(name)} for name in case["variables"]}
    if "refuse" in expect:
        status = refusal(**formula, variables=variables, start=case["start"]).status
        assert status in STATUSES.get(expect["refuse"], expect["refuse"]).split()
        return
    run = fit(**formula, variables=variables, start=case["start"])
    true = min(expect.get("modes", [expect]), key=lambda one: np.abs(run.mode - one["mode"]).max())
    root = np.linalg.cholesky(true["precision"])
    assert np.abs(root.T @ (run.mode - true["mode"])).max() < 1e-5
    assert root.T @ run.covariance @ root == approx(np.eye(len(root)), abs=1e-4)
    assert run.log_z_laplace == approx(true["log_z_laplace"], abs=1e-4)
    if expect.get("log_z_exact") is not None:
        assert run.check.log_z == approx(expect["log_z_exact"], abs=1e-5 + 4 * run.check.log_z_error)


@pytest.mark.parametrize(("seed", "size"), list(enumerate([1, 1, 1, 2, 2, 2, 2, 3, 5, 12, 50])))
def test_random_gaussians_at_any_scale(seed, size):
    rng = np.random.default_rng(seed)
    scales = 10 ** rng.uniform(-6, 6, size)
    mean, links = scales * rng.normal(0, 30, size), rng.uniform(-0.9, 0.9, size)
    z = [f"((x{i} - ({mean[i]:.17g}))/{scales[i]:.17g})" for i in range(size)]
    run = fit(log_density="".join(f"-({z[i]} + ({links[i]:.17g})*{z[i - 1] if i else 0})^2/2" for i in range(size)))
    root = np.eye(size) + np.diag(links[1:], -1)
    assert (run.mode - mean) / scales == approx(0, abs=1e-7)
    assert run.precision * np.outer(scales, scales) == approx(root.T @ root, abs=1e-8)
    log_z = size / 2 * np.log(2 * np.pi) + np.log(scales).sum()
    assert run.log_z_laplace == approx(log_z, abs=1e-8)
    assert run.check.log_z == approx(log_z, abs=1e-7 + 4 * run.check.log_z_error)
    assert run.check.total_variation < 1e-5
    assert run.check.mass_in_95 == approx(0.95, abs=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_known_families_under_shifts_and_scalings(seed):
    rng = np.random.default_rng(seed)
    scale, a, b = 10 ** rng.uniform(-5, 5), *rng.uniform(4, 30, 2)
    shift = scale * rng.normal(0, 100)
    z = "((x - m)/s)"
    for text, family, mode in [
        (f"gamma_lpdf({z}, a, 1)", stats.gamma(a), a - 1),
        (f"beta_lpdf({z}, a, b)", stats.beta(a, b), (a - 1) / (a + b - 2)),
        (f"student_t_lpdf({z}, a, 0, 1)", stats.t(a), 0),
    ]:
        run = fit(
            log_density=text, constants={"m": shift, "s": scale, "a": a, "b": b}, start=shift + scale * family.ppf(0.01)
        )
        assert (run.mode[0] - shift) / scale == approx(mode, abs=1e-7)
        assert run.check.log_z == approx(np.log(scale), abs=1e-6)
        assert (run.check.mean[0] - shift) / scale == approx(family.mean(), abs=1e-5)
        assert run.check.covariance[0, 0] / scale**2 == approx(family.var(), rel=1e-4)


def test_range_and_grid_change_no_number():
    first, second = fit("bioassay"), fit("bioassay", grid=9, variables={"a": {"range": [5, 6]}})
    assert all(first.result[key] == second.result[key] for key in ("mode", "precision", "check", "trace"))


def test_regression_on_many_rows_matches_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(3, 1, 20_000)
    y, design = 1 + 2 * x + rng.normal(size=len(x)), np.column_stack([np.ones(len(x)), x])
    run = fit(log_density="sum(normal_lpdf(y, a + b*x, 1))", data={"x": x, "y": y})
    assert run.mode == approx(np.linalg.lstsq(design, y)[0])
    assert run.precision == approx(design.T @ design)
    assert run.check.log_z == approx(run.log_z_laplace, abs=1e-6)
