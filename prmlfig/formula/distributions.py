"""Log densities, named and ordered as in Stan, with what each argument may be."""

import math
from typing import NamedTuple


class Domain(NamedTuple):
    words: str
    test: str  # a formula in `value`; 0 where it is not allowed
    bounds: tuple[float, float] = (0.0, math.inf)


POSITIVE = Domain("positive", "value > 0")
NOT_NEGATIVE = Domain("zero or more", "value >= 0")
UNIT = Domain("between 0 and 1", "0 <= value <= 1", (0.0, 1.0))
BINARY = Domain("0 or 1", "(value == 0) + (value == 1)", (0.0, 1.0))
COUNT = Domain("a whole number, zero or more", "(value >= 0)*is_whole(value)")


class LogDensity(NamedTuple):
    parameters: str
    definition: str  # undefined where an argument that varies is out of its domain
    domains: dict[str, Domain]  # checked beforehand, for arguments that are data
    relations: tuple[str, ...] = ()  # likewise

    @property
    def bounds(self) -> tuple[tuple[float, float], ...]:
        """Of each argument's domain."""
        names = self.parameters.split(", ")
        return tuple(self.domains[name].bounds if name in self.domains else (-math.inf, math.inf) for name in names)


_CHOOSE = "lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)"
_SCALE = {"sigma": POSITIVE}
_TRIALS = {"k": COUNT, "n": COUNT}
_SHAPE_AND_RATE = {"x": POSITIVE, "alpha": POSITIVE, "beta": POSITIVE}
_EXPONENTIAL = {"x": NOT_NEGATIVE, "beta": POSITIVE}
_WEIBULL = {"x": NOT_NEGATIVE, "alpha": POSITIVE, "sigma": POSITIVE}

SYMMETRIC = ("normal_lpdf", "student_t_lpdf", "cauchy_lpdf", "double_exponential_lpdf")  # about mu
DISTRIBUTIONS = {
    "normal_lpdf": LogDensity("x, mu, sigma", "-0.5*((x - mu)/sigma)^2 - (log(sigma) + log(2*pi)/2)", _SCALE),
    "student_t_lpdf": LogDensity(
        "x, nu, mu, sigma",
        "lgamma((nu + 1)/2) - lgamma(nu/2) - log(nu*pi)/2 - log(sigma) - (nu + 1)/2*log1p(((x - mu)/sigma)^2/nu)",
        {"nu": POSITIVE, **_SCALE},
    ),
    "cauchy_lpdf": LogDensity("x, mu, sigma", "-log1p(((x - mu)/sigma)^2) - log(pi*sigma)", _SCALE),
    "double_exponential_lpdf": LogDensity("x, mu, sigma", "-abs(x - mu)/sigma - log(2*sigma)", _SCALE),
    "lognormal_lpdf": LogDensity("x, mu, sigma", "normal_lpdf(log(x), mu, sigma) - log(x)", {"x": POSITIVE, **_SCALE}),
    "exponential_lpdf": LogDensity("x, beta", "log(beta) - beta*x + if_not_negative(x)", _EXPONENTIAL),
    "gamma_lpdf": LogDensity(
        "x, alpha, beta",
        "alpha*log(beta) - lgamma(alpha) + (alpha - 1)*log(x) - beta*x",
        _SHAPE_AND_RATE | {"x": NOT_NEGATIVE},
    ),
    "inv_gamma_lpdf": LogDensity(
        "x, alpha, beta", "alpha*log(beta) - lgamma(alpha) - (alpha + 1)*log(x) - beta/x", _SHAPE_AND_RATE
    ),
    "weibull_lpdf": LogDensity(
        "x, alpha, sigma",
        "log(alpha) + (alpha - 1)*log(x) - alpha*log(sigma) + weibull_lccdf(x, alpha, sigma)",
        _WEIBULL,
    ),
    "beta_lpdf": LogDensity(
        "x, alpha, beta",
        "(alpha - 1)*log(x) + (beta - 1)*log(1 - x) - lbeta(alpha, beta)",
        _SHAPE_AND_RATE | {"x": UNIT},
    ),
    "uniform_lpdf": LogDensity(
        "x, lower, upper",
        "log(lower <= x <= upper) - log(upper - lower)",
        {},
        ("lower < upper", "lower <= x", "x <= upper"),
    ),
    "bernoulli_lpmf": LogDensity("k, p", "k*log(p) + (1 - k)*log(1 - p)", {"k": BINARY, "p": UNIT}),
    "bernoulli_logit_lpmf": LogDensity("k, alpha", "log_sigmoid((2*k - 1)*alpha)", {"k": BINARY}),
    "binomial_lpmf": LogDensity(
        "k, n, p", f"{_CHOOSE} + k*log(p) + (n - k)*log(1 - p)", _TRIALS | {"p": UNIT}, ("k <= n",)
    ),
    "binomial_logit_lpmf": LogDensity(
        "k, n, alpha", f"{_CHOOSE} + k*log_sigmoid(alpha) + (n - k)*log_sigmoid(-alpha)", _TRIALS, ("k <= n",)
    ),
    "poisson_lpmf": LogDensity(
        "k, lambda", "k*log(lambda) - lambda - lgamma(k + 1)", {"k": COUNT, "lambda": NOT_NEGATIVE}
    ),
    "neg_binomial_2_lpmf": LogDensity(
        "k, mu, phi",
        "lgamma(k + phi) - lgamma(phi) - lgamma(k + 1) + k*(log(mu) - log(phi)) - (k + phi)*log1p(mu/phi)",
        {"k": COUNT, "mu": POSITIVE, "phi": POSITIVE},
    ),
    "normal_lccdf": LogDensity("x, mu, sigma", "log_ndtr((mu - x)/(sigma + if_positive(sigma)))", _SCALE),
    "lognormal_lccdf": LogDensity("x, mu, sigma", "normal_lccdf(log(x), mu, sigma)", {"x": NOT_NEGATIVE, **_SCALE}),
    "exponential_lccdf": LogDensity("x, beta", "-beta*x + if_positive(beta) + if_not_negative(x)", _EXPONENTIAL),
    "weibull_lccdf": LogDensity("x, alpha, sigma", "-exp(alpha*(log(x) - log(sigma))) + if_positive(alpha)", _WEIBULL),
}
