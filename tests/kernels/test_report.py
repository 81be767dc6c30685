import numpy as np
import pytest
from helpers import numbers_in, table_rows
from pytest import approx

import prmlfig


def test_the_table_of_values_has_each_under_its_heading():
    kernels = [{"formula": "2 + x*x'", "label": "line"}, {"formula": "1 + 3*x*x'", "label": "steep"}]
    report = prmlfig.kernel(kernel=kernels, xprime=0.5, range=[-1, 2], overlay=True).report()
    headings, line, steep = table_rows(report)[2:]
    assert headings == ["x′", "k(x′, x′)", "least k", "greatest k", "largest gap from the last"]
    assert (line, steep) == (["line", "0.5", "2.25", "1.5", "3", "2"], ["steep", "0.5", "1.75", "-0.5", "4"])


def test_the_printed_fit_and_its_rival_are_those_in_the_result():
    x = np.linspace(0, 1, 25)
    y = np.sin(4 * x) + 0.25 * np.sin(40 * x) + np.random.default_rng(0).normal(0, 0.03, 25)  # the ripple may be noise
    run = prmlfig.kernel(data={"x": x, "y": y}, kernel={"formula": "rbf(x - x', l)", "label": "k"}, figures="none")
    (found,), rows = run.result["predictive"], table_rows(run.report())
    printed, rival = {row[0]: numbers_in(" ".join(row[1:])) for row in rows if row}, found["other_optima"][0]
    density, rmse, coverage = found["leave_one_out"].values()
    assert printed["k"] == approx([found["log_evidence"], density, rmse, 100 * coverage], rel=2e-3)
    for name, value in found["fitted"].items():
        assert printed[name] == approx([value, *found["intervals"][name]], rel=1e-3)
    assert rival["log_evidence"] < found["log_evidence"] - 0.01
    assert f"The evidence has a lower optimum too, with ln evidence {rival['log_evidence']:.4f}." in run.report()


@pytest.mark.parametrize(("left", "right"), [("no", "yes"), ("yes", "no"), (1, -1)])
def test_the_probability_is_high_among_the_class_that_is_named(left, right):
    data = {"x": np.linspace(-1, 1, 12), "t": [left] * 6 + [right] * 6}
    run = prmlfig.kernel(data=data, kernel="4*rbf(x - x', 1)", predict={"likelihood": "bernoulli"}, figures="none")
    probability = run.result["predictive"][0]["probability"]
    assert f"The probability that t is {left if probability[0] > probability[-1] else right} on x" in run.report()
