"""The search for f̃'s mode. Each value costs an inner search, so Newton's method is run with few Hessians."""

from dataclasses import replace

import numpy as np

from prmlfig.config.schema import USUAL_ITERATIONS, Optimizer
from prmlfig.laplace.diagnosis import Diagnosis, diagnose
from prmlfig.laplace.latent.conditionals import along_each, conditionals_at
from prmlfig.laplace.latent.joint import Joint
from prmlfig.laplace.latent.nested import Nested
from prmlfig.laplace.modes import LocalSearch
from prmlfig.laplace.optimize import Trace, minimize
from prmlfig.laplace.point import Curvature, Point
from prmlfig.laplace.starts import first_start
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array

MOST_STEPS = 150
SETTLED, NEAR = 2e-7, 0.03  # in standard deviations: nearer than the second, heights show less than slopes
SLOPE_STEP = 1e-3  # in standard deviations, for a Hessian by differences
TOWARDS_A_BOUND = 0.9  # the share of the way to it that one step may go
MOST_HALVINGS = 12
LOGARITHM_STEP = 2.0  # a longer step can leap to where a spread no longer matters, and f̃ is level
STILL_STEEP = 0.3  # of its slope at the start of a step: where that much is left, the step is made longer
NEARBY = np.array([-1e-2, -1e-5, 1e-5, 1e-2])  # of each variable's size, from where a search stopped
FAR_FROM_GAUSSIAN = 0.5  # a level's total variation, as its peak splits in two
LEAST_FALL = 1e-3  # in ln f, a standard deviation from a level's peak
SAME_HEIGHT = 1e-6  # in ln f̃
WIDENING, MOST_WIDENINGS, CLEARLY_LOWER = 4.0, 100, 1.0  # a spread is multiplied until ln f̃ has fallen so far


def first_search(target: Target, nested: Nested, spreads: list[int]) -> LocalSearch:
    """`spreads` are the variables that may be the sd of a latent variable."""
    start = first_start(target)
    if lack := _without_a_peak(nested, start):
        return LocalSearch(Trace("newton", start[None], np.array([np.inf]), Point.at(target, start), False), lack)
    axes = nested.axes
    trace = minimize(target, start, Optimizer(max_iter=MOST_STEPS), step=_Secant(nested, spreads))
    for _ in range(2 * len(spreads)):
        if (wider := _wider(trace.end, spreads)) is None:
            break
        nested.axes = axes
        trace = _joined(
            trace, minimize(target, wider, Optimizer(max_iter=MOST_STEPS), step=_Secant(nested, spreads)), 0
        )
    if vanishing := _vanishing(trace.end, spreads):
        return LocalSearch(trace, vanishing)
    if not trace.end.is_mode:
        if lack := _losing_a_peak(nested, trace.end):
            return LocalSearch(trace, lack)
        trace = _joined(trace, minimize(target, trace.end.u, Optimizer(max_iter=USUAL_ITERATIONS)), 1)
        if not trace.end.is_mode and (lack := _vanishing(trace.end, spreads) or _losing_a_peak(nested, trace.end)):
            return LocalSearch(trace, lack)
    return LocalSearch(trace, _vanishing(trace.end, spreads) or diagnose(replace(trace, exhausted=False)))


def _joined(trace: Trace, more: Trace, shared: int) -> Trace:
    points = np.vstack([trace.points, more.points[shared:]])
    return replace(more, points=points, energies=np.append(trace.energies, more.energies[shared:]))


class _Secant:
    """A step rule: BFGS from a Hessian by differences, which is taken again whenever the steps do badly."""

    def __init__(self, nested: Nested, spreads: list[int]) -> None:
        self.nested, self.spreads, self.age = nested, spreads, 0
        self.matrix: Array | None = None

    def __call__(self, here: Point, _: float) -> Point | None:
        for is_fresh in (self.matrix is None or self.age > 2 * len(here.u), True):
            if is_fresh:
                self._differentiate(here)
            assert self.matrix is not None
            step = self._step(here, self.matrix)
            distance = np.sqrt(abs(step @ here.gradient))
            if not distance > SETTLED:
                return None
            if there := self._along(here, step, distance):
                self._learn(there.u - here.u, there.gradient - here.gradient)
                return there
            if is_fresh:
                break
        return None

    def _at(self, target: Target, u: Array, below: float) -> Point:
        """The inner search goes on from wherever ln f̃ was highest."""
        conditional = self.nested.conditional(u[None])
        if not (target.contains(u) and -conditional.log_f[0] < below):
            return Point(target, u, np.inf, np.zeros(len(u)), 0.0)
        self.nested.anchor = conditional.mode[0]
        gradient, rounding = self.nested.gradient(u[None], conditional)
        return Point(target, u, -conditional.log_f[0], -gradient[0], float(rounding[0]))

    def _differentiate(self, here: Point) -> None:
        self.nested.anchor = self.nested.conditional(here.u[None]).mode[0]
        along = SLOPE_STEP * self.nested.axes
        along *= np.where(here.target.contains(here.u + along.T), 1, -1)
        slopes = (here.target.energies_and_gradients(here.u + along.T)[1] - here.gradient) @ along
        back = np.linalg.inv(along)
        self._adopt(Curvature(np.nan_to_num(back.T @ (slopes + slopes.T) @ back / 2), here.gradient).axes)
        self.age = 0

    def _adopt(self, axes: Array) -> None:
        whitener = np.linalg.inv(axes)
        self.matrix, self.nested.axes = whitener.T @ whitener, axes

    def _learn(self, step: Array, change: Array) -> None:
        assert self.matrix is not None
        expected, self.age = self.matrix @ step, self.age + 1
        if not change @ step > 0.1 * expected @ step:  # Powell's damping, which keeps the matrix positive
            share = 0.9 * expected @ step / (expected @ step - change @ step)
            change = share * change + (1 - share) * expected
        updated = (
            self.matrix + np.outer(change, change) / (change @ step) - np.outer(expected, expected) / (expected @ step)
        )
        if (curvature := Curvature(updated, change)).definite:
            self._adopt(curvature.axes)

    def _step(self, here: Point, matrix: Array) -> Array:
        """Newton's, with any variable that would leave its support, or a spread that would change sign, held short."""
        least, most = TOWARDS_A_BOUND * (here.target.support - here.u)
        positive = [i for i in self.spreads if here.u[i] > 0]
        least[positive] = np.maximum(least[positive], -TOWARDS_A_BOUND * here.u[positive])
        step, is_held = np.zeros(len(here.u)), np.zeros(len(here.u), bool)
        while not is_held.all():
            slope = here.gradient[~is_held] + matrix[np.ix_(~is_held, is_held)] @ step[is_held]
            step[~is_held] = Curvature(matrix[np.ix_(~is_held, ~is_held)], slope).descent(slope)
            if not (is_out := (step < least) | (step > most)).any():
                break
            step, is_held = np.clip(step, least, most), is_held | is_out
        if not step @ here.gradient < 0:
            step = np.clip(-here.gradient / np.diag(matrix), least, most)
        return step / max(1.0, abs(step[here.target.logarithms]).max(initial=0) / LOGARITHM_STEP)

    def _along(self, here: Point, step: Array, distance: float) -> Point | None:
        target = here.target
        if distance < NEAR:
            there = self._at(target, here.u + step, here.energy + distance)
            return there if there.is_known and abs(step @ there.gradient) < abs(step @ here.gradient) else None
        for halvings in range(MOST_HALVINGS):
            if (there := self._at(target, here.u + step / 3**halvings, here.energy)).is_known:
                break
        else:
            return None
        while not halvings and step @ there.gradient < STILL_STEEP * step @ here.gradient and not there.runaway:
            step = 2 * step
            is_leap = abs(step[target.logarithms]).max(initial=0) > LOGARITHM_STEP
            is_leap |= ((here.u + step) * here.u)[self.spreads].min(initial=0) < 0
            if is_leap or not (further := self._at(target, here.u + step, there.energy)).is_known:
                break
            there = further
        return there


def _losing_a_peak(nested: Nested, end: Point) -> Diagnosis | None:
    """f̃ ends, or has a pole, where a level's peak meets a corner or splits. That would stop the search."""
    if nested.joint.is_quadratic or not end.is_known:
        return None
    nearby = (end.u + NEARBY[:, None, None] * np.diag(1 + abs(end.u))).reshape(-1, len(end.u))
    nearby = nearby[end.target.contains(nearby)]
    for point in nearby[np.isnan(nested(nearby))]:
        if (lack := _without_a_peak(nested, point)) and lack.status != "bad_start":
            return lack
    is_far = conditionals_at(nested.joint, nested.conditional(end.u[None])).distances > FAR_FROM_GAUSSIAN
    return _no_peak_in(nested.joint, is_far) if is_far.any() else None


def _without_a_peak(nested: Nested, start: Array) -> Diagnosis | None:
    conditional, joint = nested.conditional(start[None]), nested.joint
    peak = conditional.peak
    is_bad = ~(peak.is_reached[0, joint.blocks] & peak.expansion.curvature.factor.is_positive[0])
    if not is_bad.any():  # where f only levels off, Newton's steps look short, since the standard deviation grows
        is_bad = (
            along_each(joint, conditional, np.array([-1, 1]), peak.expansion.curvature.diagonal**-0.5).max(axis=0)
            > -LEAST_FALL
        )
    if not is_bad.any():
        return None
    lack = _no_peak_in(joint, is_bad)
    if np.isfinite(peak.expansion.heights).all():
        return lack
    message = f"f is zero or undefined at the start of {joint.listed(is_bad)}. Give it a `transform`, or a `start`."
    return replace(lack, status="bad_start", message=message)


def _no_peak_in(joint: Joint, is_bad: Array) -> Diagnosis:
    first = joint.name_of(int(is_bad.argmax()))
    message = (
        f"f has no single, smooth peak in {joint.listed(is_bad)}, so Laplace's approximation cannot integrate it out. "
        f"Give {first.partition('[')[0]} a prior that falls off both ways and has no corner, or a `transform`."
    )
    return Diagnosis("no_maximum", message, (first,), is_summit=False)


def even_in(target: Target, u: Array, spreads: list[int]) -> list[int]:
    """The spreads whose sign makes no difference, as s in s·z."""
    signs = 1 - 2 * np.eye(len(u))[spreads]
    here, *mirrored = target.unchecked_log_f(np.vstack([u, u * signs]))
    return [i for i, height in zip(spreads, mirrored) if abs(height - here) < SAME_HEIGHT * (1 + abs(here) / 1e4)]


def _near_zero(end: Point, spreads: list[int]) -> list[int]:
    """The spreads for which f̃ is no lower at a tenth of their value."""
    if not (spreads and end.is_known):
        return []
    is_shrunk: Array = np.eye(len(end.u), dtype=bool)[spreads]
    shares: Array = np.where(is_shrunk, 0.1, 1)
    energies = -end.target.unchecked_log_f(end.u * shares)
    return [i for i, energy in zip(spreads, energies) if not energy > end.energy + SAME_HEIGHT]


def _wider(end: Point, spreads: list[int]) -> Array | None:
    """A higher point with larger spreads, if there is one. f̃ is level at a spread of 0, so a search can stall there."""
    best, highest = end.u, -end.energy
    for i in spreads if _near_zero(end, spreads) else ():  # one that vanishes can stall the others too
        u = best
        for _ in range(MOST_WIDENINGS):
            u = u * np.where(np.arange(len(u)) == i, WIDENING, 1)
            height = end.target.unchecked_log_f(u[None])[0]
            if not end.target.contains(u) or height < highest - CLEARLY_LOWER:
                break
            if height > highest + SAME_HEIGHT:
                best, highest = u, height
    return None if best is end.u else best


def _vanishing(end: Point, spreads: list[int]) -> Diagnosis | None:
    if not (vanishing := _near_zero(end, spreads)):
        return None
    name = end.target.variables[vanishing[0]].name
    message = (
        f"the likeliest {name} is 0, on the boundary: the levels differ no more than chance would make them. "
        f"Give {name} `transform: log` and a prior, such as exponential_lpdf({name}, 1)."
    )
    return Diagnosis("boundary", message, (name,))
