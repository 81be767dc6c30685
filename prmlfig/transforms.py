"""Changes of variable between the user's x and the u that is approximated."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from prmlfig.formula.graph import ZERO, Node, node, number
from prmlfig.numerics import Array
from prmlfig.numerics.regions import Polyline, clip_polyline


@dataclass(frozen=True)
class Transform:
    """u = x, on the support [low, high]."""

    low: float = -np.inf
    high: float = np.inf

    name: ClassVar[str] = "none"
    symbol: ClassVar[str] = ""  # as a figure writes it
    usual_support: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    has_long_tail: ClassVar[bool] = False  # a few standard deviations in u may be a great distance in x

    @property
    def unmet_need(self) -> str:
        """What the support lacks for this transform, if anything."""
        return ""

    def to_u(self, x: ArrayLike) -> Array:
        return np.asarray(x)

    def to_x(self, u: ArrayLike) -> Array:
        return np.asarray(u)

    def log_jacobian(self, x: ArrayLike) -> Array:
        """ln dx/du."""
        return np.zeros(np.shape(x))

    def spaced(self, ends: ArrayLike, count: int) -> Array:
        """Points from end to end that are evenly spaced in u."""
        first, last = self.to_u(ends)
        x = self.to_x(np.linspace(first, last, count))
        x[[0, -1]] = ends
        return x

    def as_formulas(self, u: Node) -> tuple[Node, Node]:
        """x and ln dx/du, in terms of u."""
        return u, ZERO


class Log(Transform):
    """u = ln(x − low)."""

    name, symbol, usual_support, has_long_tail = "log", "ln", (0.0, np.inf), True

    @property
    def unmet_need(self) -> str:
        return "" if np.isfinite(self.low) else "a finite lower bound"

    @np.errstate(all="ignore")
    def to_u(self, x: ArrayLike) -> Array:
        return np.asarray(np.log(np.asarray(x) - self.low))

    @np.errstate(all="ignore")
    def to_x(self, u: ArrayLike) -> Array:
        return np.asarray(self.low + np.exp(np.asarray(u)))

    def log_jacobian(self, x: ArrayLike) -> Array:
        return self.to_u(x)

    def as_formulas(self, u: Node) -> tuple[Node, Node]:
        return number(self.low) + node("exp", u), u


class Logit(Transform):
    """u = ln((x − low)/(high − x))."""

    name, symbol, usual_support = "logit", "logit", (0.0, 1.0)

    @property
    def unmet_need(self) -> str:
        return "" if np.isfinite([self.low, self.high]).all() else "two finite bounds"

    @np.errstate(all="ignore")
    def to_u(self, x: ArrayLike) -> Array:
        x = np.asarray(x)
        return np.asarray(np.log(x - self.low) - np.log(self.high - x))

    @np.errstate(all="ignore")
    def to_x(self, u: ArrayLike) -> Array:
        return np.asarray(self.low + (self.high - self.low) / (1 + np.exp(-np.asarray(u))))

    @np.errstate(all="ignore")
    def log_jacobian(self, x: ArrayLike) -> Array:
        x = np.asarray(x)
        return np.asarray(np.log(x - self.low) + np.log((self.high - x) / (self.high - self.low)))

    def as_formulas(self, u: Node) -> tuple[Node, Node]:
        rise = number(self.high - self.low) * node("sigmoid", u)
        return number(self.low) + rise, node("log", rise * node("sigmoid", -u))


TRANSFORMS = {transform.name: transform for transform in (Transform, Log, Logit)}


@dataclass(frozen=True)
class Scales:
    """A transform for each coordinate of points (..., M). With none at all, u = x."""

    transforms: tuple[Transform, ...] = ()

    def __bool__(self) -> bool:
        return any(transform.symbol for transform in self.transforms)

    def of(self, axis: int) -> Transform:
        return self.transforms[axis] if self.transforms else Transform()

    def to_u(self, x: Array) -> Array:
        return np.stack([self.of(i).to_u(x[..., i]) for i in range(x.shape[-1])], axis=-1)

    def to_x(self, u: Array) -> Array:
        return np.stack([self.of(i).to_x(u[..., i]) for i in range(u.shape[-1])], axis=-1)

    def log_jacobian(self, x: Array) -> Array:
        """ln |dx/du|."""
        return np.asarray(sum(self.of(i).log_jacobian(x[..., i]) for i in range(x.shape[-1])))

    def clip(self, points: Array, window: Array) -> Polyline:
        """The part within `window` of the line through `points` that is straight in u."""
        line = clip_polyline(self.to_u(points), self.to_u(window))
        return line._replace(points=self.to_x(line.points))


LINEAR = Scales()
