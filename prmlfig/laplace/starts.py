"""Where searches start: points that the formula and the data suggest, and points scattered at random."""

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array

NUDGE = 1e-4  # of a start's size: enough to leave a single point at which f is undefined
GAP_JUMP = 0.1  # in ln f across such a point: under this, f is continuous there


def first_start(target: Target) -> Array:
    """The given start; where there is none, a point a little inside the support at which f is positive."""
    low, high = target.support
    plain = np.where(np.isfinite(low), np.where(np.isfinite(high), low / 2 + high / 2, low + 0.5), high - 0.5)
    plain = np.where(np.isfinite(plain), plain, 0.5)
    starts = np.vstack([plain, scatter(target, plain, 1.0)])
    for i, variable in enumerate(target.variables):
        if variable.start is not None:
            starts[:, i] = variable.transform.to_u(variable.start)
    if np.isfinite(target.log_f(starts[:1])[0]):
        return np.asarray(starts[0])
    nudge = NUDGE * (1 + np.abs(starts[0]))
    if _has_a_limit(target, starts[0], nudge):
        return np.asarray(starts[0] + nudge)
    return np.asarray(starts[np.nan_to_num(target.log_f(starts), nan=-np.inf, posinf=-np.inf).argmax()])


def _has_a_limit(target: Target, u: Array, nudge: Array) -> bool:
    """Whether f settles on one value from both sides, as sin(x)/x does at 0. Towards a zero, ln f goes on falling."""
    far, near = target.log_f(u + np.outer([-1, 1, -0.01, 0.01], nudge)).reshape(2, 2)
    return bool(abs(near.mean() - far.mean()) < GAP_JUMP and np.ptp(near) < GAP_JUMP + np.ptp(far) / 10)


def scatter(target: Target, centre: Array, widths: Array | float) -> Array:
    """Seeded points in the support, from every strategy."""
    rng, shape = np.random.default_rng(0), (budgets.STARTS.points(target.cost), len(centre))
    numbers = np.concatenate([target.hints.numbers, -target.hints.numbers, [0.0, 1.0]])
    on_numbers = target.to_u(rng.choice(numbers, shape))
    between_numbers = target.to_u((rng.choice(numbers, shape) + rng.choice(numbers, shape)) / 2)
    about_the_origin = rng.normal(size=shape) * 10 ** rng.uniform(-2, 4, (shape[0], 1))
    low, high = target.support

    patterned = _patterns(target, rng.permutation(numbers))[: shape[0]]
    about_the_centre = centre + widths * rng.normal(size=shape) * 10 ** rng.uniform(0, 2, (shape[0], 1))
    across_the_support = np.where(np.isfinite(high - low), low + (high - low) * rng.random(shape), about_the_origin)
    partly_on_numbers = np.where(rng.random(shape) < 0.5, on_numbers, centre)
    wholly_on_numbers = np.where(rng.random((shape[0], 1)) < 0.5, on_numbers, between_numbers)
    relabelled = rng.permuted(np.broadcast_to(centre, shape), axis=1) * rng.choice([1, 1, -1], (shape[0], 1))

    strategies = [patterned, about_the_centre, across_the_support, partly_on_numbers, wholly_on_numbers, relabelled]
    points = np.concatenate(strategies)
    points = np.where(points <= low, 2 * low - points, points)
    points = np.where(points >= high, 2 * high - points, points)
    return np.unique(np.where((points > low) & (points < high), points, centre), axis=0)


def _patterns(target: Target, numbers: Array) -> Array:
    """The formula's centres; and all variables alike or in order, as in a simplex or among ordered values."""
    alike = np.outer([1 / (target.dimensions + 1), *numbers], np.ones(target.dimensions))
    ordered, centres = np.linspace(0.1, 0.9, target.dimensions), target.hints.centres
    return target.to_u(np.vstack([centres, alike[:1], ordered, ordered[::-1], centres + 0.5, centres - 0.5, alike]))
