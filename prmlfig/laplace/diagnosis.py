"""Name what a search ended on: a mode, or the reason why there is no Gaussian."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prmlfig.errors import abridged, counted
from prmlfig.laplace.optimize import Trace
from prmlfig.laplace.point import FURTHEST_STATIONARY, Point
from prmlfig.laplace.starts import scatter
from prmlfig.laplace.steps import METHODS, MOST_WEAK_AXES, doubtful_directions
from prmlfig.laplace.target import Target
from prmlfig.numerics import TINY, Array

RATIO = 8.0  # between one distance and the next at which E is probed along a line
DISTANCES = RATIO ** np.arange(-50, 40)  # from 10⁻⁴⁵ to 10³⁵, since the scale is unknown
PATIENCE = 500  # Newton steps after which a search that is still moving outwards is taken to have no end
INVOLVED = 1e-3  # the share of a direction's squared length from which a variable takes part in it
SPIKE = 0.05  # a rise in E, between neighbouring floats, that no peak of finite height could have
LOPSIDED = 1e3  # how many times further f must stay level one way than the other to be levelling off
PARABOLIC = (1.95, 2.05)  # the orders of a rise that count as 2
LOST_START = 1e16  # a search that has gone this many times its start's size has rounded the start away
STILL_GROWING, FAR_GROWN = 1.1, 10  # a receding variable has grown so much since halfway, and since the start
UNBOUNDED_RISE = 1e-3  # in ln f over the last distance before a wall, where a finite slope would give almost none
LEVEL_RISE = 1e-6  # in E: f counts as level up to this, plus LEVEL_ROUNDINGS of its rounding error
LEVEL_ROUNDINGS = 10
CLEAR_BEND = 1e-9  # in E: the order of a rise is read above this, plus CLEAR_ROUNDINGS of its rounding error
CLEAR_ROUNDINGS = 1e4
NEAREST_LOST = 1  # nearer than this, an unknown value marks a wall, on which f cannot be worked out
POLE_WIDTH = 1e-12  # as a share of its place: a pole that is met in floats is no wider
TRIED_POINTS = 100  # at which a row must be undefined before it is blamed
NAMED_ROWS = 6  # in a message
STEEP_SHARE = 0.01  # of the largest slope, from which a variable is named as not having converged
MOVING_SHARE = 0.05  # of the largest relative move, from which a variable is named as running away
ROUNDED_MOVE = 1e-12  # of the largest move: a smaller one is rounding error


@dataclass(frozen=True)
class Diagnosis:
    status: str
    message: str = ""
    variables: tuple[str, ...] = ()
    is_summit: bool = True  # f has a finite local maximum here, smooth or not


def diagnose(trace: Trace) -> Diagnosis:
    """What a search by `newton` ended on. It stops only where it finds no way down."""
    ending = _Ending(trace)
    return next(filter(None, (rule(ending) for rule in RULES)))


class _Ending:
    """What the rules look at, each part worked out when the first of them asks."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.end = trace, trace.end
        self.travel = trace.end.u - trace.points[0]

    @cached_property
    def is_weak(self) -> Array:
        """For each variable, whether it takes part in a direction on which the Hessian cannot be believed."""
        return np.asarray((self.end.curvature.vectors[:, self.end.untrue_axes] ** 2).sum(axis=1) > INVOLVED)

    @cached_property
    def axes(self) -> dict[int, _Line]:
        """E along each variable that is weak, or that still has a slope."""
        suspects = np.flatnonzero(self.is_weak | self.end.is_steep)
        return dict(zip(suspects.tolist(), _lines(self.end, list(np.eye(len(self.travel))[suspects]))))

    @cached_property
    def lines(self) -> list[_Line]:
        """The axes, and E along the doubtful directions, the way that the search came and the way to the origin."""
        ways = [*doubtful_directions(self.end)[-MOST_WEAK_AXES:], self.travel, self.end.u]
        return [*self.axes.values(), *_lines(self.end, [way for way in ways if way.any()])]


def _undefined_start(ending: _Ending) -> Diagnosis | None:
    return _bad_start(ending.end) if not ending.end.is_known else None


def _mode(ending: _Ending) -> Diagnosis | None:
    return Diagnosis("ok") if ending.end.is_mode else None


def _ran_away(ending: _Ending) -> Diagnosis | None:
    end, points = ending.end, ending.trace.points
    if not end.runaway:
        return None
    if (is_overflowing := end.target.overflowing(end.u)).any():
        return _no_maximum(end, np.where(is_overflowing, end.u, 0), "keeps growing")
    step = end.u - points[max(-2, -len(points))]
    helps = ~(step * end.gradient > 0)  # a variable may only have been dragged along
    return _no_maximum(end, step * helps if helps.any() else step, "keeps growing")


def _went_far(ending: _Ending) -> Diagnosis | None:
    """The search went so far that its start is lost in rounding. What looks like a corner or a wall there is false."""
    is_far = np.abs(ending.travel).max() > LOST_START * (1 + np.abs(ending.trace.points[0]).max())
    return _no_maximum(ending.end, ending.travel, "only levels off") if is_far else None


def _ran_out_of_steps(ending: _Ending) -> Diagnosis | None:
    """A search that was still heading outwards would never have ended; any other needed more steps."""
    points = ending.trace.points
    if not ending.trace.exhausted:
        return None
    start, halfway, last = np.abs(points[[0, len(points) // 2, -1]])
    receding = (last > STILL_GROWING * halfway) & (last > FAR_GROWN * (1 + start))
    if receding.any() and len(points) > PATIENCE:
        return _no_maximum(ending.end, ending.travel * receding, "keeps growing")
    return method_failure(ending.trace)


def _against_a_wall(ending: _Ending) -> Diagnosis | None:
    walled = [i for i, line in ending.axes.items() if line.hits_wall]
    if not walled:
        return None
    is_unbounded = any(abs(ending.end.gradient[i]) * ending.axes[i].reach.min() > UNBOUNDED_RISE for i in walled)
    return _boundary(ending.end, walled, is_unbounded)


def _in_a_spike(ending: _Ending) -> Diagnosis | None:
    spikes = [i for i, line in ending.axes.items() if line.first_rise > SPIKE or line.climbs_out_of_sight]
    return _spike(ending.end, spikes) if spikes else None


def _levelling_off(ending: _Ending) -> Diagnosis | None:
    """f stays level one way, and falls the other way within the distances that the search has seen."""
    seen = np.abs([ending.travel, ending.end.u]).max()
    for line in ending.lines:
        if line.reach.max() > LOPSIDED * line.reach.min() and line.reach.min() < LOPSIDED * seen:
            onwards = line.direction if line.reach.argmax() == 0 else -line.direction
            return _no_maximum(ending.end, onwards, "only levels off")
    return None


def _on_a_corner(ending: _Ending) -> Diagnosis | None:
    kinked = [i for i, line in ending.axes.items() if line.order < PARABOLIC[0]]
    return _kink(ending.end, kinked) if kinked else None


def _beyond_floating_point(ending: _Ending) -> Diagnosis | None:
    """There is still a slope, with no wall or corner to explain why the search could not follow it."""
    end = ending.end
    if end.stationary or end.curvature.definite or not end.decrement > FURTHEST_STATIONARY:
        return None
    return _no_maximum(end, ending.travel, "keeps growing, as far as floating point can follow it,")


def _curvature_jumps(ending: _Ending) -> Diagnosis | None:
    """No direction is flat, yet the slopes contradict the Hessian: it differs from one side to the other."""
    is_curved = ending.end.curvature.definite and all(line.order < PARABOLIC[1] for line in ending.lines)
    return _kink(ending.end, list(ending.axes)) if is_curved else None


def _flat(ending: _Ending) -> Diagnosis:
    end = ending.end
    flat = np.flatnonzero(ending.is_weak).tolist() or list(range(len(end.u)))
    names = _names(end, flat)
    along = names[0] if len(names) == 1 else f"a combination of {', '.join(names)}"
    message = f"f is flat at its top ({_where(end, flat)}): the curvature is zero along {along}, so q has no width."
    return Diagnosis("flat", f"{message} Add a prior, or fix or remove a variable that f does not determine.", names)


# The first that applies is the diagnosis. Those that need no further value of f come first. A wall, a spike and a
# plateau would each pass for a corner, so they come before it; and all of them would pass for flat.
RULES: list[Callable[[_Ending], Diagnosis | None]] = [
    _undefined_start,
    _mode,
    _ran_away,
    _ran_out_of_steps,
    _went_far,
    _against_a_wall,
    _in_a_spike,
    _levelling_off,
    _on_a_corner,
    _beyond_floating_point,
    _curvature_jumps,
    _flat,
]


def undefined_rows(target: Target, near: Array) -> Diagnosis | None:
    """Blame the rows of data that make f zero or undefined everywhere. Zeros are not tried, since 0·∞ hides them."""
    points = scatter(target, np.nan_to_num(near, posinf=0, neginf=0), 1.0)
    points = points[(points != 0).all(axis=1)]
    rows = target.function.undefined_rows(points[:: 1 + len(points) // TRIED_POINTS])
    if not len(rows):
        return None
    which = abridged([str(number) for number in target.row_numbers[rows[: NAMED_ROWS + 1]]], NAMED_ROWS)
    message = (
        f"the formula is undefined or infinite on {'row' if len(rows) == 1 else 'rows'} {which} of the data, for "
        "every value of the variables that was tried. Look there for a division by zero or the logarithm of zero."
    )
    return Diagnosis("bad_start", message, tuple(variable.name for variable in target.variables), is_summit=False)


def method_failure(trace: Trace) -> Diagnosis:
    """The diagnosis when the method, not the density, is at fault."""
    end, steps, advice = trace.end, trace.steps, METHODS[trace.method].advice
    everything = list(range(len(end.u)))
    if end.stationary and end.curvature.values[0] < -end.curvature.floor:
        shape = "a minimum" if end.curvature.values[-1] < 0 else "a saddle"
        involved = np.flatnonzero(end.curvature.vectors[:, 0] ** 2 > INVOLVED).tolist()
        message = f"{trace.method} ended on {shape} of f ({_where(end, everything)}), not on a maximum. {advice}"
        return Diagnosis("not_a_maximum", message, _names(end, involved), is_summit=False)
    slope = np.nan_to_num(np.abs(end.gradient) / end.curvature.scale)
    moving = np.flatnonzero(slope >= STEEP_SHARE * slope.max()).tolist()
    what = "diverged" if end.runaway else "had not converged" if trace.exhausted else "could go no further"
    message = f"{trace.method} {what} after {counted(steps, 'step')} ({_where(end, moving)}). {advice}"
    return Diagnosis("not_converged", message, _names(end, moving), is_summit=False)


def _lines(here: Point, directions: list[Array]) -> list[_Line]:
    """E is taken on all of them at once, which in many variables is several times quicker."""
    directions = [direction / np.abs(direction).max() for direction in directions]
    distances = [
        DISTANCES[min(np.searchsorted(DISTANCES, _resolution(here, way)), len(DISTANCES) - 2) :] for way in directions
    ]
    offsets = [np.outer([*own, *-own], way) for own, way in zip(distances, directions)]
    if not offsets:
        return []
    ends = np.cumsum([len(own) for own in offsets])[:-1]
    energies, roundings = (np.split(part, ends) for part in here.target.energies(here.u + np.concatenate(offsets)))
    return [_Line(here, *parts) for parts in zip(directions, distances, energies, roundings)]


def _resolution(here: Point, direction: Array) -> float:
    """The shortest distance that floats can tell from none."""
    return float(np.spacing(np.abs(here.u) @ np.abs(direction)))


class _Line:
    """E on both sides of a point, at every order of magnitude of distance."""

    def __init__(self, here: Point, direction: Array, distances: Array, energy: Array, rounding: Array) -> None:
        self.direction, energy, rounding = direction, energy.reshape(2, -1), rounding.reshape(2, -1)
        rise, rounding = energy - here.energy, rounding + here.rounding
        blocked = ~(rise < LEVEL_RISE + LEVEL_ROUNDINGS * rounding)
        # Where f has stayed level until it is unknown, what lies beyond is no wall.
        is_lost = np.logical_or.accumulate((rounding == np.inf) & (distances > NEAREST_LOST), axis=1)
        blocked &= ~(is_lost & ~np.isfinite(energy + rounding))
        first = blocked.argmax(axis=1)
        self.reach = np.where(blocked.any(axis=1), distances[first], np.inf)  # how far f stays level, each way
        beyond = here.target.unchecked_log_f(here.u + np.outer(distances[first] * (1, -1), direction))
        walls = blocked.any(axis=1) & ~np.isfinite(beyond)
        self.hits_wall = bool(walls.sum() == 1 and blocked.any(axis=1).all())
        # At a pole inside the support, f rises until rounding makes it unknown.
        is_close = distances < POLE_WIDTH * np.abs(here.u) @ np.abs(self.direction)
        self.climbs_out_of_sight = bool(((rounding == np.inf) & (rise < -SPIKE) & is_close).any())
        self.first_rise = float(rise[:, 0].min())
        # The sum of the two sides goes as distance^order: 1 at a corner, 2 at a mode, 4 at the top of exp(−x⁴).
        bend = rise.sum(axis=0)
        clear = max(1, int((bend > CLEAR_BEND + CLEAR_ROUNDINGS * rounding.sum(axis=0)).argmax()))
        self.order = float(np.log(bend[clear] / bend[clear - 1]) / np.log(RATIO))


def _names(here: Point, indices: list[int]) -> tuple[str, ...]:
    return tuple(here.target.variables[i].name for i in indices)


def _where(here: Point, indices: list[int]) -> str:
    return here.target.describe(here.u, indices)


def _bad_start(start: Point) -> Diagnosis:
    outside = [
        i
        for i, (u, low, high) in enumerate(zip(start.u, *start.target.support))
        if not (low <= u <= high and np.isfinite(u))
    ]
    if outside:
        names = _names(start, outside)
        message = f"the start of {', '.join(names)} is not inside its support. Give a start that is."
        return Diagnosis("bad_start", message, names, is_summit=False)
    everything = list(range(len(start.u)))
    log_f = start.target.unchecked_log_f(start.u[None])[0]
    what = (
        "lost in rounding"
        if np.isfinite(log_f)
        else "negative or undefined"
        if np.isnan(log_f)
        else "zero"
        if log_f < 0
        else "infinite"
    )
    message = f"f is {what} at the start ({_where(start, everything)}). Give a start where f is positive and finite."
    target = start.target
    if any(variable.start is None for variable in target.variables):
        advice = "" if target.is_given_as_log else "If the formula is a logarithm, give it as log_density. "
        message = (
            f"f is {what} at every start that was tried, such as {_where(start, everything)}. {advice}"
            "Check the formula, or give a start where f is positive."
        )
    return Diagnosis("bad_start", message, _names(start, everything), is_summit=False)


def _boundary(end: Point, indices: list[int], unbounded: bool) -> Diagnosis:
    x = end.target.to_x(end.u)
    transformed = [(x[i], end.target.variables[i]) for i in indices if end.target.variables[i].is_transformed]
    if any(np.isclose(at, variable.support).any() for at, variable in transformed):  # the wall is floating point's
        return _spike(end, indices)
    what = "grows without bound at" if unbounded else "is highest on"
    advice = (
        "Try a prior that vanishes there."
        if transformed
        else "Try `transform: log` or `logit`, or a prior that vanishes there."
    )
    message = f"f {what} the boundary of its support ({_where(end, indices)}), so there is no peak to fit. {advice}"
    return Diagnosis("boundary", message, _names(end, indices), is_summit=not unbounded)


def _spike(end: Point, indices: list[int]) -> Diagnosis:
    message = (
        f"f has no maximum: it grows without bound in an ever narrower spike at {_where(end, indices)}. "
        "Add a prior that keeps widths away from zero, or reparametrise."
    )
    return Diagnosis("no_maximum", message, _names(end, indices), is_summit=False)


def _kink(end: Point, indices: list[int]) -> Diagnosis:
    message = (
        f"f has a kink at its peak ({_where(end, indices)}), so the curvature there is undefined. "
        "Smooth it: sqrt(x^2 + 0.01) in place of abs(x), for instance."
    )
    return Diagnosis("kink", message, _names(end, indices))


def _no_maximum(end: Point, direction: Array, how: str) -> Diagnosis:
    share = np.abs(direction) / (np.abs(end.u) + np.abs(direction) + TINY)
    share[np.abs(direction) < ROUNDED_MOVE * np.abs(direction).max()] = 0
    moving = np.flatnonzero(share >= MOVING_SHARE * share.max()).tolist()
    names = _names(end, moving)
    ways = ", ".join(f"{name} {'rises' if direction[i] > 0 else 'falls'}" for i, name in zip(moving, names))
    message = f"f has no maximum: it {how} as {ways}. Check the formula's signs, or make the prior fall off that way."
    return Diagnosis("no_maximum", message, names, is_summit=False)
