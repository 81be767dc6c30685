"""The levels together with θ: draws of both, and each level's interval."""

import numpy as np

from prmlfig.laplace.latent.approximate import LatentFit
from prmlfig.laplace.latent.gap import Layout, wide
from prmlfig.laplace.latent.nested import Conditional, Nested
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import NORMAL_QUANTILES
from prmlfig.numerics.scatter import scatter_sum

SWEEPS = 8  # of Metropolis moves, from a Gaussian draw to the true conditional
MATCHED_DRAWS = 10_000
GRID_POINTS = 121
STRIDE = 2.0  # in standard deviations, for a level's own move
OPERATIONS, FEWEST_POINTS = 5e7, 20  # for the inner searches: where they are costly, draws of u share a draw of θ


@np.errstate(all="ignore")
def draw_levels(nested: Nested, fit: LatentFit, name: str, count: int, places: Array) -> tuple[Array, Array]:
    """θ, and the levels at `places` on their own scales. Under p their conditional is the true one."""
    joint, seed = nested.joint, fit.reference.target.seed
    distinct = min(count, max(FEWEST_POINTS + 2 * len(fit.mode.gaussian.mean), int(OPERATIONS / nested.operations)))
    points, repeats = fit.draws(name, distinct), -(-count // distinct)
    if distinct < count:
        points = _matched(points, fit.draws(name, MATCHED_DRAWS), fit.reference.target)
    layout = Layout(joint) if name == "p" and not joint.is_quadratic else None
    levels = np.empty((repeats, distinct, len(places)))

    def fill(block: slice, conditional: Conditional) -> None:
        rng = np.random.default_rng([seed, block.start])
        factor, z = conditional.peak.expansion.curvature.factor, np.empty(0)
        u = conditional.mode
        for repeat in range(repeats):
            if layout is None or not repeat:
                u = conditional.mode + factor.coloured(z := rng.standard_normal(u.shape))
            if layout:  # a chain goes on from its last draw
                u, z = _moved(layout, conditional, u, z, 2 if repeat else SWEEPS, rng)
            if layout and fit.conditionals.has_second_peak.any():
                u, z = _from_any_peak(layout, conditional, u, z, rng)
            levels[repeat, block] = joint.to_x(u)[:, places]

    nested.each(points, fill)
    return np.tile(points, (repeats, 1))[:count], levels.reshape(repeats * distinct, -1)[:count]


def _matched(few: Array, many: Array, target: Target) -> Array:
    """`few`, moved to have the mean and the covariance of `many`, unless that would take one out of the support."""
    own, wanted = (np.linalg.cholesky(np.atleast_2d(np.cov(points.T, bias=True))) for points in (few, many))
    moved: Array = many.mean(axis=0) + np.linalg.solve(own, (few - few.mean(axis=0)).T).T @ wanted.T
    return moved if target.contains(moved).all() else few


def _from_any_peak(
    layout: Layout, conditional: Conditional, u: Array, z: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Small moves never cross a valley, so each first level is drawn from its own density on a wide grid."""
    widths = layout.is_first / np.sqrt(conditional.peak.expansion.curvature.factor.pivots)
    nodes, best, chosen = wide(GRID_POINTS).z, np.full(u.shape, -np.inf), z
    for node, spacing in zip(nodes, np.gradient(nodes)):
        tried = node + spacing * rng.uniform(-0.5, 0.5, u.shape)
        keys = layout.by_level(conditional, u + (tried - z) * widths) + np.log(spacing) + rng.gumbel(size=u.shape)
        best, chosen = np.maximum(best, keys), np.where((keys > best) & layout.is_first, tried, chosen)
    return u + (chosen - z) * widths, chosen


def _moved(
    layout: Layout, conditional: Conditional, u: Array, z: Array, sweeps: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Each block tries a fresh draw from its Gaussian, and then each first level a step. z are u's standard scores."""
    joint, factor = layout.joint, conditional.peak.expansion.curvature.factor
    logs = layout.by_level(conditional, u)
    for _ in range(sweeps):
        new_u = conditional.mode + factor.coloured(new_z := rng.standard_normal(u.shape))
        new_logs = layout.by_level(conditional, new_u)
        gains = scatter_sum(joint.blocks, new_logs - logs + (new_z**2 - z**2) / 2, joint.block_count)
        is_taken = (np.log(rng.random(gains.shape)) < gains)[:, joint.blocks]
        u, z, logs = np.where(is_taken, (new_u, new_z, new_logs), (u, z, logs))
        steps = STRIDE * rng.standard_normal(u.shape) * layout.is_first
        new_logs = layout.by_level(conditional, new_u := u + steps / np.sqrt(factor.pivots))
        is_taken = np.log(rng.random(u.shape)) < new_logs - logs
        u, z, logs = np.where(is_taken, (new_u, z + steps, new_logs), (u, z, logs))
    return u, z


@np.errstate(all="ignore")
def level_quantiles(nested: Nested, fit: LatentFit) -> Array:
    """Of every level at once, on its own scale, a row for each of LEVELS. For when there are too many to draw.

    They are those of a Gaussian in the transformed level, with its mean and variance over θ as well.
    """
    check, q = fit.laplace.check, fit.mode.gaussian
    mean = q.mean if check.mean is None else check.mean
    axes = q.cholesky if check.covariance is None else np.linalg.cholesky(check.covariance)
    centre = nested.conditional(mean[None])
    variance = centre.peak.expansion.curvature.factor.inverse()[0, : nested.joint.size]
    modes = np.concatenate(nested.each(mean + axes.T, lambda _, conditional: conditional.mode))
    variance = variance + np.nansum((modes - centre.mode) ** 2, axis=0)
    return nested.joint.to_x(centre.mode + np.outer(NORMAL_QUANTILES, np.sqrt(variance)))
