"""Student's t in several variables."""

import math
from dataclasses import dataclass

import numpy as np

from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian

DFS = (1.0, 1.5, 2.0, 3.0, 5.0, 8.0, 14.0, 30.0, 80.0, 300.0)
QUARTILES = 1.349  # the interquartile range of a standard normal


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
        shape = Gaussian.from_factor(mean, (x - mean).T * np.sqrt(weights / weights.sum()))
        radii = shape.radius_squared(x)
    values, vectors = np.linalg.eigh(shape.covariance / np.outer(shape.sd, shape.sd))
    noise = 1.1 * math.sqrt(size / effective)  # Marchenko and Pastur's bounds, with a margin
    free = size * size / 2
    if size > 10 and values[0] > 1e-8 and (is_noise := np.abs(np.sqrt(values) - 1) < noise).any():
        values[is_noise] = values[is_noise].mean()
        shape = Gaussian.from_factor(shape.mean, shape.sd[:, None] * vectors * np.sqrt(values))
        radii, free = shape.radius_squared(x), free - is_noise.sum() ** 2 / 2
    radii = np.quantile(radii, (np.arange(400) + 0.5) / 400) if len(radii) > 800 else radii
    scales = np.median(radii) / size * np.exp(np.linspace(-0.8, 0.4, 25))[:, None]
    fits = np.array([student_log_pdf(radii / scales, df, size).mean(axis=1) for df in DFS])
    fits -= size * np.log(scales.T) / 2 + shape.log_volume + free / effective
    df_index, scale_index = np.unravel_index(fits.argmax(), fits.shape)
    shape = Gaussian(shape.mean, shape.cholesky * np.sqrt(scales[scale_index]))
    return Student(shape, DFS[df_index], float(fits.max()))


def centre_and_width(x: Array) -> tuple[Array, Array]:
    ordered = np.sort(x[:: 1 + len(x) // 1000], axis=0)
    low, centre, high = ordered[np.arange(1, 4) * len(ordered) // 4]
    return centre, np.maximum(high - low, 1e-300) / QUARTILES


def student_log_pdf(radii_squared: Array, df: float, dimensions: int) -> Array:
    """Of a standard multivariate t; with infinite `df`, of a standard normal."""
    if df == np.inf:
        return -(radii_squared + dimensions * math.log(2 * math.pi)) / 2
    power = (df + dimensions) / 2
    constant = math.lgamma(power) - math.lgamma(df / 2) - dimensions / 2 * math.log(df * math.pi)
    return np.asarray(constant - power * np.log1p(radii_squared / df))
