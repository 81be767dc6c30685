"""ln evidence around its optima, to be drawn."""

from itertools import product
from typing import NamedTuple

import numpy as np

from prmlfig.kernels.evidence import Evidence
from prmlfig.kernels.hyperparameters import DEPTH, SUBSET, Optima, Optimum
from prmlfig.numerics import Array
from prmlfig.numerics.bfgs import maximize

POINTS, FEWER_POINTS = 41, 21  # along each axis; fewer where each value is costly
MARGIN = 1.6  # times the distance at which the evidence falls, since it falls more slowly when the others follow
DISTANCES = 0.002 * 2.0 ** np.arange(14)  # in a logarithm, at which that fall is looked for
LEVEL_DISTANCE = 2.2  # is drawn if it never falls: a factor of about 30, with the margin
WIDE = 4  # a distance that needs no margin
MOST_PROFILED = 3  # optima, since each costs two searches at every point
MOST_PROFILED_NAMES = 5  # with more, the searches take minutes
PROFILE_STEPS = 25  # enough for a search that starts at its neighbour's optimum


class Traced(NamedTuple):
    """ln evidence along each positive hyperparameter, or on a grid if there are just two names."""

    axes: list[Array]  # logarithms
    curves: list[Array]
    surface: Array | None
    is_profiled: bool  # the other hyperparameters were at their best, and not held


def trace(evidence: Evidence, optima: Optima) -> Traced:
    best, size, shown = optima.found[0], len(evidence.hyperparameters), evidence.positive
    is_small = len(evidence.data) <= SUBSET and size <= MOST_PROFILED_NAMES
    is_whole = is_small or size == 1  # else the others are held, and no other optimum lies on the curve
    near = [peak for peak in optima.found if peak.log_evidence > best.log_evidence - DEPTH] if is_whole else [best]
    count = POINTS if len(evidence.data) <= 3 * SUBSET else FEWER_POINTS
    axes = [np.linspace(*_span(evidence, near, i, MARGIN if is_small else 1), count) for i in shown]
    if size == len(shown) == 2 and is_small:
        return Traced(axes, [], np.array([[evidence.value(np.array([a, b])) for b in axes[1]] for a in axes[0]]), False)
    axes = [np.union1d(axis, [peak.logs[i] for peak in near]) for i, axis in zip(shown, axes)]
    if not is_small or size == 1:
        curves = [
            np.array([evidence.value(np.where(np.arange(size) == i, at, best.logs)) for at in axis])
            for i, axis in zip(shown, axes)
        ]
        return Traced(axes, curves, None, False)
    profiles = [
        np.max([_profile(evidence, peak, i, axis, optima.box) for peak in near[:MOST_PROFILED]], axis=0)
        for i, axis in zip(shown, axes)
    ]
    return Traced(axes, profiles, None, True)


def _span(evidence: Evidence, optima: list[Optimum], i: int, slack: float) -> tuple[float, float]:
    """The range that holds every optimum, and goes as far beyond as the evidence takes to fall."""
    ends, step = [], np.eye(len(optima[0].logs))[i]
    for peak, side in product(optima, (-1, 1)):
        low = peak.log_evidence - DEPTH / 2
        far = next((far for far in DISTANCES if evidence.value(peak.logs + side * far * step) < low), LEVEL_DISTANCE)
        ends.append(peak.logs[i] + side * (slack * far if far < WIDE else far))
    return min(ends), max(ends)


def _profile(evidence: Evidence, start: Optimum, i: int, axis: Array, box: Array) -> Array:
    """Outwards from an optimum and back, each search starting where the last ended, perhaps on a better branch."""
    values, middle = np.full(len(axis), -np.inf), int(np.searchsorted(axis, start.logs[i]))
    for way in (range(middle, len(axis)), range(middle - 1, -1, -1)):
        logs = start.logs
        for k in [*way, *reversed(way)]:
            is_held: Array = np.arange(len(logs)) == i
            held = np.where(is_held, axis[k], box)
            logs, value, _ = maximize(evidence, logs, held, steps=PROFILE_STEPS)
            values[k] = max(values[k], value)
    return values
