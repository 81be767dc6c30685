"""Basis functions. Each takes x as a column and gives one column for each function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from prmlfig.numerics import Array


@dataclass(frozen=True)
class Layout:
    """How many functions there are, and where."""

    n: int
    span: tuple[float, float]
    given_centres: tuple[float, ...] | None = None

    @property
    def centres(self) -> Array:
        """Evenly spaced, ends included; a single one sits mid-range."""
        if self.given_centres:
            return np.array(self.given_centres)
        return np.linspace(*self.span, self.n) if self.n > 1 else np.array([np.mean(self.span)])


def polynomial(x: Array, layout: Layout) -> Array:
    """φᵢ(x) = xⁱ for i = 1 … n."""
    return np.cumprod(np.broadcast_to(x, (len(x), layout.n)), axis=1)


def gaussian(x: Array, layout: Layout, sigma: float, normalized: bool) -> Array:
    """φᵢ(x) = exp(−(x − μᵢ)²/2σ²), over √(2π)σ if normalised."""
    return np.asarray(
        np.exp(-0.5 * ((x - layout.centres) / sigma) ** 2) / (np.sqrt(2 * np.pi) * sigma if normalized else 1)
    )


def sigmoid(x: Array, layout: Layout, slope: float) -> Array:
    """φᵢ(x) = 1/(1 + exp(−a(x − μᵢ)))."""
    return np.asarray(np.exp(-np.logaddexp(0, -slope * (x - layout.centres))))


def fourier(x: Array, layout: Layout, period: float | None) -> Array:
    """cos ωx, sin ωx, cos 2ωx, sin 2ωx, … with ω = 2π/period; by default the range is one period."""
    index = np.arange(layout.n)
    phase = 2 * np.pi * (index // 2 + 1) * x / (period or layout.span[1] - layout.span[0])
    return np.asarray(np.where(index % 2, np.sin(phase), np.cos(phase)))


@dataclass(frozen=True)
class Family:
    title: str
    function: Callable[..., Array]
    parameters: dict[str, Any]  # with their defaults
    has_centres: bool = False
    xprime: float = 0.5  # the default x′, as a share of the range


BASES = {
    "polynomial": Family("Polynomial", polynomial, {}, xprime=0.25),
    "gaussian": Family("Gaussian", gaussian, {"sigma": 0.2, "normalized": True}, has_centres=True),
    "sigmoid": Family("Sigmoid", sigmoid, {"slope": 10.0}, has_centres=True),
    "fourier": Family("Fourier", fourier, {"period": None}),
}
