"""Factors of positive semi-definite matrices, with nothing added to their diagonals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import lapack

from prmlfig.numerics import Array

ROUNDING = 1e-13  # of the largest diagonal entry: what is left below this is rounding error


class Factor(NamedTuple):
    """K ≈ LLᵀ. The rows `pivots` of L are a lower triangle, and K's own rows there are matched exactly."""

    matrix: Array
    pivots: Array


def pivoted_cholesky(matrix: Array, tolerance: float = 0.0) -> Factor:
    """Factor the matrix until no variance above `tolerance` is left."""
    if not len(matrix) or not (largest := matrix.diagonal().max()) > 0:
        return Factor(np.zeros((len(matrix), 0)), np.zeros(0, int))
    lower, order, rank, _ = lapack.dpstrf(matrix, tol=max(tolerance, ROUNDING * largest), lower=1)
    return Factor(np.tril(lower[:, :rank])[np.argsort(order)], order[:rank] - 1)


def low_rank_cholesky(diagonal: Array, row: Callable[[int], Array], tolerance: float, most: int) -> Factor | None:
    """Factor K from a few of its rows, without forming it. Return None if that would take more than `most` rows."""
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
    return np.asarray(lapack.dtrtrs(lower, right, lower=1, trans=int(transposed))[0]) if right.size else right
