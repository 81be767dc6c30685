"""The operations that every formula comes down to, each with its first and second derivatives."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
lazy from scipy import special

from prmlfig.numerics import Array

FAR_TAIL = -100  # below this, x + hazard cancels, and its asymptotic series is exact to rounding
STIRLING_FROM = 25  # above this, four terms of Stirling's series are exact to rounding
FEW_VALUES = 100_000  # so many calls of math.lgamma take a tenth as long as importing scipy.special
WHOLE = 1e-9  # of its size: a count that was computed may be this far from a whole number

type Partials = tuple[tuple[Any, ...], dict[tuple[int, int], Any]]


@dataclass(frozen=True)
class Primitive:
    """`partials(y, *args)` gives ∂y/∂argᵢ and the non-zero ∂²y/∂argᵢ∂argⱼ (i ≤ j); None if y is piecewise constant."""

    value: Callable[..., Any]
    partials: Callable[..., Partials] | None = None


@np.errstate(invalid="raise")  # quicker than a `with` for each call
def _strict_product(a: Any, b: Any) -> Any:
    return np.multiply(a, b)


def times(a: Any, b: Any) -> Any:
    """a·b with 0·∞ = 0, as in 0·ln 0."""
    if isinstance(b, float) and 0 < abs(b) < math.inf:
        return a * b
    try:
        return _strict_product(a, b)
    except FloatingPointError:
        return np.where((a == 0) & np.isinf(b) | np.isinf(a) & (b == 0), 0.0, np.multiply(a, b))


def _divide(a: Any, b: Any) -> Any:
    """a/0 is undefined. As ∞ it would meet the rule above, and make (1/ξ)·ln(1 + ξ) zero at ξ = 0."""
    divisor = b if np.all(b) else np.where(b == 0, np.nan, b)
    return np.divide(a, divisor)


def _unary(value: Callable[[Array], Any], derivatives: Callable[[Array, Array], tuple[Any, Any]]) -> Primitive:
    def partials(y: Array, x: Array) -> Partials:
        first, second = derivatives(y, x)
        return (first,), {(0, 0): second}

    return Primitive(value, partials)


COMPARISONS: dict[str, Callable[[Array, Array], Any]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


def _comparison(test: Callable[[Array, Array], Any]) -> Primitive:
    return Primitive(lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, 1.0 * test(a, b)))


def _sign(x: Array) -> Array:
    return np.where(x < 0, -1.0, 1.0)


def _log_abs1p(x: Array) -> Any:
    """ln|1 + x|."""
    reflected = np.maximum(x, -2 - x)
    return np.log1p(reflected)


def sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def _log_sigmoid(x: Any) -> Any:
    """min(x, 0) − ln(1 + e), with e = exp(−|x|). Adding back what 1 + e rounds off is quicker than log1p."""
    odds = np.exp(-abs(x))
    total = 1 + odds
    odds -= total - 1
    odds += np.log(total)
    return np.minimum(x, 0) - odds


def _log_sigmoid_derivatives(_: Array, x: Array) -> tuple[Any, Any]:
    """σ(−x) and −σ(x) σ(−x), with all their digits."""
    odds = np.exp(x)
    first = 1 / (1 + odds)
    return first, first / (-1 - 1 / odds)


def _normal_density(x: Array) -> Any:
    exponent = -x * x / 2
    return np.exp(exponent) / math.sqrt(2 * math.pi)


def _log_ndtr_derivatives(_: Array, x: Array) -> tuple[Any, Any]:
    hazard = math.sqrt(2 / math.pi) / special.erfcx(-x / math.sqrt(2))
    return hazard, np.where(x < FAR_TAIL, np.polyval([50, -6, 1, -1], 1 / (x * x)), -hazard * (x + hazard))


def _lgamma(x: Array) -> Any:
    return np.where(x < 0, np.nan, special.gammaln(x))


def lgamma_of_data(x: Array) -> Any:
    """Counts have few distinct values, which take far less time than importing scipy.special."""
    distinct, places = np.unique(x, return_inverse=True)
    if len(distinct) > FEW_VALUES or not ((distinct > 0) & (distinct < 1 / np.finfo(float).eps)).all():
        return _lgamma(x)
    return np.array([math.lgamma(value) for value in distinct])[places]


def _trigamma(x: Array) -> Any:
    return special.zeta(2, np.where(x < 0, np.nan, x))  # on negative x it takes −x steps


_STIRLING = np.array([-1 / 1680, 1 / 1260, -1 / 360, 1 / 12])  # of x⁻⁷, x⁻⁵, x⁻³, x⁻¹
_ORDERS = np.array([7, 5, 3, 1])


def _stirling(x: Array) -> Any:
    """What Stirling's formula leaves over: ln Γ(x) − (x − ½) ln x + x − ½ ln 2π."""
    return _by_size(
        x,
        lambda x: _lgamma(x) - (x - 0.5) * np.log(x) + x - math.log(2 * math.pi) / 2,
        lambda x: np.polyval(_STIRLING, 1 / (x * x)) / x,
    )


def _stirling_derivatives(_: Array, x: Array) -> tuple[Any, Any]:
    first = _by_size(
        x,
        lambda x: special.digamma(x) - np.log(x) + 0.5 / x,
        lambda x: -np.polyval(_STIRLING * _ORDERS, 1 / (x * x)) / (x * x),
    )
    second = _by_size(
        x,
        lambda x: _trigamma(x) - 1 / x - 0.5 / (x * x),
        lambda x: np.polyval(_STIRLING * _ORDERS * (_ORDERS + 1), 1 / (x * x)) / (x * x * x),
    )
    return first, second


def _by_size(x: Array, directly: Callable[[Array], Any], by_series: Callable[[Array], Any]) -> Array:
    x = np.asarray(x)
    values, is_small = np.asarray(by_series(x)), x <= STIRLING_FROM
    values[is_small] = directly(x[is_small])
    return values


def _power_partials(y: Array, a: Array, b: Array) -> Partials:
    if np.ndim(b) == 0:  # a constant, so no logarithm is needed
        return (times(b, a ** (b - 1)), 0.0), {(0, 0): 2.0 if b == 2 else times(b * (b - 1), a ** (b - 2))}
    log, lower = np.log(a), a ** (b - 1)
    return (times(b, lower), times(y, log)), {
        (0, 0): times(b * (b - 1), a ** (b - 2)),
        (0, 1): times(lower, 1 + b * log),
        (1, 1): times(y, log * log),
    }


# scipy's functions are wrapped in lambdas, so that it is imported only when a formula calls one.
PRIMITIVES: dict[str, Primitive] = {
    "add": Primitive(lambda *terms: reduce(np.add, terms), lambda y, *terms: ((1.0,) * len(terms), {})),
    "neg": Primitive(np.negative, lambda y, x: ((-1.0,), {})),
    "mul": Primitive(times, lambda y, a, b: ((b, a), {(0, 1): 1.0})),
    "div": Primitive(_divide, lambda y, a, b: ((1 / b, -y / b), {(0, 1): -1 / b / b, (1, 1): 2 * y / b / b})),
    "pow": Primitive(np.power, _power_partials),
    "max": Primitive(np.maximum, lambda y, a, b: ((1.0 * (a >= b), 1.0 * (a < b)), {})),
    "abs": Primitive(np.abs, lambda y, x: ((_sign(x),), {})),
    "exp": _unary(np.exp, lambda y, x: (y, y)),
    "expm1": _unary(np.expm1, lambda y, x: (np.exp(x), np.exp(x))),
    "log": _unary(np.log, lambda y, x: (1 / x, -1 / (x * x))),
    "log1p": _unary(np.log1p, lambda y, x: (1 / (1 + x), -1 / (1 + x) ** 2)),
    "log_abs1p": _unary(_log_abs1p, lambda y, x: (1 / (1 + x), -1 / (1 + x) ** 2)),
    "sin": _unary(np.sin, lambda y, x: (np.cos(x), -y)),
    "cos": _unary(np.cos, lambda y, x: (-np.sin(x), -y)),
    "tan": _unary(np.tan, lambda y, x: (1 + y * y, 2 * y * (1 + y * y))),
    "asin": _unary(np.arcsin, lambda y, x: ((1 - x * x) ** -0.5, x * (1 - x * x) ** -1.5)),
    "atan": _unary(np.arctan, lambda y, x: (1 / (1 + x * x), -2 * x / (1 + x * x) ** 2)),
    "tanh": _unary(np.tanh, lambda y, x: (np.cosh(x) ** -2, -2 * y * np.cosh(x) ** -2)),
    "sigmoid": _unary(sigmoid, lambda y, x: (y * sigmoid(-x), -y * sigmoid(-x) * np.tanh(x / 2))),
    "log_sigmoid": _unary(_log_sigmoid, _log_sigmoid_derivatives),
    "erf": _unary(
        lambda x: special.erf(x),
        lambda y, x: (2 / math.sqrt(math.pi) * np.exp(-x * x), -4 / math.sqrt(math.pi) * x * np.exp(-x * x)),
    ),
    "ndtr": _unary(lambda x: special.ndtr(x), lambda y, x: (_normal_density(x), -x * _normal_density(x))),
    "log_ndtr": _unary(lambda x: special.log_ndtr(x), _log_ndtr_derivatives),
    "lgamma": _unary(_lgamma, lambda y, x: (special.digamma(x), _trigamma(x))),
    "stirling": _unary(_stirling, _stirling_derivatives),
    "sign": Primitive(_sign),
    "if_positive": Primitive(lambda x: np.where(x > 0, 0.0, np.nan)),
    "if_not_negative": Primitive(lambda x: np.where(x >= 0, 0.0, np.nan)),
    "is_whole": Primitive(lambda x: 1.0 * (np.abs(x - np.rint(x)) <= WHOLE * (1 + np.abs(x)))),
    **{mark: _comparison(test) for mark, test in COMPARISONS.items()},
    "if_nonzero": Primitive(lambda x: np.where(x == 0, -np.inf, 0.0)),
}
