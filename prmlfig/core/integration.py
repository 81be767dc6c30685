"""The check in one or two variables, by quadrature."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prmlfig.core import Array
from prmlfig.core.check import Check
from prmlfig.core.gaussian import Gaussian, enclosing_radius
from prmlfig.core.peaks import Peak
from prmlfig.core.quadrature import SHELLS, Region
from prmlfig.core.surrogate import WORTHWHILE, Interpolant, interpolant
from prmlfig.core.target import Target, inside

TRUSTED = 3e-4  # the largest estimated relative error of a number that is reported
AFFORDABLE = 20_000  # operations a point, up to which a plane is integrated with the formula itself
Q_RADIUS = 7.0


@dataclass(frozen=True)
class Integration:
    """Integrals of f over `box`, which is the support or the window. `peaks[0]` is the one approximated."""

    target: Target
    peaks: list[Peak]
    box: Array
    domain: str

    @property
    def q(self) -> Gaussian:
        return self.peaks[0].q

    @property
    def is_feasible(self) -> bool:
        dimensions = len(self.q.mean)
        return dimensions == 1 or (
            dimensions == 2 and (self.target.function.cost < AFFORDABLE or self._surrogate is not None)
        )

    def diverges(self) -> bool:
        """Whether f's mass grows, or fails to shrink, from one factor of 1,000 in distance to the next."""
        # A first look, before refinement can lose itself among the endless peaks of a periodic f.
        _, values = Region(self.q, self.box, budget=0).integrate(self._moments)
        if not values[2] > 0.1 * values[0]:
            values = self._totals[1]
        return bool(values[2] > max(0.7 * values[5], 1e-13 * values[0])) and not self._falls_at_last()

    def _falls_at_last(self) -> bool:
        """Whether, in one variable, each tail falls faster than 1/x far beyond the shells, as a wide lognormal's."""
        if len(self.q.mean) > 1:
            return False
        offsets = np.array([1e11 * self.q.sd[0], 1e60, 1e100, 1e140])
        sides = [self.target.sure_log_f(self.q.mean + side * offsets[:, None]) for side in (-1, 1)]
        return all(
            logs[0] + self.peaks[0].energy < -100 or (np.diff(logs[1:]) < -1.0005 * np.log(1e40)).all()
            for logs in sides
        )

    def share_in(self, box: Array) -> float:
        """p's mass in a box in u."""
        scale, values = replace(self._region(), box=box).integrate(self._mass)
        return float(np.exp(scale - self._totals[0]) * values[0] / self._totals[1][0])

    def check(self) -> Check:
        q, (scale, values) = self.q, self._totals
        dimensions, mass = len(q.mean), values[0]
        inside, q_mass = self._q_masses
        check = Check("quadrature", self.domain, q_mass_outside=float(np.clip(1 - inside, 0, 1)))
        if not (mass > 0 and q_mass > 1e-6):
            return check.without("the mode lies far outside the window")
        far, near, log_ratio, mean = values[2:5] / mass, values[5:8] / mass, values[8] / mass, values[9:-1] / mass
        mean, second = mean[:dimensions], mean[dimensions:].reshape(dimensions, dimensions)
        beyond = far * far / np.maximum(near - far, 1e-300)  # the geometric series of the shells to come
        error = values[-1] / mass + beyond[0] + self.target.at(q.mean).noise
        if not error < TRUSTED:
            return check.without(
                "f's tails are too heavy" if beyond[0] > error / 2 else "the quadrature did not settle"
            )

        log_total = scale + np.log(mass)
        log_q_mass = np.log(q_mass)
        overlap = self._region().integrate(lambda z: self._overlap(z, log_total, log_q_mass), Q_RADIUS)
        central = self._region().integrate(self._mass, enclosing_radius(0.95, dimensions))
        check = Check(
            "quadrature",
            self.domain,
            log_z=float(self.peaks[0].log_z + log_total),
            log_z_error=float(error),
            kl=max(0.0, float(log_ratio - log_total + log_q_mass)),
            total_variation=float(np.clip(1 - np.exp(overlap[0]) * overlap[1][0], 0, 1)),
            mean=q.to_u(mean),
            covariance=q.root @ (second - np.outer(mean, mean)) @ q.root.T,
            mass_in_95=float(min(1.0, np.exp(central[0] - log_total) * central[1][0])),
            q_mass_outside=check.q_mass_outside,
        )
        if beyond[1] > TRUSTED * (1 + np.abs(mean).max()):
            check = check.without("p's tails are too heavy for a finite mean", "mean")
        if beyond[2] > TRUSTED * np.trace(second):
            check = check.without("p's tails are too heavy for a finite variance", "covariance", "kl")
        return check

    def log_marginal(self, axis: int, u: Array, of_q: bool = False) -> Array:
        """ln of the integral of f (or q) over the other of two variables."""
        order = [axis, 1 - axis]
        turned = self.q.marginal(*order)
        region = Region(turned, self.box[:, order], 1_000_000, [peak.q.marginal(*order) for peak in self.peaks[1:]])

        def integrand(z: Array) -> tuple[Array, Array]:
            own = self.q.to_z(turned.to_u(z)[:, order])
            return _log_normal(own) if of_q else self._log_f(own), np.ones((len(z), 2))

        scale, values = region.slices(integrand, (u - turned.mean[0]) / turned.root[0, 0])
        logs = scale + np.log(values[:, 0] / turned.root[0, 0]) + (0 if of_q else self.peaks[0].log_z)
        return np.where((u >= self.box[0, axis]) & (u <= self.box[1, axis]), logs, -np.inf)

    def levels(self, shares: Sequence[float]) -> tuple[Array, Array]:
        """The values of ln f and of ln q whose contours enclose `shares` of p and of q, in two variables."""
        axes = []
        for axis in range(2):
            others = [
                self.q.to_z(peak.q.mean)[axis]
                + np.linspace(-4, 4, 30) * np.linalg.norm(self.q.whitener[axis] @ peak.q.root)
                for peak in self.peaks[1:]
            ]
            axes.append(
                np.unique(np.concatenate([np.sinh(np.linspace(-7, 7, 90)), np.sinh(np.linspace(-3, 3, 300)), *others]))
            )
        z = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
        area, within = np.outer(*map(np.gradient, axes)).ravel(), inside(self.q.to_u(z), self.box)
        log_f = np.where(within, np.nan_to_num(self._log_f(z), nan=-1e300), -1e300)
        log_q = np.where(within | (self.domain == "support"), _log_normal(z), -1e300)
        of_f, of_q = (enclosing_levels(logs, np.exp(logs - logs.max()) * area, shares) for logs in (log_f, log_q))
        return of_f + self.peaks[0].log_z - self.q.log_volume, of_q - self.q.log_volume

    def _region(self) -> Region:
        cost = 1 if self._surrogate else self.target.function.cost
        affordable = int(np.clip(1e9 / cost, 100_000 if len(self.q.mean) > 1 else 3_000, 2_000_000))
        return Region(self.q, self.box, affordable, [peak.q for peak in self.peaks[1:]])

    @cached_property
    def _totals(self) -> tuple[float, Array]:
        return self._region().integrate(self._moments)

    @cached_property
    def _q_masses(self) -> tuple[float, float]:
        """q's mass where f is defined, and the mass by which q is normalised."""
        scale, values = self._region().integrate(
            lambda z: (_log_normal(z), np.column_stack([~np.isnan(self._log_f(z)), np.ones(len(z))])), Q_RADIUS
        )
        defined, in_box = np.exp(scale) * values[:2]
        return float(defined), float(in_box) if self.domain == "window" else 1.0

    @cached_property
    def _surrogate(self) -> Interpolant | None:
        """A polynomial in z for the square outside which f is negligible, if f is costly and has no other peak."""
        rivals = [peak for peak in self.peaks[1:] if peak.log_z > self.peaks[0].log_z - 18]
        if len(self.q.mean) != 2 or self.target.function.cost < WORTHWHILE or rivals or self.domain == "window":
            return None
        side = np.linspace(-1, 1, 13)
        rim = np.concatenate(
            [np.column_stack([side, 0 * side + edge])[:, ::way] for edge in (-1, 1) for way in (1, -1)]
        )
        half = next((half for half in (7.0, 9.0, 12.0, 16.0) if self._exact(half * rim).max() < -20), None)
        return interpolant(self._exact, half * np.array([[-1, -1], [1, 1]]), 1e-7) if half else None

    def _exact(self, z: Array) -> Array:
        """ln(f/Z_Laplace) as a density in z."""
        u = np.clip(self.q.to_u(z), *self.box)
        logs = self.target.log_f(u) - self.peaks[0].log_z + self.q.log_volume
        far = (logs > -100) & (np.abs(z).max(axis=1) > SHELLS[3])
        if far.any():
            logs[far] = np.minimum(self.target.sure_log_f(u[far]) - self.peaks[0].log_z + self.q.log_volume, 1e300)
        return np.asarray(logs)

    def _log_f(self, z: Array) -> Array:
        return (self._surrogate or self._exact)(z)

    def _mass(self, z: Array) -> tuple[Array, Array]:
        return self._log_f(z), np.ones((len(z), 2))

    def _moments(self, z: Array) -> tuple[Array, Array]:
        """1, 1 + r²; (1, r, r²) in the last shell and in the one before; ln(f/q); z; zzᵀ."""
        logs, r = self._log_f(z), np.abs(z).max(axis=1)
        powers = np.column_stack([np.ones(len(z)), r, r * r])
        far, near = (r > SHELLS[-2])[:, None], (r > SHELLS[-3])[:, None]
        outer = (z[:, :, None] * z[:, None, :]).reshape(len(z), -1)
        columns = [powers[:, 0], 1 + (z * z).sum(axis=1), far * powers, (near & ~far) * powers]
        return logs, np.column_stack([*columns, logs - _log_normal(z), z, outer])

    def _overlap(self, z: Array, log_total: float, log_q_mass: float) -> tuple[Array, Array]:
        """min(p, q), whose integral is 1 − total variation."""
        return np.minimum(self._log_f(z) - log_total, _log_normal(z) - log_q_mass), np.ones((len(z), 2))


def enclosing_levels(heights: Array, masses: Array, shares: Sequence[float]) -> Array:
    """The heights above which lie `shares` of the total mass."""
    order = np.argsort(-heights, axis=None)
    return np.interp(shares, np.cumsum(masses.ravel()[order]) / masses.sum(), heights.ravel()[order])


def _log_normal(z: Array) -> Array:
    return np.asarray(-(z * z + np.log(2 * np.pi)).sum(axis=1) / 2)
