"""A Chebyshev interpolant to stand in for an ln f that sums over many rows of data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebpts2, chebvander

from prmlfig.numerics import Array

BLOCK = 4_000  # points at once, so that their terms stay in the cache
DEGREES = (12, 24, 48)  # tried in turn; a higher one would cost as much as it saves
EDGE_SLACK = 5e-7  # of the box's width, so that a point which was rounded off its edge is still inside
ROUNDING = 1e-14  # of the largest value: no coefficient can be expected to fall below this


@dataclass(frozen=True)
class Interpolant:
    """Σ cᵢⱼ Tᵢ(x) Tⱼ(y) on `box`, and −∞ outside it."""

    box: Array
    series: Array

    def __call__(self, points: Array) -> Array:
        parts = []
        for block in np.array_split(points, 1 + len(points) // BLOCK):
            first, second = self._terms(block[:, 0], 0), self._terms(block[:, 1], 1)
            parts.append(np.einsum("ij,ij->i", first @ self.series, second))
        reach = (0.5 + EDGE_SLACK) * (self.box[1] - self.box[0])
        is_outside = (np.abs(points - self.box.mean(axis=0)) > reach).any(axis=1)
        return np.where(is_outside, -np.inf, np.concatenate(parts))

    def on_grid(self, x: Array, y: Array) -> Array:
        """The values on a grid that lies in the box, indexed [x, y]."""
        return np.asarray(self._terms(x, 0) @ self.series @ self._terms(y, 1).T)

    def _terms(self, values: Array, axis: int) -> Array:
        low, high = self.box[:, axis]
        return chebvander(((values - (low + high) / 2) / ((high - low) / 2)).clip(-1, 1), len(self.series) - 1)


def interpolant(
    function: Callable[[Array], Array], box: Array, tolerance: float, degrees: Sequence[int] = DEGREES
) -> Interpolant | None:
    """A polynomial within `tolerance` of a function on `box`; None if that is too rough."""
    centre, half = box.mean(axis=0), (box[1] - box[0]) / 2
    for degree in degrees:
        nodes = chebpts2(degree + 1)
        square = np.stack(np.meshgrid(nodes, nodes, indexing="ij"), axis=-1).reshape(-1, 2)
        values = function(np.clip(centre + half * square, *box)).reshape(len(nodes), -1)
        if not np.isfinite(values).all():
            return None
        to_series = np.linalg.inv(chebvander(nodes, degree))
        series = to_series @ values @ to_series.T
        allowed = tolerance + ROUNDING * np.abs(values).max()
        if max(np.abs(series[-2:]).max(), np.abs(series[:, -2:]).max()) < allowed:
            return Interpolant(box, series)
    return None
