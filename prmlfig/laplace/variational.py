"""The Gaussian of least KL(q‖p), which is the one of greatest ELBO = E_q[ln f] + entropy (PRML 10.1)."""

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian

MOST_STEPS = 300
SETTLED = 1e-7  # a gain in the ELBO


def nodes(target: Target, seed: int) -> tuple[Array, Array]:
    """Points and weights for means under a standard normal: a grid; or mirrored draws with exactly its covariance."""
    size = target.dimensions
    if size <= 2:
        side = np.linspace(-6, 6, min(401, round(budgets.VARIATIONAL.points(target.cost) ** (1 / size))))
        z = np.stack(np.meshgrid(*[side] * size), axis=-1).reshape(-1, size)
        z = z[(z * z).sum(axis=1) <= 37]
        weights = np.exp(-(z * z).sum(axis=1) / 2)
        return z, weights / weights.sum()
    z = np.random.default_rng(seed).standard_normal((max(budgets.VARIATIONAL.points(target.cost) // 2, 5 * size), size))
    z = z @ np.linalg.inv(np.linalg.cholesky(z.T @ z / len(z))).T
    return np.vstack([z, -z]), np.full(2 * len(z), 0.5 / len(z))


def elbo(target: Target, mean: Array, factor: Array, z: Array, weights: Array) -> float:
    """Of N(mean, factor·factorᵀ)."""
    entropy = np.linalg.slogdet(factor)[1] + target.dimensions * (1 + np.log(2 * np.pi)) / 2
    value = weights @ target.log_f(mean + z @ factor.T) + entropy
    return float(value) if np.isfinite(value) else -np.inf


def maximize_elbo(target: Target, start: Gaussian, is_diagonal: bool) -> tuple[Gaussian, float]:
    """Newton's method on the mean of E under q, whose Hessian is E_q[∇E·zᵀ] by Stein's lemma."""
    z, weights = nodes(target, target.seed)
    mean, factor = start.mean, np.diag(1 / np.linalg.norm(start.whitener, axis=0)) if is_diagonal else start.cholesky
    value = elbo(target, mean, factor, z, weights)
    for _ in range(MOST_STEPS if value > -np.inf else 0):
        slopes = np.nan_to_num(target.energies_and_gradients(mean + z @ factor.T)[1] @ factor)
        hessian = (weights * slopes.T) @ z
        curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        shift = -axes @ (axes.T @ (weights @ slopes) / np.maximum(np.abs(curvatures), 1e-12 if is_diagonal else 0.05))
        if is_diagonal:
            curvatures, axes = np.diag(hessian), np.eye(len(hessian))
        for share in 0.5 ** np.arange(14):
            stretch = axes * np.maximum(curvatures, 0.05) ** (-share / 2) @ axes.T
            trial = mean + share * factor @ shift, factor @ stretch
            if (gain := elbo(target, *trial, z, weights) - value) > 0:
                (mean, factor), value = trial, value + gain
                break
        if not gain > SETTLED:
            break
    return Gaussian.from_factor(mean, factor), value
