"""The search for f̃'s mode. Each value costs an inner search, so Newton's method is run with few Hessians."""

from dataclasses import replace

import numpy as np

from prmlfig.config.schema import USUAL_ITERATIONS, Optimizer
from prmlfig.laplace.diagnosis import Diagnosis, diagnose
from prmlfig.laplace.latent.conditionals import along_each, conditionals_at
from prmlfig.laplace.latent.joint import Joint
from prmlfig.laplace.latent.model import Latent
from prmlfig.laplace.latent.nested import Nested
from prmlfig.laplace.latent.secant import Secant
from prmlfig.laplace.modes import HIGHER, LocalSearch
from prmlfig.laplace.optimize import Trace, minimize
from prmlfig.laplace.point import Point
from prmlfig.laplace.starts import first_start
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array

MOST_STEPS = 150
NEARBY = np.array([-1e-2, -1e-5, 1e-5, 1e-2])  # of each variable's size, from where a search stopped
FAR_FROM_GAUSSIAN = 0.5  # a level's total variation, as its peak splits in two
LEAST_FALL = 1e-3  # in ln f, a standard deviation from a level's peak
NEARLY_THERE = 0.05  # in standard deviations: until a search is this near its end, the spreads may yet grow
SAME_HEIGHT = 1e-6  # in ln f̃
WIDENING, MOST_WIDENINGS, CLEARLY_LOWER = 4.0, 100, 1.0  # a spread is multiplied until ln f̃ has fallen so far


def first_search(target: Target, latent: Latent) -> LocalSearch:
    """A curve with no starts, such as a growth curve, may lead onto a plateau. Then the pooled model finds a start."""
    nested, anchor = latent.nested, latent.nested.anchor
    found = _search_from(first_start(target), target, nested, latent.spreads)
    if found.diagnosis.status == "ok" or all(variable.start is not None for variable in target.variables):
        return found
    if (start := latent.pooled.peak_below(found.trace.end.energy, target, latent.spreads)) is None:
        return found
    reached, nested.anchor = nested.anchor, anchor
    again = _search_from(start, target, nested, latent.spreads)
    if again.trace.end.energy < found.trace.end.energy - HIGHER:
        return again
    nested.anchor = reached
    return found


def _search_from(start: Array, target: Target, nested: Nested, spreads: list[int]) -> LocalSearch:
    if lack := _without_a_peak(nested, start):
        return LocalSearch(Trace("newton", start[None], np.array([np.inf]), Point.at(target, start), False), lack)
    trace = minimize(target, start, Optimizer(max_iter=MOST_STEPS), step=(secant := Secant(target, nested, spreads)))
    for _ in range(2 * len(spreads)):
        if (wider := _wider(trace.end, spreads)) is None:
            break
        trace = _joined(
            trace,
            minimize(target, wider, Optimizer(max_iter=MOST_STEPS), step=(secant := Secant(target, nested, spreads))),
            0,
        )
    if secant.distance < NEARLY_THERE and (vanishing := _vanishing(trace.end, spreads)):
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
