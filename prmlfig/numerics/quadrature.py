"""Adaptive quadrature in log space, in one or two variables, out to 10¹² standard deviations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from prmlfig.numerics import LOG_ZERO, Array
from prmlfig.numerics.gaussian import Gaussian

TOLERANCE = 1e-6  # on an estimate that is far above the true error wherever the integrand is smooth
SHELLS = np.array([1.5, 4, 9, 40, 1e3, 1e6, 1e9, 1e12])  # panel edges, in standard deviations
NEGLIGIBLE = np.log(1e-13)  # integrands are scaled so that their integral is about 1, or more
PEAK_REACH = 4  # standard deviations each side of another peak, which its own panel covers
AXIS_EDGES = np.array([-9, -2, 2, 9])  # panel edges about a variable's own axis, in its standard deviations
BLOCK = 24_000  # points at once, which bounds the memory of a nested integral
MOST_HALVINGS = 50  # by then a panel is as narrow as floats allow
NARROWEST = 1e-13  # of a panel's position: its nodes would coincide in a narrower one
SHARP_DROP = 3  # in the logarithm from one node to the next, beyond which a peak is not resolved
HIDDEN_RISE = 4  # how many such drops higher the top between the nodes is allowed to be

_NODES, _WEIGHTS = legendre.leggauss(12)
_TO_LEGENDRE = np.linalg.inv(legendre.legvander(_NODES, 11))
_TO_ENDS = legendre.legvander(np.array([-1.0, 1.0]), 11) @ _TO_LEGENDRE

# An integrand maps points z to (l, c), which stands for the vector exp(l)·c.
# Accuracy is sought in the first two entries of c.
type Integrand = Callable[[Array], tuple[Array, Array]]


class Integral(NamedTuple):
    """exp(log_scale)·values. The last entry of `values` is the estimated error of the first."""

    log_scale: Array
    values: Array


@dataclass
class Region:
    """A box in u, integrated in the frame's z, stretched by t = asinh z. `budget` counts points left to spend."""

    frame: Gaussian
    box: Array
    budget: int
    peaks: Sequence[Gaussian] = ()

    def integrate(self, integrand: Integrand, radius: float = np.inf) -> tuple[float, Array]:
        """∫ integrand dz over the part of the box within `radius` of the frame's mean."""
        whole = self._over_rest(integrand, np.empty((1, 0)), radius)
        return float(whole.log_scale[0]), whole.values[0]

    def slices(self, integrand: Integrand, first: Array) -> Integral:
        """∫ integrand dz₁ at each given z₀."""
        logs, values = self._over_rest(integrand, first[:, None], np.inf)
        return Integral(logs - np.log1p(first * first) / 2, values)  # z₀ is not integrated, so not stretched

    def _over_rest(self, integrand: Integrand, fixed: Array, radius: float) -> Integral:
        def evaluate(rows: Array, t: Array) -> Integral:
            z = np.vstack([fixed.T.take(rows, axis=1), np.sinh(t)]).T  # so laid out, sums along a row are far quicker
            if z.shape[1] < len(self.frame.mean):
                logs, values = self._over_rest(integrand, z, radius)
            else:
                self.budget -= len(z)
                logs, values = integrand(z)
                logs = logs + np.log1p(z * z).sum(axis=1) / 2  # dz/dt, for every variable at once
                values = np.column_stack([values, np.zeros(len(z))])
            live = np.isfinite(logs)
            return Integral(np.where(live, logs, -np.inf), np.where(live[:, None], values, 0.0))

        return _refine(evaluate, self._edges(fixed, radius), lambda: self.budget > 0)

    def _edges(self, fixed: Array, radius: float) -> Array:
        """The first panels along the next variable, in t. Other peaks get panels of their own."""
        axis, frame = fixed.shape[1], self.frame
        marks = [*-SHELLS, 0.0, *SHELLS]
        for peak in self.peaks:
            spread = PEAK_REACH * np.linalg.norm(frame.whitener[axis] @ peak.cholesky)
            marks += [frame.to_z(peak.mean)[axis] - spread, frame.to_z(peak.mean)[axis] + spread]
        centre = frame.mean[axis] + fixed @ frame.cholesky[axis, :axis]
        edges = np.tile(marks, (len(fixed), 1))
        if axis:  # A heavy tail often runs along a variable's own axis, which far out is off the frame's ridge.
            about_axis = frame.mean[axis] + AXIS_EDGES * frame.sd[axis]
            level = (about_axis - centre[:, None]) / frame.cholesky[axis, axis]
            is_far: Array = abs(fixed) > SHELLS[2]
            far_level: Array = np.where(is_far, level, 0)
            edges = np.hstack([edges, far_level])
        half = np.sqrt(np.maximum(radius**2 - (fixed**2).sum(axis=1), 0)).clip(max=SHELLS[-1])
        low, high = (np.clip((bound - centre) / frame.cholesky[axis, axis], -half, half) for bound in self.box[:, axis])
        return np.asarray(np.arcsinh(np.clip(np.sort(edges), low[:, None], high[:, None])))


class _Panels(NamedTuple):
    """Intervals in order, row by row, with what is known of each in units of exp(scale)."""

    row: Array
    low: Array
    high: Array
    logs: Array
    scale: Array
    sums: Array
    roughness: Array
    ends: Array

    def take(self, index: Array) -> _Panels:
        return _Panels(*(part.take(index, axis=0) for part in self))


def _measure(evaluate: Callable[[Array, Array], Integral], row: Array, low: Array, high: Array) -> _Panels:
    half = (high - low)[:, None] / 2
    rows, t = np.repeat(row, len(_NODES)), (low[:, None] + half * (1 + _NODES)).ravel()
    blocks = [evaluate(rows[start : start + BLOCK], t[start : start + BLOCK]) for start in range(0, len(t), BLOCK)]
    logs, values = map(np.concatenate, zip(*blocks))
    logs = logs.reshape(len(row), -1)
    scale = np.maximum(logs.max(axis=1), LOG_ZERO)
    values = values.reshape(*logs.shape, -1) * np.exp(logs - scale[:, None])[..., None]
    roughness = np.einsum("ijk->ik", np.abs(_TO_LEGENDRE[-2:] @ values[..., :2])) * half
    return _Panels(row, low, high, logs, scale, _WEIGHTS @ values * half, roughness, values[..., 0] @ _TO_ENDS.T)


def _refine(evaluate: Callable[[Array, Array], Integral], edges: Array, may_go_on: Callable[[], bool]) -> Integral:
    """One integral for each row of `edges`, halving panels until each is smooth and none can hide a peak."""
    row, column = np.nonzero((np.diff(edges) > 0) | (np.arange(edges.shape[1] - 1) == 0))
    panels = _measure(evaluate, row, edges[row, column], edges[row, column + 1])
    result = Integral(np.empty(len(edges)), np.empty((len(edges), panels.sums.shape[1])))
    for rounds_left in range(MOST_HALVINGS, -1, -1):
        is_first = np.diff(panels.row, prepend=-1) != 0
        firsts = np.flatnonzero(is_first)
        owner: Array = np.cumsum(is_first) - 1
        scale: Array = np.maximum.reduceat(panels.scale, firsts)
        below = panels.scale - scale[owner]
        unit = np.exp(below)[:, None]
        scaled: Array = panels.sums * unit
        sums, error = np.add.reduceat(scaled, firsts), _errors(panels, unit, is_first)
        negligible: Array = np.exp(NEGLIGIBLE - scale)
        allowed = TOLERANCE * abs(sums[:, :2]) + negligible[:, None]
        sums[:, -1] += np.add.reduceat(error[:, 0], firsts)
        result.log_scale[panels.row[firsts]], result.values[panels.row[firsts]] = scale, sums

        split = (error > allowed[owner]).any(axis=1) | _may_hide_peak(panels, is_first)
        split &= panels.high - panels.low > NARROWEST * np.abs(panels.high)
        if not (split.any() and rounds_left and may_go_on()):
            break
        old = panels.take(np.flatnonzero(split))
        middle = (old.low + old.high) / 2
        halves = _measure(evaluate, np.tile(old.row, 2), np.append(old.low, middle), np.append(middle, old.high))
        kept = panels.take(np.flatnonzero(~split & np.logical_or.reduceat(split, firsts)[owner]))
        panels = _Panels(*map(np.concatenate, zip(kept, halves)))
        panels = panels.take(np.lexsort((panels.high, panels.low, panels.row)))
    return result


def _errors(panels: _Panels, unit: Array, is_first: Array) -> Array:
    """The last Legendre terms, plus any jump between neighbours, which could hide outside their outermost nodes."""
    error, ends = panels.roughness * unit, panels.ends * unit
    width = panels.high - panels.low
    is_alone = is_first | (np.roll(width, 1) == 0)
    start: Array = ends[:, 0]
    end: Array = ends[:, 1]
    step = start - np.roll(end, 1)
    jump = np.where(is_alone, 0, abs(step))
    error[:, 0] += (jump + np.roll(jump, -1)) * width * (1 + _NODES[0]) / 2
    return np.asarray(error)


def _may_hide_peak(panels: _Panels, is_first: Array) -> Array:
    """Panels at a local maximum so sharp that the true top, between the nodes, may be far higher."""
    logs = np.where((panels.high > panels.low)[:, None], panels.logs, -np.inf)
    left, right = np.roll(logs, 1), np.roll(logs, -1)
    left[is_first, 0] = right[np.roll(is_first, -1), -1] = -np.inf
    drop = np.maximum(*(np.where(np.isfinite(side), logs - side, 0) for side in (left, right)))
    sharp = (logs >= left) & (logs >= right) & (drop > SHARP_DROP) & (logs + HIDDEN_RISE * drop > NEGLIGIBLE)
    spills_over = np.roll(sharp[:, -1], 1) & ~is_first | np.roll(sharp[:, 0] & ~is_first, -1)
    return np.asarray(sharp.any(axis=1) | spills_over)
