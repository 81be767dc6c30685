"""Polynomials in several variables, fitted by least squares."""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from prmlfig.numerics import Array
from prmlfig.numerics.scatter import scatter_sum

BLOCK = 200_000  # numbers in a table of monomials


def count_terms(dimensions: int, degrees: range) -> int:
    return sum(math.comb(dimensions + degree - 1, degree) for degree in degrees)


@dataclass(frozen=True)
class Polynomial:
    factors: Array  # a row for each monomial: its variables, padded with the index of a constant 1
    coefficients: Array

    @classmethod
    def fit(cls, z: Array, values: Array, gradients: Array | None, degrees: range, weights: Array) -> Self:
        """With every monomial of these `degrees`."""
        size, most = z.shape[1], max(degrees, default=0) or 1
        terms = [*combinations_with_replacement(range(size), degree) for degree in degrees]
        factors = np.array([(*term, *[size] * (most - len(term))) for term in terms], int).reshape(-1, most)
        design, wanted = _monomials(z, factors), values
        if gradients is not None:
            cofactors = np.array([_without(z, factors, k) for k in range(most)])
            is_factor: Array = factors[..., None] == np.arange(size)
            slopes: Array = np.einsum("kpm,mki->ipm", cofactors, is_factor)
            design, wanted = np.vstack([design, *slopes]), np.concatenate([values, *gradients.T])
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
