"""The density to approximate."""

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

LARGEST_LOG = 690  # ln 10³⁰⁰
EPSILON = float(np.finfo(float).eps)


class Function(Protocol):
    """What a `Program` can do."""

    @property
    def cost(self) -> int: ...
    def __call__(self, points: Array) -> Array: ...
    def value_and_grad(self, points: Array) -> tuple[Array, Array, Array]: ...
    def hessian(self, point: Array, axes: Array | None = None) -> Array: ...
    def undefined_rows(self, points: Array) -> Array: ...


@dataclass(frozen=True)
class Variable:
    name: str
    transform: Transform
    start: float | None = None
    range: tuple[float, float] | None = None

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
        """For each variable, whether it is too large for a float on its own scale."""
        return np.asarray(self.unbounded_logs & (u > LARGEST_LOG))

    def is_representable(self, points: Array) -> Array:
        """Whether no variable over- or underflows on its own scale. Where one does, f's value cannot be believed."""
        return np.asarray((np.abs(points[..., self.unbounded_logs]) <= LARGEST_LOG).all(axis=-1))

    def contains(self, points: Array) -> Array:
        return inside(points, self.support)

    def log_f(self, points: Array) -> Array:
        """NaN outside the support, and where f is negative or undefined."""
        return np.where(self.contains(points), self.function(points), np.nan)

    def log_f_in(self, box: Array, points: Array) -> Array:
        """−∞ outside `box`, and wherever ln f is not a finite number."""
        log_f = self.log_f(points)
        return np.where(np.isfinite(log_f) & inside(points, box), log_f, -np.inf)

    def energies_and_gradients(self, points: Array) -> tuple[Array, Array, Array]:
        """E (∞ wherever it is not a finite number), its gradient and its rounding error."""
        values, gradients, rounding = self.function.value_and_grad(points)
        energies = np.where(self.contains(points) & np.isfinite(values), -values, np.inf)
        return energies, -gradients, _floored(rounding, values)

    def energies(self, points: Array) -> tuple[Array, Array]:
        """E and its rounding error."""
        energies, _, rounding = self.energies_and_gradients(points)
        return energies, rounding

    def sure_log_f(self, points: Array) -> Array:
        """ln f, or −∞ where rounding may have made it up, as it does far out in a difference of huge terms."""
        values, _, rounding = self.function.value_and_grad(points)
        is_noise = rounding > 0.1 + 1e-3 * np.abs(values)
        return np.where(self.contains(points) & np.isfinite(values) & ~is_noise, values, -np.inf)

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
        return abridged([f"{self.variables[i].name} ≈ {round(float(x[i]), 7) + 0.0:.4g}" for i in shown], 6)

    def box_in_u(self, box: Array) -> Array:
        """The part of a box on the original scale that lies in the support."""
        return self.to_u(np.clip(box, *np.array([variable.support for variable in self.variables]).T))


def _floored(rounding: Array, values: Array) -> Array:
    # E is a logarithm, so a change below ε means nothing however small E is.
    return EPSILON + np.where(np.isfinite(rounding), rounding, EPSILON * np.abs(np.nan_to_num(values)))
