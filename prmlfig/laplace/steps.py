"""The step rules. Each returns the next point, or None when it has no further step to take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from prmlfig.laplace.point import Curvature, Point
from prmlfig.numerics import Array

Step = Callable[[Point, float], Point | None]

TRUST = 0.3  # the most by which a cautious step changes a variable, as a share of its size
SETTLED = 1e-9  # standard deviations from the stationary point
HAIRS = 10.0 ** np.arange(-7, -1)  # in units of E
SIMILAR = 10  # a rounding error up to so many times another is as good as the same
LADDER = 4.0 ** np.arange(-20, 25)


def gradient_descent(here: Point, rate: float) -> Point | None:
    """u ← u − η∇E."""
    if np.linalg.norm(here.gradient) < 1e-8 and here.decrement < 1e-7:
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
    if here.decrement < 0.5 and here.curvature.definite:
        return _full_newton(here) if here.decrement >= SETTLED else None
    if not here.curvature.finite:
        return None
    sizes = TRUST * np.maximum(np.abs(here.u), np.minimum(1 / here.curvature.scale, 1))
    values, vectors = np.linalg.eigh(here.hessian * np.outer(sizes, sizes))
    slopes = vectors.T @ (sizes * here.gradient)
    dampings = np.linalg.norm(slopes) * 4.0 ** np.arange(-12, 8)[:, None]
    steps = -(slopes / (np.abs(values) + dampings)) @ vectors.T
    trials = here.u + sizes * steps[np.abs(steps).max(axis=1) <= 1]
    heights = np.nan_to_num(here.target.log_f(trials), nan=-np.inf)
    is_lower = -heights.max(initial=-np.inf) < here.energy - 4 * here.noise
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
        if there.energy < np.inf and np.isfinite(there.gradient).all():
            return there
        halvings += max(1, halvings // 2)  # a wild step may need a thousand
    return None


def _full_newton(here: Point) -> Point | None:
    if not here.curvature.definite:
        return None
    step = here.curvature.descent(here.gradient)
    there = Point.at(here.target, here.u + step)
    noise = 4 * (here.noise + there.noise)
    if there.energy > here.energy + noise:
        return None
    if here.decrement**2 < 10 * noise:  # E can no longer tell the two apart, but its slope can
        return there if there.decrement < 0.9 * here.decrement else None
    if there.energy >= here.energy - noise or (here.decrement > 0.5 and _crosses_ridge(here, step, noise)):
        return None
    # On the wall of an exponential, Newton's steps are one unit long for hundreds of units.
    longer = _along(here, step) if there.decrement > 1e3 else None
    return longer if longer and longer.energy < there.energy else there


def _crosses_ridge(here: Point, step: Array, noise: float) -> bool:
    energy = -here.target.log_f(here.u + np.linspace(0, 1, 14)[:, None] * step)
    lowest_so_far, lowest_to_come = np.minimum.accumulate(energy), np.minimum.accumulate(energy[::-1])[::-1]
    return not (energy <= np.maximum(lowest_so_far, lowest_to_come) + noise).all()


def _safeguarded(here: Point) -> Point | None:
    """Go along −|H|⁻¹∇E to the first minimum. H is stiffened towards near bounds and kinks, to slide along them."""
    gradient, (low, high) = here.gradient, here.target.support
    room = np.where(gradient > 0, here.u - low, high - here.u)
    matrix = here.hessian + np.diag(np.minimum(np.abs(gradient) / np.maximum(room, 1e-150), 1e300))
    for _ in range(len(gradient) + 1):
        direction = Curvature(matrix, gradient).descent(gradient)
        gain = -gradient @ direction
        # The nearest of a few short steps at which the slope turns far faster than the matrix allows marks a kink.
        hairs = np.outer(np.minimum(1.0, np.maximum(HAIRS, 1e3 * here.noise) / gain), direction)
        jumps = -here.target.function.value_and_grad(here.u + hairs)[1] - gradient
        turns = np.einsum("ij,ij->i", jumps, hairs)
        is_kink = turns > -0.5 * hairs @ gradient + np.einsum("ij,ij->i", hairs @ matrix, hairs)
        if not is_kink.any():
            break
        nearest = is_kink.argmax()
        matrix = matrix + np.outer(jumps[nearest], jumps[nearest]) / turns[nearest]
    return _along(here, direction * min(1.0, max(1.0, 1e6 * here.noise) / gain))


def _escape(here: Point) -> Point | None:
    """Leave a saddle, an inflection or a crease, where the slope shows no way down."""
    ways = np.reshape([side * way for way in doubtful_directions(here) for side in (1, -1)], (-1, len(here.u)))
    # Values alone, at a fraction of the cost, rule out most of them.
    points = np.clip(here.u + LADDER[:, None, None] * ways, *here.target.support)
    energies = -here.target.log_f(points.reshape(-1, len(here.u))).reshape(len(LADDER), len(ways))
    return _along(here, *ways[(energies < here.energy - here.noise).any(axis=0)])


def doubtful_directions(here: Point) -> list[Array]:
    """The variables' own axes where the slope is not zero, and the principal axes on which the Hessian is in doubt."""
    curvature = here.curvature
    lengths = np.clip(1 / curvature.scale, 1e-3 * np.abs(here.u), 1e3 * (1 + np.abs(here.u)))
    steep = here.is_steep | (not curvature.finite)
    weak = (curvature.vectors / curvature.scale[:, None]).T[here.untrue_axes & curvature.finite]
    return [*np.diag(lengths)[steep], *(axis / np.abs(axis / lengths).max() for axis in weak[:3])]


def _along(here: Point, *directions: Array) -> Point | None:
    """The lowest of the first minima of E along rays bent to stay in the support. The first is in the same basin."""
    if not directions:
        return None

    def as_if_rounded_like_here(points: Array) -> tuple[Array, Array]:
        return -here.target.log_f_in(here.target.support, points), np.full(len(points), here.noise)

    # Values alone take a quarter of the time, and their rounding errors seldom change the answer.
    there = _line_search(here, directions, as_if_rounded_like_here)
    if there and there.noise < SIMILAR * here.noise and there.energy + 4 * there.noise < here.energy - 4 * here.noise:
        return there
    return _line_search(here, directions, here.target.energies)


def _line_search(
    here: Point, directions: Sequence[Array], measure: Callable[[Array], tuple[Array, Array]]
) -> Point | None:
    """`measure` gives E and its rounding error."""
    lengths = [np.concatenate([[0], LADDER])] * len(directions)
    for _ in range(3):
        rays = [np.clip(here.u + np.outer(*ray), *here.target.support) for ray in zip(lengths, directions)]
        splits = np.cumsum([len(ray) for ray in rays])[:-1]
        energies, noises = (np.split(part, splits) for part in measure(np.concatenate(rays)))
        bests = list(map(_first_minimum, energies, noises))
        lengths = list(map(_closer, lengths, bests))
    found = [
        (energy[best], ray[best])
        for ray, energy, noise, best in zip(rays, energies, noises, bests)
        if energy[best] + 4 * noise[best] < here.energy - 4 * here.noise
    ]
    return Point.at(here.target, min(found, key=lambda pair: pair[0])[1]) if found else None


def _first_minimum(energy: Array, noise: Array) -> int:
    rising = energy - 4 * noise > np.minimum.accumulate(energy + 4 * noise)
    return int(np.argmin((energy + 4 * noise)[: rising.argmax() if rising.any() else None]))


def _closer(lengths: Array, best: int) -> Array:
    if best == len(lengths) - 1:  # still falling
        return np.asarray(lengths[best] * 16.0 ** np.arange(-1, 40))
    return np.unique([*np.linspace(lengths[max(best - 1, 0)], lengths[best + 1], 13), lengths[best]])
