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
        self.fit, self.q, self.box = fit, fit.peaks[0].q, fit.truth.box
        truth = fit.truth
        draws = (
            truth if isinstance(truth, Sampling) else Sampling(fit.target, truth.peaks, self.box, truth.domain)
        ).draws
        self.points = draws.points
        self.weights = {"p": draws.weights} if fit.check.log_z is not None else {}
        if truth.domain == "window":  # q, cut down to the window, has no closed form either
            log_q = np.where(inside(draws.points, self.box), self.q.log_pdf(draws.points), -np.inf)
            self.weights["q"] = draws._replace(log_f=log_q).weights
        is_whole = (fit.check.q_mass_outside or 0) < 1e-3
        self.control = draws.control(self.q) if truth.domain == "support" and is_whole else None
        self.known = ["p", "q"] if "p" in self.weights else ["q"]

    def single(self, which: str, i: int) -> tuple[Array, Array]:
        """x, and there the density of `which`, "p" or "q"."""
        variable, x = self.fit.target.variables[i], np.linspace(self.fit.window[0, i], self.fit.window[1, i], 241)
        u, (grid, density) = variable.to_u(x), self._density(which, [i], bins=400)
        within = (u >= self.box[0, i]) & (u <= self.box[1, i]) | (which not in self.weights)
        return x, np.nan_to_num(within * np.interp(u, grid[:, 0], density, 0, 0) / np.exp(variable.log_jacobian(x)))

    def pair(self, which: str, i: int, j: int, shares: Sequence[float]) -> tuple[Array, Array, Array]:
        """A grid, the density on it, and the levels that enclose `shares` of it."""
        grid, density = self._density(which, [i, j], bins=130)
        within = inside(grid, self.box[:, [i, j]]) | (which not in self.weights)
        x = np.stack([self.fit.target.variables[k].to_x(grid[..., n]) for n, k in enumerate((i, j))], axis=-1)
        levels = enclosing_levels(density, density * within, shares)
        return x, np.where(within, density, np.nan), levels

    def _density(self, which: str, indices: list[int], bins: int) -> tuple[Array, Array]:
        """On a grid in u: q exactly where it can be, else a kernel estimate from the draws."""
        q, edges = self.q.marginal(*indices), np.linspace(-REACH, REACH, bins + 1)
        centres = (edges[1:] + edges[:-1]) / 2
        standard = np.stack(np.meshgrid(*[centres] * len(indices), indexing="ij"), axis=-1)
        if which not in self.weights:
            return q.to_u(standard), np.exp(q.log_pdf(q.to_u(standard)))
        weights, z = self.weights[which], q.to_z(self.points[:, indices])
        core = weights * (np.abs(z).max(axis=1) < 300)
        mean = core @ z / core.sum()
        own = Gaussian(mean, np.linalg.cholesky((core * (z - mean).T) @ (z - mean) / core.sum()))
        grid = q.to_u(own.to_u(standard))
        width = float(
            np.clip((0.5 + 0.6 * len(indices)) * (weights**2).sum() ** (1 / (4 + len(indices))), 2 * REACH / bins, 0.6)
        )
        kernel = np.exp(-0.5 * ((centres - centres[:, None]) / width) ** 2) / (np.sqrt(2 * np.pi) * width)

        def blurred(values: Array) -> Array:
            return np.asarray(kernel @ values @ kernel if values.ndim == 2 else kernel @ values)

        # The kernel spreads the draws, so they are first pulled in by as much. Next to a bound that would open a gap;
        # there the mass that the kernel carries across the bound is made up instead.
        within = inside(grid, self.box[:, indices])
        pull = np.sqrt(1 - width**2) if within[np.abs(standard).max(axis=-1) < 3].all() else 1.0
        # With a control, only p − q is estimated, and q is added exactly.
        exact = np.exp(q.log_pdf(grid)) if self.control else 0.0
        weights = weights - self.control.weights if self.control else weights
        counts = np.histogramdd(own.to_z(z) * pull, [edges] * len(indices), weights=weights)[0]
        kept = np.maximum(blurred(within * (edges[1] - edges[0]) ** len(indices)), 0.1)
        return grid, np.maximum(exact + blurred(counts) / kept / np.exp(own.log_volume + q.log_volume), 0)
