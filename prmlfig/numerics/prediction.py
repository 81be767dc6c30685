"""A fitted function and its uncertainty, in the form that figures draw."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from prmlfig.numerics import Array

LEVELS = (0.025, 0.25, 0.5, 0.75, 0.975)  # of the quantiles that are reported and drawn
NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
MOST_ROWS = 5000  # that are drawn: more would be a blot, and slow
MARGIN = 0.05  # of the data's range, on each side of it
POINT_MARGIN = 0.01  # of their value, or 1 if that is more, where the data are all the same


class Band(NamedTuple):
    """The prediction for a function of one input."""

    mean: Array | None  # None if it has none
    quantiles: Array  # a row for each of LEVELS
    noisy: Array | None = None  # the 95% interval of a new point
    draws: Array | None = None  # a row each
    truth: Array | None = None  # a curve to compare it with

    @property
    def centre(self) -> Array:
        return self.quantiles[2] if self.mean is None else self.mean

    @property
    def outline(self) -> Array:
        """A row for the centre, and for each edge that a figure can draw."""
        return np.vstack([self.centre, self.quantiles[[0, -1]], *([] if self.noisy is None else [self.noisy])])


class Map(NamedTuple):
    """The prediction for a function of two inputs. Arrays are indexed [x₁, x₂]."""

    mean: Array
    draws: Array  # a few, along the first axis


class Points(NamedTuple):
    """The data."""

    x: Array  # a column for each input
    y: Array | None
    group: Array | None = None  # which curve each belongs to


def some_rows(count: int, most: int = MOST_ROWS) -> Array:
    """All, or so many at random: every k-th could fall in step with a season."""
    return np.arange(count) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def data_range(x: Array) -> tuple[float, float]:
    """The range of x with a margin, which does not cross zero if the data do not."""
    low, high = (float(x.min()), float(x.max())) if len(x) else (-1.0, 1.0)
    margin = MARGIN * (high - low) or max(1.0, POINT_MARGIN * abs(low))
    if low > 0 and low < margin < high:
        return low / 2, high + margin
    return (low if low == 0 < high else low - margin), high + margin
