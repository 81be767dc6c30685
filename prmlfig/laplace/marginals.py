"""Marginals of p from weighted draws."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from prmlfig.laplace.fit import Fit
from prmlfig.laplace.reference.sampler import control_weights
from prmlfig.laplace.reference.tails import walls
from prmlfig.numerics import Array
from prmlfig.numerics.flows import fit_student
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.importance import effective_size, resample
from prmlfig.numerics.regions import enclosing_levels, inside

SHARES = (0.95, 0.5)
STRETCH = 2.0  # cells are even in t = STRETCH·asinh(z/STRETCH), with z in standard deviations
REACH = 7.0  # in t, which is 33 in z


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
        reference, heaviest = fit.reference, max(mode.log_z for mode in fit.reference.modes)
        self.reference, self.heavy = (
            reference,
            [k for k, mode in enumerate(reference.modes) if mode.log_z > heaviest - 6],
        )
        is_known = reference.log_z is not None and reference.sampled.is_trusted
        self.samples = {"p": reference.sampled.sample} if is_known else {}
        if reference.domain == "window":  # q, cut down to the window, has no closed form either
            self.samples["q"] = reference.sample_of(self.q)
        is_whole = reference.domain == "support" and (fit.laplace.check.q_mass_outside or 0) < 1e-3
        self.control = control_weights(reference.sampled, fit.mode) if is_whole else None
        self.bounds = walls(self.target, reference.modes, self.box)
        self.known = ["p", "q"] if "p" in self.samples else ["q"]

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
        within = (u >= self.box[0, i]) & (u <= self.box[1, i]) | (which not in self.samples)
        return x, np.nan_to_num(within * density / np.exp(variable.transform.log_jacobian(x)))

    def pair(self, which: str, i: int, j: int, shares: Sequence[float]) -> tuple[Array, Array, Array]:
        """A grid, the density on it, and the levels that enclose `shares` of it."""
        patches = self._patches(which, [i, j], bins=130)
        grid, density, areas = (
            _joined(patches)
            if len(patches) > 1
            else (patches[0].grid, patches[0].density, _stretching(len(patches[0].density), 2))
        )
        within = inside(grid, self.box[:, [i, j]]) | (which not in self.samples)
        x = np.stack([self.target.variables[k].transform.to_x(grid[..., n]) for n, k in enumerate((i, j))], axis=-1)
        levels = enclosing_levels(density, density * areas * within, shares)
        return x, np.where(within, density, np.nan), levels

    def share_outside(self, shown: list[int]) -> float:
        """Of p, beyond the window in the variables `shown`; 0 if p is not known."""
        box = self.target.box_in_u(self.window)[:, shown]
        return (
            float(self.samples["p"].weights @ ~inside(self.samples["p"].points[:, shown], box))
            if "p" in self.samples
            else 0.0
        )

    def _patches(self, which: str, indices: list[int], bins: int) -> list[_Patch]:
        """q exactly where it can be; else an estimate for each peak, since one kernel for all would smear them."""
        q = self.q.marginal(*indices)
        if which not in self.samples:
            return [_Patch(q, np.exp(q.log_pdf(q.to_u(_standard(bins, len(indices))))))]
        sample = self.samples[which]
        if which == "q" or self.control or len(self.heavy) == 1:
            return [self._estimate(sample.points[:, indices], sample.weights, indices, bins)]
        parts = [np.flatnonzero(self._nearest_modes == k) for k in range(len(self.reference.modes))]
        sampled = [rows for rows in parts if effective_size(sample.weights[rows]) > 30] or [
            np.arange(len(sample.points))
        ]
        return [
            self._estimate(sample.points[rows][:, indices], sample.weights[rows], indices, bins) for rows in sampled
        ]

    @cached_property
    def _nearest_modes(self) -> Array:
        return self.reference.nearest_modes(self.samples["p"].points)

    def _estimate(self, points: Array, weights: Array, indices: list[int], bins: int) -> _Patch:
        """A kernel estimate on the stretched scale t, so that the kernel widens in the tails, where draws are few."""
        effective, size = effective_size(weights), len(indices)
        frame = fit_student(points[resample(weights, 1500, np.random.default_rng(0))], effective).shape
        t = STRETCH * np.arcsinh(frame.to_z(points) / STRETCH)
        standard, cell = _standard(bins, size), 2 * REACH / bins
        grid, centres = frame.to_u(standard), _centres(bins)
        width = np.clip((0.5 + 0.5 * size) * effective ** (-1 / (4 + size)), cell, 0.6)
        kernel = np.exp(-0.5 * ((centres - centres[:, None]) / width) ** 2) / (np.sqrt(2 * np.pi) * width)

        def blurred(values: Array) -> Array:
            return np.asarray(kernel @ values @ kernel if values.ndim == 2 else kernel @ values)

        # The kernel spreads the draws, so they are first pulled in by as much. Next to a bound that would open a gap;
        # there the mass that the kernel carries across the bound is made up instead.
        within = inside(grid, self.bounds[:, indices])
        pull = np.sqrt(1 - width**2) if within[np.abs(standard).max(axis=-1) < 3].all() else 1.0
        # With a control, only p − q is estimated, and q is added exactly.
        exact = np.exp(self.q.marginal(*indices).log_pdf(grid)) if self.control else 0.0
        weights = weights - self.control.weights if self.control else weights
        cells = np.floor((t * pull + REACH) / cell)
        seen = ((cells >= 0) & (cells < bins)).all(axis=1)
        flat = np.ravel_multi_index(tuple(cells[seen].astype(int).T), (bins,) * size)
        counts = np.bincount(flat, weights[seen], bins**size).reshape((bins,) * size)
        kept = np.maximum(blurred(within * cell**size), 0.1)
        density = blurred(counts) / kept / _stretching(bins, size) / np.exp(frame.log_volume)
        return _Patch(frame, np.maximum(exact + density, 0) * within)


def _centres(bins: int) -> Array:
    """Of the cells, in t."""
    return np.asarray(REACH * ((2 * np.arange(bins) + 1) / bins - 1))


def _stretching(bins: int, dimensions: int) -> Array:
    """|dz/dt| in each cell."""
    slopes = np.cosh(_centres(bins) / STRETCH)
    return slopes if dimensions == 1 else np.outer(slopes, slopes)


def _standard(bins: int, dimensions: int) -> Array:
    centres = STRETCH * np.sinh(_centres(bins) / STRETCH)
    return np.stack(np.meshgrid(*[centres] * dimensions, indexing="ij"), axis=-1)


def _joined(patches: list[_Patch]) -> tuple[Array, Array, Array]:
    """One grid that is fine wherever a patch lies, the patches' sum on it, and the areas of its cells."""
    from scipy.ndimage import map_coordinates

    steps = np.linspace(-5, 5, max(12, 240 // len(patches)))
    axes = [np.unique([patch.frame.mean[k] + steps * patch.frame.sd[k] for patch in patches]) for k in range(2)]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    density = np.zeros(grid.shape[:2])
    for patch in patches:
        cells = (STRETCH * np.arcsinh(patch.frame.to_z(grid) / STRETCH) / REACH + 1) * len(patch.density) / 2 - 0.5
        density += map_coordinates(patch.density, np.moveaxis(cells, -1, 0), order=1)
    return grid, density, np.outer(*map(np.gradient, axes))
