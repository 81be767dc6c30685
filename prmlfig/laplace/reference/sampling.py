"""p in three or more variables, by seeded importance sampling."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.reference.base import Reference
from prmlfig.laplace.scores import Check
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian, enclosing_radius
from prmlfig.numerics.regions import inside

TRUSTED_K = 0.7  # above it, weighted averages converge too slowly to be of use
TRUSTED_ERROR = 0.05
CLOSE = 0.1  # the total variation below which q's own sampling error is taken off p's


class Component(NamedTuple):
    """A share of the proposal: a Student t with `df` degrees, or a Gaussian where that is infinite."""

    share: float
    shape: Gaussian
    df: float

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        z = rng.standard_normal((count, len(self.shape.mean)))
        if self.df < np.inf:
            z /= np.sqrt(rng.chisquare(self.df, (count, 1)) / self.df)
        return self.shape.to_u(z)

    def log_pdf(self, points: Array) -> Array:
        nu, half = self.df, len(self.shape.mean) / 2
        if nu == np.inf:
            return self.shape.log_pdf(points)
        constant = math.lgamma(nu / 2 + half) - math.lgamma(nu / 2) - half * math.log(nu * math.pi)
        return constant - self.shape.log_volume - (nu / 2 + half) * np.log1p(self.shape.radius_squared(points) / nu)


class Draws(NamedTuple):
    points: Array
    log_f: Array
    log_proposal: Array

    @property
    def weights(self) -> Array:
        logs = self.log_f - self.log_proposal
        weights = np.exp(logs - logs.max())
        return np.asarray(weights / weights.sum())

    @property
    def effective(self) -> float:
        return float(1 / (self.weights**2).sum())

    def moments(self) -> tuple[Array, Array]:
        weights = self.weights
        mean = weights @ self.points
        return mean, (weights * (self.points - mean).T) @ (self.points - mean)

    def of(self, q: Gaussian) -> "Draws":
        """The same points, weighted for q."""
        return self._replace(log_f=q.log_pdf(self.points))

    def within(self, box: Array) -> "Draws":
        return self._replace(log_f=np.where(inside(self.points, box), self.log_f, -np.inf))

    def control(self, q: Gaussian) -> "Draws | None":
        """If p is close to q, the draws miss both in the same way, and by how much they miss q is known."""
        control = self.of(q)
        return control if np.abs(self.weights - control.weights).sum() / 2 < CLOSE else None

    @property
    def log_z(self) -> float:
        return float(np.logaddexp.reduce(self.log_f - self.log_proposal) - np.log(len(self.points)))


class SamplingReference(Reference):
    def diverges(self) -> bool:
        """Whether f falls no faster than 1/r along some ray, or than 1/r^M in most directions."""
        q, rng = self.frame, np.random.default_rng(0)
        random = rng.standard_normal((16, len(q.mean))) @ q.cholesky.T
        rays = np.concatenate([np.diag(q.sd), -np.diag(q.sd), random])
        # The highest of several points, so that a periodic f is not caught in a trough.
        spread = 1 + rng.random((budgets.TAIL_PROBES.points(self.target.cost * len(rays)), 1, 1))

        def highest(distance: float) -> Array:
            points = (q.mean + distance * spread * rays).reshape(-1, len(q.mean))
            return np.asarray(self.target.sure_log_f(points).reshape(-1, len(rays)).max(axis=0) + self.modes[0].energy)

        near, far = highest(1e5), highest(1e11)
        decay = np.where(far > -30 - len(q.mean) * np.log(1e11), (near - far) / np.log(1e6), np.inf)
        return bool(((decay < 1.01) & (far > -60)).any() or np.median(decay[-16:]) < len(q.mean) + 0.01)

    @cached_property
    def draws(self) -> Draws:
        """From Gaussians and Student t's on each peak, and a t fitted to pilot runs, which takes up any skew."""
        rng = np.random.default_rng(0)
        count = (budgets.DRAWS if self.target.dimensions <= 12 else budgets.DRAWS_IN_MANY_VARIABLES).points(
            self.target.cost
        )
        masses = np.exp([peak.log_z - max(other.log_z for other in self.modes) for peak in self.modes])
        masses[0] = max(masses[0], 0.2)
        base = [
            Component(share * mass / masses.sum(), peak.gaussian, df)
            for peak, mass in zip(self.modes, masses)
            for share, df in ((0.55, np.inf), (0.35, 5.0), (0.1, 1.0))
            if mass > 1e-3
        ]
        few = budgets.DRAWS_WITH_CONTROL.points(self.target.cost)
        if few < count / 2 and (draws := self._draw(base, few, rng)).control(self.frame):
            return draws
        proposal = base
        for _ in range(3):
            pilot = self._draw(proposal, count // 8, rng)
            if not 3 * len(self.box[0]) < pilot.effective < 0.7 * len(pilot.points):
                break
            mean, covariance = pilot.moments()
            widened = covariance + 0.01 * self.frame.covariance + 1e-12 * np.diag(np.diag(covariance))
            proposal = [*base, Component(1.5, Gaussian(mean, np.linalg.cholesky(widened)), 6.0)]
        return self._draw(proposal, count, rng)

    def _draw(self, proposal: list[Component], count: int, rng: np.random.Generator) -> Draws:
        total = sum(part.share for part in proposal)
        counts = [math.ceil(count * part.share / total) for part in proposal]
        points = np.concatenate([part.draw(n, rng) for part, n in zip(proposal, counts)])
        terms = [np.log(n / len(points)) + part.log_pdf(points) for part, n in zip(proposal, counts)]
        log_f = self.target.log_f(points)
        return Draws(points, np.where(np.isfinite(log_f), log_f, -np.inf), np.logaddexp.reduce(terms)).within(self.box)

    def bulk(self) -> Array | None:
        """A box that leaves out 0.3% of p on each side, within reason; None if too few draws count."""
        draws, q = self.draws, self.frame
        if not draws.effective > 1000:
            return None
        some = slice(None, None, 4)
        box = np.quantile(
            draws.points[some], [0.003, 0.997], axis=0, weights=draws.weights[some], method="inverted_cdf"
        )
        return np.asarray(np.clip(box, q.mean - 12 * q.sd, q.mean + 12 * q.sd))

    def score(self, q: Gaussian) -> Check:
        draws = self.draws
        weights, count = draws.weights, len(draws.points)
        of_q, radii = draws.of(q), q.radius_squared(draws.points)
        q_weights = of_q.weights
        outside = float(q_weights[draws.log_f == -np.inf].sum())
        if not (np.isfinite(weights).all() and outside < 1 - 1e-6):
            return Check("importance_sampling", self.domain).without("no draw fell inside the domain")
        if self.domain == "window":
            q_weights = of_q.within(self.box).weights
        is_central = radii < enclosing_radius(0.95, len(q.mean)) ** 2
        log_z, (mean, covariance), central = draws.log_z, draws.moments(), float(weights[is_central].sum())
        error, k = float(np.sqrt(count) * weights.std()), pareto_k(weights)
        if control := draws.control(q):
            drawn_mean, drawn_covariance = control.moments()
            log_z, error = log_z - control.log_z, float(np.linalg.norm(weights - control.weights))
            mean, covariance = mean + (q.mean - drawn_mean), covariance + (q.covariance - drawn_covariance)
            central = min(1.0, central + 0.95 - float(control.weights[is_central].sum()))
        check = Check(
            "importance_sampling",
            self.domain,
            log_z=log_z,
            log_z_error=error,
            kl=_kl(weights, draws.log_f - log_z - of_q.log_f, q_weights),
            total_variation=min(1.0, float(np.abs(weights - q_weights).sum() / 2)),
            mean=mean,
            covariance=covariance,
            mass_in_95=central,
            q_mass_outside=outside,
            pareto_k=k,
            effective_samples=draws.effective,
        )
        if k > TRUSTED_K or error > TRUSTED_ERROR:
            effective = f"{draws.effective:.0f} of {count} draws effective"
            return check.without(f"p is too unlike q to sample from (Pareto k = {k:.2f}, {effective})")
        if pareto_k(weights * np.sqrt(radii)) > TRUSTED_K:
            check = check.without("p's tails are too heavy to estimate a mean", "mean")
        if pareto_k(weights * radii) > TRUSTED_K:
            check = check.without("p's tails are too heavy to estimate a variance", "covariance", "kl")
        return check


def _kl(weights: Array, log_ratio: Array, q_weights: Array) -> float:
    """Σ w ln(w/w_q). With both sets of weights normalised it is never negative, and exactly 0 where p = q."""
    heaviest = np.argmax(weights * q_weights)
    log_ratio = log_ratio - log_ratio[heaviest] + np.log(weights[heaviest] / q_weights[heaviest])
    return max(0.0, float(weights[weights > 0] @ log_ratio[weights > 0]))


def pareto_k(weights: Array) -> float:
    """The shape of a generalised Pareto fit to the largest weights (Zhang and Stephens, 2009). k ≥ 1: no mean."""
    largest = np.sort(weights)[-int(3 * np.sqrt(len(weights))) :]
    if largest[-1] < 3 * largest[0]:  # no tail to speak of, and a fit would only see noise
        return 0.0
    excess = (largest[1:] - largest[0]) / largest[-1] + 1e-300
    grid = 30 + int(np.sqrt(len(excess)))
    thetas = 1 / excess[-1] + (1 - np.sqrt(grid / (np.arange(grid) + 0.5))) / (3 * excess[len(excess) // 4])
    shapes = np.log1p(-thetas[:, None] * excess).mean(axis=1)
    likelihood = len(excess) * (np.log(-thetas / shapes) - shapes - 1)
    theta = np.average(thetas, weights=np.exp(likelihood - likelihood.max()))
    return float(np.nan_to_num(np.log1p(-theta * excess).mean(), nan=99.0))
