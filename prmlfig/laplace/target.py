"""The density to approximate, and the one rule for whether a value of it can be believed.

A value is unknown if its rounding error could matter, as it does far out in a difference of huge terms, or if it went
through a number that under- or overflowed. An unknown value is NaN to those who integrate or draw f, and has an
infinite error to the search.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from prmlfig.errors import abridged
from prmlfig.laplace.hints import Hints
from prmlfig.numerics import Array
from prmlfig.numerics.regions import inside
from prmlfig.transforms import Scales, Transform

LARGEST_LOG = 300  # a little beyond this, the square of a variable's exponential overflows
KNOWN, KNOWN_SHARE = 0.1, 1e-6  # ln f is known if its error is below the first, plus the second times its own size
HARMLESS = 1e-5  # of that allowance: if the likeliest culprits among many points stay below it, the others are spared
FRINGE = 0.01  # a known value with this error lies next to unknown ones, which may hide as much mass as it has
DEPTH = 50  # in ln f below the highest of many points, down to which they may hold mass
NEAR_ZERO, SAME_HEIGHT = 1e-7, 1e-6  # a smaller value is worded as 0, unless ln f is lower at 0 by more than the second
EPSILON = float(np.finfo(float).eps)


class Function(Protocol):
    """What a `Program` can do. With its values and gradients come their rounding errors, which may be infinite."""

    @property
    def cost(self) -> int: ...
    def __call__(self, points: Array) -> Array: ...
    def value_and_grad(self, points: Array) -> tuple[Array, Array, Array]: ...
    def rounding(self, points: Array) -> Array: ...
    def hessian(self, point: Array, axes: Array | None = None) -> Array: ...
    def undefined_rows(self, points: Array) -> Array: ...


@dataclass(frozen=True)
class Variable:
    name: str
    transform: Transform
    start: float | None = None
    range: tuple[float, float] | None = None
    truth: float | None = None

    @property
    def support(self) -> tuple[float, float]:
        return self.transform.low, self.transform.high

    @property
    def is_transformed(self) -> bool:
        return bool(self.transform.symbol)


@dataclass(frozen=True)
class Target:
    """ln f as a function of u, Jacobians included."""

    function: Function
    variables: tuple[Variable, ...]
    hints: Hints
    row_numbers: Array  # of the data, as the user would count them
    is_given_as_log: bool
    seed: int = 0  # of all sampling
    is_drawn_in_u: bool = False
    bounds: Array | None = None  # on u, in place of the variables' own
    most_draws: int = 1_000_000  # in one round of sampling, whatever the budget allows

    @cached_property
    def support(self) -> Array:
        """Lower and upper bounds on u, shape (2, M)."""
        if self.bounds is not None:
            return self.bounds
        return np.array([variable.transform.to_u(np.array(variable.support)) for variable in self.variables]).T

    @property
    def dimensions(self) -> int:
        return len(self.variables)

    @property
    def cost(self) -> int:
        """Operations at one point."""
        return self.function.cost

    @property
    def is_transformed(self) -> bool:
        return bool(self.transforms)

    @cached_property
    def logarithms(self) -> list[int]:
        """The variables that f takes the exponential of, so that a few hundred is as far as floats can follow them."""
        return [
            i for i, variable in enumerate(self.variables) if variable.is_transformed or i in self.hints.exponential
        ]

    @cached_property
    def unbounded_logs(self) -> Array:
        """For each variable, whether it is a logarithm that may rise for ever. Its log Jacobian is u itself."""
        return np.array(
            [variable.transform.name == "log" and variable.support[1] == np.inf for variable in self.variables]
        )

    def overflowing(self, u: Array) -> Array:
        """For each variable, whether it is about to overflow on its own scale."""
        return np.asarray(self.unbounded_logs & (u > LARGEST_LOG))

    def contains(self, points: Array) -> Array:
        return inside(points, self.support)

    def unchecked_log_f(self, points: Array) -> Array:
        """Only for proposing points, and for finding where the formula is undefined."""
        return np.where(self.contains(points), self.function(points), np.nan)

    def log_f(self, points: Array) -> Array:
        """NaN outside the support, where f is negative or undefined, and where its value is unknown."""
        return self.log_f_and_hidden(points)[0]

    def log_f_and_hidden(self, points: Array) -> tuple[Array, Array]:
        """With ln f, the share of each point's mass that rounding may have changed, or may hide beyond it."""
        values = self.unchecked_log_f(points)
        hidden = 1.0 * self._borders_on_overflow(points, values)
        is_finite = np.isfinite(values)
        is_high = is_finite & (values >= values[is_finite].max(initial=-np.inf) - DEPTH)
        doubted = np.flatnonzero(is_finite)
        if not self._is_in_doubt(points[is_high], values[is_high]):
            low = np.flatnonzero(is_finite & ~is_high)
            doubted = low if self._is_in_doubt(points[low], values[low]) else low[:0]
        if len(doubted):
            errors = self.function.rounding(points[doubted])
            hidden[doubted] = np.fmin(1, hidden[doubted] + errors + (errors / FRINGE) ** 2)
            values[doubted[~(errors < _allowance(values[doubted]))]] = np.nan
        return values, hidden

    def _is_in_doubt(self, points: Array, values: Array) -> bool:
        """Errors cost several times as much as values. They are worst at the top, and at each variable's ends."""
        if len(points) <= 4 * self.dimensions:
            return True
        culprits = np.unique([*points.argmin(axis=0), *points.argmax(axis=0), values.argmax()])
        return not (self.function.rounding(points[culprits]) < HARMLESS * _allowance(values[culprits])).all()

    def _borders_on_overflow(self, points: Array, values: Array) -> Array:
        """Overflow, unlike rounding, gives no warning. So from a large logarithm, f is tried beyond where it would."""
        is_large = np.zeros_like(points, bool)
        is_large[:, self.logarithms] = np.abs(points[:, self.logarithms]) > LARGEST_LOG
        borders: Array = is_large.any(axis=1) & (values >= np.fmax.reduce(values, initial=-np.inf) - DEPTH)
        if borders.any():
            highest = np.where(borders, values, -np.inf).argmax()
            borders &= self.energies((points[highest] * (1 + 2 * is_large[highest]))[None])[1] == np.inf
        return borders

    def energies_and_gradients(self, points: Array) -> tuple[Array, Array, Array]:
        """E (∞ wherever it is not a finite number), its gradient, and its rounding error (∞ wherever it is unknown)."""
        values, gradients, errors = self.function.value_and_grad(points)
        is_inside, is_finite = self.contains(points), np.isfinite(values)
        is_known = ~is_inside | (errors < np.where(is_finite, _allowance(values), np.inf))
        # E is a logarithm, so a change below ε means nothing however small E is.
        errors = np.where(is_known, EPSILON + np.where(is_inside & is_finite, errors, 0), np.inf)
        return np.where(is_inside & is_finite, -values, np.inf), -gradients, errors

    def energies(self, points: Array) -> tuple[Array, Array]:
        """E and its rounding error."""
        energies, _, rounding = self.energies_and_gradients(points)
        return energies, rounding

    @cached_property
    def transforms(self) -> Scales:
        return Scales(tuple(variable.transform for variable in self.variables))

    def to_x(self, points: Array) -> Array:
        return self.transforms.to_x(points)

    def to_u(self, points: Array) -> Array:
        return self.transforms.to_u(points)

    def log_jacobian(self, x: Array) -> Array:
        return self.transforms.log_jacobian(x)

    def describe(self, u: Array, indices: Sequence[int] | None = None) -> str:
        """A point in the user's own names and units."""
        x = self.to_x(u)
        shown = range(len(x)) if indices is None else indices
        return abridged([f"{self.variables[i].name} ≈ {0 if self._is_zero(u, i) else x[i]:.4g}" for i in shown], 6)

    def _is_zero(self, u: Array, i: int) -> bool:
        """Whether a search that ended on this tiny value was on its way to 0, where f is no lower."""
        x = self.to_x(u)
        if not np.exp(-LARGEST_LOG) < abs(x[i]) < NEAR_ZERO:
            return bool(abs(x[i]) < NEAR_ZERO)
        x[i] /= 1000
        here, nearer = self.log_f(np.array([u, self.to_u(x)]))
        return bool(self.contains(self.to_u(x)) and np.isfinite(here) and not nearer < here - SAME_HEIGHT)

    def box_in_u(self, box: Array) -> Array:
        """The part of a box on the original scale that lies in the support."""
        return self.to_u(np.clip(box, *np.array([variable.support for variable in self.variables]).T))


def _allowance(values: Array) -> Array:
    return KNOWN + KNOWN_SHARE * abs(values)
