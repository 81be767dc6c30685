"""Factors of positive semi-definite matrices, with nothing added to their diagonals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prmlfig.numerics import Array

ROUNDING = 1e-13  # of the largest diagonal entry: what is left below this is noise


class Factor(NamedTuple):
    """K ≈ LLᵀ. The rows `pivots` of L are a lower triangle, and K's own rows there are matched exactly."""

    matrix: Array
    pivots: Array


def pivoted_cholesky(matrix: Array, tolerance: float = 0.0) -> Factor:
    """It stops when no variance above `tolerance` is left."""
    from scipy.linalg.lapack import dpstrf

    if not len(matrix) or not (largest := matrix.diagonal().max()) > 0:
        return Factor(np.zeros((len(matrix), 0)), np.zeros(0, int))
    lower, order, rank, _ = dpstrf(matrix, tol=max(tolerance, ROUNDING * largest), lower=1)
    return Factor(np.tril(lower[:, :rank])[np.argsort(order)], order[:rank] - 1)


def low_rank_cholesky(diagonal: Array, row: Callable[[int], Array], tolerance: float, most: int) -> Factor | None:
    """The same from a few of K's rows, without ever forming it; None if that would take more than `most`."""
    left, rows = diagonal.copy(), np.empty((most, len(diagonal)))
    pivots: list[int] = []
    tolerance = max(tolerance, ROUNDING * diagonal.max())
    for rank in range(most):
        pivot = int(left.argmax())
        if not left[pivot] > tolerance:
            return Factor(rows[:rank].T, np.array(pivots, int))
        if rank == most // 2 and left[pivot] ** 2 > tolerance * diagonal.max():
            return None  # not yet halfway there, on a logarithmic scale
        rows[rank] = (row(pivot) - rows[:rank, pivot] @ rows[:rank]) / np.sqrt(left[pivot])
        rows[rank, pivots] = 0
        left -= rows[rank] ** 2
        left[pivot] = 0
        pivots.append(pivot)
    return None


def solve_lower(lower: Array, right: Array, transposed: bool = False) -> Array:
    """L⁻¹·right, or L⁻ᵀ·right."""
    from scipy.linalg.lapack import dtrtrs

    return np.asarray(dtrtrs(lower, right, lower=1, trans=int(transposed))[0]) if right.size else right
