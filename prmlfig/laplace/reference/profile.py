"""Follow f's ridge along one variable, with Laplace's approximation in all the others at each stop.

Draws alone cannot find the far reaches of a thin ridge or the mouth of a funnel. The profile goes there by itself.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from prmlfig.laplace.point import Curvature, Point
from prmlfig.laplace.reference.tails import FAR, FAR_IN_LOGARITHMS
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.flows import Layer
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.newton import Expansion, climb

DEPTH = 11.0  # the walk ends where the marginal's mass is below e⁻¹¹ of its greatest
MOST_STOPS = 45  # on each side, and as many again in between
GROWTH, SHRINKAGE = 1.6, 3  # of the step, after a stop is found and after none is
SHORTEST_STEP = 1e-4  # as a share of the first: the ridge is taken to end here
REFINED_DEPTH = 7.0  # gaps with less than e⁻⁷ of the greatest mass are not halved
NEWTON_STEPS = 12
TOLERANCE = 0.2  # in standard deviations: a proposal needs its stops no nearer to the ridge than this

WIDEST = 1e140  # the square of a much greater width would overflow
KNOTS_PER_GAP = 8  # at which the pivot's marginal is tabulated
FEWEST_KNOTS = 6  # with fewer, the mass lies in less than one gap, and the tube knows nothing of its shape
TAIL_SHARE, CELL_SHARE = 1e-7, 1e-9  # tails and cells with less mass are dropped, so that the table can be inverted
FAITHFUL = 0.35  # in standard deviations and in nats: how well two stops must predict the one between them
NOTABLE = 0.5  # the change in the whitened Hessian, over a standard deviation, that makes a profile worth following
NUDGE = 1e-3  # in standard deviations: the step over which the gradient's change gives the curvature


class Stop(NamedTuple):
    t: float  # the pivot's value
    others: Gaussian  # the other variables, given that
    slope: Array  # of their mean against the pivot
    log_marginal: float


def pivot_of(target: Target, q: Gaussian) -> int | None:
    """The variable along which the curvature in the others changes most; None if it changes little along any."""
    rng = np.random.default_rng(0)
    along = q.covariance / q.sd[:, None]  # each row moves one variable by a standard deviation, and the rest with it
    changes = np.zeros(target.dimensions)
    for side in (0.5, -0.5, 0.5, -0.5):
        points = np.vstack([q.mean, q.mean + side * along])
        nudge = NUDGE * q.cholesky @ rng.choice([-1.0, 1.0], target.dimensions)
        here, beside = (target.energies_and_gradients(at)[1] for at in (points, points + nudge))
        products = (beside - here) @ q.cholesky / NUDGE  # of the whitened Hessian at each point with the same vector
        change: Array = abs(products[1:] - products[0])
        changes += np.log1p(np.nan_to_num(change, posinf=0)).sum(axis=1) / 2
    return int(changes.argmax()) if target.dimensions > 1 and changes.max() > NOTABLE else None


def profile(target: Target, start: Array, pivot: int, width: float) -> Tube | None:
    """Walk both ways from `start`, in steps that begin at `width` and grow."""
    first = _stop(target, pivot, start[pivot], np.delete(start, pivot))
    if first is None:
        return None
    stops, endless = [first], ""
    for side, way in ((1, "rises"), (-1, "falls")):
        last, step = first, side * width
        for _ in range(MOST_STOPS):
            there = _stop(target, pivot, last.t + step, last.others.mean + step * last.slope)
            if there is None:
                step /= SHRINKAGE
                if abs(step) < SHORTEST_STEP * width:
                    break
                continue
            stops.append(last := there)
            masses = [stop.log_marginal + np.log(width + abs(stop.t - first.t)) for stop in stops]
            if masses[-1] < max(masses) - DEPTH:
                break
            step *= GROWTH
        is_far = abs(last.t - first.t) > (FAR_IN_LOGARITHMS if pivot in target.logarithms else FAR * width)
        if is_far and np.isinf(target.support[(side + 1) // 2, pivot]) and masses[-1] > max(masses) - DEPTH / 2:
            endless = f"f does not die away along its ridge as {target.variables[pivot].name} {way}"
    if len(stops) < 3:
        return None
    tube = Tube(pivot, _refined(target, pivot, sorted(stops, key=lambda stop: stop.t)), endless)
    return tube if len(tube.quantiles[0]) >= FEWEST_KNOTS else None


def profile_through(target: Target, point: Array, spread: Array) -> Tube | None:
    """The profile through a point that is not a mode. `spread` is each variable's width under p."""
    local = Point.at(target, point).gaussian
    pivot = pivot_of(target, local)
    return None if pivot is None else profile(target, point, pivot, min(local.sd[pivot], spread[pivot] / 4))


def _refined(target: Target, pivot: int, stops: list[Stop]) -> list[Stop]:
    """Halve the gaps that hold mass, heaviest first, until interpolation predicts what is found halfway."""

    def mass(gap: tuple[Stop, Stop]) -> float:
        return float(max(gap[0].log_marginal, gap[1].log_marginal) + np.log(gap[1].t - gap[0].t))

    waiting, heaviest = list(pairwise(stops)), -np.inf
    for _ in range(MOST_STOPS):
        if not waiting:
            break
        waiting.sort(key=mass)
        left, right = gap = waiting.pop()
        if mass(gap) < (heaviest := max(heaviest, mass(gap))) - REFINED_DEPTH:
            break
        t = np.array([(left.t + right.t) / 2])
        mean, scale, _ = Tube(pivot, [left, right]).section(t)
        if middle := _stop(target, pivot, t[0], mean[0]):
            stops.append(middle)
            predicted = (scale[0] / left.others.sd)[:, None] * left.others.cholesky
            whitened = middle.others.whitener @ predicted
            errors = np.array(
                [
                    np.sqrt(middle.others.radius_squared(mean[0])),
                    np.linalg.norm(whitened @ whitened.T - np.eye(len(whitened))) / 2,
                    abs(middle.log_marginal - (left.log_marginal + right.log_marginal) / 2),
                ]
            )
            waiting += [(left, middle), (middle, right)] if errors.max() > FAITHFUL else []
    return sorted(stops, key=lambda stop: stop.t)


def _stop(target: Target, pivot: int, t: float, guess: Array) -> Stop | None:
    """The ridge where the pivot is `t`, by Newton's method; None if that finds no smooth minimum of E nearby."""
    free = np.arange(target.dimensions) != pivot

    def expand(points: Array) -> Expansion[tuple[Curvature, Array] | None]:
        here = Point.at(target, np.insert(points[0], pivot, t))
        slope = -here.gradient[free]
        if here.is_known and (curvature := Curvature(here.hessian[np.ix_(free, free)], slope)).finite:
            return Expansion.single(
                -here.energy, curvature.descent(-slope), slope, (curvature, here.hessian[free, pivot])
            )
        return Expansion.single(-np.inf, np.zeros(len(guess)), np.zeros(len(guess)), None)

    def heights(points: Array) -> Array:
        return target.unchecked_log_f(np.insert(points, pivot, t, axis=1))[:, None]

    points, there, is_reached = climb(expand, guess[None], TOLERANCE, NEWTON_STEPS, heights=heights)
    if not (is_reached.all() and there.curvature):
        return None
    curvature, coupling = there.curvature
    if not (curvature.definite and np.abs(curvature.axes).max() < WIDEST):
        return None
    others = Gaussian.from_factor(points[0] + there.step[0], curvature.axes)
    top = there.heights.item() + there.distances.item() ** 2 / 2
    return Stop(t, others, curvature.descent(coupling), top + others.log_volume)


@dataclass(frozen=True)
class Tube(Layer):
    """Makes the pivot normal by its marginal, and the other variables by their Gaussian given the pivot."""

    pivot: int
    stops: list[Stop]
    endless: str = ""  # says which way the ridge was still heavy where it could be followed no further

    @cached_property
    def _table(self) -> tuple[Array, Array, Array, Array]:
        rows = [(stop.t, stop.others.mean, stop.slope, np.log(stop.others.sd)) for stop in self.stops]
        t, means, slopes, log_scales = map(np.array, zip(*rows))
        return t, means, slopes, log_scales

    @cached_property
    def quantiles(self) -> tuple[Array, Array]:
        """Values of the pivot, and the normal scores that they go to."""
        knots, logs = self._table[0], np.array([stop.log_marginal for stop in self.stops])
        t = np.interp(np.arange((len(knots) - 1) * KNOTS_PER_GAP + 1) / KNOTS_PER_GAP, np.arange(len(knots)), knots)
        masses = np.exp(np.interp((t[1:] + t[:-1]) / 2, knots, logs - logs.max())) * np.diff(t)
        shares = np.append(0, np.cumsum(masses)) / masses.sum()
        kept = (np.minimum(shares, 1 - shares) > TAIL_SHARE) & (np.diff(shares, prepend=0) > CELL_SHARE)
        t, z = t[kept], np.array([NormalDist().inv_cdf(share) for share in shares[kept]])
        return t, z

    def section(self, t: Array) -> tuple[Array, Array, Array]:
        """The others' mean, by Hermite's cubic; their standard deviations; and the nearest stop."""
        knots, means, slopes, log_scales = self._table
        held = np.clip(t, knots[0], knots[-1])
        k = np.clip(np.searchsorted(knots, held) - 1, 0, len(knots) - 2)
        gap = (knots[k + 1] - knots[k])[:, None]
        s, rise = (held - knots[k])[:, None] / gap, means[k + 1] - means[k]
        bow = (1 - s) * (gap * slopes[k] - rise) - s * (gap * slopes[k + 1] - rise)
        nearest = k + (s[:, 0] > 0.5)
        mean = means[k] + s * rise + s * (1 - s) * bow + (t - held)[:, None] * slopes[nearest]
        return mean, np.exp((1 - s) * log_scales[k] + s * log_scales[k + 1]), nearest

    def forward(self, x: Array) -> tuple[Array, Array]:
        (knots, scores), t = self.quantiles, x[:, self.pivot]
        mean, scale, nearest = self.section(t)
        y, log_slope = (np.delete(x, self.pivot, axis=1) - mean) / scale, -np.log(scale).sum(axis=1)
        for k in np.unique(nearest):
            others, rows = self.stops[k].others, nearest == k
            y[rows] = (y[rows] * others.sd) @ others.whitener.T
            log_slope[rows] += np.log(others.sd).sum() - others.log_volume
        z, slope = _piecewise_linear(t, knots, scores)
        return np.insert(y, self.pivot, z, axis=1), log_slope + np.log(slope)

    def inverse(self, y: Array) -> Array:
        t, _ = _piecewise_linear(y[:, self.pivot], *self.quantiles[::-1])
        mean, scale, nearest = self.section(t)
        x = np.delete(y, self.pivot, axis=1)
        for k in np.unique(nearest):
            others, rows = self.stops[k].others, nearest == k
            x[rows] = x[rows] @ others.cholesky.T / others.sd
        return np.asarray(np.insert(mean + scale * x, self.pivot, t, axis=1))


def _piecewise_linear(x: Array, xs: Array, ys: Array) -> tuple[Array, Array]:
    """The value and the slope. Beyond the ends it goes straight on."""
    cell = np.clip(np.searchsorted(xs, x) - 1, 0, len(xs) - 2)
    slope = (np.diff(ys) / np.diff(xs))[cell]
    return ys[cell] + slope * (x - xs[cell]), slope
