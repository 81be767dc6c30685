"""A step rule for a costly f̃: BFGS from a Hessian by differences, which is taken again whenever the steps do badly."""

from typing import NamedTuple

import numpy as np

from prmlfig.laplace.latent.nested import Nested
from prmlfig.laplace.latent.scales import stretch_at, unbounded
from prmlfig.laplace.point import Curvature, Point
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array

SETTLED, NEAR = 2e-7, 0.03  # in standard deviations: nearer than the second, heights show less than slopes
SLOPE_STEP, LONGEST_SLOPE_STEP = 1e-3, 0.01  # for differences: in standard deviations, and in a logarithm
MOST_CUTS = 12
LOGARITHM_STEP = 2.0  # a longer step can leap to where a spread no longer matters, and f̃ is level
STILL_STEEP = 0.3  # of its slope at the start of a step: where that much is left, the step is made longer
LEAST_CURVATURE = 0.1  # of what the matrix predicts along a step (Powell's damping), which keeps it positive


class Place(NamedTuple):
    """A point, in the coordinates v that have no bounds."""

    point: Point
    v: Array
    gradient: Array
    stretch: Array  # du/dv


class Secant:
    def __init__(self, target: Target, nested: Nested, spreads: list[int]) -> None:
        self.target, self.nested, self.age = target, nested, 0
        self.scales = unbounded(target, [i for i in spreads if (target.variables[i].start or 1) > 0])
        self.is_logarithm = np.array([bool(scale.symbol) for scale in self.scales.transforms])
        self.is_logarithm[target.logarithms] = True
        self.axes = np.eye(target.dimensions) / 100  # of the Hessian in v, each a standard deviation long
        self.distance = np.inf  # of the last point from the mode, in those

    def __call__(self, point: Point, _: float) -> Point | None:
        here = self._place(point)
        for is_fresh in (self.age % (2 * len(here.v) + 1) == 0, True):
            if is_fresh:
                self._differentiate(here)
            self.nested.axes = here.stretch[:, None] * self.axes
            self.distance = float(np.linalg.norm(here.gradient @ self.axes))
            if not self.distance > SETTLED:
                return None
            if there := self._along(here, self._shortened(-self.axes @ (here.gradient @ self.axes), here)):
                self._learn(there.v - here.v, there.gradient - here.gradient)
                return there.point
            if is_fresh:
                break
        return None

    def _place(self, point: Point) -> Place:
        stretch = stretch_at(self.scales, point.u)
        return Place(point, self.scales.to_u(point.u), point.gradient * stretch, stretch)

    def _at(self, v: Array, below: float) -> Place | None:
        """If E is known there, and is `below`. Later inner searches then start from its û."""
        u = self.scales.to_x(v)
        conditional = self.nested.conditional(u[None])
        if not (self.target.contains(u) and -conditional.log_f[0] < below):
            return None
        self.nested.anchor = conditional.mode[0]
        gradient, rounding = self.nested.gradient(u[None], conditional)
        point = Point(self.target, u, -conditional.log_f[0], -gradient[0], float(rounding[0]))
        return self._place(point) if point.is_known and np.isfinite(gradient).all() else None

    def _differentiate(self, here: Place) -> None:
        self.nested.anchor = self.nested.conditional(here.point.u[None]).mode[0]
        along = SLOPE_STEP * self.axes
        along /= np.maximum(1, abs(along[self.is_logarithm]).max(axis=0, initial=0) / LONGEST_SLOPE_STEP)
        points = self.scales.to_x(here.v + along.T)
        moved = map(Point, [self.target] * len(points), points, *self.target.energies_and_gradients(points))
        slopes = np.array([self._place(point).gradient - here.gradient for point in moved]) @ along
        back = np.linalg.inv(along)
        self.axes, self.age = Curvature(np.nan_to_num(back.T @ (slopes + slopes.T) @ back / 2), here.gradient).axes, 0

    def _learn(self, step: Array, change: Array) -> None:
        whitener, self.age = np.linalg.inv(self.axes), self.age + 1
        matrix = whitener.T @ whitener
        expected = matrix @ step
        if not change @ step > LEAST_CURVATURE * expected @ step:
            share = (1 - LEAST_CURVATURE) * expected @ step / (expected @ step - change @ step)
            change = share * change + (1 - share) * expected
        matrix += np.outer(change, change) / (change @ step) - np.outer(expected, expected) / (expected @ step)
        if (curvature := Curvature(matrix, change)).definite:
            self.axes = curvature.axes

    def _shortened(self, step: Array, here: Place) -> Array:
        """In the logarithms alone, or as a whole: whichever the Hessian expects to end lower."""
        clipped: Array = np.where(self.is_logarithm, step.clip(-LOGARITHM_STEP, LOGARITHM_STEP), step)
        whole: Array = step / max(1.0, abs(step[self.is_logarithm]).max(initial=0) / LOGARITHM_STEP)
        return min(whole, clipped, key=lambda s: s @ here.gradient + (np.linalg.solve(self.axes, s) ** 2).sum() / 2)

    def _along(self, here: Place, step: Array) -> Place | None:
        energy, slope = here.point.energy, step @ here.gradient
        if self.distance < NEAR:
            there = self._at(here.v + step, energy + self.distance)
            return there if there and abs(step @ there.gradient) < abs(slope) else None
        if not (there := self._at(here.v + step, energy)):
            return next(filter(None, (self._at(here.v + step / 3**cuts, energy) for cuts in range(1, MOST_CUTS))), None)
        while step @ there.gradient < STILL_STEEP * step @ here.gradient and not there.point.runaway:
            step = 2 * step
            is_leap = abs(step[self.is_logarithm]).max(initial=0) > LOGARITHM_STEP
            if is_leap or not (further := self._at(here.v + step, there.point.energy)):
                break
            there = further
        return there
