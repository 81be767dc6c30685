"""Approximations other than Laplace's (PRML 10.1, 10.7). Each is a function of p, and a row of APPROXIMATIONS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from prmlfig.laplace.reference.base import Reference
from prmlfig.laplace.reference.tails import walls
from prmlfig.laplace.scores import Check
from prmlfig.laplace.target import Target
from prmlfig.laplace.variational import elbo, maximize_elbo, nodes
from prmlfig.numerics import Array
from prmlfig.numerics.distribution import Distribution
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.importance import log_sum_exp

MOST_STARTS = 3  # modes that the variational search starts from


class Built(NamedTuple):
    q: Distribution
    elbo: float | None = None


def _laplace(p: Reference, _: Check) -> Built | str:
    return Built(p.frame)


def _moments(_: Reference, check: Check) -> Built | str:
    """p's own mean and covariance: the Gaussian of least KL(p‖q)."""
    if check.mean is None or check.covariance is None:
        return check.reasons["covariance"]
    sd = np.sqrt(np.diag(check.covariance))
    variances, axes = np.linalg.eigh(check.covariance / np.outer(sd, sd))
    if not variances[0] > 1e-13:
        return "p's covariance is too nearly singular; centre the predictors"
    return Built(Gaussian.from_factor(check.mean, sd[:, None] * axes * np.sqrt(variances)))


def _variational(p: Reference, check: Check, is_diagonal: bool) -> Built | str:
    target = p.target
    if len(bounded := np.flatnonzero(np.isfinite(walls(target, p.modes, p.box)).any(axis=0))):
        if p.domain.is_window:
            return "p lives on a window, so KL(q‖p) is infinite for every Gaussian"
        name = target.variables[bounded[0]].name
        return f"{name} is bounded, so KL(q‖p) is infinite for every Gaussian; give it a `transform`"
    starts = [mode.gaussian for mode in sorted(p.modes, key=lambda mode: -mode.log_z)[:MOST_STARTS]]
    if isinstance(matched := _moments(p, check), Built) and isinstance(matched.q, Gaussian) and check.grade == "poor":
        starts.append(matched.q)
    q, value = max((maximize_elbo(target, start, is_diagonal) for start in starts), key=lambda found: found[1])
    if target.dimensions > 2:  # on the draws that chose q, it would look too good
        value = elbo(target, q.mean, q.cholesky, *nodes(target, target.seed + 1))
    if value == -np.inf:
        return "f is zero within any Gaussian's reach, so KL(q‖p) is infinite"
    return Built(q, value if p.log_z is None else min(value, p.log_z))


@dataclass(frozen=True)
class Skewed:
    """2 q(x) f(x)/(f(x) + f(2x₀ − x)), which is never worse than q (Pozza, Durante and Szabó, arXiv 2409.14167)."""

    base: Gaussian
    target: Target

    def _log_odds(self, points: Array) -> Array:
        flat = points.reshape(-1, points.shape[-1])
        here, mirrored = (np.fmax(self.target.log_f(x), -1e300) for x in (flat, 2 * self.base.mean - flat))
        return np.asarray(np.nan_to_num(here - mirrored).reshape(points.shape[:-1]))

    def log_pdf(self, points: Array) -> Array:
        log_chance: Array = -np.logaddexp(0, -self._log_odds(points))
        return np.asarray(np.log(2) + self.base.log_pdf(points) + log_chance)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Draw from q, and reflect each draw with the odds that f gives its mirror image."""
        points = self.base.draw(count, rng)
        is_kept = rng.logistic(size=count) < self._log_odds(points)
        return np.where(is_kept[:, None], points, 2 * self.base.mean - points)

    @cached_property
    def mean(self) -> Array:
        z, weights = nodes(self.target, self.target.seed)
        return self.base.to_u(weights * np.tanh(self._log_odds(self.base.to_u(z)) / 2) @ z)

    @property
    def covariance(self) -> Array:
        """Reflection leaves the second moment about the mode as it is."""
        return np.asarray(self.base.covariance - np.outer(*[self.mean - self.base.mean] * 2))


@dataclass(frozen=True)
class Mixture:
    shares: Array
    parts: list[Gaussian]

    def log_pdf(self, points: Array) -> Array:
        return log_sum_exp(
            np.array([np.log(share) + part.log_pdf(points) for share, part in zip(self.shares, self.parts)])
        )

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return rng.permutation(
            np.concatenate([part.draw(n, rng) for part, n in zip(self.parts, rng.multinomial(count, self.shares))])
        )

    @property
    def mean(self) -> Array:
        return np.asarray(self.shares @ [part.mean for part in self.parts])

    @property
    def covariance(self) -> Array:
        seconds = [part.covariance + np.outer(*[part.mean - self.mean] * 2) for part in self.parts]
        return np.asarray(np.tensordot(self.shares, seconds, 1))


def _skew(p: Reference, _: Check) -> Built | str:
    return Built(Skewed(p.frame, p.bounded))


def _mixture(p: Reference, _: Check) -> Built | str:
    """A Laplace Gaussian on each mode, weighted by its Laplace Z."""
    masses = np.exp(np.array([mode.log_z for mode in p.modes]) - max(mode.log_z for mode in p.modes))
    parts = [mode.gaussian for mode, mass in zip(p.modes, masses) if mass > 1e-12]
    return Built(parts[0] if len(parts) == 1 else Mixture(masses[masses > 1e-12] / masses[masses > 1e-12].sum(), parts))


# Each takes p and Laplace's scores against it, and gives a q or the reason why there is none.
APPROXIMATIONS: dict[str, Callable[[Reference, Check], Built | str]] = {
    "laplace": _laplace,
    "variational": partial(_variational, is_diagonal=False),
    "factorized": partial(_variational, is_diagonal=True),
    "moments": _moments,
    "skew": _skew,
    "mixture": _mixture,
}
