"""Derivatives of a node by the variables that it depends on, and their outer products, of which a Hessian is a sum."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from prmlfig.formula.primitives import times
from prmlfig.numerics import Array


class Spread:
    """A variable that differs from row to row, as z[school] does: `indices` has each row's."""

    def __init__(self, indices: Array) -> None:
        self.indices = indices


type Tangent = dict[int | Spread, Any]  # ∂node/∂variable, for the variables that the node depends on


def gathered(levels: Sequence[Tangent], codes: Array) -> Tangent:
    """Each level depends on one variable of its own; or, along other axes than the variables', on all alike.

    A level that is fixed has no tangent, and gets another's with slopes of zero.
    """
    still: Tangent = dict.fromkeys(next(filter(None, levels)), 0.0)
    levels = [level or still for level in levels]
    slopes = np.array([[np.ravel(slope)[0] for slope in level.values()] for level in levels])[codes]
    if len(levels[0]) == 1:
        return {Spread(np.array([next(iter(level)) for level in levels])[codes]): slopes[:, 0]}
    return dict(zip(levels[0], slopes.T))


def add_outer(total: Array, a: Tangent, weight: Array, b: Tangent, rows: int) -> None:
    """Add Σ over rows of weight·a·bᵀ. A spread variable costs its rows, however many levels it has."""
    if rows == len(a) == len(b) == 1 and weight[0]:  # as in each level's own prior; arrays would be far slower
        ((i, slope_a),), ((j, slope_b),) = a.items(), b.items()
        if isinstance(i, int) and isinstance(j, int):
            total[i, j] += (times(slope_a, weight) * slope_b).item()
            return
    left, right, size = times(_stacked(a, rows), weight), _stacked(b, rows), len(total)
    np.copyto(right, 0.0, where=weight == 0)
    plain_a, plain_b = ([(place, key) for place, key in enumerate(side) if isinstance(key, int)] for side in (a, b))
    if plain_a and plain_b:
        (places_a, keys_a), (places_b, keys_b) = np.transpose(plain_a), np.transpose(plain_b)
        is_whole = len(plain_a) == len(a) and len(plain_b) == len(b)
        total[np.ix_(keys_a, keys_b)] += left @ right.T if is_whole else left[places_a] @ right[places_b].T
    if len(plain_a) < len(a) or len(plain_b) < len(b):
        for (slope_a, i), (slope_b, j) in product(zip(left, a), zip(right, b)):
            if isinstance(i, Spread) or isinstance(j, Spread):
                row, column = (key.indices if isinstance(key, Spread) else key for key in (i, j))
                total += np.bincount(row * size + column, slope_a * slope_b, size * size).reshape(size, size)


def _stacked(tangent: Tangent, width: int) -> Array:
    matrix = np.empty((len(tangent), width))
    for row, slope in zip(matrix, tangent.values()):
        row[:] = np.ravel(slope)
    return matrix
