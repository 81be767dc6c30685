"""Name what a search ended on: a mode, or the reason why there is no Gaussian."""

from dataclasses import dataclass

import numpy as np

from prmlfig.core import Array
from prmlfig.core.search import Search
from prmlfig.core.steps import METHODS, doubtful_directions
from prmlfig.core.target import Point

RATIO = 8.0
PATIENCE = 500  # Newton steps after which a search that is still moving outwards is taken to have no end
DISTANCES = RATIO ** np.arange(-50, 40)


@dataclass(frozen=True)
class Verdict:
    status: str
    message: str = ""
    variables: tuple[str, ...] = ()
    is_summit: bool = True  # f has a finite local maximum here, smooth or not


def diagnose(found: Search) -> Verdict:
    """The verdict on a search by `newton`, which stops only where it finds no way down."""
    end = found.end
    if found.energies[0] == np.inf:
        return _bad_start(end)
    if end.is_mode:
        return Verdict("ok")
    travel = end.u - found.trace[0]
    if end.runaway:
        step = end.u - found.trace[max(-2, -len(found.trace))]
        helps = ~(step * end.gradient > 0)  # a variable may only have been dragged along
        return _no_maximum(end, step * (helps | ~helps.any()), "keeps growing")
    if found.exhausted:
        start, halfway, last = np.abs(found.trace[[0, len(found.trace) // 2, -1]])
        receding = (last > 1.1 * halfway) & (last > 10 * (1 + start)) & (len(found.trace) > PATIENCE)
        return _no_maximum(end, travel * receding, "keeps growing") if receding.any() else method_failure(found)

    weak = (end.curvature.vectors[:, end.untrue_axes] ** 2).sum(axis=1) > 1e-3
    steep = ~(np.abs(end.gradient) < 1e-6 * end.curvature.scale)
    axes = {int(i): _Line(end, np.eye(len(travel))[i]) for i in np.flatnonzero(weak | steep)}
    if walled := [i for i, line in axes.items() if line.hits_wall]:
        return _boundary(end, walled, any(abs(end.gradient[i]) * axes[i].reach.min() > 1e-3 for i in walled))
    if spikes := [i for i, line in axes.items() if line.first_rise > 0.05]:
        return _spike(end, spikes)
    slanted = [_Line(end, way) for way in [*doubtful_directions(end)[-3:], travel, end.u] if way.any()]
    for line in [*axes.values(), *slanted]:
        if line.reach.max() > 1e3 * line.reach.min() and line.reach.min() < 1e3 * np.abs([travel, end.u]).max():
            return _no_maximum(end, line.direction * (1 if line.reach.argmax() == 0 else -1), "only levels off")
    if axes and _is_beside_gap(end, axes):
        return _gap(end, list(axes))
    if kinked := [i for i, line in axes.items() if line.order < 1.95]:
        return _kink(end, kinked)
    if not end.stationary and not end.curvature.definite and end.decrement > 0.01:
        return _no_maximum(end, travel, "keeps growing, as far as floating point can follow it,")
    if end.curvature.definite and all(line.order < 2.05 for line in [*axes.values(), *slanted]):
        return _kink(end, list(axes))
    flat = np.flatnonzero(weak | (not weak.any())).tolist()
    names = _names(end, flat)
    along = names[0] if len(names) == 1 else f"a combination of {', '.join(names)}"
    message = f"f is flat at its top ({_where(end, flat)}): the curvature is zero along {along}, so q has no width."
    return Verdict("flat", f"{message} Add a prior, or fix or remove a variable that f does not determine.", names)


def method_failure(found: Search) -> Verdict:
    """The verdict when the method, not the density, is at fault."""
    end, steps, advice = found.end, len(found.trace) - 1, METHODS[found.method].advice
    everything = list(range(len(end.u)))
    if end.stationary and end.curvature.values[0] < -end.curvature.floor:
        shape = "a minimum" if end.curvature.values[-1] < 0 else "a saddle"
        involved = np.flatnonzero(end.curvature.vectors[:, 0] ** 2 > 1e-3).tolist()
        message = f"{found.method} ended on {shape} of f ({_where(end, everything)}), not on a maximum. {advice}"
        return Verdict("not_a_maximum", message, _names(end, involved), is_summit=False)
    slope = np.nan_to_num(np.abs(end.gradient) / end.curvature.scale)
    moving = np.flatnonzero(slope >= 0.01 * slope.max()).tolist()
    what = "diverged" if end.runaway else "had not converged" if found.exhausted else "could go no further"
    message = f"{found.method} {what} after {steps} step{'s' * (steps != 1)} ({_where(end, moving)}). {advice}"
    return Verdict("not_converged", message, _names(end, moving), is_summit=False)


class _Line:
    """E on both sides of a point, at every order of magnitude of distance."""

    def __init__(self, here: Point, direction: Array) -> None:
        self.direction = direction / np.abs(direction).max()
        distances = DISTANCES[np.spacing(np.abs(here.u) @ np.abs(self.direction)) <= DISTANCES]
        distances = distances if len(distances) > 1 else DISTANCES[-2:]
        offsets = np.concatenate([distances, -distances])[:, None] * self.direction
        energy, noise = (part.reshape(2, -1) for part in here.target.energies(here.u + offsets))
        rise, noise = energy - here.energy, noise + here.noise
        blocked = ~(rise < 1e-6 + 10 * noise)
        first = blocked.argmax(axis=1)
        self.reach = np.where(blocked.any(axis=1), distances[first], np.inf)  # how far f stays level, each way
        beyond = here.target.log_f(here.u + offsets[first + np.array([0, len(distances)])])
        walls = blocked.any(axis=1) & ~(beyond < np.inf)
        self.hits_wall = bool(walls.sum() == 1 and blocked.any(axis=1).all())
        self.first_rise = float(rise[:, 0].min())
        # The sum of the two sides goes as distance^order: 1 at a corner, 2 at a mode, 4 at the top of exp(−x⁴).
        bend = rise.sum(axis=0)
        clear = max(1, int((bend > 1e-9 + 1e4 * noise.sum(axis=0)).argmax()))
        self.order = float(np.log(bend[clear] / bend[clear - 1]) / np.log(RATIO))


def _is_beside_gap(end: Point, axes: dict[int, _Line]) -> bool:
    """Whether E is a parabola here, but undefined at a round point too near to tell from this one."""
    tidy = np.round(end.u, 5)
    if not all(1.95 < line.order < 2.05 and abs(tidy[i] - end.u[i]) < line.reach.min() for i, line in axes.items()):
        return False
    there = end.target.at(tidy)
    return not (there.energy < np.inf and there.curvature.finite)


def _names(here: Point, indices: list[int]) -> tuple[str, ...]:
    return tuple(here.target.variables[i].name for i in indices)


def _where(here: Point, indices: list[int]) -> str:
    x = here.target.to_x(here.u)
    shown = [f"{name} ≈ {round(float(x[i]), 7) + 0.0:.4g}" for i, name in zip(indices, _names(here, indices))]
    return ", ".join(shown[:6] + ["…"] * (len(shown) > 6))


def _bad_start(start: Point) -> Verdict:
    outside = [
        i
        for i, (u, low, high) in enumerate(zip(start.u, *start.target.support))
        if not (low <= u <= high and np.isfinite(u))
    ]
    if outside:
        names = _names(start, outside)
        message = f"the start of {', '.join(names)} is not inside its support. Give a start that is."
        return Verdict("bad_start", message, names, is_summit=False)
    everything = list(range(len(start.u)))
    log_f = start.target.log_f(start.u[None])[0]
    what = "negative or undefined" if np.isnan(log_f) else "zero" if log_f < 0 else "infinite"
    message = f"f is {what} at the start ({_where(start, everything)}). Give a start where f is positive and finite."
    if any(variable.start is None for variable in start.target.variables):
        message = (
            f"f is {what} at every start that was tried, such as {_where(start, everything)}. Check that the data suit "
            "the formula and that a logarithm is given as log_density, or give a start where f is positive."
        )
    return Verdict("bad_start", message, _names(start, everything), is_summit=False)


def _boundary(end: Point, indices: list[int], unbounded: bool) -> Verdict:
    x = end.target.to_x(end.u)
    transformed = [(x[i], end.target.variables[i]) for i in indices if end.target.variables[i].transform != "none"]
    if any(np.isclose(at, variable.support).any() for at, variable in transformed):  # the wall is floating point's
        return _spike(end, indices)
    what = "grows without bound at" if unbounded else "is highest on"
    message = (
        f"f {what} the boundary of its support ({_where(end, indices)}), so there is no peak to fit. "
        "Try `transform: log` or `logit`, or a prior that vanishes there."
    )
    return Verdict("boundary", message, _names(end, indices), is_summit=not unbounded)


def _spike(end: Point, indices: list[int]) -> Verdict:
    message = (
        f"f has no maximum: it grows without bound in an ever narrower spike at {_where(end, indices)}. "
        "Add a prior that keeps widths away from zero, or reparametrise."
    )
    return Verdict("no_maximum", message, _names(end, indices), is_summit=False)


def _gap(end: Point, indices: list[int]) -> Verdict:
    message = (
        f"the formula or its derivative is 0/0 at the peak ({_where(end, indices)}), so the curvature there "
        "cannot be computed. Rewrite it, or avoid the gap: sqrt(x^2 + 1e-6) in place of x, for instance."
    )
    return Verdict("kink", message, _names(end, indices))


def _kink(end: Point, indices: list[int]) -> Verdict:
    message = (
        f"f has a kink at its peak ({_where(end, indices)}), so the curvature there is undefined. "
        "Smooth it: sqrt(x^2 + 0.01) in place of abs(x), for instance."
    )
    return Verdict("kink", message, _names(end, indices))


def _no_maximum(end: Point, direction: Array, how: str) -> Verdict:
    share = np.abs(direction) / (np.abs(end.u) + np.abs(direction) + 1e-300)
    share[np.abs(direction) < 1e-12 * np.abs(direction).max()] = 0
    moving = np.flatnonzero(share >= 0.05 * share.max()).tolist()
    names = _names(end, moving)
    ways = ", ".join(f"{name} {'rises' if direction[i] > 0 else 'falls'}" for i, name in zip(moving, names))
    message = f"f has no maximum: it {how} as {ways}. Check the formula's signs, add a prior, or bound the support."
    return Verdict("no_maximum", message, names, is_summit=False)
