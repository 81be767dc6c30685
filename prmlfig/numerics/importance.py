"""Weighted draws, and what their weights say about how far they can be trusted."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prmlfig.numerics import TINY, Array

COMFORTABLE_K = 0.5  # below it the weights have a variance, and so an honest standard error
SLIGHT = 1e-3  # a largest weight below this share is harmless, whatever shape the tail of the weights has
DOMINANT = 0.01  # a mean in which a single term has this share is not believed, whatever shape the tail has
FLAT = 3  # if the largest weights lie within this factor they have no tail, and a fit would see only chance
FEWEST_CAPPED, CAPPED_SHARE = 30, 0.005  # of the weights, for a lower bound: enough to make their mean nearly normal
SURE = 3  # standard errors
LOWEST = -1e300  # stands in for ln 0 where −∞ would give NaN
CELLS = 100  # of equal mass, in which two samples are compared


@dataclass(frozen=True)
class Sample:
    """Independent points whose weights have the mean Z = ∫ f, and which, so weighted, follow f/Z."""

    points: Array
    log_f: Array  # −∞ where f is zero or undefined
    log_weights: Array

    @cached_property
    def log_z(self) -> float:
        return log_mean_exp(self.log_weights)

    @cached_property
    def weights(self) -> Array:
        """They sum to 1, unless all are 0."""
        if self.log_z == -np.inf:
            return np.zeros(len(self.points))
        return np.asarray(np.exp(self.log_weights - self.log_z) / len(self.points))

    @property
    def effective(self) -> float:
        return effective_size(self.weights)

    @cached_property
    def pareto_k(self) -> float:
        return pareto_k(self.weights)

    @property
    def log_z_at_least(self) -> float:
        """A bound that holds whatever the weights' tail: with the largest cut down, their mean is low but precise."""
        ceiling = np.sort(self.log_weights)[-max(FEWEST_CAPPED, int(CAPPED_SHARE * len(self.points)))]
        if ceiling == -np.inf:
            return -np.inf
        capped = np.exp(np.minimum(self.log_weights - ceiling, 0))
        return float(ceiling + np.log(capped.mean() - SURE * capped.std() / np.sqrt(len(capped))))

    def moments(self, weights: Array) -> tuple[Array, Array]:
        points, weights = self.points[weights > 0], weights[weights > 0]
        mean = weights @ points
        return mean, (weights * (points - mean).T) @ (points - mean)


def log_mean_exp(logs: Array) -> float:
    top = logs.max()
    return float(top + np.log(np.exp(logs - top).mean())) if top > -np.inf else -np.inf


def log_sum_exp(terms: Array) -> Array:
    """ln Σ exp along the first axis."""
    top = np.maximum(terms.max(axis=0), LOWEST)
    return np.asarray(top + np.log(np.exp(terms - top).sum(axis=0)))


def effective_size(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Indices, by systematic resampling."""
    totals = np.cumsum(weights)
    marks = (np.arange(count) + rng.random()) / count * totals[-1]
    return np.asarray(np.searchsorted(totals, marks).clip(max=len(totals) - 1))


def tempered(log_weights: Array, effective: float) -> Array:
    """The weights to the highest power, at most 1, that leaves so many effective points."""
    logs = np.maximum(log_weights - log_weights.max(), LOWEST)
    low, high = -30.0, 0.0  # ln of the power
    if effective_size(weights := np.exp(logs)) >= effective:
        return np.asarray(weights)
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (middle, high) if effective_size(np.exp(logs * np.exp(middle))) >= effective else (low, middle)
    return np.asarray(np.exp(logs * np.exp(low)))


def pareto_k(weights: Array) -> float:
    """The shape of a generalised Pareto fit to the largest weights (Zhang and Stephens, 2009).

    From k = 1 on, the weights have no mean.
    """
    largest = np.sort(weights)[-int(3 * np.sqrt(len(weights))) :]
    if largest[-1] <= FLAT * largest[0]:
        return 0.0
    excess = (largest[1:] - largest[0]) / largest[-1] + TINY
    grid = 30 + int(np.sqrt(len(excess)))
    thetas = 1 / excess[-1] + (1 - np.sqrt(grid / (np.arange(grid) + 0.5))) / (3 * excess[len(excess) // 4])
    shapes = np.log1p(-thetas[:, None] * excess).mean(axis=1)
    likelihood = len(excess) * (np.log(-thetas / shapes) - shapes - 1)
    theta = np.average(thetas, weights=np.exp(likelihood - likelihood.max()))
    return float(np.nan_to_num(np.log1p(-theta * excess).mean(), nan=99.0))


def trusted_k(count: int) -> float:
    """The Pareto k above which a weighted mean of so many draws is of no use (Vehtari et al., 2024)."""
    return min(1 - 1 / math.log10(count), 0.7)


def has_mean(weights: Array, values: Array, most_k: float = COMFORTABLE_K, most_share: float = DOMINANT) -> bool:
    """Whether the weighted mean of `values` can be believed: its largest terms have a light tail, or are slight."""
    terms = np.where(weights > 0, weights * np.abs(values), 0)
    if not np.isfinite(terms.sum()):
        return False
    share = terms.max() / (terms.sum() or 1)
    return bool(share < SLIGHT or (share < most_share and pareto_k(terms) < most_k))


def sample_distance(a: Array, a_weights: Array, b: Array, b_weights: Array) -> float:
    """The total variation between two weighted samples of one variable.

    One half of the points chooses the region where they differ and the other half measures it, so chance adds nothing.
    """
    rng = np.random.default_rng(0)
    pooled = np.concatenate(
        [values[resample(weights, 1000, rng)] for values, weights in ((a, a_weights), (b, b_weights))]
    )
    edges = np.unique(np.sort(pooled)[:: len(pooled) // CELLS])
    is_discrete = len(edges) < CELLS / 2
    gaps = np.zeros((2, len(edges) + 1))
    for sign, values, weights in ((1, a, a_weights), (-1, b, b_weights)):
        cells = np.searchsorted(edges, values, "right")
        gaps += sign * np.array([np.bincount(cells[half::2], weights[half::2], len(edges) + 1) for half in (0, 1)])
    places = np.arange(len(edges) + 1)
    count = min(effective_size(a_weights), effective_size(b_weights))
    width = 1e-3 if is_discrete else 25 * count**-0.25  # in cells: the fewer the points, the more is smoothed
    smoothed = gaps @ np.exp(-0.5 * ((places - places[:, None]) / width) ** 2)
    return float(np.clip((np.sign(smoothed[::-1]) * gaps).sum() / 2, 0, 1))
