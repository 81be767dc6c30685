"""Find the modes of f, by local searches from scattered points that no known mode explains."""

from dataclasses import dataclass

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.diagnosis import Diagnosis, diagnose
from prmlfig.laplace.optimize import Optimizer, Trace, minimize
from prmlfig.laplace.point import Point
from prmlfig.laplace.starts import scatter
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian

MOST_SEARCHES = 12


@dataclass(frozen=True)
class Mode:
    gaussian: Gaussian  # its Laplace approximation
    energy: float

    @classmethod
    def at(cls, mode: Point) -> "Mode":
        return cls(Gaussian.from_precision(mode.u, mode.hessian), mode.energy)

    @property
    def log_z(self) -> float:
        """ln Z ≈ ln f(u₀) + (M/2) ln 2π − ½ ln|A|."""
        return -self.energy - self.gaussian.log_peak


@dataclass(frozen=True)
class LocalSearch:
    trace: Trace
    diagnosis: Diagnosis


def local_search(target: Target, start: Array, max_iter: int = Optimizer.max_iter) -> LocalSearch:
    found = minimize(target, start, Optimizer(max_iter=max_iter))
    return LocalSearch(found, diagnose(found))


def multistart(target: Target, first: LocalSearch) -> list[LocalSearch]:
    """`first`, then a search from each of the highest scattered points that a valley parts from every known summit."""
    end = first.trace.end
    if first.diagnosis.status == "ok":
        points = scatter(target, end.u, Mode.at(end).gaussian.sd)
    else:
        points = scatter(target, np.nan_to_num(first.trace.points[0], posinf=0, neginf=0), 1.0)
    heights = target.log_f(points)
    order = np.argsort(-heights, kind="stable")
    points = points[order[np.isfinite(heights[order])]]
    searches, misses = [first], 0
    while len(points):
        points = points[~_on_slopes_of(target, searches[-1].trace.end.u, points)]
        if not len(points) or len(searches) > MOST_SEARCHES or misses > 4:
            break
        # The highest points crowd around the known peaks, so every other search starts further down the list.
        pick = 0 if len(searches) % 2 else len(points) // 3
        known = len(distinct_modes(searches))
        searches.append(local_search(target, points[pick], max_iter=60))
        misses += len(distinct_modes(searches)) == known
        points = np.delete(points, pick, axis=0)
    if first.diagnosis.status == "ok" and len(end.u) > 2 and target.cost < budgets.COSTLY:
        # In many variables a straight line misses a second peak, but one of two opposite directions leads to it.
        away = 100 * Mode.at(end).gaussian.cholesky @ np.random.default_rng(0).normal(size=len(end.u))
        starts = np.array([end.u + away, end.u - away])
        searches += [local_search(target, start, max_iter=30) for start in starts[np.isfinite(target.log_f(starts))]]
    return searches


def highest(searches: list[LocalSearch]) -> LocalSearch:
    """The search to the highest summit; among equals a smooth peak, and then the earliest."""
    summits = [one for one in searches if one.diagnosis.is_summit]
    if not summits:
        return searches[0]
    top = min(one.trace.end.energy + 1e-8 + 10 * one.trace.end.noise for one in summits)
    return min((one for one in summits if one.trace.end.energy <= top), key=lambda one: one.diagnosis.status != "ok")


def distinct_modes(searches: list[LocalSearch]) -> list[Mode]:
    """The distinct modes, in the order found."""
    modes: list[Mode] = []
    for one in searches:
        if one.diagnosis.status == "ok" and all(mode.gaussian.radius_squared(one.trace.end.u) > 1e-4 for mode in modes):
            modes.append(Mode.at(one.trace.end))
    return modes


def _on_slopes_of(target: Target, summit: Array, points: Array) -> Array:
    """Whether f rises all the way along the straight line from each point to `summit`."""
    shares = np.array([0, 1e-4, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1])[:, None, None]
    heights = target.log_f((points + shares * (summit - points)).reshape(-1, len(summit))).reshape(len(shares), -1)
    return np.asarray((np.diff(heights, axis=0) >= -1e-9 - 1e-12 * np.abs(heights[1:])).all(axis=0))
