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
    step: Step | None = None,
    until: Callable[[Point, int], bool] | None = None,
) -> Trace:
    """`until` sees each iterate and its number, and may cut the search short."""
    step = step or METHODS[optimizer.method].step
    here = Point.at(target, start)
    points, energies = [here.u], [here.energy]
    while len(points) <= optimizer.max_iter and here.is_known and not here.runaway:
        there = (leap(here, points, energies) if step is newton else None) or step(here, optimizer.learning_rate)
        if there is None:
            break
        here = there
        points.append(here.u)
        energies.append(here.energy)
        if until and until(here, len(points) - 1):
            return Trace(optimizer.method, np.array(points), np.array(energies), here, exhausted=True)
    return Trace(optimizer.method, np.array(points), np.array(energies), here, len(points) > optimizer.max_iter)
