"""Sums by index, for many arrays at once."""

import numpy as np

from prmlfig.numerics import Array


@np.errstate(all="ignore")
def scatter_sum(index: Array, values: Array, size: int) -> Array:
    """Shape (points, size): at i, the sum of each row of `values` over the places where `index` is i."""
    count = len(values)
    if size == 1:  # adding to one cell in turn is far slower
        return np.asarray(values.sum(axis=1, keepdims=True, dtype=float))
    cells = index if count == 1 else (index + size * np.arange(count)[:, None]).ravel()
    totals = np.zeros(count * size)
    np.add.at(totals, cells, values.ravel())  # quicker than bincount, which first scans the index
    return totals.reshape(count, size)
