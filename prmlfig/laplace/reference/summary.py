"""The mean, sd and quantiles of one quantity, from a table of its density or from weighted draws."""

from typing import NamedTuple

import numpy as np

from prmlfig.numerics import Array
from prmlfig.numerics.importance import has_mean, trusted_k
from prmlfig.numerics.prediction import LEVELS
from prmlfig.transforms import Transform

REMOTE, TAIL = 1e4, 2e-3  # a moment exists if at most this share of it lies so many interquartile ranges out
LARGEST_TERM = 0.05  # of a moment: one draw then moves an sd by under 3%


class Summary(NamedTuple):
    """What does not exist, or cannot be trusted, is None."""

    mean: float | None
    sd: float | None
    quantiles: Array  # at LEVELS
    sampling_error: tuple[float, float] = (0.0, 0.0)  # of the first and the last of those: two standard errors
    reason: str = "its tails are too heavy, or too thinly sampled, to estimate it"  # for what is None


def from_table(u: Array, density: Array, transform: Transform) -> Summary:
    masses = (density[1:] + density[:-1]) * np.diff(u) / 2
    quantiles = transform.to_x(np.interp(LEVELS, np.append(0, np.cumsum(masses)) / masses.sum(), u))
    weights = density * (np.append(np.diff(u), 0) + np.append(0, np.diff(u))) / 2 / masses.sum()
    offsets = np.where(weights > 0, transform.to_x(u) - quantiles[2], 0)
    is_remote = np.abs(u - transform.to_u(quantiles[2])) > REMOTE * np.ptp(transform.to_u(quantiles[[1, 3]]))
    first, second = weights * np.abs(offsets), weights * offsets**2
    mean = float(weights @ offsets)
    has_first, has_second = (
        np.isfinite(terms.sum()) and terms[is_remote].sum() <= TAIL * terms.sum() for terms in (first, second)
    )
    return Summary(
        quantiles[2] + mean if has_first else None,
        float(np.sqrt(second.sum() - mean**2)) if has_second else None,
        quantiles,
        reason="its tails are too heavy for that to be finite",
    )


def from_sample(values: Array, weights: Array) -> Summary:
    live = np.flatnonzero((weights > 0) & ~np.isnan(values))
    live = live[np.argsort(values[live])]
    values, weights = values[live], weights[live] / weights[live].sum()
    quantiles = weighted_quantiles(values, weights)
    offsets = values - quantiles[2]
    mean = float(weights @ offsets)
    is_bounded = np.abs(offsets).max() <= 10 * (quantiles[-1] - quantiles[0]) or np.isin(values, (0, 1)).all()
    has_first, has_second = (
        is_bounded or has_mean(weights, offsets**power, trusted_k(len(weights)), LARGEST_TERM) for power in (1, 2)
    )
    sd = float(np.sqrt(weights @ (offsets - mean) ** 2))
    low, high = (_quantile_error(values, weights, LEVELS[i], quantiles[i]) for i in (0, -1))
    known = quantiles[2] + mean if has_first else None, sd if has_first and has_second else None
    return Summary(*known, quantiles, (low, high))


def _quantile_error(values: Array, weights: Array, level: float, quantile: float) -> float:
    """How far a quantile of sorted values moves if the mass below it is off by two of its standard errors."""
    slip = 2 * np.linalg.norm(weights * ((values <= quantile) - level))
    low, high = np.interp([level - slip, level + slip], np.cumsum(weights), values)
    return float(high - low) / 2


def weighted_quantiles(values: Array, weights: Array) -> Array:
    order = np.argsort(values)
    return np.asarray(values[order[np.searchsorted(np.cumsum(weights[order]), LEVELS)]])
