"""A Chebyshev interpolant to stand in for an ln f that sums over many rows of data."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebpts2, chebvander

from prmlfig.numerics import Array


@dataclass(frozen=True)
class Interpolant:
    """Σ cᵢⱼ Tᵢ(x) Tⱼ(y) on `box`, and −∞ outside it."""

    box: Array
    series: Array

    def __call__(self, points: Array) -> Array:
        unit = (points - self.box.mean(axis=0)) / ((self.box[1] - self.box[0]) / 2)
        first, second = (chebvander(axis, len(self.series) - 1) for axis in unit.clip(-1, 1).T)
        return np.where(
            np.abs(unit).max(axis=1) > 1 + 1e-6, -np.inf, np.einsum("ij,ij->i", first @ self.series, second)
        )


def interpolant(function: Callable[[Array], Array], box: Array, tolerance: float) -> Interpolant | None:
    """A polynomial within `tolerance` of a function of two variables on `box`; None if it is not smooth enough."""
    centre, half = box.mean(axis=0), (box[1] - box[0]) / 2
    for degree in (12, 24, 48):
        nodes = chebpts2(degree + 1)
        square = np.stack(np.meshgrid(nodes, nodes, indexing="ij"), axis=-1).reshape(-1, 2)
        values = function(np.clip(centre + half * square, *box)).reshape(len(nodes), -1)
        if not np.isfinite(values).all():
            return None
        to_series = np.linalg.inv(chebvander(nodes, degree))
        series = to_series @ values @ to_series.T
        if max(np.abs(series[-2:]).max(), np.abs(series[:, -2:]).max()) < tolerance + 1e-14 * np.abs(values).max():
            return Interpolant(box, series)
    return None
