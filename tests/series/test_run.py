import json

import numpy as np
import pytest
from helpers import numbers_in, table_rows
from scipy import special, stats

import prmlfig
from prmlfig.api.compute import compute
from prmlfig.config.flags import settings_from


def test_models_get_their_posterior_probabilities():
    models = [f"normal_lpdf(1.5, m, 1) + normal_lpdf(m, 0, {s})" for s in (1, 3)]
    run = prmlfig.laplace(vary={"key": "log_density", "values": models}, figures="none")
    evidence = stats.norm(0, np.sqrt([2, 10])).pdf(1.5)
    assert [one["probability"] for one in run.result["series"]] == pytest.approx(evidence / evidence.sum())


@pytest.mark.parametrize(
    ("vary", "words"),
    [("basis.n=3,-1", "basis"), ("style.dpi=50,60", "cannot vary"), ("basis.n=" + "3," * 400 + "3", "limit")],
)
def test_bad_values_are_refused_before_anything_is_written(cli, tmp_path, vary, words):
    assert words in cli("kernel", "--vary", vary, code=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_stored_series_runs_again(cli, tmp_path):
    cli("kernel", "--config", "prml-3.8", "--figures", "none", "--out", "a")
    cli("kernel", "--config", "a/result.json", "--out", "b")
    first, second = (json.loads((tmp_path / name / "result.json").read_text())["series"] for name in "ab")
    assert first == second and [one["rows_used"] for one in first] == [1, 2, 4, 25]


def test_varying_the_data_starts_from_no_example(tmp_path):
    paths = []
    for seed in (0, 1):
        x = np.linspace(1900, 2000, 20)
        y = np.sin(x / 15) + np.random.default_rng(seed).normal(0, 0.2, 20)
        paths.append(tmp_path / f"{seed}.csv")
        np.savetxt(paths[-1], np.column_stack([x, y]), delimiter=",", header="x,y", comments="")
    flags = {"vary": f"data={paths[0]},{paths[1]}"}
    for run in (prmlfig.kernel(vary={"key": "data", "values": paths}), compute(settings_from("kernel", flags, []))):
        assert run.computed.scores[0].values == [
            prmlfig.kernel(data=path).computed.numbers[0].log_evidence for path in paths
        ]


DATA = {"y": [0.3, 0.5, -0.2, 0.9], "x": [1, 2, None, 4]}
FIXED = "sum(normal_lpdf(y, m, 1)) + normal_lpdf(m, 0, 1)"
FREE = "sum(normal_lpdf(y, m, s)) + normal_lpdf(m, 0, 1)"


def compared(*models, **settings):
    return prmlfig.laplace(vary={"key": "log_density", "values": models}, data=DATA, figures="none", **settings)


def test_a_model_ignores_what_is_said_of_a_variable_that_it_lacks():
    settings = {"variables": {"s": {"transform": "log"}}, "marginals": ["s"], "define": {"ratio": "m/s"}}
    first, second = compared(FIXED, f"{FREE} + cauchy_lpdf(s, 0, 1)", **settings).result["series"]
    assert first["variables"] == ["m"] and list(second["marginals"]) == ["m", "s", "ratio"]
    assert first["log_evidence"] == pytest.approx(stats.multivariate_normal(cov=np.eye(4) + 1).logpdf(DATA["y"]))
    odds = np.exp(first["check"]["log_z"] - second["check"]["log_z"]) / 2
    assert first["probability"] == pytest.approx(odds / (1 + odds))
    with pytest.raises(prmlfig.InputError, match="no model has this variable"):
        compared(FIXED, FREE, variables={"tau": {"transform": "log"}})


@pytest.mark.parametrize(
    ("other", "why"), [(FREE, "s has no prior"), (FIXED.replace("y, m", "y, m*x"), "different rows")]
)
def test_there_are_no_probabilities_under_a_flat_prior_or_on_other_rows(other, why):
    run = compared(FIXED, other, missing="drop")
    assert [value["probability"] for value in run.result["series"]] == [None, None] and why in run.report()


def test_the_table_of_models_has_each_closed_form_under_its_heading():
    shapes = np.array([3, 1, 4])
    vary = {"key": "log_density", "values": [f"{shape}*x - exp(x)" for shape in shapes]}
    run = prmlfig.laplace(vary=vary, figures="none")
    headings, *rows = table_rows(run.report())[:4]
    z = special.gamma(shapes)
    expected = {
        "ln Z": np.log(z),
        "ln Z by Laplace": shapes * np.log(shapes) - shapes + np.log(2 * np.pi / shapes) / 2,  # Stirling's formula
        "total variation": [value["check"]["total_variation"] for value in run.result["series"]],
    }
    assert [row[0] for row in rows] == vary["values"] and headings[1:] == list(expected)
    assert [numbers_in(*row[1:]) for row in rows] == pytest.approx(np.column_stack([*expected.values()]), abs=1e-4)
