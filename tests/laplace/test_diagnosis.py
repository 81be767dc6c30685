import pytest

import prmlfig


def fit(config=None, **settings):
    return prmlfig.laplace(config, figures="none", **settings)


def refusal(**settings):
    with pytest.raises(prmlfig.NoApproximation) as error:
        fit(**settings)
    return error.value


@pytest.mark.parametrize(
    ("settings", "status", "involved"),
    [
        ({"log_density": "a - b^2", "start": [0, 1]}, "no_maximum", ["a"]),
        ({"log_density": "-(a - b)^2 - c^2"}, "flat", ["a", "b"]),
        ({"log_density": "-x^2 - y^4"}, "flat", ["y"]),
        ({"log_density": "-x^2 - abs(y - 3)"}, "kink", ["y"]),
        ({"log_density": "-x^2 - y", "variables": {"y": {"support": [2, 5]}}}, "boundary", ["y"]),
        ({"log_density": "sum(log(sigmoid(s*b*x)))", "data": {"x": [-1, 1, 2], "s": [-1, 1, 1]}}, "no_maximum", ["b"]),
        ({"density": "log(x)", "start": -1}, "bad_start", ["x"]),
        ({"method": "plain-newton", "start": [1.5, -0.2]}, "not_a_maximum", ["x1"]),
        ({"method": "gd", "max_iter": 5}, "not_converged", ["x0", "x1"]),
    ],
)
def test_refusals_name_the_cause_and_the_variables(settings, status, involved):
    error = refusal(**settings)
    assert (error.status, error.run.result["involved"], error.run.result["mode"]) == (status, involved, None)
    assert all(name in str(error) for name in involved)


def test_a_funnel_is_not_told_to_use_the_transform_that_it_has():
    funnel = "".join(f"normal_lpdf({y}, t{y}, 9) + normal_lpdf(t{y}, m, s) + " for y in (1, 2, 3)) + "0"
    with pytest.raises(prmlfig.NoApproximation, match="spike") as error:
        fit(log_density=funnel, variables={"s": {"transform": "log"}})
    assert error.value.status == "no_maximum"


def test_a_flat_ridge_at_a_tiny_scale_is_no_gap():
    with pytest.raises(prmlfig.NoApproximation) as error:
        fit(log_density="3*log(a + b) - 1e7*(a + b)", start=[1e-7, 1e-7])
    assert error.value.status == "flat"


@pytest.mark.parametrize(("formula", "way"), [("x - y^2", "x rises"), ("-x^2 - y", "y falls")])
def test_a_refusal_says_which_way_f_grows(formula, way):
    assert way in str(refusal(log_density=formula))


def test_a_pole_inside_the_support_is_a_spike():
    error = refusal(log_density="-log(abs(x^2 - 2))/2 - x^2/50", start=1)
    assert (error.status, "spike" in str(error)) == ("no_maximum", True)
