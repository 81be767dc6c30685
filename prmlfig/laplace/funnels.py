"""Leap down a funnel, where Newton's method would lower the logarithm of a width by one unit a step for hundreds."""

from collections.abc import Sequence

import numpy as np

from prmlfig.laplace.point import Curvature, Point
from prmlfig.laplace.target import LARGEST_LOG
from prmlfig.numerics import Array

WATCHED = 12  # steps, over which the descent must have been steady
LEAST_FALL = 4.0  # of the logarithm, over each half of them
STEADY = 0.1  # the share by which E's fall for each unit of the logarithm may vary
LONGEST = 20.0  # in the logarithm: one Newton step can narrow the other variables by as much, within rounding
NARROWING_STEPS = 2  # of Newton's, in the other variables


def leap(here: Point, points: Sequence[Array], energies: Sequence[float]) -> Point | None:
    """If E has been falling in proportion to a logarithm, a point much further on, provided it still does there."""
    if len(points) <= WATCHED or not here.target.logarithms:
        return None
    marks = (-1 - WATCHED, -1 - WATCHED // 2, -1)
    falls = -np.diff([points[mark] for mark in marks], axis=0)
    pivot = max(here.target.logarithms, key=lambda i: float(falls[:, i].min()))
    if falls[:, pivot].min() < LEAST_FALL:
        return None
    earlier, rate = -np.diff([energies[mark] for mark in marks]) / falls[:, pivot]
    if not abs(rate - earlier) < STEADY * rate:
        return None

    def is_steady(there: Point) -> bool:
        fall = here.u[pivot] - there.u[pivot]
        expected = (1 - STEADY) * rate * fall
        return bool(fall > 0 and there.is_known and here.energy - there.energy > expected and there.curvature.finite)

    # Once rounding has made the other variables equal, they need no narrowing, and one leap does the rest.
    if is_steady(there := Point.at(here.target, np.where(np.arange(len(here.u)) == pivot, -LARGEST_LOG, here.u))):
        return there
    return there if is_steady(there := _narrowed(here, pivot)) else None


def _narrowed(here: Point, pivot: int) -> Point:
    """Lower the pivot, and let the other variables follow."""
    is_free = np.arange(len(here.u)) != pivot
    there = Point.at(here.target, np.where(is_free, here.u, here.u - LONGEST))
    for _ in range(NARROWING_STEPS):
        if not (is_free.any() and there.is_known):
            break
        slope, u = there.gradient[is_free], there.u.copy()
        u[is_free] += Curvature(there.hessian[np.ix_(is_free, is_free)], slope).descent(slope)
        there = Point.at(here.target, u)
    return there
