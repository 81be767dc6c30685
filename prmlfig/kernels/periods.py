"""Hyperparameters that set a period: the periods that the data suggest, and those that the rows cannot tell apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prmlfig.formula.graph import postorder
from prmlfig.formula.lower import lower
from prmlfig.formula.program import Program
from prmlfig.kernels.evidence import Evidence
from prmlfig.kernels.priors import Features
from prmlfig.numerics import Array

PERIODS = 4  # peaks of the periodogram that are tried
PERIODOGRAM_ROWS, MOST_CYCLES = 3000, 500  # these bound its work
CYCLE_STEP = 0.1  # a peak is about one cycle wide
CYCLE_BLOCKS = 20  # worked out in turn, to bound the memory
TREND_TERMS, ROWS_PER_TERM = 4, 8  # the trend is a cubic, if there are rows enough
SLOW_WINDOWS = 30  # the moving average that takes out what is slow is this many times shorter than the data

TURNS = (2 * np.pi, np.pi)  # after which a sine repeats, and its square
LEAST_POWER = 0.1  # with less, a hyperparameter sets a phase and no frequency
JITTER = 0.1  # of a step: rows so near to even spacing count as evenly spaced, as months do in days
COMPARED_ROWS = 40  # on which two kernels must agree, to be aliases
SAME_KERNEL = 1e-6  # of its range on those rows


@dataclass(frozen=True)
class Wave:
    """A sine or cosine whose frequency is a power of one hyperparameter."""

    phase: Program  # of the input, the hyperparameters, and then the formula's other variables
    hyperparameters: int  # how many there are
    hyperparameter: int  # which of them

    def frequency(self, logs: Array) -> float:
        """In radians per unit of the input, at x = 2 and x′ = 1. For a basis it is that of the first function."""
        point = np.ones((1, len(self.phase.index)))
        point[0, : 1 + self.hyperparameters] = 2, *np.exp(logs[: self.hyperparameters])
        return abs(float(self.phase.value_and_grad(point)[1][0, 0]))

    @cached_property
    def power(self) -> float:
        origin, step = np.zeros(self.hyperparameters), np.eye(self.hyperparameters)[self.hyperparameter]
        before, after = np.log([self.frequency(origin), self.frequency(step)])
        return float(after - before)

    def tuned(self, logs: Array, frequency: float) -> Array:
        """The point with this wave's hyperparameter changed, so that it has that frequency."""
        tuned = logs.copy()
        tuned[self.hyperparameter] += (np.log(frequency) - np.log(self.frequency(logs))) / self.power
        return tuned


def find_waves(evidence: Evidence) -> list[Wave]:
    """In one input."""
    formula = evidence.prior.formula if isinstance(evidence.prior, Features) else evidence.prior
    if not formula or len(formula.inputs) != 1:
        return []
    waves, count = [], len(formula.hyperparameters)
    for here in postorder(lower(formula.tree)):
        if here.op in ("sin", "cos"):
            phase = Program(here.args[0], [*formula.inputs, *formula.hyperparameters, *formula.others])
            waves += [Wave(phase, count, index) for index in range(count)]
    return [wave for wave in waves if LEAST_POWER < abs(wave.power) < np.inf]


@dataclass(frozen=True)
class Aliases:
    """On rows a step apart, frequencies that differ by a whole turn a step give the same kernel."""

    evidence: Evidence

    @cached_property
    def waves(self) -> list[Wave]:
        return find_waves(self.evidence)

    @cached_property
    def _step(self) -> float | None:
        return _even_step(self.evidence.data.x[:, 0])

    def longest(self, logs: Array) -> Array:
        """The point within the bounds that has the same kernel on the rows, and the longest periods."""
        if not (self.waves and (step := self._step)):
            return logs
        low, high = self.evidence.bounds
        for wave in self.waves:
            for turn in TURNS:
                frequency = wave.frequency(logs)
                folded = abs(frequency - turn / step * np.rint(frequency * step / turn))
                if 0 < folded < frequency:
                    alias = wave.tuned(logs, folded)
                    if ((low <= alias) & (alias <= high)).all() and self._agree(logs, alias, step):
                        logs = alias
        return logs

    def _agree(self, logs: Array, other: Array, step: float) -> bool:
        x = self.evidence.data.x.min() + step * np.arange(COMPARED_ROWS)[:, None]
        first, second = (self.evidence.split(point).covariance(x, x) for point in (logs, other))
        return bool(abs(first - second).max() <= SAME_KERNEL * np.ptp(first))


def _even_step(x: Array) -> float | None:
    """The step of a lattice that the rows lie on, though some of its points have none."""
    x = np.unique(x)
    if len(gaps := np.diff(x)) < 2:
        return None
    shortest = gaps[gaps < 1.5 * gaps.min()].mean()
    counts = np.append(0, np.rint(gaps / shortest).cumsum())
    step = (x[-1] - x[0]) / counts[-1]
    return float(step) if np.ptp(x - step * counts) < 2 * JITTER * step else None


def likely_periods(x: Array, y: Array) -> Array:
    """The highest peaks of y's periodogram: with a cubic trend taken out, and with all that is slow."""
    order = np.argsort(x[:PERIODOGRAM_ROWS], kind="stable")
    x, y = x[order], y[order]
    width, span = float(np.ptp(x)) or 1.0, 1 + 2 * (len(x) // (2 * SLOW_WINDOWS))
    trend = np.vander((x - x.mean()) / width, min(TREND_TERMS, max(1, len(x) // ROWS_PER_TERM)))
    centres, means = (np.convolve(part, np.ones(span) / span, "valid") for part in (x, y))
    slow = np.interp(x, centres, means)
    residuals = np.column_stack([y - trend @ np.linalg.lstsq(trend, y)[0], y - slow])
    cycles = np.arange(1, min(len(x) / 2, MOST_CYCLES) + 2, CYCLE_STEP)
    waves = (np.exp(2j * np.pi * np.outer(part, x / width)) for part in np.array_split(cycles, CYCLE_BLOCKS))
    powers = np.abs(np.concatenate([wave @ residuals for wave in waves]))
    best = _tops(cycles, powers[:, 0])[:PERIODS]
    fast = _tops(cycles, np.where(cycles * span > len(x), powers[:, 1], 0))[:1] if span > 1 else np.empty(0)
    return np.asarray(width / np.concatenate([best, best[:1], best[:1], fast, fast]))


def _tops(cycles: Array, power: Array) -> Array:
    """The cycles at which the power peaks, the highest first."""
    tops = np.flatnonzero((power >= np.roll(power, 1)) & (power >= np.roll(power, -1)))
    return cycles[tops[np.argsort(-power[tops])]]
