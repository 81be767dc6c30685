"""The layers of a small normalising flow: invertible maps that make a cloud of points spherical."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian

DEGREE = 4  # of a bend's polynomial
REACH = 1.3  # in half-widths of the points that it was fitted to: beyond this a polynomial is not to be trusted
LARGEST_LOG_SCALE = 300  # the square of such a scale is still a float
WIDEST_UNBOUND = 2  # a greater standard deviation of a logarithm would let heavy-tailed draws overflow


class Layer(ABC):
    @abstractmethod
    def forward(self, x: Array) -> tuple[Array, Array | float]:
        """y, and ln |dy/dx|."""

    @abstractmethod
    def inverse(self, y: Array) -> Array: ...


@dataclass(frozen=True)
class Flow(Layer):
    layers: tuple[Layer, ...]

    def forward(self, x: Array) -> tuple[Array, Array | float]:
        total: Array | float = 0.0
        for layer in self.layers:
            x, log_slope = layer.forward(x)
            total = total + log_slope
        return x, total

    def inverse(self, y: Array) -> Array:
        for layer in reversed(self.layers):
            y = layer.inverse(y)
        return y


@dataclass(frozen=True)
class Affine(Layer):
    """x = mean + matrix·y."""

    mean: Array
    matrix: Array
    whitener: Array
    log_volume: float

    @classmethod
    def of(cls, gaussian: Gaussian) -> Affine:
        return cls(gaussian.mean, gaussian.cholesky, gaussian.whitener, gaussian.log_volume)

    def turned(self, rotation: Array) -> Affine:
        """With y replaced by rotation·y."""
        return Affine(self.mean, self.matrix @ rotation.T, rotation @ self.whitener, self.log_volume)

    def forward(self, x: Array) -> tuple[Array, float]:
        return (x - self.mean) @ self.whitener.T, -self.log_volume

    def inverse(self, y: Array) -> Array:
        return np.asarray(self.mean + y @ self.matrix.T)


@dataclass(frozen=True)
class Unbound(Layer):
    """y = ln(x − low) − ln(high − x), each term only where its bound in `box` is finite."""

    box: Array

    @cached_property
    def _bounded(self) -> tuple[Array, Array, Array]:
        which = np.flatnonzero(np.isfinite(self.box).any(axis=0))
        return which, self.box[0, which], self.box[1, which]

    def forward(self, x: Array) -> tuple[Array, Array]:
        which, low, high = self._bounded
        above = np.where(np.isfinite(low), np.log(x[:, which] - low), 0)
        below = np.where(np.isfinite(high), np.log(high - x[:, which]), 0)
        y = x.copy()
        y[:, which] = above - below
        return y, (np.where(np.isfinite(high - low), np.log(high - low), 0) - above - below).sum(axis=1)

    def inverse(self, y: Array) -> Array:
        which, low, high = self._bounded
        x, odds = y.copy(), np.exp(y[:, which])
        one_sided = np.where(np.isfinite(low), low + odds, high - 1 / odds)
        x[:, which] = np.where(np.isfinite(high - low), low + (high - low) / (1 + 1 / odds), one_sided)
        return x

    def carry(self, gaussian: Gaussian) -> Gaussian:
        """The Gaussian that y has, to first order, if x has this one."""
        low, high = self.box
        slopes = np.minimum(1 / (gaussian.mean - low) + 1 / (high - gaussian.mean), WIDEST_UNBOUND / gaussian.sd)
        slopes = np.where(np.isfinite(self.box).any(axis=0), slopes, 1)
        return Gaussian(self.forward(gaussian.mean[None])[0][0], slopes[:, None] * gaussian.cholesky)


@dataclass(frozen=True)
class Reshape(Layer):
    """Each variable's own skew and tails, by the sinh-arcsinh map y = sinh(tail·asinh((x − centre)/width) − skew)."""

    centre: Array
    width: Array
    skew: Array
    tail: Array

    def forward(self, x: Array) -> tuple[Array, Array]:
        t = (x - self.centre) / self.width
        y = np.sinh(self.tail * np.arcsinh(t) - self.skew)
        return y, np.log((1 + y * y) / (1 + t * t)).sum(axis=1) / 2 + np.log(self.tail / self.width).sum()

    def inverse(self, y: Array) -> Array:
        return np.asarray(self.centre + self.width * np.sinh((np.arcsinh(y) + self.skew) / self.tail))


@dataclass(frozen=True)
class Bend(Layer):
    """y = (x − shift(t))/scale(t), where t is the variable `pivot`: this straightens a ridge, and opens a funnel.

    The shift and ln scale are polynomials in t, which go on as straight lines beyond `span`.
    """

    pivot: int
    span: tuple[float, float]
    shift: Array  # a row for each power
    log_scale: Array

    def _at(self, x: Array) -> tuple[Array, Array]:
        powers = continued_powers(x[:, self.pivot], self.span)
        return powers @ self.shift, np.clip(
            powers[:, : len(self.log_scale)] @ self.log_scale, -LARGEST_LOG_SCALE, LARGEST_LOG_SCALE
        )

    def forward(self, x: Array) -> tuple[Array, Array]:
        shift, log_scale = self._at(x)
        return (x - shift) * np.exp(-log_scale), -log_scale.sum(axis=1)

    def inverse(self, y: Array) -> Array:
        shift, log_scale = self._at(y)
        return np.asarray(shift + y * np.exp(log_scale))


def continued_powers(x: Array, span: tuple[float, float]) -> Array:
    """1, t, t², … for t = −1 to 1 across `span`, going on as straight lines a little beyond it."""
    t = (2 * x - span[0] - span[1]) / (span[1] - span[0])
    held = np.clip(t, -REACH, REACH)
    powers = np.vander(held, DEGREE + 1, increasing=True)
    powers[:, 1:] += (t - held)[:, None] * powers[:, :-1] * np.arange(1, DEGREE + 1)
    return powers
