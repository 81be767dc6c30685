"""ln evidence around its optima, to be drawn."""

from itertools import product
from typing import NamedTuple

import numpy as np

from prmlfig.kernels.evidence import Evidence
from prmlfig.kernels.hyperparameters import DEPTH, SUBSET, Optima, Optimum
from prmlfig.numerics import Array
from prmlfig.numerics.bfgs import maximize


class Traced(NamedTuple):
    """ln evidence along each name, or on a grid over two. `is_profiled`: the others were at their best, not held."""

    axes: list[Array]  # logarithms
    curves: list[Array]
    surface: Array | None
    is_profiled: bool


def trace(evidence: Evidence, optima: Optima) -> Traced:
    best, size, is_small = optima.found[0], len(evidence.names), len(evidence.data) <= SUBSET
    is_whole = is_small or size == 1  # else the other names are held, and no other optimum lies on the curve
    near = [one for one in optima.found if one.log_evidence > best.log_evidence - DEPTH] if is_whole else [best]
    count = 41 if len(evidence.data) <= 3 * SUBSET else 21
    axes = [np.linspace(*_span(evidence, near, i, 1.6 if is_small else 1), count) for i in range(size)]
    if size == 2 and is_small:
        return Traced(axes, [], np.array([[evidence.value(np.array([a, b])) for b in axes[1]] for a in axes[0]]), False)
    axes = [np.union1d(axis, [one.logs[i] for one in near]) for i, axis in enumerate(axes)]
    if not is_small or size == 1:
        curves = [
            np.array([evidence.value(np.where(np.arange(size) == i, at, best.logs)) for at in axis])
            for i, axis in enumerate(axes)
        ]
        return Traced(axes, curves, None, False)
    return Traced(
        axes,
        [
            np.max([_profile(evidence, one, i, axis, optima.box) for one in near[:3]], axis=0)
            for i, axis in enumerate(axes)
        ],
        None,
        True,
    )


def _span(evidence: Evidence, optima: list[Optimum], i: int, slack: float) -> tuple[float, float]:
    """Every optimum, and as far beyond as the evidence takes to fall; or a factor of 30 or so, if it never does."""
    ends, step = [], np.eye(len(optima[0].logs))[i]
    for one, side in product(optima, (-1, 1)):
        falls = (
            far
            for far in 0.002 * 2.0 ** np.arange(14)
            if evidence.value(one.logs + side * far * step) < one.log_evidence - DEPTH / 2
        )
        far = next(falls, 2.2)
        ends.append(one.logs[i] + side * (slack * far if far < 4 else far))
    return min(ends), max(ends)


def _profile(evidence: Evidence, start: Optimum, i: int, axis: Array, box: Array) -> Array:
    """Outwards from an optimum and back, each search starting where the last ended, perhaps on a better branch."""
    values, middle = np.full(len(axis), -np.inf), int(np.searchsorted(axis, start.logs[i]))
    for way in (range(middle, len(axis)), range(middle - 1, -1, -1)):
        logs = start.logs
        for k in [*way, *reversed(way)]:
            held = np.where(np.arange(len(logs)) == i, axis[k], box)
            logs, value, _ = maximize(evidence, logs, held, steps=25)
            values[k] = max(values[k], value)
    return values
