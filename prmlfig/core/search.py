"""One loop for every method."""

from dataclasses import dataclass

import numpy as np

from prmlfig.core import Array
from prmlfig.core.steps import METHODS
from prmlfig.core.target import Point, Target


@dataclass(frozen=True)
class Optimizer:
    method: str = "newton"
    max_iter: int = 1000
    learning_rate: float = 0.5


@dataclass(frozen=True)
class Search:
    method: str
    trace: Array  # the start, then each iterate
    energies: Array
    end: Point
    exhausted: bool  # it ran out of iterations, not of steps to take


def search(target: Target, start: Array, optimizer: Optimizer, patience: float = np.inf) -> Search:
    """With `patience`, give up when E is well above a low that it reached more than so many steps ago."""
    step = METHODS[optimizer.method].step
    here = target.at(start)
    trace, energies, lowest = [here.u], [here.energy], 0
    while len(trace) <= optimizer.max_iter and here.energy < np.inf and not here.runaway:
        there = step(here, optimizer.learning_rate)
        if there is None:
            break
        here = there
        trace.append(here.u)
        energies.append(here.energy)
        lowest = len(trace) - 1 if here.energy < energies[lowest] else lowest
        if len(trace) - lowest > patience and here.energy > energies[lowest] + 100:
            break
    return Search(optimizer.method, np.array(trace), np.array(energies), here, len(trace) > optimizer.max_iter)
