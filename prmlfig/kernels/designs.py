"""A prior at given values of its hyperparameters: as a covariance, and if it can be, as a = Φw with w ~ N(0, I)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from prmlfig.kernels.priors import Features, Pairwise, Prior
from prmlfig.numerics import Array
from prmlfig.numerics.semidefinite import Factor, low_rank_cholesky, solve_lower

ROWS_PER_PIVOT = 5  # with fewer rows for each of its columns, a factor is no quicker than the whole matrix
STRIP = 400  # rows of a triangle that are worked out at once


class Design(NamedTuple):
    matrix: Array  # Φ on the data's rows
    gradient: Callable[[Array], Array]  # from one by Φ to one by the hyperparameters' logarithms


@dataclass(frozen=True)
class Covariance:
    """k(x, x′). Its gradients are by the logarithms of `values`, and for a basis then by that of `alpha`."""

    prior: Prior
    values: Array
    alpha: float = 1.0

    def __call__(self, x: Array, others: Array) -> Array:
        if isinstance(self.prior, Pairwise):
            return self.prior(x, others, self.values)
        products: Array = self.features(x) @ self.features(others).T
        return products

    def diagonal(self, x: Array) -> Array:
        if isinstance(self.prior, Pairwise):
            return self.prior.diagonal(x, self.values)
        squares: Array = (self.features(x) ** 2).sum(axis=1)
        return squares

    def features(self, x: Array) -> Array:
        assert isinstance(self.prior, Features)
        scaled: Array = self.prior(x, self.values) / np.sqrt(self.alpha)
        return scaled

    def term(self, index: int | None) -> Self:
        """One of a sum's; or without an index, the whole."""
        if index is None or not isinstance(self.prior, Pairwise):
            return self
        return replace(self, prior=replace(self.prior, tree=self.prior.terms[index][1]))

    def upper_triangle(self, x: Array) -> Array:
        """Of K, which is all that is read of it."""
        matrix = np.zeros((len(x), len(x)))
        for start in range(0, len(x), STRIP):
            matrix[start : start + STRIP, start:] = self(x[start : start + STRIP], x[start:])
        return matrix

    def gradient(self, x: Array, weights: Array) -> Array:
        """Of Σ weights·K, where `weights` is an upper triangle."""
        if isinstance(self.prior, Features):
            design = self.basis(x)
            return design.gradient((weights + weights.T) @ design.matrix)
        total = np.zeros(len(self.values))
        for start in range(0, len(x), STRIP):
            strip = slice(start, start + STRIP)
            total += self.prior.gradient(x[strip], x[start:], self.values, weights[strip, start:])
        return total

    def basis(self, x: Array) -> Design:
        prior, matrix = self.prior, self.features(x)
        assert isinstance(prior, Features)

        def gradient(by_design: Array) -> Array:
            own = prior.gradient(x, self.values, by_design / np.sqrt(self.alpha))
            return np.append(own, -(by_design * matrix).sum() / 2)

        return Design(matrix, gradient)

    def low_rank(self, x: Array, tolerance: float) -> Design | None:
        """From a few rows of K, if those leave out no variance above `tolerance`."""
        assert isinstance(self.prior, Pairwise)
        program, points = self.prior.against(x), self.prior.points(x, self.values)

        def row(index: int) -> Array:
            values: Array = program.on_rows(points[index : index + 1])[0]
            return values

        factor = low_rank_cholesky(self.diagonal(x), row, tolerance, len(x) // ROWS_PER_PIVOT)
        return self.factored(x, factor) if factor and np.isfinite(factor.matrix).all() else None

    def factored(self, x: Array, factor: Factor) -> Design:
        """L = K(x, pivots)·R⁻ᵀ with RRᵀ = K(pivots, pivots), so only those columns of K count in a gradient."""

        def gradient(by_design: Array) -> Array:
            assert isinstance(self.prior, Pairwise)
            if not len(factor.pivots):
                return np.zeros(len(self.values))
            lower = factor.matrix[factor.pivots]
            weights = solve_lower(lower, by_design.T, transposed=True)
            weights[:, factor.pivots] -= solve_lower(lower, (weights @ factor.matrix).T, transposed=True) / 2
            return self.prior.gradient(x[factor.pivots], x, self.values, weights)

        return Design(factor.matrix, gradient)
