"""The density to approximate, and its energy E = −ln f around one point."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from prmlfig.core import Array

EPSILON = float(np.finfo(float).eps)
SINGULAR = 1e-13  # an eigenvalue of a unit-diagonal matrix that rounding alone could have made


class Function(Protocol):
    cost: int  # arithmetic operations for one point

    def __call__(self, points: Array) -> Array: ...
    def slopes(self, points: Array) -> tuple[Array, Array, Array]: ...
    def hessian(self, point: Array) -> Array: ...


@dataclass(frozen=True)
class Variable:
    """x, and the u that is approximated: x itself, ln(x − low) or logit((x − low)/(high − low))."""

    name: str
    support: tuple[float, float] = (-np.inf, np.inf)
    transform: str = "none"
    start: float | None = None
    range: tuple[float, float] | None = None

    @property
    def u_name(self) -> str:
        return self.name if self.transform == "none" else f"{self.transform}({self.name})"

    @np.errstate(all="ignore")
    def to_u(self, x: Any) -> Any:
        low, high = self.support
        if self.transform == "none":
            return x
        return np.log(x - low) - (np.log(high - x) if self.transform == "logit" else 0)

    @np.errstate(all="ignore")
    def to_x(self, u: Any) -> Any:
        low, high = self.support
        if self.transform == "none":
            return u
        return low + (np.exp(u) if self.transform == "log" else (high - low) / (1 + np.exp(-u)))

    @np.errstate(all="ignore")
    def log_jacobian(self, x: Any) -> Any:
        """ln dx/du."""
        low, high = self.support
        if self.transform == "none":
            return 0.0
        return np.log(x - low) + (np.log((high - x) / (high - low)) if self.transform == "logit" else 0)


@dataclass(frozen=True)
class Target:
    """ln f as a function of u, Jacobians included."""

    function: Function
    variables: tuple[Variable, ...]
    landmarks: Array  # numbers near which a peak may hide
    centres: Array  # and whole points, on the original scale

    @cached_property
    def support(self) -> Array:
        """Lower and upper bounds on u, shape (2, M)."""
        return np.array([variable.to_u(np.array(variable.support)) for variable in self.variables]).T

    def contains(self, points: Array) -> Array:
        return inside(points, self.support)

    def log_f(self, points: Array) -> Array:
        """NaN outside the support, and where f is negative or undefined."""
        return np.where(self.contains(points), self.function(points), np.nan)

    def energies(self, points: Array) -> tuple[Array, Array]:
        """E (∞ wherever it is not a finite number) and its rounding error."""
        values, _, rounding = self.function.slopes(points)
        return np.where(self.contains(points) & np.isfinite(values), -values, np.inf), _floored(rounding, values)

    def sure_log_f(self, points: Array) -> Array:
        """ln f, or −∞ where rounding may have made it up, as it does far out in a difference of huge terms."""
        values, _, rounding = self.function.slopes(points)
        is_noise = rounding > 0.1 + 1e-3 * np.abs(values)
        return np.where(self.contains(points) & np.isfinite(values) & ~is_noise, values, -np.inf)

    def at(self, u: Array) -> "Point":
        value, gradient, rounding = self.function.slopes(u[None])
        energy = -value[0] if self.contains(u) and np.isfinite(value[0]) else np.inf
        return Point(self, u, float(energy), -gradient[0], float(_floored(rounding, value)[0]))

    def to_x(self, points: Array) -> Array:
        return np.stack([variable.to_x(points[..., i]) for i, variable in enumerate(self.variables)], axis=-1)

    def to_u(self, points: Array) -> Array:
        return np.stack([variable.to_u(points[..., i]) for i, variable in enumerate(self.variables)], axis=-1)

    def box_in_u(self, box: Array) -> Array:
        """The part of a box on the original scale that lies in the support."""
        return self.to_u(np.clip(box, *np.array([variable.support for variable in self.variables]).T))


def inside(points: Array, box: Array) -> Array:
    return np.asarray(((points >= box[0]) & (points <= box[1]) & np.isfinite(points)).all(axis=-1))


def _floored(rounding: Array, values: Array) -> Array:
    # E is a logarithm, so a change below ε means nothing however small E is.
    return EPSILON + np.where(np.isfinite(rounding), rounding, EPSILON * np.abs(np.nan_to_num(values)))


class Curvature:
    """A symmetric matrix, scaled to a unit diagonal so that the variables' units drop out, and diagonalised."""

    def __init__(self, matrix: Array, gradient: Array) -> None:
        scale = np.sqrt(np.abs(np.diag(matrix)))
        scale = np.where(scale > 0, scale, np.abs(gradient))
        self.scale = np.where(np.isfinite(scale) & (scale > 0), scale, 1.0)
        scaled = matrix / self.scale / self.scale[:, None]
        self.finite = bool(np.isfinite(scaled).all() and np.isfinite(gradient).all())
        self.values, self.vectors = np.linalg.eigh(scaled if self.finite else np.zeros_like(matrix))
        self.floor = SINGULAR * max(1.0, self.values[-1])
        self.definite = bool(self.values[0] > self.floor)
        # Columns are the principal axes, one standard deviation long.
        self.axes = self.vectors / np.sqrt(np.maximum(np.abs(self.values), self.floor)) / self.scale[:, None]

    def descent(self, gradient: Array) -> Array:
        """−|H|⁻¹g, which is Newton's step where H is positive definite."""
        return np.asarray(-self.axes @ (self.axes.T @ gradient))


@dataclass(frozen=True)
class Point:
    target: Target
    u: Array
    energy: float
    gradient: Array
    noise: float  # the rounding error in `energy`

    @cached_property
    def hessian(self) -> Array:
        return 0.0 - self.target.function.hessian(self.u)

    @cached_property
    def curvature(self) -> Curvature:
        return Curvature(self.hessian, self.gradient)

    @cached_property
    def decrement(self) -> float:
        """√(gᵀ|H|⁻¹g): how many standard deviations away the stationary point is."""
        return float(np.linalg.norm(self.curvature.axes.T @ self.gradient)) if self.curvature.finite else np.inf

    @property
    def resolution(self) -> float:
        """The gap between neighbouring floats here, in standard deviations."""
        return float(np.spacing(np.abs(self.u)) @ self.curvature.scale)

    @property
    def runaway(self) -> bool:
        return bool(self.energy < -1e22 or np.abs(self.u).max() > 1e100)

    @cached_property
    def untrue_axes(self) -> Array:
        """For each principal axis, whether the slope a hair's breadth away belies the Hessian.

        At the top of exp(−x⁴) or on a curved ridge the Hessian is positive only by rounding; this tells.
        """
        axes = np.concatenate([self.curvature.axes.T, -self.curvature.axes.T])
        reach = min(0.1, max(1e-6, 100 * self.decrement, 100 * self.resolution))
        probes = self.u + reach * axes
        values, gradients, _ = self.target.function.slopes(probes)
        surprise = np.einsum("ij,ij->i", -gradients - self.gradient - (probes - self.u) @ self.hessian, axes)
        true = (np.abs(surprise) < 0.1 * reach) & np.isfinite(values) & self.target.contains(probes)
        return np.asarray(~true.reshape(2, -1).all(axis=0) | (self.curvature.values <= self.curvature.floor))

    @property
    def stationary(self) -> bool:
        return self.decrement < min(0.01, max(1e-6, 16 * self.resolution))

    @property
    def is_mode(self) -> bool:
        return self.curvature.definite and self.stationary and not self.untrue_axes.any()
