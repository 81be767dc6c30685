import numpy as np
import pytest
from helpers import lines
from processes import RBF, fit, log_evidence, moments, raw_incomes, rbf, sine
from pytest import approx
from scipy import integrate, optimize, special, stats

import prmlfig
from prmlfig.config.flags import settings_from
from prmlfig.config.schema import KernelConfig, validate
from prmlfig.errors import InputError
from prmlfig.kernels.model import build_model


def matern(nu):
    return lambda d: 2 ** (1 - nu) / special.gamma(nu) * (r := np.sqrt(2 * nu) * abs(d) / 0.7) ** nu * special.kv(nu, r)


NAMED = {
    "rbf(x - x', 0.7)": lambda d: stats.norm.pdf(d / 0.7) / stats.norm.pdf(0),
    "matern12(x - x', 0.7)": matern(0.5),
    "matern32(x - x', 0.7)": matern(1.5),
    "matern52(x - x', 0.7)": matern(2.5),
    "periodic(x - x', 0.7, 0.9)": lambda d: np.exp((np.cos(2 * np.pi * d / 0.9) - 1) / 0.49),
    "rational_quadratic(x - x', 0.7, 3)": lambda d: stats.t.pdf(d / 0.7 * (5 / 6) ** 0.5, 5) / stats.t.pdf(0, 5),
}


@pytest.mark.parametrize("formula", NAMED)
def test_the_named_kernels(formula):
    run = prmlfig.kernel(kernel=formula, xprime=0.123)
    assert (run.status, run.kernels[0].slices[0]) == ("ok", approx(NAMED[formula](run.x - 0.123)))


@pytest.mark.parametrize("rows", [12, 400])
def test_regression_is_equations_6_66_to_6_69_at_the_greatest_evidence(rows):
    data = sine(rows, seed=1)
    run = fit(data, predict={"mean": 0})
    (found,) = run.result["predictive"]
    values = list(found["fitted"].values())
    best = optimize.minimize(lambda logs: -log_evidence(data, *np.exp(logs)), np.log(values) + 0.1, method="L-BFGS-B")
    assert [found["log_evidence"], log_evidence(data, *values)] == approx([-best.fun] * 2, abs=1e-4)
    assert np.array([found["mean"], found["sd"]]) == approx(np.array(moments(data, run.x, *values)), abs=1e-7)


@pytest.mark.parametrize("rows", [25, 350])
@pytest.mark.parametrize("likelihood", ["gaussian", "bernoulli"])
@pytest.mark.parametrize(
    "settings",
    [
        {"kernel": RBF + " + b*x*x'"},
        {"kernel": "a*matern12(x - x', l)"},
        {"basis": {"type": "gaussian", "n": 7, "constant": True}},
        {"basis": {"formula": "sin(i*w*x)/i^p", "n": 60}},
    ],
)
def test_gradients_of_the_evidence_are_exact(settings, likelihood, rows):
    data = sine(rows, noise=0.6)
    data["y"] = 1.0 * (data["y"] > 0) if likelihood == "bernoulli" else data["y"]
    tree = settings_from(
        "kernel",
        {},
        [((key,), value) for key, value in (settings | {"data": data, "predict": {"likelihood": likelihood}}).items()],
    ).tree
    evidence = build_model(validate(KernelConfig, tree)).entries[0].evidence
    at = np.linspace(-0.3, -1.2, len(evidence.hyperparameters))
    differences = [(evidence.value(at + step) - evidence.value(at - step)) / 2e-4 for step in 1e-4 * np.eye(len(at))]
    assert evidence(at)[1] == approx(differences, rel=1e-3, abs=2e-3)


@pytest.mark.parametrize(("x_unit", "x_origin", "y_unit"), [(1e-9, 0, 1e6), (86400e3, 1.7e12, 1e-5)])
@pytest.mark.parametrize("formula", [RBF, "v*exp(-theta*(x - x')^2/2)"])
def test_the_fit_does_not_depend_on_the_units(formula, x_unit, x_origin, y_unit):
    data = sine(30)
    plain, scaled = fit(data), fit({"x": x_origin + x_unit * data["x"], "y": y_unit * data["y"]}, formula)
    assert scaled.computed.numbers[0].log_evidence == approx(
        plain.computed.numbers[0].log_evidence - 30 * np.log(y_unit), abs=1e-4
    )


def test_no_noise_interpolates_or_names_the_rows():
    found = fit(
        {"x": [0, 0.5, 0.5, 1], "y": [1, 3, 3, 2]}, "rbf(x - x', 0.3)", predict={"noise": 0}, range=[0, 1], grid=3
    ).result["predictive"][0]
    assert (found["mean"], found["sd"]) == (approx([1, 3, 2]), approx([0, 0, 0], abs=1e-7))
    with pytest.raises(InputError, match="rows 2, 3 have the same input"):
        fit({"x": [0, 0.5, 0.5, 1], "y": [1, 3, 4, 2]}, predict={"noise": 0})
    with pytest.raises(InputError, match="too smooth to pass through row"):
        fit(sine(40), "rbf(x - x', 1)", predict={"noise": 0})


def test_a_basis_is_the_kernel_of_its_functions_over_alpha():
    data, settings = sine(30), {"range": [0, 1], "figures": "none"}
    basis = fit(
        data,
        basis={"type": "polynomial", "n": 2, "constant": True, "scale": "3*n"},
        predict={"alpha": 2, "mean": "mean(y) + x"},
        **settings,
    )
    kernel = fit(data, "3*(1 + x*x' + (x*x')^2)", predict={"mean": "mean(y) + x"}, **settings)
    for key in ("log_evidence", "mean", "sd", "fitted"):
        assert basis.result["predictive"][0][key] == approx(kernel.result["predictive"][0][key], abs=1e-4)


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), ("no", "yes")])
def test_two_classes_are_equations_6_87_to_6_90(labels):
    x, t = sine(40)["x"], 1.0 * (sine(40, noise=0.8)["y"] > 0)
    run = fit(
        {"x": x, "t": [labels[int(one)] for one in t]},
        "4*rbf(x - x', 0.2)",
        predict={"likelihood": "bernoulli"},
        grid=7,
    )
    gram, latent = rbf(x, x, 2, 0.2), np.zeros(40)
    for _ in range(30):  # 6.83
        sigma = special.expit(latent)
        w = sigma * (1 - sigma)
        latent = gram @ np.linalg.solve(np.eye(40) + w[:, None] * gram, t - sigma + w * latent)
    psi = t @ latent - np.logaddexp(0, latent).sum() - latent @ (t - sigma) / 2
    (found,), k = run.result["predictive"], rbf(run.x, x, 2, 0.2)
    mean, sd = k @ (t - sigma), np.sqrt(4 - np.diag(k @ np.linalg.solve(np.diag(1 / w) + gram, k.T)))
    assert found["log_evidence"] == approx(psi - np.linalg.slogdet(np.eye(40) + w[:, None] * gram)[1] / 2, abs=1e-5)
    assert np.array([found["mean"], found["sd"]]) == approx(np.array([mean, sd]), abs=1e-3)
    averaged = [
        integrate.quad(lambda a, m=m, s=s: special.expit(a) * stats.norm.pdf(a, m, s), -30, 30)[0]
        for m, s in zip(mean, sd)
    ]
    assert found["probability"] == approx(averaged, abs=1e-4)
    assert lines(run.figure("predictive"), "kernel 1 mean")[0].get_ydata()[[0, -1]] == approx(
        [averaged[0], averaged[-1]], abs=1e-4
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "max(0, 1 - ((x - x')/l)^2)"}, "no valid kernel"),
        ({"predict": {"likelihood": "bernoulli"}}, "row 1, column 'y': two classes"),
        ({"predict": {"x": "z"}}, "'z' is not a column"),
        ({"predict": {"alpha": 1}}, "is for a basis"),
        ({"kernel": "rbf(x - y', l)"}, "unknown name"),
        ({"kernel": "rbf(hypot(x1 - x1', x2 - x2'), l)"}, "needs 3 columns"),
        ({"rows": 1}, "nothing can be fitted"),
        ({"data": sine(6001)}, "limit is 6,000"),
    ],
)
def test_what_cannot_be_fitted_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fit(**{"data": sine(20)} | settings)


def test_a_file_and_a_formula_are_all_that_it_takes(cli, tmp_path):
    rows = "".join(f"{1990 + 30 * x},{y},\n" for x, y in zip(*sine(30).values()))
    (tmp_path / "mine.csv").write_text("Year (AD),CO2 level,note\n" + rows)
    printed = cli("kernel", "--data", "mine.csv", "--kernel", RBF, "--out", "o").stdout
    assert "Regression of CO2 level on Year (AD), from 30 rows" in printed and "predictive.png" in printed
    assert (
        f"{fit(sine(30)).computed.numbers[0].log_evidence:.4f}"
        in cli("kernel", "--config", "o/result.json", "--figures", "none").stdout
    )


@pytest.mark.parametrize("kernel", ["a^2*(1 + x*x')^3", "(1 + x*x')^3"])
def test_a_kernel_that_rounding_would_decide_is_refused(kernel):
    with pytest.raises(prmlfig.InputError, match="Centre and scale the input"):
        prmlfig.kernel(data=raw_incomes(), kernel=kernel, predict={"mean": 0}, figures="none")
