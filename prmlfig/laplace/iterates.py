"""A search, step by step: the Gaussian at each iterate, which steps to show, and how the methods compare."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prmlfig import progress
from prmlfig.config.schema import Optimizer
from prmlfig.laplace.optimize import Trace, minimize
from prmlfig.laplace.point import Point
from prmlfig.laplace.steps import METHODS
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian

ARRIVED = 1e-3  # standard deviations from the mode
PATIENCE = 60  # steps for which a method may stay far above its lowest E, or stuck
DIVERGED = 100  # a rise in E above its lowest, which is too large for an overshoot that will settle
STUCK, NEAR_A_PEAK = 1e-3, 0.1  # in E over those steps; and in standard deviations, from where it may yet settle
LEAST_MOVE = 0.1  # of the mean move, added to each, so that steps which hardly move still get some frames


@dataclass(frozen=True)
class Iterate:
    step: int
    u: Array
    energy: float
    gradient: Array
    hessian: Array
    q: Gaussian | None  # None while the Hessian is not positive definite

    def parabola(self, u: Array) -> Array:
        """E's Taylor polynomial E + gᵀd + ½ dᵀHd, with d the offset from this iterate."""
        offset = u - self.u
        return np.asarray(self.energy + offset @ self.gradient + ((offset @ self.hessian) * offset).sum(axis=-1) / 2)


def iterate(trace: Trace, step: int) -> Iterate:
    here = Point.at(trace.end.target, trace.points[step])
    q = here.gaussian if here.curvature.definite else None
    return Iterate(step, here.u, here.energy, here.gradient, here.hessian, q)


def thinned(path: Array, window: Array, count: int) -> list[int]:
    """At most `count` steps, the first and last among them, spaced by how far the point moves in the window."""
    if len(path) <= count:
        return list(range(len(path)))
    moves = np.linalg.norm(np.diff(np.clip(path, *window), axis=0) / (window[1] - window[0]), axis=1)
    travelled = np.concatenate([[0], np.cumsum(moves + (LEAST_MOVE * moves.mean() or 1))])
    order = np.arange(count)
    steps = np.searchsorted(travelled, np.linspace(0, travelled[-1], count))
    # Where one step covers several shares of the way, the frames that it does not need go to the next steps.
    return [int(step) for step in np.minimum(np.maximum.accumulate(steps - order), len(path) - count) + order]


@dataclass(frozen=True)
class MethodTrace:
    trace: Trace
    errors: Array  # each iterate's distance from the mode, in q's standard deviations
    outcome: str  # "arrived", "elsewhere" or "failed"


def _gives_up(start: float, q: Gaussian) -> Callable[[Point, int], bool]:
    """Whether, for many steps, a method has been far above its lowest E, or has been stuck away from any peak."""
    energies = [start]

    def has_failed(here: Point, steps: int) -> bool:
        energies.append(here.energy)
        if steps < PATIENCE:
            return False
        if steps - np.argmin(energies) >= PATIENCE and here.energy > min(energies) + DIVERGED:
            return True
        is_stuck = np.ptp(energies[-PATIENCE:]) < STUCK and q.radius_squared(here.u) > 1
        return bool(is_stuck and not (here.curvature.definite and here.decrement < NEAR_A_PEAK))

    return has_failed


def method_traces(own: Trace, optimizer: Optimizer, q: Gaussian) -> list[MethodTrace]:
    """Run every method from the start of `own`."""
    found = []
    for method in METHODS:
        trace = own
        if method != own.method:
            progress.stage(f"trying {method} from the same start")
            settings = optimizer.model_copy(update={"method": method})
            trace = minimize(own.end.target, own.points[0], settings, until=_gives_up(own.energies[0], q))
        errors = np.sqrt(q.radius_squared(trace.points))
        is_at_rest = trace.end.energy < np.inf and trace.end.stationary
        outcome = "arrived" if errors[-1] < ARRIVED else "elsewhere" if is_at_rest else "failed"
        found.append(MethodTrace(trace, errors, outcome))
    return found
