import numpy as np
from pytest import approx
from scipy import stats

from prmlfig.numerics.density import curve, estimate, joined

COUNT = 20_000


def test_weighted_draws_give_a_density_that_stops_at_its_bound():
    draws = stats.expon(scale=2).ppf((np.arange(COUNT) + 0.5) / COUNT)
    weights = np.exp(-draws / 2)
    found = estimate(draws[:, None], weights / weights.sum(), np.array([[0], [np.inf]]))
    x = np.array([-0.5, 0.3, 1, 2, 4])
    assert curve([found], x) == approx(stats.expon.pdf(x), abs=0.015)


def test_two_estimates_in_two_variables_add_up_to_their_mixture():
    parts = [stats.multivariate_normal(mean, [[1, 0.6], [0.6, 2]]) for mean in ([0, 0], [8, 1])]
    box = np.array([[-np.inf] * 2, [np.inf] * 2])
    grid, density, areas = joined(
        [
            estimate(part.rvs(COUNT, random_state=0), np.full(COUNT, share / COUNT), box)
            for part, share in zip(parts, (0.7, 0.3))
        ]
    )
    assert (areas * np.abs(density - 0.7 * parts[0].pdf(grid) - 0.3 * parts[1].pdf(grid))).sum() < 0.06
    assert (areas * density).sum() == approx(1, abs=0.01)
