"""How well a fit predicts rows that it did not see."""

import math
from typing import NamedTuple

import numpy as np

from prmlfig.kernels.likelihoods import Discrete, Latent, Likelihood
from prmlfig.numerics import Array

NOMINAL = 0.95
FAIR = (0.90, 0.99)  # a coverage within these serves, however many rows show that it is not NOMINAL
CHANCE = 0.005  # a coverage that chance gives more often than this is no evidence


class Scores(NamedTuple):
    log_density: float  # summed over the rows
    rmse: float
    coverage: float  # of the 95% intervals


def score(likelihood: Likelihood, y: Array, latent: Latent) -> Scores | None:
    """None if the noise on these rows is not known."""
    if np.isnan(latent.noise).any():
        return None
    errors = y - likelihood.expected(latent)
    log_density, coverage = likelihood.log_predictive(y, latent).sum(), likelihood.covers(y, latent).mean()
    return Scores(float(log_density), float(np.sqrt(errors @ errors / len(y))), float(coverage))


def miscalibration(likelihood: Likelihood, scores: Scores | None, rows: int) -> str:
    """ "narrow", "wide" or "". A whole number's interval holds more than 95% even when it is right."""
    if scores is None or FAIR[0] <= scores.coverage <= FAIR[1]:
        return ""
    is_narrow, misses = scores.coverage < NOMINAL, round(rows * (1 - scores.coverage))
    tail = range(misses, min(rows, misses + 1000) + 1) if is_narrow else range(max(0, misses - 1000), misses + 1)
    chance = sum(math.exp(_log_binomial(count, rows)) for count in tail)
    if chance > CHANCE or (not is_narrow and isinstance(likelihood, Discrete)):
        return ""
    return "narrow" if is_narrow else "wide"


def _log_binomial(misses: int, rows: int) -> float:
    ways = math.lgamma(rows + 1) - math.lgamma(misses + 1) - math.lgamma(rows - misses + 1)
    return ways + misses * math.log(1 - NOMINAL) + (rows - misses) * math.log(NOMINAL)
