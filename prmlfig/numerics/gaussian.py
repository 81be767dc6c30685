"""The multivariate normal distribution."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np

from prmlfig.numerics import Array

REACH = 8  # standard deviations, beyond which the mass is lost in rounding
MASS_POINTS = 200  # of the midpoint rule for the mass in a box
ELLIPSE_POINTS = 121  # one every 3°, which looks smooth
SHELLS = 100_000  # for the radius that encloses a mass, which is then good to many digits


@dataclass(frozen=True)
class Gaussian:
    """N(mean, Σ), with Σ = LLᵀ and L = `cholesky` lower triangular. z = L⁻¹(u − mean) is standard normal."""

    mean: Array
    cholesky: Array

    @classmethod
    def from_factor(cls, mean: Array, factor: Array) -> Self:
        """Σ = factor·factorᵀ, which is never formed."""
        upper = np.linalg.qr(factor.T, mode="r")
        return cls(mean, np.asarray(upper).T * np.where(np.diag(upper) < 0, -1, 1))

    @cached_property
    def covariance(self) -> Array:
        return np.asarray(self.cholesky @ self.cholesky.T)

    @cached_property
    def sd(self) -> Array:
        return np.asarray(np.linalg.norm(self.cholesky, axis=1))

    @cached_property
    def whitener(self) -> Array:
        return np.linalg.inv(self.cholesky.T).T

    @cached_property
    def log_volume(self) -> float:
        """ln |L|."""
        return float(np.log(np.diag(self.cholesky)).sum())

    @property
    def log_peak(self) -> float:
        return float(-len(self.mean) / 2 * np.log(2 * np.pi) - self.log_volume)

    def to_z(self, points: Array) -> Array:
        return np.asarray((points - self.mean) @ self.whitener.T)

    def to_u(self, z: Array) -> Array:
        return np.asarray(self.mean + z @ self.cholesky.T)

    def radius_squared(self, points: Array) -> Array:
        z = self.to_z(points)
        return np.asarray(np.einsum("...i,...i->...", z, z))

    def log_pdf(self, points: Array) -> Array:
        return self.log_peak - self.radius_squared(points) / 2

    def mean_log_pdf(self, mean: Array, covariance: Array) -> float:
        """The mean of ln N over any distribution that has these moments."""
        return float(self.log_pdf(mean) - np.trace(self.whitener @ covariance @ self.whitener.T) / 2)

    def marginal(self, *indices: int) -> Gaussian:
        return Gaussian.from_factor(self.mean[list(indices)], self.cholesky[list(indices)])

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.to_u(rng.standard_normal((count, len(self.mean))))

    def mass_in(self, box: Array) -> float:
        """The mass in a box in one or two variables: ∫ N(z₀) P(u₁ in its bounds | z₀) dz₀, good enough to draw by."""
        low, high = np.clip((box[:, 0] - self.mean[0]) / self.cholesky[0, 0], -REACH, REACH)
        z = low + (high - low) * (np.arange(MASS_POINTS) + 0.5) / MASS_POINTS
        weights = np.exp(-z * z / 2) / math.sqrt(2 * math.pi) * (high - low) / MASS_POINTS
        if len(self.mean) == 2:
            bounds = (box[:, 1:] - self.mean[1] - self.cholesky[1, 0] * z) / self.cholesky[1, 1]
            weights = weights * np.diff(np.vectorize(math.erf)(bounds / math.sqrt(2)), axis=0)[0] / 2
        return float(weights.sum())

    def ellipse(self, radius: float = 1.0) -> Array:
        angle = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS)
        return self.to_u(radius * np.column_stack([np.cos(angle), np.sin(angle)]))


@cache
def enclosing_radius(mass: float, dimensions: int) -> float:
    """The radius in z of the ball that holds `mass` of a Gaussian: its shells weigh r^(M−1) exp(−r²/2).

    scipy.special has this quantile, but a simple run would otherwise never import it.
    """
    edges = np.linspace(0, math.sqrt(dimensions) + (REACH + 1), SHELLS + 1)
    r = (edges[1:] + edges[:-1]) / 2
    totals = np.cumsum(np.exp((dimensions - 1) * np.log(r) - r * r / 2))
    return float(np.interp(mass, totals / totals[-1], edges[1:]))
