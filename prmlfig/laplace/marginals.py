"""Marginals of p from weighted draws."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from prmlfig.laplace.fit import Fit
from prmlfig.laplace.reference.sampling import SamplingReference
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.regions import enclosing_levels, inside

SHARES = (0.95, 0.5)
REACH = 7.0  # in standard deviations


class _Patch(NamedTuple):
    """A density in u, on a square grid in the coordinates of `frame`."""

    frame: Gaussian
    density: Array

    @property
    def grid(self) -> Array:
        return self.frame.to_u(_standard(len(self.density), self.density.ndim))


class Pairs(NamedTuple):
    """For "q", and for "p" if it is known, the results of `Marginals.single` and `Marginals.pair`."""

    shown: list[int]
    singles: dict[int, dict[str, tuple[Array, Array]]]
    joints: dict[tuple[int, int], dict[str, tuple[Array, Array, Array]]]
    share_outside: float


class Marginals:
    """Of p and q, on the original scale."""

    def __init__(self, fit: Fit) -> None:
        self.target, self.window = fit.reference.target, fit.search.window
        self.q, self.box = fit.laplace.q, fit.reference.box
        reference, heaviest = fit.reference, max(peak.log_z for peak in fit.reference.modes)
        self.peaks = [peak for peak in fit.reference.modes if peak.log_z > heaviest - 6]
        draws = (
            reference
            if isinstance(reference, SamplingReference)
            else SamplingReference(self.target, reference.modes, self.box, reference.domain)
        ).draws
        self.points = draws.points
        self.weights = {"p": draws.weights} if fit.laplace.check.log_z is not None else {}
        if reference.domain == "window":  # q, cut down to the window, has no closed form either
            self.weights["q"] = draws.of(self.q).within(self.box).weights
        is_whole = (fit.laplace.check.q_mass_outside or 0) < 1e-3
        self.control = draws.control(self.q) if reference.domain == "support" and is_whole else None
        self.known = ["p", "q"] if "p" in self.weights else ["q"]

    def pairs(self, shown: list[int]) -> Pairs:
        singles = {i: {which: self.single(which, i) for which in self.known} for i in shown}
        joints = {
            (i, j): {which: self.pair(which, i, j, SHARES) for which in self.known} for i, j in combinations(shown, 2)
        }
        return Pairs(shown, singles, joints, self.share_outside(shown))

    def single(self, which: str, i: int) -> tuple[Array, Array]:
        """x, and there the density of `which`, "p" or "q"."""
        variable, (low, high) = self.target.variables[i], self.window[:, i]
        patches = self._patches(which, [i], bins=400)
        tops = [variable.transform.to_x(patch.frame.to_u(np.linspace(-4, 4, 41)[:, None])[:, 0]) for patch in patches]
        x = np.unique(np.clip(np.concatenate([np.linspace(low, high, 241), *tops]), low, high))
        u = variable.transform.to_u(x)
        density = sum(np.interp(u, patch.grid[:, 0], patch.density, 0, 0) for patch in patches)
        within = (u >= self.box[0, i]) & (u <= self.box[1, i]) | (which not in self.weights)
        return x, np.nan_to_num(within * density / np.exp(variable.transform.log_jacobian(x)))

    def pair(self, which: str, i: int, j: int, shares: Sequence[float]) -> tuple[Array, Array, Array]:
        """A grid, the density on it, and the levels that enclose `shares` of it."""
        patches = self._patches(which, [i, j], bins=130)
        grid, density, areas = _joined(patches) if len(patches) > 1 else (patches[0].grid, patches[0].density, 1.0)
        within = inside(grid, self.box[:, [i, j]]) | (which not in self.weights)
        x = np.stack([self.target.variables[k].transform.to_x(grid[..., n]) for n, k in enumerate((i, j))], axis=-1)
        levels = enclosing_levels(density, density * areas * within, shares)
        return x, np.where(within, density, np.nan), levels

    def share_outside(self, shown: list[int]) -> float:
        """Of p, beyond the window in the variables `shown`; 0 if p is not known."""
        box = self.target.box_in_u(self.window)[:, shown]
        return float(self.weights["p"] @ ~inside(self.points[:, shown], box)) if "p" in self.weights else 0.0

    def _patches(self, which: str, indices: list[int], bins: int) -> list[_Patch]:
        """q exactly where it can be; else an estimate for each peak, since one kernel for all would smear them."""
        q = self.q.marginal(*indices)
        if which not in self.weights:
            return [_Patch(q, np.exp(q.log_pdf(q.to_u(_standard(bins, len(indices))))))]
        weights = self.weights[which]
        if which == "q" or self.control:
            return [self._estimate(weights, self.q, indices, bins)]
        parts = [(weights * (self._nearest_peak == k), peak.gaussian) for k, peak in enumerate(self.peaks)]
        sampled = [(part, near) for part, near in parts if part.sum() ** 2 > 30 * (part**2).sum()]
        return [self._estimate(part, near, indices, bins) for part, near in sampled or [(weights, self.q)]]

    @cached_property
    def _nearest_peak(self) -> Array:
        return np.asarray(np.argmax([peak.log_z + peak.gaussian.log_pdf(self.points) for peak in self.peaks], axis=0))

    def _estimate(self, weights: Array, near: Gaussian, indices: list[int], bins: int) -> _Patch:
        """A kernel estimate from draws that lie about the Gaussian `near`."""
        q, points = near.marginal(*indices), self.points[:, indices]
        edges, standard = np.linspace(-REACH, REACH, bins + 1), _standard(bins, len(indices))
        z = q.to_z(points)
        core = weights * (np.abs(z).max(axis=1) < 300)
        mean = core @ z / core.sum()
        frame = Gaussian(q.to_u(mean), q.cholesky @ np.linalg.cholesky((core * (z - mean).T) @ (z - mean) / core.sum()))
        grid, effective = frame.to_u(standard), weights.sum() ** 2 / (weights**2).sum()
        width = np.clip((0.5 + 0.6 * len(indices)) * effective ** (-1 / (4 + len(indices))), 2 * REACH / bins, 0.6)
        kernel = np.exp(-0.5 * ((edges[1:] - edges[1:, None]) / width) ** 2) / (np.sqrt(2 * np.pi) * width)

        def blurred(values: Array) -> Array:
            return np.asarray(kernel @ values @ kernel if values.ndim == 2 else kernel @ values)

        # The kernel spreads the draws, so they are first pulled in by as much. Next to a bound that would open a gap;
        # there the mass that the kernel carries across the bound is made up instead.
        within = inside(grid, self.box[:, indices])
        pull = np.sqrt(1 - width**2) if within[np.abs(standard).max(axis=-1) < 3].all() else 1.0
        # With a control, only p − q is estimated, and q is added exactly.
        exact = np.exp(q.log_pdf(grid)) if self.control else 0.0
        weights = weights - self.control.weights if self.control else weights
        counts = np.histogramdd(frame.to_z(points) * pull, [edges] * len(indices), weights=weights)[0]
        kept = np.maximum(blurred(within * (edges[1] - edges[0]) ** len(indices)), 0.1)
        return _Patch(frame, np.maximum(exact + blurred(counts) / kept / np.exp(frame.log_volume), 0))


def _standard(bins: int, dimensions: int) -> Array:
    centres = REACH * ((2 * np.arange(bins) + 1) / bins - 1)
    return np.stack(np.meshgrid(*[centres] * dimensions, indexing="ij"), axis=-1)


def _joined(patches: list[_Patch]) -> tuple[Array, Array, Array]:
    """One grid that is fine wherever a patch lies, the patches' sum on it, and the areas of its cells."""
    from scipy.ndimage import map_coordinates

    steps = np.linspace(-5, 5, max(40, 240 // len(patches)))
    axes = [np.unique([patch.frame.mean[k] + steps * patch.frame.sd[k] for patch in patches]) for k in range(2)]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    density = np.zeros(grid.shape[:2])
    for patch in patches:
        cells = (patch.frame.to_z(grid) / REACH + 1) * len(patch.density) / 2 - 0.5
        density += map_coordinates(patch.density, np.moveaxis(cells, -1, 0), order=1)
    return grid, density, np.outer(*map(np.gradient, axes))
