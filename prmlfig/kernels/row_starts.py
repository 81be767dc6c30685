"""Where the names in a prior mean or a noise start, when the formula is not linear in them."""

from collections.abc import Callable

import numpy as np
lazy from scipy.optimize import brentq, least_squares

from prmlfig.data.table import first_true
from prmlfig.numerics import Array

FIRST_GUESSES = (0.0, 1.0, 0.1, -1.0)  # for every name at once: the best of them begins the search for a start
FAR_OFF = 1e120  # the miss of a row on which the formula is undefined: scipy needs one that is finite
EQUAL_SHARE = 0.35  # in a noise's logarithm: what a scatter adds to error bars that are as large as itself
SLIGHT = 0.25  # of the move that has that effect: a value or a slope that amounts to less is as good as 0
MOVES = np.outer(2.0 ** np.arange(-100, 100), [1, -1]).ravel()  # of a name whose unit is unknown, the shortest first
NUDGE = 1e-6  # of a move, for the slope

type OnRows = Callable[[Array], Array]  # from sets of the names' values, to the formula on each row for each set


def nearest(formula: OnRows, wanted: Array, given: Array, supports: Array) -> Array:
    """By least squares, over the names whose `given` start is NaN."""
    is_free = np.isnan(given)

    def filled(free: Array) -> Array:
        values = given.copy()
        values[is_free] = free
        return np.asarray(values.clip(*supports))

    def misses(free: Array) -> Array:
        differences: Array = formula(filled(free)[None])[0] - wanted
        return np.where(abs(differences) < FAR_OFF, differences, FAR_OFF)

    bounds = supports[:, is_free]
    guesses = [np.full(is_free.sum(), guess).clip(*bounds) for guess in FIRST_GUESSES if is_free.any()]
    guesses = [guess for guess in guesses if misses(guess).max() < FAR_OFF]
    found = [least_squares(misses, guess, bounds=bounds, x_scale="jac") for guess in guesses]
    return filled(min(found, key=lambda fit: fit.cost).x if found else np.ones(is_free.sum()))


def with_a_share(log_noise: OnRows, start: Array, index: int, supports: Array) -> Array:
    """Move one name until its term adds to the noise. Until then the names in that term have no slope.

    A noise starts level, so s would be 0 in both sqrt(error^2 + s^2) and c + s*sigmoid(x - t).
    """
    axis, here = np.eye(len(start))[index], log_noise(start[None])

    def effects(moves: Array) -> Array:
        moved = (start + np.outer(moves, axis)).clip(*supports)
        return np.asarray(np.sqrt(np.mean((log_noise(moved) - here) ** 2, axis=1)))

    if (first := first_true(effects(MOVES) > EQUAL_SHARE)) is None:
        return start
    move = MOVES[first] * brentq(lambda part: np.fmin(effects(part * MOVES[first])[0], 1) - EQUAL_SHARE, 0, 1)
    is_idle = min(abs(start[index] / move), effects(NUDGE * move)[0] / NUDGE / EQUAL_SHARE) < SLIGHT
    return np.asarray((start + move * axis).clip(*supports)) if is_idle else start
