"""Maximise the evidence, and trace it around its optima."""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from prmlfig.kernels.evidence import Evidence
from prmlfig.kernels.starts import starts
from prmlfig.numerics import Array
from prmlfig.numerics.bfgs import maximize
from prmlfig.numerics.regions import hull

SUBSET = 200  # rows on which optima are looked for, before the best are refined on all
REACH = 9.0  # how far a logarithm may go beyond its starts; a value that gets there is taken to run to 0 or ∞
LEVEL = 2e-3  # in ln evidence: less than this is no difference
DEPTH = 12.0  # how far below its top the evidence is traced


class Optimum(NamedTuple):
    logs: Array
    log_evidence: float


@dataclass(frozen=True)
class Optima:
    found: list[Optimum]  # the best first; none if the evidence has no value anywhere
    limits: dict[str, str]  # the names that have no best value: "0", "inf", or "any"
    box: Array


def find_optima(evidence: Evidence) -> Optima:
    size = len(evidence.names)
    if not size:
        return Optima([Optimum(np.zeros(0), evidence.value(np.zeros(0)))], {}, np.zeros((2, 0)))
    points = starts(evidence, 12 + 12 * size)
    box = hull(points) + np.array([[-REACH], [REACH]])
    few = _on_subset(evidence)
    order = np.argsort([-few.value(point) for point in points], kind="stable")
    # The best starts often share a basin, so some come from further down.
    tried = [*order[: 1 + size], *order[1 + size : len(order) // 2 : 8]]
    searches = sorted((maximize(few, points[row], box) for row in tried), key=lambda search: -search[1])
    found = _distinct(few, [Optimum(logs, value) for logs, value, _ in searches])
    if few is not evidence:
        guesses = {id(logs): inverse * len(few.data) / len(evidence.data) for logs, _, inverse in searches}
        ranked = sorted(((evidence.value(one.logs), one.logs) for one in found[:4]), key=lambda pair: -pair[0])
        rivals = [logs for value, logs in ranked[:3] if value > ranked[0][0] - DEPTH - 0.03 * len(evidence.data)]
        found = _distinct(
            evidence, [Optimum(*maximize(evidence, logs, box, inverse=guesses[id(logs)])[:2]) for logs in rivals]
        )
    return Optima(found, _limits(evidence, found[0], box) if found else {}, box)


def _on_subset(evidence: Evidence) -> Evidence:
    """Rows from all over for the long scales, and a cluster of neighbours for the short."""
    data = evidence.data
    if len(data) <= 1.5 * SUBSET:
        return evidence
    x = (data.x - np.median(data.x, axis=0)) / (data.x.std(axis=0) + 1e-300)
    cluster = np.argsort((x * x).sum(axis=1), kind="stable")[: SUBSET // 4]
    scattered = np.random.default_rng(0).choice(len(data), 3 * SUBSET // 4, replace=False)
    return replace(evidence, data=data.take(np.union1d(cluster, scattered)))


def _distinct(evidence: Evidence, optima: list[Optimum]) -> list[Optimum]:
    """Best first. Two are one if they are level, or if no valley lies between them."""
    kept: list[Optimum] = []
    for one in sorted((one for one in optima if one.log_evidence > -np.inf), key=lambda one: -one.log_evidence):
        if all(other.log_evidence - one.log_evidence > LEVEL for other in kept) and all(
            min(evidence.value(one.logs + share * (other.logs - one.logs)) for share in (0.1, 0.3, 0.6))
            < one.log_evidence - LEVEL
            for other in kept
        ):
            kept.append(one)
    return kept


def _limits(evidence: Evidence, best: Optimum, box: Array) -> dict[str, str]:
    limits = {}
    for i, name in enumerate(evidence.names):
        step = np.eye(len(best.logs))[i]
        is_open = [
            abs(best.logs[i] - box[row, i]) < REACH / 4
            or all(
                evidence.value(best.logs + side * distance * step) > best.log_evidence - LEVEL
                for distance in (0.5, 3, max(3, abs(best.logs[i] - box[row, i]) - REACH))
            )
            for row, side in enumerate((-1, 1))
        ]
        if any(is_open):
            limits[name] = "any" if all(is_open) else "0" if is_open[0] else "inf"
    return limits


class Traced(NamedTuple):
    """ln evidence along each name, or on a grid over two. `is_profiled`: the others were at their best, not held."""

    axes: list[Array]  # logarithms
    curves: list[Array]
    surface: Array | None
    is_profiled: bool


def trace(evidence: Evidence, optima: Optima) -> Traced:
    best, size, is_small = optima.found[0], len(evidence.names), len(evidence.data) <= SUBSET
    near = [one for one in optima.found if one.log_evidence > best.log_evidence - 2 * DEPTH]
    count = 41 if is_small else 15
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
    """Every optimum, and as far beyond as the evidence takes to fall, within a factor of 30 or so."""
    ends, step = [], np.eye(len(optima[0].logs))[i]
    for one, side in product(optima, (-1, 1)):
        falls = (
            far
            for far in 0.002 * 2.0 ** np.arange(11)
            if evidence.value(one.logs + side * far * step) < one.log_evidence - DEPTH / 2
        )
        ends.append(one.logs[i] + side * slack * next(falls, 2.2))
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
