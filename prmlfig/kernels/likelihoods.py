"""How y depends on the latent function a: a row of LIKELIHOODS for each way."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
lazy from scipy import special

from prmlfig.formula.primitives import sigmoid
from prmlfig.numerics import Array
from prmlfig.numerics.importance import log_sum_exp
from prmlfig.numerics.newton import Expansion, climb
from prmlfig.numerics.prediction import LEVELS, NORMAL_QUANTILES

NODES = np.linspace(-8, 8, 129)  # in standard deviations, beyond which a Gaussian's mass is lost in rounding
WEIGHTS = np.exp(-NODES * NODES / 2) / np.exp(-NODES * NODES / 2).sum()
WIDE = 4  # a standard deviation from which the sigmoid is too sharp for those nodes
LARGEST_COUNT = 1e15  # floats hold whole numbers up to about here


class Latent(NamedTuple):
    """a ~ N(mean, sd²) at some inputs, and the noise's sd there."""

    mean: Array
    sd: Array
    noise: Array | float = 0.0


class Slopes(NamedTuple):
    """Of ln p(y | a) by a: the first derivative, and the second and third with their signs changed."""

    first: Array
    curvature: Array
    third: Array


class Likelihood(ABC):
    name: ClassVar[str]

    @abstractmethod
    def response(self, a: Array) -> Array:
        """E[y | a]."""

    @abstractmethod
    def guess(self, y: Array) -> Array:
        """Roughly, the a that each y suggests."""

    @abstractmethod
    def expected(self, latent: Latent) -> Array:
        """E[y]."""

    @abstractmethod
    def log_predictive(self, y: Array, latent: Latent) -> Array:
        """ln ∫ p(y | a) N(a) da."""

    @abstractmethod
    def interval(self, latent: Latent) -> Array:
        """The two ends of a new y's 95% interval."""

    @abstractmethod
    def standardised(self, y: Array, latent: Latent) -> Array:
        """Each y as a normal score in its predictive distribution."""

    def covers(self, y: Array, latent: Latent) -> Array:
        low, high = self.interval(latent)
        is_within: Array = (low <= y) & (y <= high)
        return is_within


class Gaussian(Likelihood):
    name = "gaussian"

    def response(self, a: Array) -> Array:
        return a

    def guess(self, y: Array) -> Array:
        return y

    def expected(self, latent: Latent) -> Array:
        return latent.mean

    def log_predictive(self, y: Array, latent: Latent) -> Array:
        sd: Array = np.hypot(latent.sd, latent.noise)
        logs: Array = -(self.standardised(y, latent) ** 2 + np.log(2 * np.pi)) / 2 - np.log(sd)
        return logs

    def interval(self, latent: Latent) -> Array:
        sd: Array = np.hypot(latent.sd, latent.noise)
        ends: Array = latent.mean + NORMAL_QUANTILES[[0, -1], None] * sd
        return ends

    def standardised(self, y: Array, latent: Latent) -> Array:
        scores: Array = (y - latent.mean) / np.hypot(latent.sd, latent.noise)
        return scores


class Discrete(Likelihood):
    """One whose posterior takes Laplace's approximation."""

    @abstractmethod
    def log_density(self, y: Array, a: Array) -> Array: ...

    @abstractmethod
    def slopes(self, y: Array, a: Array) -> Slopes: ...

    @abstractmethod
    def cumulative(self, y: Array, latent: Latent) -> Array:
        """The predictive probability of y or less."""

    def covers(self, y: Array, latent: Latent) -> Array:
        is_within: Array = (self.cumulative(y, latent) >= LEVELS[0]) & (self.cumulative(y - 1, latent) < LEVELS[-1])
        return is_within

    def standardised(self, y: Array, latent: Latent) -> Array:
        """From a seeded place within y's own step of the distribution (Dunn and Smyth, 1996)."""
        below, upto = self.cumulative(y - 1, latent), self.cumulative(y, latent)
        shares = below + np.random.default_rng(0).random(len(y)) * (upto - below)
        scores: Array = special.ndtri(shares.clip(1e-16, 1 - 1e-16))
        return scores


class Bernoulli(Discrete):
    name = "bernoulli"

    def response(self, a: Array) -> Array:
        probabilities: Array = sigmoid(a)
        return probabilities

    def guess(self, y: Array) -> Array:
        return np.where(y, 1.0, -1.0)

    def log_density(self, y: Array, a: Array) -> Array:
        surprise: Array = np.logaddexp(0, (1 - 2 * y) * a)
        return -surprise

    def slopes(self, y: Array, a: Array) -> Slopes:
        p = np.exp(-np.logaddexp(0, -a))
        return Slopes(y - p, p * (1 - p), p * (1 - p) * (1 - 2 * p))

    def expected(self, latent: Latent) -> Array:
        """By the trapezoid rule in whichever of σ and the Gaussian is the smoother."""
        mean, sd, _ = latent
        probabilities: Array = sigmoid(mean[:, None] + sd[:, None] * NODES) @ WEIGHTS
        if (is_wide := sd > WIDE).any():
            thresholds = WIDE * NODES  # σ is the logistic distribution's cumulative function
            weights = np.cosh(thresholds / 2) ** -2
            scores = (mean[is_wide, None] - thresholds) / sd[is_wide, None]
            probabilities[is_wide] = special.ndtr(scores) @ weights / weights.sum()
        return probabilities

    def log_predictive(self, y: Array, latent: Latent) -> Array:
        logs: Array = np.log(self.expected(Latent((2 * y - 1) * latent.mean, latent.sd)))
        return logs

    def cumulative(self, y: Array, latent: Latent) -> Array:
        return np.where(y == 0, 1 - self.expected(latent), 1.0 * (y > 0))

    def interval(self, latent: Latent) -> Array:
        p = self.expected(latent)
        return np.array([p > LEVELS[-1], p > LEVELS[0]], float)


class Poisson(Discrete):
    """With the rate exp(a)."""

    name = "poisson"

    def response(self, a: Array) -> Array:
        rates: Array = np.exp(a)
        return rates

    def guess(self, y: Array) -> Array:
        logs: Array = np.log(y + 0.5)
        return logs

    def log_density(self, y: Array, a: Array) -> Array:
        logs: Array = y * a - np.exp(a) - special.gammaln(y + 1)
        return logs

    def slopes(self, y: Array, a: Array) -> Slopes:
        rates = np.exp(a)
        return Slopes(y - rates, rates, rates)

    def expected(self, latent: Latent) -> Array:
        return self.response(latent.mean + latent.sd**2 / 2)

    def log_predictive(self, y: Array, latent: Latent) -> Array:
        """By quadrature around each integrand's peak, which for a large count is far narrower than the Gaussian."""
        mean, sd, _ = latent

        def log_integrand(z: Array) -> Array:
            logs: Array = self.log_density(y, mean + sd * z) - z * z / 2
            return logs

        def expand(z: Array) -> Expansion[Array]:
            first, curvature, _ = self.slopes(y, mean + sd * z)
            slope, precision = sd * first - z, 1 + sd * sd * curvature
            return Expansion(log_integrand(z), slope / precision, abs(slope) / precision**0.5, precision)

        peak = climb(expand, np.zeros((1, len(y))), 1e-3, 100, np.arange(len(y)), log_integrand)
        steps = 2 * NODES[:, None] / peak.expansion.curvature**0.5
        spacing = (steps[1] - steps[0]) / np.sqrt(2 * np.pi)
        logs: Array = log_sum_exp(log_integrand(peak.points + steps)) + np.log(spacing)
        return logs

    def cumulative(self, y: Array, latent: Latent) -> Array:
        """The chance that a Gamma(y + 1) variable exceeds the rate: averaged over whichever of the two is narrower."""
        mean, sd, _ = latent
        shape = np.maximum(y, 0) + 1.0
        chances: Array = special.pdtr(shape[:, None] - 1, np.exp(mean[:, None] + sd[:, None] * NODES)) @ WEIGHTS
        if (is_wide := sd * shape**0.5 > WIDE / 2).any():
            shapes = shape[is_wide, None]
            offsets = 2 * NODES / shapes**0.5  # of the Gamma variable's logarithm, from its peak
            weights = np.exp(shapes * (offsets - np.expm1(offsets)))
            scores = (np.log(shapes) + offsets - mean[is_wide, None]) / sd[is_wide, None]
            chances[is_wide] = (special.ndtr(scores) * weights).sum(axis=1) / weights.sum(axis=1)
        return np.where(y < 0, 0, chances)

    def interval(self, latent: Latent) -> Array:
        """By bisection among the counts."""
        ends = []
        for level in (LEVELS[0], LEVELS[-1]):
            rates = self.response(latent.mean + WIDE * latent.sd).clip(max=LARGEST_COUNT)
            below, above = np.full(len(rates), -1.0), np.ceil(2 * rates + 20)
            while (above - below > 1).any():
                middle = np.ceil((below + above) / 2)
                is_enough = (self.cumulative(middle, latent) >= level) | (middle == above)
                below, above = np.where(is_enough, below, middle), np.where(is_enough, middle, above)
            ends.append(above)
        return np.array(ends)


LIKELIHOODS: dict[str, Likelihood] = {
    likelihood.name: likelihood for likelihood in (Gaussian(), Bernoulli(), Poisson())
}
