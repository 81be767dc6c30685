"""The evidence, and the posterior, for a = Φw with w ~ N(0, I); and for a kernel's whole matrix."""

from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import blas, lapack

from prmlfig.kernels.observations import Observations
from prmlfig.numerics import Array
from prmlfig.numerics.newton import Expansion, climb
from prmlfig.numerics.semidefinite import ROUNDING, solve_lower

NEWTON_STEPS = 100  # far more than a concave objective needs
TOLERANCE = 1e-7  # the distance from the mode, in standard deviations, at which they stop


class Weights(NamedTuple):
    """The posterior N(mean, factor·factorᵀ), ln evidence, and the gradients of that."""

    mean: Array
    factor: Array
    log_evidence: float
    by_design: Array  # ∂/∂Φ
    by_log_noise: float = 0.0


def linear_regression(design: Array, y: Array, noise: float) -> Weights:
    """PRML 3.53, 3.54 and 3.86, by QR, which columns of very different sizes do not upset."""
    (rows, size), variance = design.shape, noise**2
    stacked = np.block([[design, y[:, None]], [noise * np.eye(size + 1, size), np.zeros((size + 1, 1))]])
    upper = np.asarray(np.linalg.qr(stacked, mode="r"))
    inverse = solve_lower(upper[:size, :size].T, np.eye(size)).T
    mean, factor = inverse @ upper[:size, size], noise * inverse
    pivots: Array = abs(upper.diagonal()[:size])
    log_evidence = -np.log(pivots / noise).sum() - upper[size, size] ** 2 / variance / 2
    errors, determined = y - design @ mean, size - (factor**2).sum()
    return Weights(
        mean,
        factor,
        float(log_evidence - rows * np.log(2 * np.pi * variance) / 2),
        np.outer(errors, mean) / variance - design @ inverse @ inverse.T,
        float(errors @ errors / variance - rows + determined),
    )


def logistic_regression(design: Array, data: Observations) -> Weights:
    """Laplace's approximation (PRML 6.81 to 6.90). A = I + ΦᵀWΦ has the determinant of I + W^½ K W^½."""
    signs, identity = 2 * data.y - 1, np.eye(design.shape[1])

    def psi(points: Array) -> Array:
        weights = points[0]
        surprise = np.logaddexp(0, -signs * (data.prior_mean + design @ weights)).sum()
        return np.array([[-surprise - weights @ weights / 2]])

    def expand(points: Array) -> Expansion[tuple[Array, Array]]:
        probability = np.exp(-np.logaddexp(0, -data.prior_mean - design @ points[0]))
        curvature = probability * (1 - probability)
        lower = np.linalg.cholesky(identity + design.T @ (curvature[:, None] * design))
        slope = design.T @ (data.y - probability) - points[0]
        step = solve_lower(lower, solve_lower(lower, slope), transposed=True)
        return Expansion.single(psi(points).item(), step, slope, (probability, lower))

    peak = climb(expand, np.zeros((1, len(identity))), TOLERANCE, NEWTON_STEPS, heights=psi)
    mean, (probability, lower) = peak.points[0], peak.expansion.curvature
    curvature, errors = probability * (1 - probability), data.y - probability
    factor = solve_lower(lower, identity).T
    spread = design @ factor
    # ln|A| also moves with the latent values, which move both with Φ and with the mode.
    by_latent = -(spread**2).sum(axis=1) * curvature * (1 - 2 * probability) / 2
    pull = factor @ (spread.T @ by_latent)
    by_design = np.outer(errors + by_latent - curvature * (design @ pull), mean) + np.outer(errors, pull)
    log_evidence = peak.expansion.heights.item() - np.log(np.diag(lower)).sum()
    return Weights(mean, factor, float(log_evidence), by_design - curvature[:, None] * (spread @ factor.T))


class Dense(NamedTuple):
    """C = K + noise²·I = LLᵀ."""

    lower: Array
    whitened: Array  # L⁻¹y

    @classmethod
    def of(cls, matrix: Array, y: Array, noise: float) -> Dense:
        """`matrix` is overwritten. Raises LinAlgError unless C is plainly positive definite."""
        matrix[np.diag_indices(len(y))] += noise**2
        largest = matrix.diagonal().max(initial=0)
        lower, failed = lapack.dpotrf(matrix.T, lower=1, clean=1, overwrite_a=1)
        if failed or not (lower.diagonal() ** 2 > ROUNDING * largest).all():
            raise np.linalg.LinAlgError
        return cls(lower, solve_lower(lower, y))

    @property
    def log_evidence(self) -> float:
        """PRML 6.69."""
        squares = self.whitened @ self.whitened + len(self.whitened) * np.log(2 * np.pi)
        return float(-squares / 2 - np.log(self.lower.diagonal()).sum())

    def by_matrix(self) -> Array:
        """∂ ln evidence/∂C = ½(C⁻¹yyᵀC⁻¹ − C⁻¹) (6.70), folded into its lower triangle. `lower` is overwritten."""
        solved = solve_lower(self.lower, self.whitened, transposed=True)
        inverse, _ = lapack.dpotri(self.lower, lower=1, overwrite_c=1)
        weights = np.asarray(blas.dsyr(-1.0, solved, lower=1, a=inverse, overwrite_a=1))
        weights *= -1
        weights[np.diag_indices(len(weights))] /= 2
        return weights
