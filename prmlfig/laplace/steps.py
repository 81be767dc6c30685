"""The step rules. Each returns the next point, or None when it has no further step to take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from prmlfig.laplace.point import Point
from prmlfig.numerics import Array

type Step = Callable[[Point, float], Point | None]

SETTLED = 1e-9  # standard deviations from the stationary point, at which Newton's methods stop
SETTLED_DESCENT = 1e-7  # the same for gradient descent, which gains digits slowly,
SETTLED_GRADIENT = 1e-8  # and whose own test, on the length of the gradient, must also pass
NEAR_MODE = 0.5  # standard deviations, within which Newton's step is taken without further care
FAR_FROM_MODE = 1e3  # standard deviations, beyond which a line search may get further than Newton's step
PROGRESS = 0.9  # the share of the decrement that a step may leave, where E is too coarse to judge it

SAFETY = 4  # times its rounding error, by which a value of E is taken to be uncertain
SIMILAR = 10  # a quantity up to so many times a rounding error is of the same size as it
VISIBLE = 1e3  # rounding errors that a probe for a kink must gain, so that its slope means something
AMPLE = 1e6  # rounding errors that the unit step of a line search must gain, so that shorter ones still show

TRUST = 0.3  # the most by which a cautious step changes a variable, as a share of its size
DAMPINGS = 4.0 ** np.arange(-12, 8)  # as multiples of the slope: from Newton's step to a short one downhill
RIDGE_POINTS = 14  # along a step, at which E is checked for a ridge
KINK_PROBES = 10.0 ** np.arange(-7, -1)  # the gains in E of the short steps that look for a kink
KINK_TURN = 0.5  # the share of the slope that must vanish within such a step
LEAST_ROOM, MOST_STIFFNESS = 1e-150, 1e300  # these keep slope/room finite on a bound
SCALE_RANGE = 1e3  # a doubtful Hessian's length scale is kept within this factor of the variable's own size
MOST_WEAK_AXES = 3  # that are explored, since each costs two line searches

LADDER = 4.0 ** np.arange(-20, 25)  # the lengths that a line search tries first, since the scale is unknown
EXTENSION = 16.0 ** np.arange(-1, 40)  # multiples of the longest, tried next if E is still falling there
BRACKET_POINTS = 13  # tried next between the neighbours of the best length
LINE_ROUNDS = 3  # enough, since the next step corrects what is left


def gradient_descent(here: Point, rate: float) -> Point | None:
    """u ← u − η∇E."""
    if np.linalg.norm(here.gradient) < SETTLED_GRADIENT and here.decrement < SETTLED_DESCENT:
        return None
    return _backed_off(here, -rate * here.gradient)


def plain_newton(here: Point, _: float) -> Point | None:
    """u ← u − H⁻¹∇E, whatever H is."""
    curvature = here.curvature
    if here.decrement < SETTLED or np.abs(curvature.values).min() <= curvature.floor:
        return None
    there = _backed_off(here, -curvature.axes @ (np.sign(curvature.values) * (curvature.axes.T @ here.gradient)))
    return None if there and here.stationary and there.decrement >= here.decrement else there


def newton(here: Point, _: float) -> Point | None:
    """Newton's step where H is positive definite and the step lowers E without crossing a ridge; else a safe one."""
    step = _full_newton(here) if here.decrement >= SETTLED else None
    if step or here.is_mode:
        return step
    return (_safeguarded(here) if SETTLED <= here.decrement < np.inf else None) or _escape(here)


def cautious_newton(here: Point, _: float) -> Point | None:
    """The best of Levenberg and Marquardt's steps that changes no variable by much; near a mode, Newton's own."""
    if here.decrement < NEAR_MODE and here.curvature.definite:
        return _full_newton(here) if here.decrement >= SETTLED else None
    if not here.curvature.finite:
        return None
    widths: Array = np.minimum(1 / here.curvature.scale, 1)
    sizes = TRUST * np.maximum(abs(here.u), widths)
    values, vectors = np.linalg.eigh(here.hessian * np.outer(sizes, sizes))
    slopes = vectors.T @ (sizes * here.gradient)
    dampings = np.linalg.norm(slopes) * DAMPINGS[:, None]
    steps = -(slopes / (np.abs(values) + dampings)) @ vectors.T
    trials = here.u + sizes * steps[np.abs(steps).max(axis=1) <= 1]
    heights = np.nan_to_num(here.target.unchecked_log_f(trials), nan=-np.inf)
    is_lower = -heights.max(initial=-np.inf) < here.energy - SAFETY * here.rounding
    return Point.at(here.target, trials[heights.argmax()]) if is_lower else None


@dataclass(frozen=True)
class Method:
    step: Step
    title: str
    advice: str  # what to try when it fails on a density that has a mode


METHODS = {
    "newton": Method(newton, "Newton's method", "Raise --max-iter, or give a start nearer to the mode."),
    "gd": Method(
        gradient_descent, "Gradient descent", "Try another --learning-rate, a larger --max-iter, or --method newton."
    ),
    "plain-newton": Method(plain_newton, "Plain Newton", "Try another start, or --method newton."),
}


def _backed_off(here: Point, step: Array) -> Point | None:
    """The step, halved until it lands where E and its slope are finite."""
    halvings = 0
    while np.isfinite(step).all() and (here.u + (shorter := np.ldexp(step, -halvings)) != here.u).any():
        there = Point.at(here.target, here.u + shorter)
        if there.is_known and np.isfinite(there.gradient).all():
            return there
        halvings += max(1, halvings // 2)  # a wild step may need a thousand
    return None


def _full_newton(here: Point) -> Point | None:
    if not here.curvature.definite:
        return None
    step = here.curvature.descent(here.gradient)
    there = Point.at(here.target, here.u + step)
    rounding = SAFETY * (here.rounding + there.rounding)
    if there.energy > here.energy + rounding or rounding == np.inf:
        return None
    if here.decrement**2 < SIMILAR * rounding:  # E can no longer tell the two apart, but its slope can
        return there if there.decrement < PROGRESS * here.decrement else None
    if there.energy >= here.energy - rounding or (here.decrement > NEAR_MODE and _crosses_ridge(here, step, rounding)):
        return None
    # On the wall of an exponential, Newton's steps are one unit long for hundreds of units.
    longer = _along(here, step) if there.decrement > FAR_FROM_MODE else None
    return longer if longer and longer.energy < there.energy else there


def _crosses_ridge(here: Point, step: Array, rounding: float) -> bool:
    energy = -here.target.unchecked_log_f(here.u + np.linspace(0, 1, RIDGE_POINTS)[:, None] * step)
    lowest_so_far, lowest_to_come = np.minimum.accumulate(energy), np.minimum.accumulate(energy[::-1])[::-1]
    return not (energy <= np.maximum(lowest_so_far, lowest_to_come) + rounding).all()


def _safeguarded(here: Point) -> Point | None:
    """Go along −|H|⁻¹∇E to the first minimum. H is stiffened towards near bounds and kinks, to slide along them."""
    gradient, (low, high) = here.gradient, here.target.support
    room = np.where(gradient > 0, here.u - low, high - here.u)
    stiffness = np.diag(np.minimum(np.abs(gradient) / np.maximum(room, LEAST_ROOM), MOST_STIFFNESS))
    for _ in range(len(gradient) + 1):
        direction, *others = here.descents(stiffness)
        gain = -gradient @ direction
        # The nearest of a few short steps at which the slope turns far faster than the matrix allows marks a kink.
        probes = np.outer(np.minimum(1.0, np.maximum(KINK_PROBES, VISIBLE * here.rounding) / gain), direction)
        jumps = -here.target.function.value_and_grad(here.u + probes)[1] - gradient
        turns = np.einsum("ij,ij->i", jumps, probes)
        is_kink = turns > -KINK_TURN * probes @ gradient + np.einsum(
            "ij,ij->i", probes @ (here.hessian + stiffness), probes
        )
        if not is_kink.any():
            break
        nearest = is_kink.argmax()
        stiffness = stiffness + np.outer(jumps[nearest], jumps[nearest]) / turns[nearest]
    return _along(here, direction * min(1.0, max(1.0, AMPLE * here.rounding) / gain), *others)


def _escape(here: Point) -> Point | None:
    """Leave a saddle, an inflection or a crease, where the slope shows no way down."""
    ways = np.reshape([side * way for way in doubtful_directions(here) for side in (1, -1)], (-1, len(here.u)))
    # Most directions are ruled out by values of E alone, which cost far less than a line search.
    points = np.clip(here.u + LADDER[:, None, None] * ways, *here.target.support)
    energies = -here.target.unchecked_log_f(points.reshape(-1, len(here.u))).reshape(len(LADDER), len(ways))
    return _along(here, *ways[(energies < here.energy - here.rounding).any(axis=0)])


def doubtful_directions(here: Point) -> list[Array]:
    """The variables' own axes where the slope is not zero, and the principal axes on which the Hessian is in doubt."""
    curvature = here.curvature
    lengths = np.clip(1 / curvature.scale, np.abs(here.u) / SCALE_RANGE, SCALE_RANGE * (1 + np.abs(here.u)))
    steep = here.is_steep | (not curvature.finite)
    weak = (curvature.vectors / curvature.scale[:, None]).T[here.untrue_axes & curvature.finite]
    return [*np.diag(lengths)[steep], *(axis / np.abs(axis / lengths).max() for axis in weak[:MOST_WEAK_AXES])]


def _along(here: Point, *directions: Array) -> Point | None:
    """Search along each direction, bent to stay in the support, and return the lowest point found.

    Each search stops at its first minimum of E, so that it stays in the same basin.
    """
    if not directions:
        return None

    def as_if_rounded_like_here(points: Array) -> tuple[Array, Array]:
        log_f = here.target.unchecked_log_f(points)
        return np.where(np.isfinite(log_f), -log_f, np.inf), np.full(len(points), here.rounding)

    # Values alone take a quarter of the time, and their rounding errors seldom change the answer.
    there = _line_search(here, directions, as_if_rounded_like_here)
    if there and there.rounding < SIMILAR * here.rounding and _is_below(there.energy, there.rounding, here):
        return there
    return _line_search(here, directions, here.target.energies)


def _is_below(energy: float, rounding: float, here: Point) -> bool:
    """Whether `energy` is lower than E here by more than rounding could explain."""
    return energy + SAFETY * rounding < here.energy - SAFETY * here.rounding


def _line_search(
    here: Point, directions: Sequence[Array], measure: Callable[[Array], tuple[Array, Array]]
) -> Point | None:
    """`measure` gives E and its rounding error."""
    lengths = [np.concatenate([[0], LADDER])] * len(directions)
    for _ in range(LINE_ROUNDS):
        rays = [np.clip(here.u + np.outer(along, way), *here.target.support) for along, way in zip(lengths, directions)]
        splits = np.cumsum([len(ray) for ray in rays])[:-1]
        energies, roundings = (np.split(part, splits) for part in measure(np.concatenate(rays)))
        bests = list(map(_first_minimum, energies, roundings))
        lengths = list(map(_closer, lengths, bests))
    found = [
        (energy[best], ray[best])
        for ray, energy, rounding, best in zip(rays, energies, roundings, bests)
        if _is_below(energy[best], rounding[best], here)
    ]
    return Point.at(here.target, min(found, key=lambda pair: pair[0])[1]) if found else None


def _first_minimum(energy: Array, rounding: Array) -> int:
    rising = energy - SAFETY * rounding > np.minimum.accumulate(energy + SAFETY * rounding)
    return int(np.argmin((energy + SAFETY * rounding)[: rising.argmax() if rising.any() else None]))


def _closer(lengths: Array, best: int) -> Array:
    if best == len(lengths) - 1:  # still falling
        return np.asarray(lengths[best] * EXTENSION)
    return np.unique([*np.linspace(lengths[max(best - 1, 0)], lengths[best + 1], BRACKET_POINTS), lengths[best]])
