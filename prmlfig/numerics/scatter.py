"""Sums by index, for many arrays at once."""

import numpy as np

from prmlfig.numerics import Array


def scatter_sum(index: Array, values: Array, size: int) -> Array:
    """Shape (points, size): at i, the sum of each row of `values` over the places where `index` is i."""
    count = len(values)
    cells = index if count == 1 else (index + size * np.arange(count)[:, None]).ravel()
    totals: Array = np.bincount(cells, values.ravel(), count * size)
    return totals.astype(float, copy=False).reshape(count, size)
