"""Scan each variable that has a range, and let the other variables adapt, to find where searches should start."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.point import Curvature, Point
from prmlfig.laplace.ranges import along
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array

EVEN_VALUES = 1_000  # across a bounded support or a `range`
SCAN_RANGE = 100  # with no range, a scan goes this far from zero, and this factor above and below the variable's size
COARSE_VALUES = 32  # that show whether ln f is concave along a line, and that adapt even where the line is featureless
LEAST_PEAK = 1e-9  # in ln f above its neighbours: a lower peak is rounding error
ADAPTING_STEPS = 5  # at each value of the scanned variable: enough to rank the values
FREE_STEPS = 20  # from the best of those, with every variable free
MOST_FREED = 100  # of one line's peaks
SHORTER, LONGER = 0.2, 3.0  # what a step's length is multiplied by when it fails, and when it finds no curvature
MOST_LINES = 24  # variables that are scanned; more than that are the levels of a factor


@dataclass(frozen=True)
class Scan:
    peaks: Array  # highest first
    heights: Array
    rugged: set[int]  # the variables along which f has several peaks
    is_fine: bool  # no range had to be left out, or thinned


def scan(target: Target, through: Array) -> Scan:
    indices = [i for i in range(target.dimensions) if _has_range(target, i)]
    peaks, rugged, is_fine = [np.empty((0, target.dimensions))], set(), True
    most = budgets.SCAN.points(target.cost * min(max(len(indices), 1), MOST_LINES))
    for i in indices[:MOST_LINES]:
        values = _values(target, i, through)
        for anchor in _anchors(target, i, through, values):
            if _is_concave(target, i, anchor, _thinned(values, COARSE_VALUES)):
                continue
            is_fine &= len(values) <= most and len(indices) <= MOST_LINES
            tops = _profile_peaks(target, i, along(anchor, i, _thinned(values, most)))
            peaks.append(tops)
            rugged |= {i} if len(tops) > 1 else set()
    points = np.concatenate(peaks)
    heights = _heights(target, points)
    order = np.argsort(-heights, kind="stable")[: np.isfinite(heights).sum()]
    return Scan(points[order], heights[order], rugged, is_fine)


def _has_range(target: Target, i: int) -> bool:
    variable = target.variables[i]
    is_bounded = variable.range or np.isfinite(variable.support).all() or np.isfinite(target.support[:, i]).all()
    is_ranged = any(variable.name in found.variables for found in target.hints.ranges)
    return bool(is_bounded or is_ranged or target.dimensions == 1 or i in target.hints.periodic)


def _values(target: Target, i: int, through: Array) -> Array:
    """Where variable i is tried, in u and in order."""
    variable, x = target.variables[i], target.to_x(through)
    support = tuple(variable.transform.to_x(target.support[:, i]))
    parts = [found.values(i, x, support) for found in target.hints.ranges if variable.name in found.variables]
    is_given_by_data = any(map(len, parts))
    for ends in (support, variable.range):
        if ends and np.isfinite(ends).all():
            parts.append(np.linspace(ends[0], ends[1], COARSE_VALUES if is_given_by_data else EVEN_VALUES))
    values = variable.transform.to_u(np.concatenate([np.empty(0), *parts]))
    if target.dimensions == 1 or (i in target.hints.periodic and not is_given_by_data):
        count = budgets.SCAN.points(target.cost) // 6  # so that all three parts fit the budget with room to spare
        sizes = np.geomspace(1 / SCAN_RANGE, SCAN_RANGE, count) * (abs(through[i]) or 1)
        values = np.concatenate([values, np.linspace(-SCAN_RANGE, SCAN_RANGE, count), sizes, -sizes])
    low, high = target.support[:, i]
    return np.unique(values[(values > low) & (values < high)])


def _thinned(values: Array, most: int) -> Array:
    return np.asarray(values[np.linspace(0, len(values) - 1, min(most, len(values))).astype(int)])


def _heights(target: Target, points: Array) -> Array:
    log_f = target.log_f(points)
    return np.where(np.isfinite(log_f), log_f, -np.inf)


def _is_concave(target: Target, i: int, through: Array, values: Array) -> bool:
    """Then the variable is like a regression's weight, and no rival is hidden along it. Level ground is not concave."""
    values = np.union1d(values, through[i])
    slopes = np.diff(target.log_f(along(through, i, values))) / np.diff(values)
    return target.dimensions > 1 and bool((np.diff(slopes) < 0).all())


def _anchors(target: Target, i: int, through: Array, values: Array) -> Array:
    """The point itself, and the point with the width that goes with variable i made narrow and wide."""
    anchors, middle = [through[None]], target.to_x(along(through, i, values[len(values) // 2 :][:1]))
    widths = [found.width for found in target.hints.ranges if target.variables[i].name in found.variables]
    for width, x in product(filter(None, widths[:1]), middle):
        for j, variable in enumerate(target.variables):
            if variable.name in width.variables:
                anchors.append(along(through, j, variable.transform.to_u(width.values(j, x, variable.support))))
    points = np.concatenate(anchors)
    return np.asarray(points[target.contains(points)])


def _profile_peaks(target: Target, i: int, line: Array) -> Array:
    """The peaks of max f over the other variables, along a line, each then climbed a little with all variables free."""
    heights = _heights(target, line)
    if target.dimensions == 1 or not np.isfinite(heights).any():
        return np.asarray(line[_tops(heights)])
    # A dip may become a peak, as when an amplitude changes its sign. Between the turns nothing new can happen.
    turns = np.union1d(_tops(heights), _tops(-heights))
    turns = turns[np.argsort(-np.abs(heights[turns] - np.median(heights)))][: budgets.ADAPTING.points(target.cost)]
    line = line[np.union1d(turns, _thinned(np.arange(len(line)), COARSE_VALUES))]
    line, heights = _climbed(target, line, np.arange(target.dimensions) != i, ADAPTING_STEPS)
    tops = _tops(np.pad(heights, 1, constant_values=-np.inf))[
        : min(MOST_FREED, budgets.ADAPTING.points(target.cost) // 4)
    ]
    return _climbed(target, line[tops - 1], np.full(target.dimensions, True), FREE_STEPS)[0] if len(tops) else line[:0]


def _tops(heights: Array) -> Array:
    """The indices of the local maxima, highest first. A level top, as a threshold makes, counts at its first point."""
    rises = np.diff(heights)
    moves = np.flatnonzero(np.abs(rises) > LEAST_PEAK)
    tops = 1 + moves[:-1][(rises[moves[:-1]] > 0) & (rises[moves[1:]] < 0)]
    return np.asarray(tops[np.argsort(-heights[tops], kind="stable")])


def _climbed(target: Target, points: Array, is_free: Array, steps: int) -> tuple[Array, Array]:
    """A few BFGS steps from all points at once, and ln f where they end. Each begins with the highest's curvature."""
    energies, gradients, errors = target.energies_and_gradients(points)
    energies += errors  # so that no point ranks high by rounding
    best = Point.at(target, points[energies.argmin()])
    axes = np.eye(len(is_free))[:, is_free] @ Curvature(best.hessian[is_free][:, is_free], best.gradient[is_free]).axes
    slopes, lengths = np.nan_to_num(gradients) @ axes, np.ones(len(points))
    inverses = np.tile(np.eye(axes.shape[1]), (len(points), 1, 1))
    for _ in range(steps):
        moves = -lengths[:, None] * np.matvec(inverses, slopes)
        trials = points + moves @ axes.T
        new_energies, gradients, errors = target.energies_and_gradients(trials)
        new_energies += errors
        new_slopes = gradients @ axes
        is_lower = (new_energies < energies) & np.isfinite(new_slopes).all(axis=1)
        bends = np.vecdot(moves, new_slopes - slopes)
        is_curved = is_lower & (bends > 0)
        inverses[is_curved] = _updated(inverses[is_curved], moves[is_curved], (new_slopes - slopes)[is_curved])
        lengths = np.where(is_curved, np.minimum(1, LONGER * lengths), lengths * np.where(is_lower, LONGER, SHORTER))
        points, slopes = np.where(is_lower[:, None], trials, points), np.where(is_lower[:, None], new_slopes, slopes)
        energies = np.where(is_lower, new_energies, energies)
    return points, -energies


def _updated(inverses: Array, moves: Array, changes: Array) -> Array:
    """B ← (I − ρsyᵀ) B (I − ρysᵀ) + ρssᵀ, with ρ = 1/sᵀy, for moves s and changes of slope y."""
    scaled = (moves / np.vecdot(moves, changes)[:, None])[:, :, None]
    left = np.eye(moves.shape[1]) - scaled * changes[:, None, :]
    return np.asarray(left @ inverses @ left.mT + scaled * moves[:, None, :])
