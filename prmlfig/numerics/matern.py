"""A Matérn process of half-integer order as a linear stochastic differential equation (Hartikainen and Särkkä 2010).

White noise passes through p filters in turn: zᵢ′ = −zᵢ + zᵢ₊₁, in the time τ = √(2p − 1)·x/length. The process is z₁.
In this state every entry of a step's transition and covariance is positive, so no step is too short to be exact.
"""

from math import comb, factorial
from typing import NamedTuple

import numpy as np

from prmlfig.numerics import Array

FORGOTTEN = 50.0  # a time τ after which the state's past is lost in rounding
SERIES_TERMS = 17  # of the incomplete gamma function below 1, which reach the last digit


class Matern(NamedTuple):
    """variance·matern(x − x′, length). With an infinite length it is a constant."""

    size: int  # p = ν + ½, of the state
    variance: float
    length: float

    @property
    def drift(self) -> Array:
        """A, in dz = Az dτ + dW."""
        return np.eye(self.size, k=1) - np.eye(self.size)

    @property
    def diffusion(self) -> float:
        """The variance of dW per unit of τ. It enters the last entry of the state only."""
        return float(self.variance * 2 ** (2 * self.size - 1) / comb(2 * self.size - 2, self.size - 1))

    def times(self, gaps: Array) -> Array:
        """τ for each gap between inputs, up to FORGOTTEN."""
        with np.errstate(invalid="ignore", over="ignore"):  # an infinite gap is long, even beside an infinite length
            return np.fmin(gaps * (np.sqrt(2 * self.size - 1) / self.length), FORGOTTEN)

    def steps(self, times: Array) -> tuple[Array, Array]:
        """F = exp(Aτ) and Q, where z moves to N(Fz, Q). Their two axes come after the first of `times`."""
        transition, covariance = np.zeros((2, len(times), self.size, self.size, *times.shape[1:]))
        decay, gammas = np.exp(-times), _incomplete_gammas(2 * self.size - 1, 2 * times)
        for i, j in np.ndindex(self.size, self.size):
            if j >= i:
                transition[:, i, j] = decay * times ** (j - i) / factorial(j - i)
            order = 2 * self.size - 2 - i - j
            share = comb(order, self.size - 1 - i) / 2 ** (order + 1)
            covariance[:, i, j] = self.diffusion * share * gammas[order]
        return transition, covariance


def _incomplete_gammas(count: int, z: Array) -> list[Array]:
    """P(k, z) = e⁻ᶻ Σ zⁿ/n! over n ≥ k, for k = 1 to `count`; several times quicker than scipy's."""
    if count == 1:
        return [-np.expm1(-z)]
    terms = [np.exp(-z)]
    for n in range(1, count + 1):
        terms.append(terms[-1] * z / n)
    series = np.ones_like(z)
    for n in range(count + SERIES_TERMS, count, -1):
        series *= z
        series *= 1 / n
        series += 1
    gammas = [np.where(z < 1, terms[-1] * series, 1 - sum(terms[:-1]))]
    for term in terms[-2:0:-1]:
        gammas.append(gammas[-1] + term)
    return gammas[::-1]
