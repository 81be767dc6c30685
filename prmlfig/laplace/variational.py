"""The Gaussian of least KL(q‖p), which is the one of greatest ELBO = E_q[ln f] + entropy (PRML 10.1)."""

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian

MOST_STEPS = 300
SETTLED = 1e-7  # a gain in the ELBO too small to go on for
GRID_REACH = 6  # standard deviations, beyond which a Gaussian has about 10⁻⁸ of its mass
MOST_GRID_SIDE = 401  # points along a variable; more would not change the fit
LEAST_DRAWS = 5  # for each variable, so that the draws' covariance can be inverted
LEAST_CURVATURE = 0.05  # in q's own units: this bounds a step where E is flat or concave
LEAST_DIAGONAL_CURVATURE = 1e-12  # a diagonal q is far narrower than a ridge, so its mean needs long steps along one
STEP_SHARES = 0.5 ** np.arange(14)  # tried in turn until the ELBO rises


def nodes(target: Target, seed: int) -> tuple[Array, Array]:
    """Points and weights for means under a standard normal.

    In one or two variables they are a grid. In more they are mirrored draws, scaled to have exactly its covariance.
    """
    size, budget = target.dimensions, budgets.VARIATIONAL.points(target.cost)
    if size <= 2:
        side = np.linspace(-GRID_REACH, GRID_REACH, min(MOST_GRID_SIDE, round(budget ** (1 / size))))
        z = np.stack(np.meshgrid(*[side] * size), axis=-1).reshape(-1, size)
        z = z[(z * z).sum(axis=1) <= GRID_REACH**2 + 1]
        weights = np.exp(-(z * z).sum(axis=1) / 2)
        return z, weights / weights.sum()
    z = np.random.default_rng(seed).standard_normal((max(budget // 2, LEAST_DRAWS * size), size))
    z = z @ np.linalg.inv(np.linalg.cholesky(z.T @ z / len(z))).T
    return np.vstack([z, -z]), np.full(2 * len(z), 0.5 / len(z))


def elbo(target: Target, mean: Array, factor: Array, z: Array, weights: Array) -> float:
    """The ELBO of N(mean, factor·factorᵀ)."""
    entropy = np.linalg.slogdet(factor)[1] + target.dimensions * (1 + np.log(2 * np.pi)) / 2
    value = weights @ target.log_f(mean + z @ factor.T) + entropy
    return float(value) if np.isfinite(value) else -np.inf


def maximize_elbo(target: Target, start: Gaussian, is_diagonal: bool) -> tuple[Gaussian, float]:
    """Newton's method on the mean of E under q, whose Hessian is E_q[∇E·zᵀ] by Stein's lemma."""
    z, weights = nodes(target, target.seed)
    mean, factor = start.mean, np.diag(1 / np.linalg.norm(start.whitener, axis=0)) if is_diagonal else start.cholesky
    value = elbo(target, mean, factor, z, weights)
    least = LEAST_DIAGONAL_CURVATURE if is_diagonal else LEAST_CURVATURE
    for _ in range(MOST_STEPS if value > -np.inf else 0):
        slopes = np.nan_to_num(target.energies_and_gradients(mean + z @ factor.T)[1] @ factor)
        hessian = (weights * slopes.T) @ z
        curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        shift = -axes @ (axes.T @ (weights @ slopes) / np.maximum(np.abs(curvatures), least))
        if is_diagonal:
            curvatures, axes = np.diag(hessian), np.eye(len(hessian))
        for share in STEP_SHARES:
            stretch = axes * np.maximum(curvatures, LEAST_CURVATURE) ** (-share / 2) @ axes.T
            trial = mean + share * factor @ shift, factor @ stretch
            if (gain := elbo(target, *trial, z, weights) - value) > 0:
                (mean, factor), value = trial, value + gain
                break
        if not gain > SETTLED:
            break
    return Gaussian.from_factor(mean, factor), value
