import numpy as np
import pytest
from pytest import approx
from scipy import stats

import prmlfig


def fit(config=None, **settings):
    return prmlfig.laplace(config, figures="none", **settings)


def test_newton_leaves_a_saddle():
    assert np.abs(fit(log_density="x^2/2 - x^4/4 - y^2", start=[0, 0]).mode) == approx([1, 0])


def test_a_division_by_zero_is_no_place_to_start():
    y = stats.genextreme.rvs(-0.1, 3.9, 0.2, size=60, random_state=0)
    run = fit(
        log_density="sum(-log(s) - (1 + 1/xi)*log(1 + xi*(y - mu)/s) - (1 + xi*(y - mu)/s)^(-1/xi))", data={"y": y}
    )
    shape, *place = stats.genextreme.fit(y, -0.1, loc=3.9, scale=0.2)
    assert run.mode == approx([*place, -shape], abs=1e-3)


@pytest.mark.parametrize(
    ("centres", "width"), [([8] * 3, 0.2), ([3] * 10, 1), (range(-9, 11), 0.3), (["(9/3)", "(-8/3)"] * 4, 1)]
)
def test_a_second_component_is_found_in_many_variables(centres, width):
    first = " + ".join(f"normal_lpdf(x{i}, 0, 1)" for i in range(len(centres)))
    second = " + ".join(f"normal_lpdf(x{i}, {centre}, {width})" for i, centre in enumerate(centres))
    check = fit(log_density=f"logaddexp({first}, {second})").check
    assert (check.log_z, check.total_variation) == approx((np.log(2), 0.5), abs=0.02)


@pytest.mark.parametrize(
    ("formula", "mode"),
    [
        (" + ".join(f"log({name})" for name in "abcdfghk") + " + log(1 - a - b - c - d - f - g - h - k)", 1 / 9),
        ("-3.5*log(x - 1e6) - 7/(x - 1e6)", 1e6 + 2),
    ],
)
def test_a_start_is_found_in_a_support_that_only_the_formula_knows(formula, mode):
    assert fit(log_density=formula).mode == approx(mode, abs=1e-6)


def test_a_local_peak_of_an_unbounded_density_must_be_asked_for_and_is_called_local():
    with pytest.raises(prmlfig.NoApproximation, match="no maximum"):
        fit(log_density="-x^2/2 + x^3/100")
    assert "only a local one" in fit(log_density="-x^2/2 + x^3/100", start=1).report()


def test_a_periodic_f_is_approximated_at_a_peak_inside_its_window():
    assert fit(density="2 + cos(x)", variables={"x": {"range": [97, 104]}}).mode == approx([32 * np.pi])


@pytest.mark.parametrize("method", ["newton", "gd"])
def test_without_a_start_the_highest_peak_is_used(method):
    run = fit(density="exp(-x^2/2) + 3*exp(-(x - 40)^2/2)", method=method)
    assert run.mode == approx([40])
    assert run.check.log_z == approx(np.log(4 * np.sqrt(2 * np.pi)))
    assert [peak["mode"] for peak in run.result["other_peaks"]] == [approx([0], abs=1e-8)]
    assert "Another peak" in run.report()
