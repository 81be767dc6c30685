"""p by sampling: in three or more variables, or where quadrature fails."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prmlfig import threads
from prmlfig.laplace import budgets
from prmlfig.laplace.reference.base import REUSABLE, Reference, total_variation
from prmlfig.laplace.reference.sampler import MOST_HIDDEN, standard_error
from prmlfig.laplace.reference.summary import Summary, from_sample, weighted_quantiles
from prmlfig.laplace.scores import SCORES, Check
from prmlfig.numerics import Array
from prmlfig.numerics.distribution import Distribution
from prmlfig.numerics.gaussian import Gaussian, enclosing_radius
from prmlfig.numerics.importance import effective_size, has_mean, sample_distance
from prmlfig.numerics.prediction import NORMAL_QUANTILES
from prmlfig.numerics.regions import enclosing_levels, inside

KL_NOISE = 0.06  # an error in KL that is too small to matter, whatever KL is
HIDDEN = "rounding error hides f where it still has mass"
SUSPICIOUS = 0.01  # a draw with this share of all the weight has found something that the proposal lacks


class SamplingReference(Reference):
    @property
    def log_z(self) -> float | None:
        if self.doubt or not self.sampled.is_trusted:
            return None
        return self.sampled.sample.log_z - (self.control.log_z if self.control else 0)

    @property
    def suspects(self) -> Array:
        sample = self.sampled.sample
        heaviest = np.argsort(-sample.weights)[:2]
        return np.vstack([self.sampled.highest, sample.points[heaviest[sample.weights[heaviest] > SUSPICIOUS]]])

    @property
    def may_diverge(self) -> bool:
        return bool(self.sampled.doubt)

    def summary(self, axis: int) -> Summary:
        sample, transform = self.sampled.sample, self.target.variables[axis].transform
        u = sample.points[:, axis]
        summary = from_sample(transform.to_x(u), sample.weights)
        if not self.control or self.domain.is_window:
            return summary
        # The draws miss q's quantiles by as much as they miss p's.
        exact = self.frame.mean[axis] + NORMAL_QUANTILES * self.frame.sd[axis]
        quantiles = weighted_quantiles(u, sample.weights) - (weighted_quantiles(u, self.control.weights) - exact)
        return summary._replace(quantiles=transform.to_x(np.clip(np.sort(quantiles), *self.box[:, axis])))

    def share_in(self, box: Array) -> float:
        return float(self.sampled.sample.weights @ inside(self.sampled.sample.points, box))

    def levels(self, shares: Sequence[float], q: Distribution | None, is_in_u: bool) -> Array:
        sample = self.draws_of(q) if q else self.sampled.sample
        logs = q.log_pdf(sample.points) if q else sample.log_f
        stretch = 0 if is_in_u else self.target.log_jacobian(self.target.to_x(sample.points))
        return enclosing_levels(np.nan_to_num(logs - stretch, nan=-1e300), sample.weights, shares)

    def bulk(self) -> Array | None:
        """It leaves out 0.3% of p on each side."""
        if self.log_z is None:
            return None
        sample = self.sampled.sample
        some = slice(None, None, 1 + len(sample.points) // 10_000)
        return np.quantile(
            sample.points[some], [0.003, 0.997], axis=0, weights=sample.weights[some], method="inverted_cdf"
        )

    def score(self, q: Distribution) -> Check:
        sample, log_z = self.sampled.sample, self.log_z
        outside = self._mass_outside(q)
        log_q_mass = np.log1p(-outside) if self.domain.is_window else 0.0
        check = Check("importance_sampling", self.domain.name, q_mass_outside=outside)
        if not (sample.log_z > -np.inf and outside < 1 - 1e-6):
            return check.without("no draw fell inside the domain")
        check = replace(check, pareto_k=sample.pareto_k, effective_samples=sample.effective)
        if log_z is None:
            why = f"p is too hard to sample ({sample.effective:.0f} of {len(sample.points):,} draws were effective)"
            why = HIDDEN if self.sampled.hidden > MOST_HIDDEN else why
            return replace(
                check.without(self.doubt or self.sampled.doubt or why),
                total_variation_at_least=self._least_distance(q, log_q_mass),
            )

        weights, live, control = sample.weights, sample.weights > 0, self.control
        log_p, log_q = sample.log_f - log_z, q.log_pdf(sample.points) - log_q_mass
        is_central = self.frame.radius_squared(sample.points) < enclosing_radius(0.95, len(q.mean)) ** 2
        (mean, covariance), central, error = sample.moments(weights), weights @ is_central, self.sampled.error
        if control:
            drawn_mean, drawn_covariance = sample.moments(control.weights)
            mean, covariance = (
                mean + (self.frame.mean - drawn_mean),
                covariance + (self.frame.covariance - drawn_covariance),
            )
            central += 0.95 - control.weights @ is_central
            error = standard_error(weights, control.weights) + self.sampled.hidden + 1e-14 * abs(log_z)
        check = replace(
            check,
            log_z=log_z,
            log_z_error=error,
            kl=max(0.0, float(weights[live] @ (log_p - log_q)[live])),
            total_variation=total_variation(weights, log_p, log_q),
            mean=mean,
            covariance=covariance,
            mass_in_95=min(1.0, float(central)) if q is self.frame else None,
        )
        radii = self.frame.radius_squared(sample.points)
        if not has_mean(weights, np.sqrt(radii)):
            check = check.without("p's tails are too heavy, or too thinly sampled, to estimate a mean", "mean")
        if not has_mean(weights, radii):
            check = check.without(
                "p's tails are too heavy, or too thinly sampled, to estimate a variance", "covariance", "kl"
            )
        terms = weights[live] * ((log_p - log_q)[live] - (check.kl or 0))
        if check.kl and 3 * (np.linalg.norm(terms) + np.abs(terms).max()) > max(0.12 * check.kl, KL_NOISE):
            check = check.without(
                "p's tails are too heavy, or too thinly sampled, to estimate KL to within a tenth", "kl"
            )
        return check

    def marginal_distances(self, q: Distribution) -> Array:
        p, other = self.sampled.sample, self.sample_of(q)
        columns = list(zip(p.points.T, other.points.T))
        return np.array(threads.each(lambda ab: sample_distance(ab[0], p.weights, ab[1], other.weights), columns))

    def _mass_outside(self, q: Distribution) -> float:
        """q's mass where f is zero or undefined."""
        sample, log_proposal = self.sampled.sample, self.sampled.log_proposal
        weights = np.nan_to_num(np.exp(q.log_pdf(sample.points) - log_proposal), nan=0, posinf=0)
        if effective_size(weights) > REUSABLE * len(weights):
            return float(weights @ (sample.log_f == -np.inf) / weights.sum())
        return float(np.mean(self._seen_by(q)[1] == -np.inf))

    def _seen_by(self, q: Distribution) -> tuple[Array, Array]:
        """Draws from q, and ln f there."""
        points = q.draw(min(10_000, budgets.PILOT.points(self.target.cost)), np.random.default_rng(self.target.seed))
        log_f = self.bounded.log_f(points)
        return points, np.where(np.isfinite(log_f), log_f, -np.inf)

    def _least_distance(self, q: Distribution, log_q_mass: float) -> float:
        """Total variation is 1 − E_q[min(1, f/Zq)], which too small a Z can only make smaller."""
        points, log_f = self._seen_by(q)
        ratios = log_f - self.sampled.log_z_at_least - q.log_pdf(points) + log_q_mass
        overlap = np.exp(np.minimum(np.nan_to_num(ratios, nan=-np.inf), 0) - log_q_mass)
        return float(np.clip(1 - overlap.mean() - 3 * (overlap.std() / np.sqrt(len(points)) + 1 / len(points)), 0, 1))


class Withheld(SamplingReference):
    """A p that is not measured at all, for the reason in `doubt`."""

    may_diverge = False

    def score(self, q: Distribution) -> Check:
        return Check("none", self.domain.name).without(self.doubt, *SCORES)

    def distance_around_own_mode(self, q: Gaussian) -> float | None:
        return None
