"""A basis's regression at any α, with all else as it was fitted (PRML 3.5)."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
lazy from scipy.optimize import brentq

from prmlfig.kernels.designs import Covariance
from prmlfig.kernels.posterior import Posterior
from prmlfig.numerics import Array

RESOLVED = 1e-10  # of the largest singular value: if √α is less, rounding decides the weights
MARGIN = 6.0  # in ln α: this far beyond an eigenvalue, its direction is within ¼% of all or nothing
ABOVE_PEAK = 3.5  # in ln α: the evidence falls much faster on this side
POINTS = 601  # of a curve against ln α


@dataclass(frozen=True)
class Ridge:
    """Φ/noise = U·diag(s)·Vᵀ, so that s² are the eigenvalues of βΦᵀΦ (PRML 3.87)."""

    basis: Covariance  # with α = 1
    noise: Array  # its sd on each row
    u: Array
    s: Array
    vt: Array

    @classmethod
    def of(cls, posterior: Posterior) -> Self:
        basis = Covariance(posterior.evidence.prior, posterior.parts.covariance.values)
        u, s, vt = np.linalg.svd(basis.features(posterior.evidence.data.x) / posterior.noise[:, None], False)
        return cls(basis, posterior.noise, u, s, vt)

    @property
    def least_log_alpha(self) -> float:
        return 2 * float(np.log(RESOLVED * (self.s[0] or 1)))

    def log_alphas(self, targets: Array) -> Array:
        """From where the prior no longer holds the weights back, to where it holds them all at 0."""
        s = self.s.clip(min=np.exp(self.least_log_alpha / 2))
        sizes: Array = abs(self.project(targets)).clip(min=1) / s
        low = max(-2 * np.log(sizes.max()) - MARGIN, self.least_log_alpha)
        return np.linspace(low, 2 * np.log(s[0]) + MARGIN, POINTS)

    def project(self, targets: Array) -> Array:
        """Uᵀt/noise; for several data sets, a row each."""
        projected: Array = targets / self.noise @ self.u
        return projected

    def gains(self, log_alphas: Array) -> Array:
        """s/(α + s²), a row for each α."""
        gains: Array = self.s / np.add.outer(np.exp(log_alphas), self.s**2)
        return gains

    def weights(self, targets: Array, log_alphas: Array) -> Array:
        """m = V·diag(gains)·Uᵀt/noise (PRML 3.53), a row for each α or each data set."""
        weights: Array = self.gains(log_alphas) * self.project(targets) @ self.vt
        return weights


class Path(NamedTuple):
    """A row for each α."""

    log_alphas: Array
    log_evidence: Array
    gamma: Array  # Σ s²/(α + s²), the number of well-determined weights (PRML 3.91)
    penalty: Array  # α mᵀm
    weights: Array


class Regularisation(NamedTuple):
    whole: Path
    near: Path  # the peak; or without one, the whole again
    peak: Path | None  # one row


def regularisation(ridge: Ridge, posterior: Posterior) -> Regularisation:
    """The slope of ln evidence in ln α is (γ − α mᵀm)/2 (PRML 3.92)."""
    data = posterior.evidence.data
    targets = data.y - posterior.prior_mean(data.columns, len(data)).mean

    def slope(log_alpha: float) -> float:
        here = _path(ridge, targets, np.array([log_alpha]))
        return float(here.gamma[0] - here.penalty[0]) / 2

    whole = _path(ridge, targets, ridge.log_alphas(targets))
    best = int(whole.log_evidence.argmax())
    low, high = whole.log_alphas[[max(best - 1, 0), min(best + 1, POINTS - 1)]]
    if not slope(low) > 0 > slope(high):
        return Regularisation(whole, whole, None)
    peak = brentq(slope, low, high)
    near = np.linspace(max(peak - MARGIN, ridge.least_log_alpha), peak + ABOVE_PEAK, POINTS)
    return Regularisation(whole, _path(ridge, targets, near), _path(ridge, targets, np.array([peak])))


def _path(ridge: Ridge, targets: Array, log_alphas: Array) -> Path:
    """In U's directions, t/noise has variances 1 + s²/α; in all others, 1."""
    projected, weights = ridge.project(targets), ridge.weights(targets, log_alphas)
    unexplained: Array = targets / ridge.noise - ridge.u @ projected
    ratios: Array = np.outer(np.exp(-log_alphas), ridge.s**2)
    terms: Array = projected**2 / (1 + ratios) + np.log1p(ratios)
    constant = unexplained @ unexplained + np.log(2 * np.pi * ridge.noise**2).sum()
    gamma, penalty = ridge.gains(log_alphas) @ ridge.s, np.exp(log_alphas) * (weights**2).sum(axis=1)
    return Path(log_alphas, -(terms.sum(axis=1) + constant) / 2, gamma, penalty, weights)
