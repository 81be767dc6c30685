"""Where the names in a prior mean or a noise start, when the formula is not linear in them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import brentq, least_squares

from prmlfig.data.table import first_true
from prmlfig.numerics import Array

FIRST_GUESSES = (0.0, 1.0, 0.1, -1.0)  # for every name at once: the best of them begins the search for a start
SHAPES, BEST_SHAPES = 4000, 4  # guesses at the data's scales: those that are tried, and those that begin a search too
SHORTEST = 0.01  # of a column's range, for a width or a rate
FAR_OFF = 1e120  # the miss of a row on which the formula is undefined: scipy needs one that is finite
EQUAL_SHARE = 0.35  # in a noise's logarithm: what a scatter adds to error bars that are as large as itself
SLIGHT = 0.25  # of the move that has that effect: a value or a slope that amounts to less is as good as 0
MOVES = np.outer(2.0 ** np.arange(-100, 100), [1, -1]).ravel()  # of a name whose unit is unknown, the shortest first
NUDGE = 1e-6  # of a move, for the slope


@dataclass(frozen=True)
class Search:
    formula: Callable[[Array], Array]  # from sets of the names' values, to the formula on each row for each set
    wanted: Array
    supports: Array

    def nearest(self, given: Array, columns: Sequence[Array], is_coefficient: Array) -> Array:
        """By least squares, over the names whose `given` start is NaN."""
        is_free = np.isnan(given)
        guesses = [np.where(is_free, guess, given).clip(*self.supports) for guess in FIRST_GUESSES]
        if columns and np.ptp(self.wanted):
            shapes = np.where(is_coefficient, 1, _at_the_scales_of(columns, len(given)))
            shapes = np.where(is_free, shapes, given).clip(*self.supports)
            best = np.argsort(-_likeness(self.formula(shapes), self.wanted))[:BEST_SHAPES]
            guesses += [self._fitted(shape, is_free & is_coefficient) for shape in shapes[best]]
        found = [self._fitted(guess, is_free) for guess in guesses]
        return min(found, key=lambda values: np.linalg.norm(self._misses(values)))

    def with_a_share(self, start: Array, index: int) -> Array:
        """Move one name of a noise's logarithm until its term counts. Until then, that term's names have no slope.

        A noise starts level, so s would be 0 in both sqrt(error^2 + s^2) and c + s*sigmoid(x - t).
        """
        axis, here = np.eye(len(start))[index], self.formula(start[None])

        def effects(moves: Array) -> Array:
            moved = (start + np.outer(moves, axis)).clip(*self.supports)
            return np.asarray(np.sqrt(np.mean((self.formula(moved) - here) ** 2, axis=1)))

        if (first := first_true(effects(MOVES) > EQUAL_SHARE)) is None:
            return start
        move = MOVES[first] * brentq(lambda part: np.fmin(effects(part * MOVES[first])[0], 1) - EQUAL_SHARE, 0, 1)
        is_idle = min(abs(start[index] / move), effects(NUDGE * move)[0] / NUDGE / EQUAL_SHARE) < SLIGHT
        return np.asarray((start + move * axis).clip(*self.supports)) if is_idle else start

    def _fitted(self, guess: Array, is_free: Array) -> Array:
        def filled(free: Array) -> Array:
            values = guess.copy()
            values[is_free] = free
            return values

        if not is_free.any() or self._misses(guess).max() == FAR_OFF:
            return guess
        bounds = self.supports[:, is_free]
        fit = least_squares(lambda free: self._misses(filled(free)), guess[is_free], bounds=bounds, x_scale="jac")
        return filled(fit.x)

    def _misses(self, values: Array) -> Array:
        differences: Array = self.formula(values[None])[0] - self.wanted
        return np.where(abs(differences) < FAR_OFF, differences, FAR_OFF)


def _at_the_scales_of(columns: Sequence[Array], names: int) -> Array:
    """Each name is, at random, a place along a column, a width, a rate or a pure number."""
    rng, shape = np.random.default_rng(0), (SHAPES, names)
    kinds = [rng.normal(0, 2, shape)]
    for values in columns:
        widths = (np.ptp(values) or 1) * SHORTEST ** rng.random(shape)
        kinds += [rng.choice(values, shape), widths, rng.choice([-1, 1], shape) / widths]
    return np.take_along_axis(np.array(kinds), rng.integers(len(kinds), size=(1, *shape)), axis=0)[0]


def _likeness(curves: Array, wanted: Array) -> Array:
    """The size of each one's correlation, which a wrong height or offset does not spoil. NaN if it has none."""
    curves = (curves - curves.mean(axis=1, keepdims=True)) / np.ptp(curves, axis=1, keepdims=True)
    return np.asarray(abs(curves @ (wanted - wanted.mean())) / np.linalg.norm(curves, axis=1) / wanted.std())
