"""A search as the figures tell it: which steps to show, and how the methods compare."""

from dataclasses import dataclass, replace

import numpy as np

from prmlfig.core import Array
from prmlfig.core.gaussian import Gaussian
from prmlfig.core.laplace import Attempt, Fit
from prmlfig.core.search import Search, search
from prmlfig.core.steps import METHODS


@dataclass(frozen=True)
class Iterate:
    step: int
    u: Array
    energy: float
    gradient: Array
    hessian: Array
    q: Gaussian | None  # None while the Hessian is not positive definite

    def parabola(self, u: Array) -> Array:
        """E's Taylor polynomial E + gᵀd + ½ dᵀHd, with d the offset from this iterate."""
        offset = u - self.u
        return np.asarray(self.energy + offset @ self.gradient + ((offset @ self.hessian) * offset).sum(axis=-1) / 2)


def iterate(attempt: Attempt, step: int) -> Iterate:
    here = attempt.target.at(attempt.search.trace[step])
    q = Gaussian.from_precision(here.u, here.hessian) if here.curvature.definite else None
    return Iterate(step, here.u, here.energy, here.gradient, here.hessian, q)


def thinned(path: Array, window: Array, count: int) -> list[int]:
    """At most `count` steps, the first and last among them, spaced by how far the point moves in the window."""
    if len(path) <= count:
        return list(range(len(path)))
    moves = np.linalg.norm(np.diff(np.clip(path, *window), axis=0) / (window[1] - window[0]), axis=1)
    travelled = np.concatenate([[0], np.cumsum(moves + (0.1 * moves.mean() or 1))])
    order = np.arange(count)
    steps = np.searchsorted(travelled, np.linspace(0, travelled[-1], count))
    # Where one step covers several shares of the way, the frames that it does not need go to the next steps.
    return [int(step) for step in np.minimum(np.maximum.accumulate(steps - order), len(path) - count) + order]


@dataclass(frozen=True)
class Rival:
    search: Search
    errors: Array  # each iterate's distance from the mode, in q's standard deviations

    @property
    def outcome(self) -> str:
        end = self.search.end
        if self.errors[-1] < 1e-3:
            return "arrived"
        return "elsewhere" if end.energy < np.inf and end.stationary else "failed"


def rivals(fit: Fit) -> list[Rival]:
    """Every method from the same start."""
    own = fit.search
    searches = [
        own
        if method == own.method
        else search(fit.target, own.trace[0], replace(fit.optimizer, method=method), patience=60)
        for method in METHODS
    ]
    return [Rival(found, np.sqrt(fit.peaks[0].q.radius_squared(found.trace))) for found in searches]
