"""One loop for every method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prmlfig.config.schema import Optimizer
from prmlfig.laplace.funnels import leap
from prmlfig.laplace.point import Point
from prmlfig.laplace.steps import METHODS, Step, newton
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array

DIVERGED = 100  # a rise in E above its lowest, which is too large for an overshoot that will settle


@dataclass(frozen=True)
class Trace:
    method: str
    points: Array  # the start, then each iterate
    energies: Array
    end: Point
    exhausted: bool  # it ran out of iterations, not of steps to take

    @property
    def steps(self) -> int:
        return len(self.points) - 1


def minimize(
    target: Target,
    start: Array,
    optimizer: Optimizer,
    patience: float = np.inf,
    step: Step | None = None,
    until: Callable[[Point, int], bool] | None = None,
) -> Trace:
    """With `patience`, give up when E is well above a low that it reached more than so many steps ago.

    `until` sees each iterate and its number, and may cut the search short.
    """
    step = step or METHODS[optimizer.method].step
    here = Point.at(target, start)
    points, energies, lowest = [here.u], [here.energy], 0
    while len(points) <= optimizer.max_iter and here.is_known and not here.runaway:
        there = (leap(here, points, energies) if step is newton else None) or step(here, optimizer.learning_rate)
        if there is None:
            break
        here = there
        points.append(here.u)
        energies.append(here.energy)
        lowest = len(points) - 1 if here.energy < energies[lowest] else lowest
        if len(points) - lowest > patience and here.energy > energies[lowest] + DIVERGED:
            break
        if until and until(here, len(points) - 1):
            return Trace(optimizer.method, np.array(points), np.array(energies), here, exhausted=True)
    return Trace(optimizer.method, np.array(points), np.array(energies), here, len(points) > optimizer.max_iter)
