import numpy as np
import pytest
from helpers import numbers_in, table_rows
from pytest import approx

import prmlfig
from prmlfig.laplace.scores import Check


def fit(config=None, **settings):
    return prmlfig.laplace(config, figures="none", **settings)


@pytest.mark.parametrize(
    ("distance", "grade"), [(0.019, "excellent"), (0.021, "good"), (0.051, "fair"), (0.149, "fair"), (0.151, "poor")]
)
def test_grades(distance, grade):
    assert Check("quadrature", "support", total_variation=distance).grade == grade


def test_the_table_has_each_number_under_its_heading():
    rows = [row.split() for row in fit(density="x^5*exp(-x)").report().splitlines()]
    assert ["x", "5", "5.00", "2.24", "[0.62,", "9.38]", "6.00", "2.45", "[2.20,", "11.67]"] in [
        row[:10] for row in rows
    ]
    assert ["ln", "Z", "by", "Laplace", f"{5 * np.log(5) - 5 + np.log(10 * np.pi) / 2:.5f}"] in rows
    assert ["true", "ln", "Z", f"{np.log(120):.5f}"] in [row[:4] for row in rows]


def test_another_peak_is_compared_by_height_and_by_mass():
    run = fit(density="exp(-x^2/2) + 0.5*exp(-(x - 40)^2/18)")
    assert "at x ≈ 40, has 0.5 times this one's height and about 1.5 times its mass" in run.report()
    (peak,) = run.result["other_peaks"]
    assert [*peak["mode"], peak["log_f"], peak["log_z_laplace"]] == approx(
        [40, np.log(0.5), np.log(1.5 * np.sqrt(2 * np.pi))]
    )


@pytest.mark.parametrize("others", ["", " + 8*y - exp(y) - z^2"], ids=["quadrature", "sampling"])
def test_every_printed_number_is_the_one_in_the_result(others):
    run = fit(log_density=f"2*x - exp(x){others}", approximations=["moments", "skew"])
    result, rows = run.result, table_rows(run.report())
    check, printed = result["check"], {name: numbers_in(*cells) for name, *cells in rows[::-1]}
    for name, mode in zip(result["variables"], result["mode"]):
        q, p, distance = map(result["marginals"][name].get, ("q", "p", "total_variation"))
        summaries = [number for of in (q, p) for number in (of["mean"], of["sd"], *of["quantiles"][::4])]
        assert printed[name] == approx([mode, *summaries, distance], abs=0.006)
    scores = {
        "ln f at the mode": result["log_f_mode"],
        "ln Occam factor": result["log_occam_factor"],
        "ln Z by Laplace": result["log_z_laplace"],
        "true ln Z": check["log_z"],
        "KL(p‖q)": check["kl"],
        "total variation": check["total_variation"],
        "p's mass in q's 95% region": check["mass_in_95"],
        "q's mass outside the support": check["q_mass_outside"],
    }
    assert {name: printed[name][0] for name in scores} == approx(scores, abs=1e-5)
    assert check["log_z_error"] <= printed["true ln Z"][1] <= max(2 * check["log_z_error"], 1e-5)
    ranked = sorted(result["approximations"].items(), key=lambda item: item[1]["total_variation"])
    assert [row for row in rows if row[0] in result["approximations"]] == [
        [name, f"{found['total_variation']:.3f}", found["grade"], f"{found['kl']:.3f}"] for name, found in ranked
    ]
    name, best = ranked[0]
    assert f"best is {name}, which is {best['grade']} (total variation {best['total_variation']:.3f})" in run.report()
    assert f"up to {100 * check['total_variation']:.1f} percentage points" in result["message"]


@pytest.mark.parametrize(
    ("formula", "sentence"),
    [
        ("3*x - exp(x) + y - exp(y)", "Every marginal is off, y the most."),
        ("x - exp(x) + 3*y - exp(y)", "Every marginal is off, x the most."),
        ("-x^2 + y - exp(y)", "The marginals are off for y, and fine for x."),
        ("-x^2 - y^2", "Each variable on its own is fine."),
    ],
)
def test_the_verdict_blames_the_variable_that_is_skewed(formula, sentence):
    assert sentence in fit(log_density=formula).report()
