import numpy as np
from pytest import approx
from scipy import special, stats

from prmlfig.kernels.likelihoods import Bernoulli, Latent


def probability(mean, sd):
    return Bernoulli().expected(Latent(mean, sd))


def test_the_probability_is_the_sigmoid_averaged_over_a_narrow_or_a_wide_gaussian():
    mean, sd = np.array([1.5, -2, 3, -20]), np.array([0.01, 3, 5, 60])
    z = stats.norm.ppf((np.arange(50_000) + 0.5) / 50_000)
    assert probability(mean, sd) == approx(special.expit(mean + np.outer(z, sd)).mean(axis=0), abs=1e-4)
