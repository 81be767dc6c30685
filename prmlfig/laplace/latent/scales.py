"""Coordinates v in which ln f̃ is nearer to a parabola, and a spread can grow or shrink by any factor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from prmlfig.laplace.modes import Mode
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.transforms import Log, Logit, Scales, Transform

LEAST_SPREAD = 0.03  # as a share of its mode: f̃ is nearly level from here to 0
NOISES = np.geomspace(1e-3, 30, 50)  # those that are tried, as multiples of the spread's square


def unbounded(target: Target, positive: Sequence[int]) -> Scales:
    """The variables that are listed as `positive` are taken to be so, whatever their support."""
    low, high = target.support.copy()
    low[list(positive)] = 0
    return Scales(tuple(map(_unbounding, low, high)))


def _unbounding(low: float, high: float) -> Transform:
    return Transform() if np.isinf(low) else Log(low) if np.isinf(high) else Logit(low, high)


def stretch_at(scales: Scales, u: Array) -> Array:
    """du/dv, for each variable."""
    logs: Array = np.stack([scales.of(i).log_jacobian(u[..., i]) for i in range(u.shape[-1])], axis=-1)
    return np.asarray(np.exp(logs))


@dataclass(frozen=True)
class LogVariance(Transform):
    """v = ln(x² + noise): a level's data have the variance of the levels plus their own. No v leads below `low`."""

    noise: float = 0.0

    def to_u(self, x: ArrayLike) -> Array:
        variance: Array = np.asarray(x) ** 2
        return np.asarray(np.log(variance + self.noise))

    def to_x(self, u: ArrayLike) -> Array:
        total: Array = np.exp(np.asarray(u))
        variance: Array = np.maximum(total - self.noise, self.low**2)
        return np.asarray(np.sqrt(variance))

    def log_jacobian(self, x: ArrayLike) -> Array:
        return np.asarray(self.to_u(x) - np.log(2 * np.asarray(x)))


def _log_variance(target: Target, mode: Mode, i: int) -> LogVariance:
    """With the noise for which equal Gaussian groups would fall as far as f̃ does, when spread i is nearly 0.

    They fall by (w + exp(−w) − 1)/var(w), where w is v less its mode.
    """
    point = mode.gaussian.mean.copy()
    spread, sd = abs(point[i]), 1 / np.linalg.norm(mode.gaussian.whitener[:, i])
    point[i] *= LEAST_SPREAD
    fall = -mode.energy - target.unchecked_log_f(point[None])[0]
    w, sd_of_w = np.log((LEAST_SPREAD**2 + NOISES) / (1 + NOISES)), 2 * sd / spread / (1 + NOISES)
    noise = NOISES[np.argmin(abs((w + np.expm1(-w)) / sd_of_w**2 - fall))]
    return LogVariance(low=LEAST_SPREAD * spread, noise=noise * spread**2)


class Frame:
    """Standard scores z of Laplace's Gaussian in v. Each is as near to one variable's own score as it can be.

    The sign of a spread that is `even` makes no difference to f, so only its size counts.
    """

    def __init__(self, target: Target, mode: Mode, spreads: Sequence[int], even: Sequence[int]) -> None:
        q, scales = mode.gaussian, list(unbounded(target, even).transforms)
        self.floors = np.full(len(scales), -np.inf)  # in v
        for i in spreads:
            if isinstance(scales[i], Log):
                scales[i] = scale = _log_variance(target, mode, i)
                self.floors[i] = scale.to_u(scale.low)
        self.scales, self.is_even = Scales(tuple(scales)), np.isin(np.arange(len(scales)), even)
        self.signs = np.where(self.is_even, np.sign(q.mean), 1)
        self.mode = self.signs * q.mean
        left, lengths, _ = np.linalg.svd((self.signs / q.sd)[:, None] * q.cholesky)
        self.axes = (q.sd / stretch_at(self.scales, self.mode))[:, None] * (left * lengths) @ left.T
        self.origin, self.whitener = self.scales.to_u(self.mode), np.linalg.inv(self.axes)

    def contains(self, z: Array) -> Array:
        """Whether no spread would be below its least."""
        return np.asarray((self.origin + z @ self.axes.T >= self.floors).all(axis=-1))

    def clipped(self, z: Array) -> Array:
        within: Array = z + np.maximum(self.floors - self.origin - z @ self.axes.T, 0) @ self.whitener.T
        return within

    def to_z(self, points: Array) -> Array:
        z: Array = (self.scales.to_u(np.where(self.is_even, abs(points), points)) - self.origin) @ self.whitener.T
        return z

    def to_u(self, z: Array) -> Array:
        points: Array = self.signs * self.scales.to_x(self.origin + z @ self.axes.T)
        return points

    def slopes(self, points: Array, gradients: Array) -> Array:
        """Gradients in u, as gradients in z."""
        slopes: Array = (gradients * self.signs * stretch_at(self.scales, self.signs * points)) @ self.axes
        return slopes

    def log_volume(self, z: Array) -> Array:
        """ln |du/dz|, less what it is at the mode."""
        volumes: Array = self.scales.log_jacobian(self.signs * self.to_u(z)) - self.scales.log_jacobian(self.mode)
        return volumes
