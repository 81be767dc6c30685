"""Marginal densities of p and of each q, to be drawn."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from prmlfig import threads
from prmlfig.formula.program import Program
from prmlfig.laplace.derived import Draws
from prmlfig.laplace.fit import Fit
from prmlfig.laplace.reference.tails import walls
from prmlfig.numerics import Array, density
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.importance import Sample, effective_size
from prmlfig.numerics.regions import enclosing_levels, hull, inside
from prmlfig.transforms import LINEAR, Scales

SHARES = (0.95, 0.5)
Curves = dict[str, tuple[Array, Array]]  # x and the density, by "p" or an approximation's name


class Pairs(NamedTuple):
    """`joints` holds the results of `Marginals.pair`."""

    shown: list[int]
    singles: dict[int, Curves]
    joints: dict[tuple[int, int], dict[str, tuple[Array, Array, Array]]]
    share_outside: float


class Marginals:
    """Against x, and per unit of axes that have these `scales`."""

    def __init__(self, fit: Fit, scales: Scales = LINEAR) -> None:
        self.scales = scales
        self.fit, self.reference, self.target = fit, fit.reference, fit.reference.target

    def pairs(self, shown: list[int]) -> Pairs:
        window, known = self.fit.search.window, self.fit.known
        singles = {i: self.single(i, window[:, i]) for i in shown}
        pairs = list(combinations(shown, 2))
        estimates = threads.each(lambda pair: {name: self.pair(name, *pair) for name in known}, pairs)
        joints = dict(zip(pairs, estimates))
        outside = 0.0
        if "p" in known:
            sample = self.fit.sample("p")
            outside = float(sample.weights @ ~inside(sample.points[:, shown], self.target.box_in_u(window)[:, shown]))
        return Pairs(shown, singles, joints, outside)

    def single(self, i: int, span: Sequence[float] | Array, names: Sequence[str] = ()) -> Curves:
        transform, reference = self.target.variables[i].transform, self.reference
        inset = 0 if self.scales else 1e-9 * (span[1] - span[0])
        even = self.scales.of(i).spaced(span, 301)
        tops = [mode.gaussian.mean[i] + np.linspace(-4, 4, 41) * mode.gaussian.sd[i] for mode in reference.modes[:24]]
        x = np.unique(np.clip([*even, *transform.to_x(np.ravel(tops))], span[0] + inset, span[1] - inset))
        u, curves = transform.to_u(x), {}
        for name in names or self.fit.measured:
            if gaussian := self._whole_gaussian(name):
                values: Array | None = np.exp(gaussian.marginal(i).log_pdf(u[:, None]))
            else:
                values = reference.exact_marginal(i, u, None if name == "p" else self.fit.approximation(name).q)
            if values is None:
                values = density.curve(self._estimates(name, [i]), u)
            if not self.scales:
                jacobian: Array = np.exp(transform.log_jacobian(x))
                values = values / jacobian
            finite: Array = np.nan_to_num(values, posinf=0)
            curves[name] = x, finite
        return curves

    def pair(self, name: str, i: int, j: int) -> tuple[Array, Array, Array]:
        """A grid, the density on it, and the levels that enclose SHARES of it."""
        gaussian = self._whole_gaussian(name)
        estimates = [density.Estimate.of(gaussian.marginal(i, j))] if gaussian else self._estimates(name, [i, j])
        grid, values, areas = density.joined(estimates)
        within = inside(grid, self._bounds[:, [i, j]]) | (name != "p" and not self.reference.domain.is_window)
        transforms = Scales((self.target.transforms.of(i), self.target.transforms.of(j)))
        x = transforms.to_x(grid)
        heights = values if self.scales else np.nan_to_num(values / np.exp(transforms.log_jacobian(x)))
        return x, np.where(within, heights, np.nan), enclosing_levels(heights, values * areas * within, SHARES)

    def derived(self, draws: Draws, program: Program, names: Sequence[str], span: Sequence[float] | Array) -> Curves:
        """Of a definition. Where its values stop short, as a square's do at 0, so does its density."""
        x, curves = np.linspace(span[0], span[1], 301), {}
        for name in names:
            values, weights = draws.weighted(program, name)
            values, weights = values[:, None], np.where(np.isfinite(values), weights, 0)
            groups = [np.flatnonzero(weights)] if draws.holds_levels(program) else self._parts(name, weights)
            box = hull(values[weights > 0])
            parts = [density.estimate(values[rows], weights[rows], box) for rows in groups]
            curves[name] = x, density.curve(parts, x)
        return curves

    def _whole_gaussian(self, name: str) -> Gaussian | None:
        """The approximation, if its marginals have a closed form."""
        q = None if name == "p" or self.reference.domain.is_window else self.fit.approximation(name).q
        return q if isinstance(q, Gaussian) else None

    def _estimates(self, name: str, indices: list[int]) -> list[density.Estimate]:
        sample, box = self.fit.sample(name), self._bounds[:, indices]
        points = sample.points[:, indices]
        if name != "p" and not self.reference.domain.is_window:
            box = np.outer([-1, 1], np.full(len(indices), np.inf))
        if name == "p" and self._control:
            return [
                density.estimate(
                    points, sample.weights, box, (self.reference.frame.marginal(*indices), self._control.weights)
                )
            ]
        return [density.estimate(points[rows], sample.weights[rows], box) for rows in self._parts(name, sample.weights)]

    def _parts(self, name: str, weights: Array) -> list[Array]:
        """The draws about each mode apart, since one kernel for all would smear them."""
        live = np.flatnonzero(weights)
        if name not in ("p", "mixture") or len(self.reference.modes) == 1:
            return [live]
        nearest = self._nearest_modes if name == "p" else self.reference.nearest_modes(self.fit.sample(name).points)
        parts = [live[nearest[live] == k] for k in range(len(self.reference.modes))]
        return [rows for rows in parts if effective_size(weights[rows]) > 30] or [live]

    @cached_property
    def _nearest_modes(self) -> Array:
        return self.reference.nearest_modes(self.fit.sample("p").points)

    @cached_property
    def _bounds(self) -> Array:
        return walls(self.target, self.reference.modes, self.reference.box)

    @cached_property
    def _control(self) -> Sample | None:
        is_whole = not self.reference.domain.is_window and (self.fit.laplace.check.q_mass_outside or 0) < 1e-3
        return self.reference.control if is_whole else None
