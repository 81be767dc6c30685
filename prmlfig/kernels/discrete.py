"""Laplace's approximation for classes and counts (PRML 6.81 to 6.90), with a = m + Φw and w ~ N(0, I)."""

from typing import NamedTuple

import numpy as np

from prmlfig.kernels.likelihoods import Discrete, Slopes
from prmlfig.numerics import Array
from prmlfig.numerics.newton import Expansion, climb
from prmlfig.numerics.semidefinite import solve_lower

NEWTON_STEPS = 100  # far more than a concave objective needs
TOLERANCE = 1e-7  # the distance from the mode, in standard deviations, at which they stop


class LatentMode(NamedTuple):
    weights: Array
    slopes: Slopes
    lower: Array  # of A = I + ΦᵀWΦ, which has the determinant of I + W^½ K W^½
    log_evidence: float

    def gradient(self, design: Array) -> tuple[Array, Array]:
        """Of ln evidence, by Φ and by m. ln|A| moves with the latent values, which move with both and with w."""
        errors, curvature, third = self.slopes
        factor = solve_lower(self.lower, np.eye(len(self.lower))).T
        spread = design @ factor
        by_latent = -(spread**2).sum(axis=1) * third / 2
        pull = factor @ (spread.T @ by_latent)
        by_mean = errors + by_latent - curvature * (design @ pull)
        by_design = np.outer(by_mean, self.weights) + np.outer(errors, pull)
        return by_design - curvature[:, None] * (spread @ factor.T), by_mean


def latent_mode(likelihood: Discrete, y: Array, mean: Array, design: Array) -> LatentMode:
    identity = np.eye(design.shape[1])
    if not np.isfinite(design).all():
        raise np.linalg.LinAlgError

    def psi(points: Array) -> Array:
        weights = points[0]
        return np.array([[likelihood.log_density(y, mean + design @ weights).sum() - weights @ weights / 2]])

    def expand(points: Array) -> Expansion[tuple[Slopes, Array]]:
        slopes = likelihood.slopes(y, mean + design @ points[0])
        slope, height = design.T @ slopes.first - points[0], psi(points).item()
        try:
            lower = np.linalg.cholesky(identity + design.T @ (slopes.curvature[:, None] * design))
        except np.linalg.LinAlgError:  # a step overshot to rates that no float can hold
            lower, height = identity, -np.inf
        step = solve_lower(lower, solve_lower(lower, slope), transposed=True)
        return Expansion.single(height, step, slope, (slopes, lower))

    peak = climb(expand, np.zeros((1, len(identity))), TOLERANCE, NEWTON_STEPS, heights=psi)
    if not peak.is_reached.all():
        raise np.linalg.LinAlgError
    slopes, lower = peak.expansion.curvature
    return LatentMode(
        peak.points[0], slopes, lower, peak.expansion.heights.item() - float(np.log(lower.diagonal()).sum())
    )
