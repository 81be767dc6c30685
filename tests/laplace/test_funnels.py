import numpy as np
import pytest
from pytest import approx

import prmlfig
from prmlfig.laplace.modes import Multistart, local_search


@pytest.fixture(scope="module")
def target():
    """At t = 0, ln f = −2 ln s − 10⁻⁶⁰/s with the Jacobian, so the peak is at s = 10⁻⁶⁰/2."""
    funnel = " + ".join(f"normal_lpdf({y}, t{y}, 9) + normal_lpdf(t{y}, 0, s)" for y in (1, 2, 3))
    variables = {"s": {"transform": "log", "start": 1e-60}, **{f"t{y}": {"start": 0} for y in (1, 2, 3)}}
    return prmlfig.laplace(log_density=f"{funnel} - 1e-60/s", variables=variables, figures="none").computed.target


@np.errstate(all="ignore")
def test_a_search_leaps_down_a_funnel_but_not_over_its_peak(target):
    found = local_search(target, np.full(4, 0.5))
    assert found.diagnosis.status == "ok"
    assert found.trace.end.u.min() == approx(np.log(0.5e-60))
    assert found.trace.steps < 70


@np.errstate(all="ignore")
def test_a_search_that_meets_an_earlier_path_ends_as_that_did(target):
    first = local_search(target, np.full(4, 0.5))
    multistart = Multistart(target, first)
    assert not multistart.try_from(np.full(4, 0.4))
    assert multistart.searches[-1] is first
