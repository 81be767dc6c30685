"""The energy E = −ln f around one point: its value, slope and curvature."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian

SINGULAR = 1e-13  # an eigenvalue of a unit-diagonal matrix that rounding alone could have made
ILL_CONDITIONED = 1e-8  # one that has lost half of its digits, as a regression on raw timestamps gives
SINGULAR_IF_REFINED = 1e-24  # the same as SINGULAR, once the matrix has been taken again along its own axes
ROUNDED_NEGATIVE = 100  # floors below zero, down to which an eigenvalue may be a positive one that was badly rounded
NEGLIGIBLE_DISTANCE = 1e-6  # in standard deviations: no reported digit depends on it
STATIONARY_SPACINGS = 16  # where floats are coarser than that, a point this many of them away is stationary,
FURTHEST_STATIONARY = 0.01  # but never one that is this many standard deviations away
RUNAWAY_ENERGY = -1e22  # below the E of any real density's peak
RUNAWAY_COORDINATE = 1e100  # beyond this, small powers of a variable overflow
PROBE_CLEARANCE = 100  # how many times further a probe of the Hessian lies than the stationary point or the next float
FURTHEST_PROBE = 0.1  # in standard deviations: further out, E need not be a parabola
SLOPE_TOLERANCE = 0.1  # the share by which the change of slope at a probe may differ from what the Hessian predicts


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

    @property
    def is_ill_conditioned(self) -> bool:
        return self.finite and -ROUNDED_NEGATIVE * self.floor < self.values[0] < ILL_CONDITIONED

    def refine(self, along_axes: Array) -> None:
        """Correct the axes by the matrix taken afresh along them, where small eigenvalues keep their digits."""
        try:
            factor = np.linalg.cholesky(along_axes[::-1, ::-1])[::-1, ::-1]  # the weak axes yield to the strong
        except np.linalg.LinAlgError:
            return
        values = np.maximum(np.abs(self.values), self.floor) * np.diag(factor) ** 2
        if values.min() > SINGULAR_IF_REFINED:
            self.values, self.axes = values, self.axes @ np.linalg.inv(factor).T
            self.floor, self.definite = SINGULAR_IF_REFINED, True

    def lengths(self, moves: Array) -> Array:
        """√(δᵀ|H|δ) for each row δ: its length in standard deviations."""
        along_axes: Array = (moves * self.scale) @ self.vectors
        return np.asarray(np.sqrt(along_axes**2 @ np.abs(self.values)))

    def descent(self, gradient: Array) -> Array:
        """−|H|⁻¹g, which is Newton's step where H is positive definite."""
        return np.asarray(-self.axes @ (self.axes.T @ gradient))


@dataclass(frozen=True)
class Point:
    target: Target
    u: Array
    energy: float
    gradient: Array
    rounding: float  # the rounding error in `energy`

    @classmethod
    def at(cls, target: Target, u: Array) -> Self:
        energies, gradients, roundings = target.energies_and_gradients(u[None])
        return cls(target, u, float(energies[0]), gradients[0], float(roundings[0]))

    @property
    def is_known(self) -> bool:
        """Whether f is positive here, and its value can be believed."""
        return self.energy + self.rounding < np.inf

    @cached_property
    def hessian(self) -> Array:
        return 0.0 - self.target.function.hessian(self.u)

    @cached_property
    def curvature(self) -> Curvature:
        curvature = Curvature(self.hessian, self.gradient)
        if curvature.is_ill_conditioned:
            curvature.refine(-self.target.function.hessian(self.u, curvature.axes))
        return curvature

    def descents(self, stiffness: Array) -> list[Array]:
        """−|H + stiffness|⁻¹g. If rounding lost an eigenvalue, first by the matrix taken again along its axes."""
        curvature = Curvature(self.hessian + stiffness, self.gradient)
        if curvature.finite and np.abs(curvature.values).min() < curvature.floor:
            axes = curvature.axes
            matrix, slopes = (
                axes.T @ stiffness @ axes - self.target.function.hessian(self.u, axes),
                self.gradient @ axes,
            )
            if np.abs(np.diag(matrix)).min() * curvature.floor > SINGULAR_IF_REFINED:
                return [axes @ Curvature(matrix, slopes).descent(slopes), curvature.descent(self.gradient)]
        return [curvature.descent(self.gradient)]

    @cached_property
    def gaussian(self) -> Gaussian:
        """N(u, H⁻¹), where H is positive definite."""
        return Gaussian.from_factor(self.u, self.curvature.axes)

    @cached_property
    def decrement(self) -> float:
        """√(gᵀ|H|⁻¹g): how many standard deviations away the stationary point is."""
        return float(np.linalg.norm(self.curvature.axes.T @ self.gradient)) if self.curvature.finite else np.inf

    @property
    def resolution(self) -> float:
        """The gap between neighbouring floats here, in standard deviations."""
        return float(np.spacing(np.abs(self.u)) @ self.curvature.scale)

    @property
    def is_steep(self) -> Array:
        """For each variable, whether E still slopes along it."""
        return ~(np.abs(self.gradient) < NEGLIGIBLE_DISTANCE * self.curvature.scale)

    @property
    def runaway(self) -> bool:
        is_extreme = self.energy < RUNAWAY_ENERGY or np.abs(self.u).max() > RUNAWAY_COORDINATE
        return bool(is_extreme or self.target.overflowing(self.u).any())

    @cached_property
    def untrue_axes(self) -> Array:
        """For each principal axis, whether the slope very close by contradicts the Hessian.

        At the top of exp(−x⁴) or on a curved ridge the Hessian is positive only by rounding, and this test shows it.
        """
        axes = np.concatenate([self.curvature.axes.T, -self.curvature.axes.T])
        uncertainty = max(self.decrement, self.resolution)
        reach = min(FURTHEST_PROBE, max(NEGLIGIBLE_DISTANCE, PROBE_CLEARANCE * uncertainty))
        probes = self.u + reach * axes
        values, gradients, _ = self.target.function.value_and_grad(probes)
        # Each axis is one standard deviation long, so along it the slope should change by `reach`.
        predicted = reach * np.tile(np.sign(self.curvature.values), 2)
        observed = np.einsum("ij,ij->i", -gradients - self.gradient, axes)
        agrees = (
            (np.abs(observed - predicted) < SLOPE_TOLERANCE * reach)
            & np.isfinite(values)
            & self.target.contains(probes)
        )
        return np.asarray(~agrees.reshape(2, -1).all(axis=0) | (self.curvature.values <= self.curvature.floor))

    @property
    def stationary(self) -> bool:
        tolerance = max(NEGLIGIBLE_DISTANCE, STATIONARY_SPACINGS * self.resolution)
        return self.decrement < min(FURTHEST_STATIONARY, tolerance)

    @property
    def is_mode(self) -> bool:
        return self.is_known and self.curvature.definite and self.stationary and not self.untrue_axes.any()
