"""Means, noise, predictions and scores, against dense linear algebra and quadrature."""

import csv
import json

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import prmlfig

KNOWN, FITTED = "rbf(x - x', 0.3)", "a^2*rbf(x - x', l)"
NEW = np.array([-0.2, 0.35, 1.4])


def wave(rows=30, seed=0, level=500, noise=0.2):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 1, rows))
    return {"x": x, "y": level + np.sin(6 * x) + noise * rng.normal(size=rows)}


def fit(data, kernel=FITTED, **settings):
    return prmlfig.kernel(data=data, kernel=kernel, figures="none", **settings)


def found_by(data, kernel=FITTED, **settings):
    return fit(data, kernel, **settings).result["predictive"][0]


def rbf(a, b, size=1, length=0.3):
    return size**2 * np.exp(-(np.subtract.outer(a, b) ** 2) / (2 * length**2))


def kriging(x, y, new, sds, design):
    """Rasmussen and Williams 2.42, as the limit that the bordered system solves."""
    terms = design(x).shape[1]
    bordered = np.block([[rbf(x, x) + np.diag(sds**2), design(x)], [design(x).T, np.zeros((terms, terms))]])
    right = np.vstack([rbf(x, new), design(new).T])
    weights = np.linalg.solve(bordered, right)
    return weights[: len(x)].T @ y, np.sqrt(1 - (weights * right).sum(axis=0))


def line(x):
    return np.vander(x, 2)


def test_a_fitted_mean_and_known_errors_give_universal_kriging():
    data = wave() | {"error": np.linspace(0.1, 0.4, 30)}
    predict = {"x": "x", "y": "y", "mean": "c + d*x", "noise": "error", "at": NEW.tolist()}
    found = found_by(data, KNOWN, predict=predict)
    mean, sd = kriging(data["x"], data["y"], NEW, data["error"], line)
    assert (found["at"]["mean"], found["at"]["sd"], found["at"]["low"]) == (approx(mean), approx(sd), None)
    covariance = rbf(data["x"], data["x"]) + np.diag(data["error"] ** 2)
    best = line(data["x"]) @ [found["fitted"]["d"], found["fitted"]["c"]]
    assert found["log_evidence"] == approx(stats.multivariate_normal(best, covariance).logpdf(data["y"]))
    errors = np.sqrt(np.diag(np.linalg.inv(line(data["x"]).T @ np.linalg.solve(covariance, line(data["x"])))))
    assert [np.ptp(found["intervals"][name]) for name in "dc"] == approx(2 * 1.96 * errors, rel=1e-3)


def test_a_shift_of_y_moves_the_mean_and_nothing_else():
    near, far = (found_by(wave(level=level)) for level in (0, 1e6))
    assert far["fitted"] == approx(near["fitted"] | {"mean": near["fitted"]["mean"] + 1e6}, rel=1e-3)
    assert far["log_evidence"] == approx(near["log_evidence"], abs=1e-5)


def test_leaving_one_out_is_conditioning_on_the_other_rows_at_the_fitted_values():
    data = wave(12)
    whole = found_by(data, KNOWN, predict={"mean": "c + d*x", "noise": 0.2})
    x, y, found = data["x"], data["y"], whole["leave_one_out"]
    prior, covariance = line(x) @ [whole["fitted"]["d"], whole["fitted"]["c"]], rbf(x, x) + 0.04 * np.eye(12)
    weights = np.zeros((12, 12))
    for row, rest in enumerate(~np.eye(12, dtype=bool)):
        weights[row, rest] = np.linalg.solve(covariance[rest][:, rest], covariance[row, rest])
    mean = prior + weights @ (y - prior)
    new = stats.norm(mean, np.sqrt(np.diag(covariance - weights @ covariance)))
    inside = (new.ppf(0.025) < y) & (y < new.ppf(0.975))
    assert list(found.values()) == approx([new.logpdf(y).sum(), np.sqrt(np.mean((y - mean) ** 2)), inside.mean()])


def test_new_rows_are_scored_written_and_replayed(tmp_path):
    data, later = wave(), wave(8, seed=1)
    (tmp_path / "later.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(*later.values())))
    predict = {"mean": "c + d*x", "noise": 0.2, "at": str(tmp_path / "later.csv")}
    run = fit(data, KNOWN, predict=predict, formats=["csv"])
    mean, sd = kriging(data["x"], data["y"], later["x"], np.full(30, 0.2), line)
    new = stats.norm(mean, np.hypot(sd, 0.2))
    assert run.result["predictive"][0]["held_out"]["log_density"] == approx(new.logpdf(later["y"]).sum())
    assert run.predict(later["x"])["high"] == approx(new.ppf(0.975))
    run.save(tmp_path / "out")
    rows = list(csv.DictReader((tmp_path / "out" / "predictions.csv").read_text().splitlines()))
    assert [float(row["low"]) for row in rows] == approx(new.ppf(0.025))
    (tmp_path / "later.csv").unlink()
    stored = json.loads((tmp_path / "out" / "result.json").read_text())["predictive"][0]
    assert prmlfig.kernel(tmp_path / "out" / "result.json").result["predictive"][0]["at"]["sd"] == approx(
        stored["at"]["sd"]
    )


def test_noise_that_grows_with_the_input_has_the_best_evidence():
    data = wave(60, level=0, noise=np.exp(np.linspace(-3, 0, 60)))
    x, found = data["x"], found_by(data, KNOWN, predict={"mean": 0, "noise": "exp(c + d*x)"})

    def cost(values):
        return -stats.multivariate_normal(cov=rbf(x, x) + np.diag(np.exp(2 * (line(x) @ values)))).logpdf(data["y"])

    best = optimize.minimize(cost, [3, -3])
    assert [found["fitted"]["d"], found["fitted"]["c"], found["log_evidence"]] == approx([*best.x, -best.fun], abs=2e-3)


def test_the_terms_of_a_sum_are_each_given_the_data():
    data = wave(level=0)
    kernel = {"define": {"slow": KNOWN, "fast": "0.25*rbf(x - x', 0.05)"}, "formula": "slow + fast"}
    run, x = fit(data, kernel, predict={"mean": 0, "noise": 0.2}), data["x"]
    slow, fast = run.result["predictive"][0]["components"]
    between = rbf(x, run.x, 0.5, 0.05)
    solved = np.linalg.solve(rbf(x, x) + rbf(x, x, 0.5, 0.05) + 0.04 * np.eye(30), between)
    assert (slow["label"], fast["label"], fast["mean"]) == ("slow", "fast", approx(data["y"] @ solved))
    assert fast["sd"] == approx(np.sqrt(0.25 - (solved * between).sum(axis=0)))


def test_counts_are_by_laplace_at_the_mode():
    x = np.linspace(0, 1, 15)
    y = np.random.default_rng(0).poisson(np.exp(1 + np.sin(6 * x)))
    found = found_by({"x": x, "y": y}, KNOWN, predict={"likelihood": "poisson", "mean": 1, "at": NEW.tolist()})
    prior = rbf(x, x)
    rate = np.exp(optimize.root(lambda f: f - 1 - prior @ (y - np.exp(f)), np.ones(15)).x)
    volume = np.linalg.slogdet(np.eye(15) + prior * rate)[1]
    evidence = stats.poisson(rate).logpmf(y).sum() - ((y - rate) @ prior @ (y - rate) + volume) / 2
    mean = 1 + rbf(NEW, x) @ (y - rate)
    variance = 1 - (rbf(x, NEW) * np.linalg.solve(prior + np.diag(1 / rate), rbf(x, NEW))).sum(axis=0)
    assert (found["log_evidence"], found["at"]["mean"]) == (approx(evidence), approx(mean))
    assert found["at"]["rate"] == approx(np.exp(mean + variance / 2))
    latent = stats.norm(mean, np.sqrt(variance)).ppf(np.linspace(0, 1, 4001)[1:-1, None])
    below = [stats.poisson(np.exp(latent)).cdf(np.array(found["at"]["high"]) - less).mean(axis=0) for less in (1, 0)]
    assert (below[0] < 0.9755).all() and (below[1] > 0.9745).all()


def test_a_fitted_value_stays_in_its_support():
    found = found_by(wave(), variables={"l": {"start": 0.02, "support": [0.01, 0.05]}})
    assert found["fitted"]["l"] == approx(0.05, rel=1e-2) and found_by(wave())["fitted"]["l"] > 0.1


@pytest.mark.parametrize(
    "data",
    [{name: np.tile(values, 2) for name, values in wave(8).items()}, {"x": range(12), "y": 3 + 2 * np.arange(12)}],
    ids=["repeated rows", "an exact line"],
)
def test_an_evidence_without_a_maximum_is_withheld(data):
    run = fit(data)
    (found,) = run.result["predictive"]
    assert (found["log_evidence"], found["other_optima"], "grows without end" in run.report()) == (None, [], True)


@pytest.mark.parametrize(("noise", "words"), [(0.05, "too narrow"), (2, "too wide"), (0.2, None)])
def test_miscalibrated_bands_are_called_so(noise, words):
    report = fit(wave(200), KNOWN, predict={"mean": 500, "noise": noise}).report()
    assert words in report if words else "miscalibrated" not in report


def test_a_fixed_prior_far_from_the_data_asks_for_a_mean():
    with pytest.raises(prmlfig.InputError, match="mean"):
        fit(wave(), KNOWN, predict={"noise": 0.2})


@pytest.mark.parametrize("scatter", [0, 0.6])
@pytest.mark.parametrize("size", [0.2, 1, 5])
def test_a_scatter_beside_error_bars_of_any_size_is_fitted_and_has_no_sign(size, scatter):
    rng, x = np.random.default_rng(1), np.arange(60.0)
    error = size * rng.uniform(0.3, 0.5, 60)
    y = np.sin(x / 4) + np.hypot(0.7 * error, size * scatter) * rng.normal(size=60)
    predict = {"x": "x", "y": "y", "mean": 0, "noise": "sqrt(error^2 + s^2)"}
    run = prmlfig.kernel(kernel="rbf(x - x', 6)", data={"x": x, "y": y, "error": error}, predict=predict)
    kernel, tried = np.exp(-((x - x[:, None]) ** 2) / 72), np.linspace(0, size, 101)
    logs = [stats.multivariate_normal(cov=kernel + np.diag(error**2 + s * s)).logpdf(y) for s in tried]
    with np.errstate(all="ignore"):
        fitted, interval = run.computed.numbers[0].fitted["s"], run.computed.numbers[0].intervals["s"]
    assert fitted == approx(tried[np.argmax(logs)], abs=0.01 * size * bool(scatter))
    assert 0 < interval[0] < fitted if scatter else interval is None


@pytest.mark.parametrize(
    ("noise", "unit", "truth", "sd"),
    [
        ("exp(c + d*w + f*w^2)", 100, [-2, 0.05, -5e-4], lambda w, c, d, f: np.exp(c + d * w + f * w * w)),
        ("sqrt(c^2 + (f*w)^2)", 1e-3, [0.1, 800], lambda w, c, f: np.hypot(c, f * w)),
        ("c + exp(f)*w", 1e3, [0.1, -7], lambda w, c, f: c + np.exp(f) * w),
    ],
)
def test_a_noise_formula_is_fitted_with_its_signs_and_intervals(noise, unit, truth, sd):
    rng, x = np.random.default_rng(2), np.arange(80.0)
    w = unit * rng.random(80)
    y = np.sin(x / 4) + sd(w, *truth) * rng.normal(size=80)
    predict = {"x": "x", "y": "y", "mean": 0, "noise": noise}
    run = prmlfig.kernel(kernel="rbf(x - x', 6)", data={"x": x, "y": y, "w": w}, predict=predict)
    (found,), kernel = run.result["predictive"], np.exp(-((x - x[:, None]) ** 2) / 72)

    def loss(shares):
        return -stats.multivariate_normal(cov=kernel + np.diag(sd(w, *shares * truth) ** 2)).logpdf(y)

    best = truth * optimize.minimize(loss, np.ones(len(truth)), method="Nelder-Mead").x
    assert list(found["fitted"].values()) == approx(best, rel=0.01)
    assert all(low < value < high for (low, high), value in zip(found["intervals"].values(), best))
