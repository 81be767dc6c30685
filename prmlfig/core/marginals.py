"""Marginals of p from weighted draws."""

from collections.abc import Sequence

import numpy as np

from prmlfig.core import Array
from prmlfig.core.gaussian import Gaussian
from prmlfig.core.integration import enclosing_levels
from prmlfig.core.laplace import Fit
from prmlfig.core.sampling import Sampling
from prmlfig.core.target import inside

REACH = 7.0  # in standard deviations


class Marginals:
    """Of p and q, on the original scale."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.q, self.knows_p = fit, fit.peaks[0].q, fit.check.log_z is not None
        truth = fit.truth
        draws = (
            truth if isinstance(truth, Sampling) else Sampling(fit.target, truth.peaks, truth.box, truth.domain)
        ).draws
        self.points, self.weights = draws.points, draws.weights

    def to_x(self, points: Array, *indices: int) -> Array:
        return np.stack([self.fit.target.variables[i].to_x(points[..., n]) for n, i in enumerate(indices)], axis=-1)

    def single(self, i: int) -> tuple[Array, Array | None, Array]:
        """x, p and q."""
        variable, x = self.fit.target.variables[i], np.linspace(*self.fit.window[:, i], 241)
        u, jacobian, q = variable.to_u(x), np.exp(variable.log_jacobian(x)), self.q.marginal(i)
        p = None
        if self.knows_p:
            grid, density = _smoothed(self.points[:, [i]], self.weights, q, bins=400)
            low, high = self.fit.truth.box[:, i]
            # What the kernel spreads past a bound is folded back.
            folded = sum(np.interp(at, grid[:, 0], density, 0, 0) for at in (u, 2 * low - u, 2 * high - u))
            p = np.nan_to_num(np.where((u >= low) & (u <= high), folded / jacobian, 0))
        return x, p, np.nan_to_num(np.exp(q.log_pdf(u[:, None])) / jacobian)

    def pair(self, i: int, j: int, shares: Sequence[float]) -> tuple[Array, Array, Array]:
        """A grid, p's density on it, and the levels that enclose `shares` of p."""
        grid, density = _smoothed(self.points[:, [i, j]], self.weights, self.q.marginal(i, j), bins=110)
        within = inside(grid, self.fit.truth.box[:, [i, j]])
        density = density * within
        return self.to_x(grid, i, j), density, enclosing_levels(density, density, shares)


def _smoothed(points: Array, weights: Array, near: Gaussian, bins: int) -> tuple[Array, Array]:
    """A kernel density estimate of one or two columns: a grid of points, and the density on it.

    The draws are pulled towards their mean by as much as the kernel spreads them, so the covariance stays true.
    """
    dimensions, z = points.shape[1], near.to_z(points)
    core = weights * (np.abs(z).max(axis=1) < 30)
    mean = core @ z / core.sum()
    own = Gaussian(mean, np.linalg.cholesky((core * (z - mean).T) @ (z - mean) / core.sum()))
    width = float(np.clip(1.1 * (weights**2).sum() ** (1 / (4 + dimensions)), 2 * REACH / bins, 0.6))
    edges = np.linspace(-REACH, REACH, bins + 1)
    density = np.histogramdd(own.to_z(z) * np.sqrt(1 - width**2), [edges] * dimensions, weights=weights)[0]
    centres = (edges[1:] + edges[:-1]) / 2
    blur = np.exp(-0.5 * ((centres - centres[:, None]) / width) ** 2) / (np.sqrt(2 * np.pi) * width)
    density = blur @ density @ blur if dimensions == 2 else blur @ density
    grid = np.stack(np.meshgrid(*[centres] * dimensions, indexing="ij"), axis=-1)
    return near.to_u(own.to_u(grid)), density / np.exp(own.log_volume + near.log_volume)
