"""The Gaussian process given the data: its mean, its variance and its draws (PRML 6.66, 6.67, 6.87 and 6.88)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import ndtr

from prmlfig.errors import InputError, abridged
from prmlfig.formula.primitives import sigmoid
from prmlfig.kernels.evidence import Evidence
from prmlfig.kernels.likelihoods import Dense
from prmlfig.kernels.observations import Observations
from prmlfig.kernels.priors import Features, Pairwise
from prmlfig.numerics import Array
from prmlfig.numerics.semidefinite import ROUNDING, pivoted_cholesky, solve_lower

INTERPOLATES = 1e-5  # of y's size: with no noise, the most by which the curve may miss a row
NAMED_ROWS = 6  # in a message
NODES = np.linspace(-8, 8, 129)  # in standard deviations, beyond which a Gaussian's mass is lost in rounding
WIDE = 4  # a standard deviation from which the sigmoid is too sharp for those nodes


@dataclass(frozen=True)
class Posterior:
    """a(x) = φ(x)ᵀw + r(x), with w ~ N(mean, factor·factorᵀ), and r what the prior has that φ does not."""

    features: Callable[[Array], Array]
    mean: Array
    factor: Array
    prior: Pairwise | None  # None if φ has it all
    values: Array

    def moments(self, x: Array) -> tuple[Array, Array]:
        """The mean, less the prior's, and the standard deviation."""
        phi = self.features(x)
        rest = self.prior.diagonal(x, self.values) - (phi**2).sum(axis=1) if self.prior else 0
        return phi @ self.mean, np.sqrt(np.maximum(rest, 0) + ((phi @ self.factor) ** 2).sum(axis=1))

    def draws(self, x: Array, count: int, seed: int) -> Array:
        phi, rng = self.features(x), np.random.default_rng(seed)
        draws = phi @ (self.mean[:, None] + self.factor @ rng.standard_normal((count, self.factor.shape[1])).T)
        if self.prior:
            # A symmetric root, so that the draws change smoothly when a setting does.
            variances, shapes = np.linalg.eigh(self.prior(x, x, self.values) - phi @ phi.T)
            draws += shapes * np.sqrt(np.maximum(variances, 0)) @ (shapes.T @ rng.standard_normal((count, len(x))).T)
        return np.asarray(draws.T)


def posterior(evidence: Evidence, logs: Array) -> Posterior:
    (values, alpha, noise), prior, data = evidence.split(logs), evidence.prior, evidence.data
    if isinstance(prior, Features):

        def features(x: Array) -> Array:
            return np.asarray(prior(x, values) / np.sqrt(alpha))

        design = features(data.x)
        if data.classes or noise:
            return Posterior(features, *evidence.weights(design, noise)[:2], None, values)
        left, singular, right = np.linalg.svd(design, full_matrices=len(design) < design.shape[1])
        rank = int((singular > ROUNDING * singular.max(initial=0)).sum())
        result = Posterior(
            features,
            right[:rank].T @ (left[:, :rank].T @ data.residuals / singular[:rank]),
            right[rank:].T,
            None,
            values,
        )
        return _interpolating(result, data)

    def through(rows: Array | slice, lower: Array) -> Callable[[Array], Array]:
        return lambda x: solve_lower(lower, prior(data.x[rows], x, values)).T

    if not data.classes and noise:
        try:
            dense = Dense.of(evidence.upper_triangle(prior, values), data.residuals, noise)
        except np.linalg.LinAlgError:
            raise InputError(
                "is too small for this kernel, so rounding would decide the fit; give 0 or more", ("predict", "noise")
            ) from None
        return Posterior(through(slice(None), dense.lower), dense.whitened, np.zeros((len(data), 0)), prior, values)
    factor = evidence.factor(prior, values, 0) or pivoted_cholesky(prior(data.x, data.x, values))
    lower = factor.matrix[factor.pivots]
    if data.classes:
        return Posterior(through(factor.pivots, lower), *evidence.weights(factor.matrix, 0)[:2], prior, values)
    mean = solve_lower(lower, data.residuals[factor.pivots])
    return _interpolating(Posterior(through(factor.pivots, lower), mean, np.zeros((len(mean), 0)), prior, values), data)


def _interpolating(result: Posterior, data: Observations) -> Posterior:
    misses = np.abs(result.features(data.x) @ result.mean - data.residuals)
    rows = np.flatnonzero(misses > INTERPOLATES * np.abs(data.residuals).max(initial=0))
    if not len(rows):
        return result
    twins = next(
        (same for row in rows if np.ptp(data.y[same := np.flatnonzero((data.x == data.x[row]).all(axis=1))])), None
    )
    which = abridged([str(number) for number in data.row_numbers[rows if twins is None else twins]], NAMED_ROWS)
    why = "this kernel is too smooth to pass through {}" if twins is None else "{} have the same input and different y"
    named = f"{'row' if twins is None and len(rows) == 1 else 'rows'} {which}"
    raise InputError(f"0 is impossible: {why.format(named)}. Leave it out to have it fitted", ("predict", "noise"))


def probability(mean: Array, sd: Array) -> Array:
    """∫ σ(a) N(a | mean, sd²) da, by the trapezoid rule in whichever of the two is the smoother."""
    weights = np.exp(-NODES * NODES / 2)
    narrow = sigmoid(mean[:, None] + sd[:, None] * NODES) @ weights / weights.sum()
    if (is_wide := sd > WIDE).any():
        thresholds = WIDE * NODES  # σ is the logistic distribution's cumulative function
        weights = np.cosh(thresholds / 2) ** -2
        narrow[is_wide] = ndtr((mean[is_wide, None] - thresholds) / sd[is_wide, None]) @ weights / weights.sum()
    return np.asarray(narrow)
