"""Values at a removable gap, such as sin(x)/x has at 0."""

from collections.abc import Callable

import numpy as np

from prmlfig.numerics import Array


def with_limits(function: Callable[[Array], Array], points: Array, nudge: Array, tolerance: float) -> Array:
    """`function` at `points`, with NaN replaced where the values a `nudge` or two to both sides agree."""
    values = function(points)
    within = tuple(range(1, values.ndim))  # a point may have several values
    if len(gaps := np.flatnonzero(np.isnan(values).any(axis=within))):
        left = function(points[gaps] - nudge)
        is_near = np.isfinite(left).any(axis=within)  # inside an undefined region, that settles it
        if is_near.any():
            gaps, left = gaps[is_near], left[is_near]
            right, further = function(points[gaps] + nudge), function(points[gaps] + 2 * nudge)  # a pole fails the last
            agree = np.isclose([left, further], right, rtol=tolerance, atol=tolerance).all(axis=0)
            values[gaps] = np.where(np.isnan(values[gaps]) & agree, (left + right) / 2, values[gaps])
    return values
