import numpy as np
import pytest
from pytest import approx

import prmlfig
from prmlfig.laplace.reference.profile import profile_through
from prmlfig.laplace.reference.proposal import Base, Component, Proposal
from prmlfig.numerics.flow_fitting import fit_flow
from prmlfig.numerics.flows import Affine
from prmlfig.numerics.gaussian import Gaussian


def test_a_draw_that_resampling_repeated_does_not_become_a_spike():
    points = np.random.default_rng(0).standard_normal((2000, 3))
    points[:100] = [-3, 2, -1]
    flow, _ = fit_flow(points, 400)
    with np.errstate(all="ignore"):
        draws = flow.inverse(np.random.default_rng(1).standard_normal((4000, 3)))
    assert np.quantile(draws, [0.25, 0.75], axis=0) == approx(np.quantile(points, [0.25, 0.75], axis=0), abs=0.2)
    assert np.mean(np.abs(draws[:, 0] + 3) < 1e-3) < 0.005


def test_draws_that_rounding_has_merged_do_not_inflate_z():
    """Half of the draws come from a needle along (1, 1.1, 1.3), too thin for floats to find a point on it again."""
    p = Gaussian(np.zeros(3), np.eye(3))
    needle = Gaussian(np.full(3, 0.1), np.array([[1, 0, 0], [1.1, 1e-30, 0], [1.3, 0, 1e-30]]))
    components = [Component(0.5, Affine.of(gaussian), [Base(1, np.inf)]) for gaussian in (p, needle)]
    points, log_proposal = Proposal(components, [], components, 3).draw(4000, np.random.default_rng(0))
    assert np.exp(p.log_pdf(points) - log_proposal).mean() == approx(1, abs=0.01)


@pytest.mark.parametrize("point", [(-3.01, 1.27, -0.13), (-2.44, -1.35, -1.2)], ids=["outside", "inside"])
def test_a_second_tube_follows_the_far_side_of_a_ring(point):
    """z is the freest variable at these points, but nothing changes along it. Inside, the Hessian is indefinite."""
    run = prmlfig.laplace(log_density="-(sqrt(x^2 + y^2) - 3)^2/0.1 + 0.3*x - z^2", figures="none")
    with np.errstate(all="ignore"):
        tube = profile_through(run.computed.target, np.array(point), np.array([5.0, 5.5, 1.8]))
    t = np.array([point[tube.pivot]])
    x, y, _ = np.insert(tube.section(t)[0][0], tube.pivot, t)
    assert x < -2
    assert np.hypot(x, y) == approx(3, abs=0.1)
