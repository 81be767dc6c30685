"""Polynomials in several variables, fitted by least squares."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from prmlfig.numerics import Array
from prmlfig.numerics.scatter import scatter_sum

BLOCK = 200_000  # numbers in a table of monomials


def by_importance(rates: Array, order: int, highest: int) -> Iterator[tuple[int, ...]]:
    """The monomials of degree `order` to `highest`, each as its variables, in falling order of their likely size.

    They are those of a function whose derivatives of that `order` change by a share `rates[i]` < 1 along variable i.
    A monomial is one of those derivatives times a term ∏ (rate·z)ᵏ/k! of its Taylor series.
    """
    variables = np.argsort(-rates, kind="stable").tolist()
    waiting: list[tuple[float, tuple[int, ...]]] = [(-1.0, ())]
    while waiting:
        size, term = heapq.heappop(waiting)
        later = variables[variables.index(term[-1]) if term else 0 :]
        yield from ((*term, *rest) for rest in combinations_with_replacement(later, order))
        for i in later if len(term) + order < highest else ():
            heapq.heappush(waiting, (size * rates[i] / (term.count(i) + 1), (*term, i)))


@dataclass(frozen=True)
class Polynomial:
    factors: Array  # a row for each monomial: its variables, padded with the index of a constant 1
    coefficients: Array

    @classmethod
    def fit(
        cls, z: Array, values: Array, gradients: Array | None, terms: Sequence[tuple[int, ...]], weights: Array
    ) -> Self:
        """Each of the `terms` lists the variables of a monomial."""
        size, most = z.shape[1], max(map(len, terms), default=0) or 1
        factors = np.array([(*term, *[size] * (most - len(term))) for term in terms], int).reshape(-1, most)
        design, wanted = _monomials(z, factors), values
        if gradients is not None:
            slopes = np.zeros((size + 1, *design.shape))
            for k, variables in enumerate(factors.T):
                slopes[variables, :, np.arange(len(factors))] += _without(z, factors, k).T
            design, wanted = np.vstack([design, *slopes[:-1]]), np.concatenate([values, *gradients.T])
        weights = np.resize(weights, len(wanted))
        return cls(factors, np.linalg.lstsq(design * weights[:, None], wanted * weights)[0])

    def __call__(self, z: Array) -> Array:
        parts = np.array_split(z, 1 + len(z) * len(self.factors) // BLOCK)
        return np.concatenate([_monomials(part, self.factors) @ self.coefficients for part in parts])

    def gradient(self, z: Array) -> Array:
        total = np.zeros((len(z), z.shape[1] + 1))
        for k, variables in enumerate(self.factors.T):
            total += scatter_sum(variables, _without(z, self.factors, k) * self.coefficients, total.shape[1])
        return total[:, :-1]


def _monomials(z: Array, factors: Array) -> Array:
    padded = np.vstack([z.T, np.ones(len(z))])
    product = np.ones((len(factors), len(z)))
    for variables in factors.T:
        product *= padded[variables]
    return product.T


def _without(z: Array, factors: Array, place: int) -> Array:
    return _monomials(z, np.delete(factors, place, axis=1))
