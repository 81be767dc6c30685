"""Student's t in several variables."""

import math
from dataclasses import dataclass

import numpy as np

from prmlfig.numerics import TINY, Array
from prmlfig.numerics.gaussian import Gaussian

DFS = (1.0, 1.5, 2.0, 3.0, 5.0, 8.0, 14.0, 30.0, 80.0, 300.0)
QUARTILES = 1.349  # the interquartile range of a standard normal
CHANCE_MARGIN = 1.1  # on Marchenko and Pastur's bounds for the eigenvalues that chance alone gives
FEW = 10  # with no more variables than this, chance correlations cost too little to be worth dropping
NEARLY_SINGULAR = 1e-8  # below this eigenvalue, rebuilding the correlations would lose a thin direction's digits
THIN = 1e-4  # above this eigenvalue of the correlations, their Cholesky factor keeps twelve digits
SUMMARY = 400  # so many quantiles stand for the radii of a larger sample


@dataclass(frozen=True)
class Student:
    """A multivariate t, and the mean of its log density over the points that it was fitted to."""

    shape: Gaussian
    df: float
    log_likelihood: float


def fit_student(x: Array, effective: float) -> Student:
    """`x` stands for so many `effective` independent points. Correlations that chance could explain are dropped."""
    size = x.shape[1]
    centre, width = centre_and_width(x)
    radii = (((x - centre) / width) ** 2).sum(axis=1)
    for df in (2.0, 5.0):
        weights = (df + size) / (df + radii)
        mean = weights @ x / weights.sum()
        shape = _with_spread(mean, (x - mean).T * np.sqrt(weights / weights.sum()))
        radii = shape.radius_squared(x)
    values, vectors = np.linalg.eigh(shape.covariance / np.outer(shape.sd, shape.sd))
    is_chance = np.abs(np.sqrt(np.abs(values)) - 1) < CHANCE_MARGIN * math.sqrt(size / effective)
    parameters = size * size / 2
    if size > FEW and values[0] > NEARLY_SINGULAR and is_chance.any():
        values[is_chance] = values[is_chance].mean()
        shape = Gaussian.from_factor(shape.mean, shape.sd[:, None] * vectors * np.sqrt(values))
        radii, parameters = shape.radius_squared(x), parameters - is_chance.sum() ** 2 / 2
    radii = np.quantile(radii, (np.arange(SUMMARY) + 0.5) / SUMMARY) if len(radii) > 2 * SUMMARY else radii
    scales = np.median(radii) / size * np.exp(np.linspace(-0.8, 0.4, 25))[:, None]
    fits = np.array([student_log_pdf(radii / scales, df, size).mean(axis=1) for df in DFS])
    fits -= size * np.log(scales.T) / 2 + shape.log_volume + parameters / effective
    df_index, scale_index = np.unravel_index(fits.argmax(), fits.shape)
    shape = Gaussian(shape.mean, shape.cholesky * np.sqrt(scales[scale_index]))
    return Student(shape, DFS[df_index], float(fits.max()))


def _with_spread(mean: Array, factor: Array) -> Gaussian:
    """Σ = factor·factorᵀ. Forming Σ is several times quicker than QR, but loses the digits of a thin direction."""
    covariance = factor @ factor.T
    sd: Array = np.sqrt(np.diag(covariance))
    correlations = covariance / sd / sd[:, None]
    if np.isfinite(correlations).all() and np.linalg.eigvalsh(correlations)[0] > THIN:
        return Gaussian(mean, sd[:, None] * np.linalg.cholesky(correlations))
    return Gaussian.from_factor(mean, factor)


def centre_and_width(x: Array) -> tuple[Array, Array]:
    """Each column's median, and its standard deviation as the quartiles give it."""
    ordered = np.sort(x[:: 1 + len(x) // 1000], axis=0)
    low, centre, high = ordered[np.arange(1, 4) * len(ordered) // 4]
    return centre, np.maximum(high - low, TINY) / QUARTILES


def student_log_pdf(radii_squared: Array, df: float, dimensions: int) -> Array:
    """The log density of a standard multivariate t, which with infinite `df` is a standard normal."""
    if df == np.inf:
        return np.asarray(-(radii_squared + dimensions * math.log(2 * math.pi)) / 2)
    power = (df + dimensions) / 2
    constant = math.lgamma(power) - math.lgamma(df / 2) - dimensions / 2 * math.log(df * math.pi)
    return np.asarray(constant - power * np.log1p(radii_squared / df))
