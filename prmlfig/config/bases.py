"""The families of basis functions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prmlfig.numerics import Array

Parameters = dict[str, float | None]


def _polynomial(x: Array, n: int, _: Parameters) -> Array:
    """φᵢ(x) = xⁱ for i = 1 … n."""
    return np.cumprod(np.broadcast_to(x[:, None], (len(x), n)), axis=1)


def _fourier(x: Array, n: int, parameters: Parameters) -> Array:
    """cos ωx, sin ωx, cos 2ωx, sin 2ωx, … with ω = 2π/period and x counted from the origin."""
    index = np.arange(n)
    phase = 2 * np.pi * (index // 2 + 1) * (x[:, None] - (parameters["origin"] or 0)) / (parameters["period"] or 1)
    return np.asarray(np.where(index % 2, np.sin(phase), np.cos(phase)))


def _frequencies(n: int, parameters: Parameters) -> Array:
    """Standard normal, each twice: for a cosine and a sine. A larger n keeps those of a smaller."""
    return np.repeat(np.random.default_rng(int(parameters["seed"] or 0)).standard_normal((n + 1) // 2), 2)[:n]


@dataclass(frozen=True)
class Family:
    """`phi` is a function; or a formula in x, i, mu, n and the parameters, which can then be fitted."""

    title: str
    phi: str | Callable[[Array, int, Parameters], Array]
    parameters: Parameters  # with their defaults
    fitted: tuple[str, ...] = ()  # those that maximise the evidence, if there are data and they are not given
    has_centres: bool = False
    mu: Callable[[int, Parameters], Array] | None = None  # in place of centres
    xprime: float = 0.5  # the default x′, as a share of the range


BASES = {
    "polynomial": Family("Polynomial", _polynomial, {}, xprime=0.25),
    "gaussian": Family(
        "Gaussian",
        "rbf(x - mu, sigma)/(sqrt(2*pi)*sigma)^normalized",
        {"sigma": 0.2, "normalized": True},
        ("sigma",),
        has_centres=True,
    ),
    "sigmoid": Family("Sigmoid", "sigmoid(slope*(x - mu))", {"slope": 10.0}, ("slope",), has_centres=True),
    "fourier": Family("Fourier", _fourier, {"period": None, "origin": 0.0}),
    "random_fourier": Family(
        "Random Fourier",
        "sqrt(2/n)*cos(mu*x/sigma - (i - 1)*pi/2)",
        {"sigma": 0.2, "seed": 0},
        ("sigma",),
        mu=_frequencies,
    ),
}
