"""Each setting does what it says, or is refused."""

import numpy as np
import pytest
from helpers import blemishes, lines, words

import prmlfig
from prmlfig.errors import InputError

DATA = {"y": [0.3, 0.5, 2.2, 2.8, 4.4, 4.0, 4.2], "g": [1, 1, 2, 2, 3, 3, 3], "x": [0, 1, 0, 1, 0, 1, 0.5]}
DATA |= {"h": list("aabbccc"), "w": [0, 0, 1, 0, 1, 0, 0]}
GROUPS = "sum(normal_lpdf(y, a + b[g], 1))"


def fit(formula, **settings):
    return prmlfig.laplace(log_density=formula, **{"data": DATA, "figures": "none"} | settings)


def curve(line, **predict):
    formula = f"sum(normal_lpdf(y, {line}, 0.1))"
    return fit(formula, predict={"formula": line, "y": "y"} | predict, figures="predictive")


@pytest.mark.parametrize(("index", "key"), [("g", "b[1]"), ("g", "b[1.0]"), ("h", "b[a]"), ("h", 'b["a"]')])
def test_a_constant_fixes_a_level(index, key):
    run = fit(f"sum(normal_lpdf(y, a + b[{index}], 1))", constants={key: 1})
    assert run.mode == pytest.approx([-0.6, 3.1, 4.8])
    assert run.precision == pytest.approx(np.array([[7, 2, 3], [2, 2, 0], [3, 0, 3]]))


def test_a_fixed_level_has_exact_derivatives_under_a_link_and_no_prior():
    formula = "sum(y*(a + b[g]) - exp(a + b[g])) + sum(normal_lpdf(b, 0, 1))"
    run = fit(formula, constants={"b[2]": 0}, define={"rate": "exp(a + b[g])"})
    eta = (design := np.column_stack([np.ones(7), np.equal(DATA["g"], 1), np.equal(DATA["g"], 3)])) @ run.mode
    assert run.precision == pytest.approx(design.T * np.exp(eta) @ design + np.diag([0, 1, 1]))
    log_prior = -run.mode[1:] @ run.mode[1:] / 2 - np.log(2 * np.pi)
    assert run.result["log_f_mode"] == pytest.approx(DATA["y"] @ eta - np.exp(eta).sum() + log_prior)
    assert list(run.result["marginals"]) == ["a", "b[1]", "b[3]", "rate[1]", "rate[2]", "rate[3]"]


@pytest.mark.parametrize(
    ("formula", "settings", "said"),
    [
        (GROUPS, {"constants": {"b[7]": 0}}, "b[7]: there is no such level"),
        (GROUPS, {"constants": {"a[1]": 0}}, "a[1]: there is no such level"),
        (GROUPS, {"constants": {"b[1]": 0}, "variables": {'b["1"]': {"start": 1}}}, "no such level"),
        ("sum(poisson_lpmf(count, exp(a*x)))", {}, "'count' is the count of poisson_lpmf"),
        ("sum(f)", {"define": {"f": "poisson_lpmf(count, exp(a*x))"}}, "'count' is the count"),
        ("sum(binomial_logit_lpmf(w, n, a))", {}, "'n' is the number of trials"),
        ("sum(normal_lpdf(t, a + b*x, 1))", {}, "'t' is the outcome"),
        (GROUPS, {"predict": {"formula": "a*x", "range": [[0, 1], [2, 3]]}}, "there is one input"),
    ],
)
def test_a_setting_that_would_be_misread_is_refused(formula, settings, said):
    with pytest.raises(InputError) as error:
        fit(formula, **settings)
    assert said in str(error.value)


def test_a_level_can_undo_its_variables_transform():
    run = fit("sum(normal_lpdf(y, b[g], 0.01))", variables={"b": {"transform": "log"}, "b[2]": {"transform": "none"}})
    assert run.mode == pytest.approx([np.log(0.4), 2.5, np.log(4.2)], abs=1e-3)


def test_settings_without_effect_are_named():
    report = fit("sum(normal_lpdf(y, a, 1))", constants={"spare": 1}, learning_rate=0.1).report()
    assert "constant spare" in report and "learning_rate has no effect" in report
    assert "g is a factor" in curve("a[g]", range=[0, 1]).report()


@pytest.mark.parametrize("line", ["a + b*x + c*(g == 2) + d*(g == 3)", "a[g] + b*x", "b*x + a[g] + 0*(g != 1)"])
def test_a_coded_factor_gets_a_curve_for_each_level(line):
    found = curve(line).result["predictive"]
    at_half = {level: np.interp(0.5, found["x"], bands["q"]["mean"]) for level, bands in found["levels"].items()}
    assert at_half == pytest.approx({"1": 0.4, "2": 2.5, "3": 4.2})


@pytest.mark.parametrize(
    ("line", "levels"), [("a + c*(g == 2) + d*(g == 3)", [1, 2, 3]), ('a + c*(h == "b") + d*(h != "c")', list("abc"))]
)
def test_a_factor_as_the_input_gets_a_point_and_an_interval_for_each_level(line, levels):
    run = curve(line)
    found, figure = run.result["predictive"], run.figure("predictive")
    assert found["x"] == levels and found["q"]["mean"] == pytest.approx([0.4, 2.5, 4.2])
    assert np.subtract(found["q"]["high"], found["q"]["mean"]) == pytest.approx(0.196 / np.sqrt([2, 2, 3]), rel=0.08)
    assert lines(figure, "p mean")[0].get_ydata() == pytest.approx([0.4, 2.5, 4.2], abs=0.02)
    assert blemishes(figure) == []


def test_a_map_holds_a_factor_at_its_commonest_level():
    run = curve("a + b*x + c*w + d*(g == 3)")
    (x, w), (a, b, c, d) = run.computed.model.predictor.axes, run.mode
    assert run.computed.numbers.prediction.at_mode[0] == pytest.approx(a + b * x[:, None] + c * w + d)
    assert "commonest level: $g$ = 3" in words(run.figure("predictive"))


def test_a_constant_that_misses_its_kernel_is_not_fitted_instead():
    with pytest.raises(InputError, match="no formula uses it; fitted are l"):
        prmlfig.kernel(data=DATA, kernel={"formula": "rbf(x - x', l)", "constants": {"length": 1}})
