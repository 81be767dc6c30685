"""Look for other peaks, and for a start, by climbing from scattered points that no known peak explains."""

from dataclasses import dataclass

import numpy as np

from prmlfig.core import Array
from prmlfig.core.diagnosis import Verdict, diagnose
from prmlfig.core.gaussian import Gaussian
from prmlfig.core.search import Optimizer, Search, search
from prmlfig.core.target import Point, Target

CLIMBS = 12


@dataclass(frozen=True)
class Peak:
    q: Gaussian
    energy: float

    @classmethod
    def at(cls, mode: Point) -> "Peak":
        return cls(Gaussian.from_precision(mode.u, mode.hessian), mode.energy)

    @property
    def log_z(self) -> float:
        """ln Z ≈ ln f(u₀) + (M/2) ln 2π − ½ ln|A|."""
        return -self.energy - self.q.log_peak


@dataclass(frozen=True)
class Climb:
    search: Search
    verdict: Verdict


def climb(target: Target, start: Array, max_iter: int = Optimizer.max_iter) -> Climb:
    found = search(target, start, Optimizer(max_iter=max_iter))
    return Climb(found, diagnose(found))


def first_start(target: Target) -> Array:
    """The given start; where there is none, a point a little inside the support at which f is positive."""
    low, high = target.support
    plain = np.where(np.isfinite(low), np.where(np.isfinite(high), low / 2 + high / 2, low + 0.5), high - 0.5)
    plain = np.where(np.isfinite(plain), plain, 0.5)
    starts = np.vstack([plain, _scatter(target, plain, 1.0)])
    for i, variable in enumerate(target.variables):
        if variable.start is not None:
            starts[:, i] = variable.to_u(variable.start)
    if np.isfinite(target.log_f(starts[:1])[0]):
        return np.asarray(starts[0])
    return np.asarray(starts[np.nan_to_num(target.log_f(starts), nan=-np.inf, posinf=-np.inf).argmax()])


def explore(target: Target, first: Climb) -> list[Climb]:
    """`first`, then a climb from each of the highest scattered points that a valley parts from every known summit."""
    end = first.search.end
    if first.verdict.status == "ok":
        points = _scatter(target, end.u, Peak.at(end).q.sd)
    else:
        points = _scatter(target, np.nan_to_num(first.search.trace[0], posinf=0, neginf=0), 1.0)
    heights = target.log_f(points)
    order = np.argsort(-heights, kind="stable")
    points = points[order[np.isfinite(heights[order])]]
    climbs, misses = [first], 0
    while len(points):
        points = points[~_on_slopes_of(target, climbs[-1].search.end.u, points)]
        if not len(points) or len(climbs) > CLIMBS or misses > 4:
            break
        # The highest points crowd around the known peaks, so every other climb starts further down the list.
        pick = 0 if len(climbs) % 2 else len(points) // 3
        known = len(peaks_of(climbs))
        climbs.append(climb(target, points[pick], max_iter=60))
        misses += len(peaks_of(climbs)) == known
        points = np.delete(points, pick, axis=0)
    if first.verdict.status == "ok" and len(end.u) > 2 and target.function.cost < 1e4:
        # In many variables a straight line misses a second peak, but one of two opposite directions leads to it.
        away = 100 * Peak.at(end).q.root @ np.random.default_rng(0).normal(size=len(end.u))
        starts = np.array([end.u + away, end.u - away])
        climbs += [climb(target, start, max_iter=30) for start in starts[np.isfinite(target.log_f(starts))]]
    return climbs


def highest(climbs: list[Climb]) -> Climb:
    """The climb to the highest summit; among equals a smooth peak, and then the earliest."""
    summits = [one for one in climbs if one.verdict.is_summit]
    if not summits:
        return climbs[0]
    top = min(one.search.end.energy + 1e-8 + 10 * one.search.end.noise for one in summits)
    return min((one for one in summits if one.search.end.energy <= top), key=lambda one: one.verdict.status != "ok")


def peaks_of(climbs: list[Climb]) -> list[Peak]:
    """The distinct modes, in the order found."""
    peaks: list[Peak] = []
    for one in climbs:
        if one.verdict.status == "ok" and all(peak.q.radius_squared(one.search.end.u) > 1e-4 for peak in peaks):
            peaks.append(Peak.at(one.search.end))
    return peaks


def _scatter(target: Target, centre: Array, widths: Array | float) -> Array:
    """Seeded points: around `centre` at many scales, near the origin, across the support and on the landmarks."""
    rng = np.random.default_rng(0)
    shape = (int(np.clip(3e6 / target.function.cost, 3, 200)), len(centre))
    low, high = target.support
    landmarks = np.concatenate([target.landmarks, -target.landmarks, [0.0, 1.0]])
    marked = target.to_u(rng.choice(landmarks, shape))
    between = target.to_u((rng.choice(landmarks, shape) + rng.choice(landmarks, shape)) / 2)
    anywhere = rng.normal(size=shape) * 10 ** rng.uniform(-2, 4, (shape[0], 1))
    # With all variables alike or in order, a point lies in a simplex or among ordered values.
    alike = np.outer([1 / (len(centre) + 1), *rng.permutation(landmarks)], np.ones(len(centre)))
    ordered = np.linspace(0.1, 0.9, len(centre))
    hinted = [target.centres, alike[:1], ordered, ordered[::-1], target.centres + 0.5, target.centres - 0.5, alike]
    points = np.concatenate(
        [
            target.to_u(np.vstack(hinted)[: shape[0]]),
            centre + widths * rng.normal(size=shape) * 10 ** rng.uniform(0, 2, (shape[0], 1)),
            np.where(np.isfinite(high - low), low + (high - low) * rng.random(shape), anywhere),
            np.where(rng.random(shape) < 0.5, marked, centre),
            np.where(rng.random((shape[0], 1)) < 0.5, marked, between),
            # The same model with its labels switched.
            rng.permuted(np.broadcast_to(centre, shape), axis=1) * rng.choice([1, 1, -1], (shape[0], 1)),
        ]
    )
    points = np.where(points <= low, 2 * low - points, points)
    points = np.where(points >= high, 2 * high - points, points)
    return np.unique(np.where((points > low) & (points < high), points, centre), axis=0)


def _on_slopes_of(target: Target, summit: Array, points: Array) -> Array:
    """Whether f rises all the way along the straight line from each point to `summit`."""
    shares = np.array([0, 1e-4, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1])[:, None, None]
    heights = target.log_f((points + shares * (summit - points)).reshape(-1, len(summit))).reshape(len(shares), -1)
    return np.asarray((np.diff(heights, axis=0) >= -1e-9 - 1e-12 * np.abs(heights[1:])).all(axis=0))
