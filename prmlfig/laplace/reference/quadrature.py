"""p in one or two variables, by quadrature."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.gaps import across_gaps
from prmlfig.laplace.point import Point
from prmlfig.laplace.reference.base import Reference
from prmlfig.laplace.reference.summary import Summary, from_table
from prmlfig.laplace.scores import Check
from prmlfig.numerics import TINY, Array
from prmlfig.numerics.chebyshev import Interpolant, interpolant
from prmlfig.numerics.distribution import Distribution
from prmlfig.numerics.gaussian import Gaussian, enclosing_radius
from prmlfig.numerics.quadrature import SHELLS, Region
from prmlfig.numerics.regions import enclosing_levels, inside

TRUSTED = 3e-4  # the largest estimated relative error of a number that is reported
MOST_MODES_IN_A_PLANE = 30  # each gets panels along both variables
Q_RADIUS = 7.0  # beyond it a Gaussian has under 10⁻¹⁰ of its mass


class _Moments(NamedTuple):
    """Of p, in the frame's coordinates z."""

    log_mass: float  # ln(Z/Z_Laplace)
    error: float  # of that: what rounding may hide, and the quadrature's own estimate
    last_shell: Array  # the means of 1, r and r² over the outermost shell
    shell_before: Array
    log_ratio: float  # the mean of ln(f/Z_Laplace) − ln frame
    mean: Array
    second: Array  # the mean of zzᵀ

    @property
    def beyond(self) -> Array:
        """What the shells to come would add to the means of 1, r and r², if they shrink as a geometric series."""
        shrinkage = (self.shell_before - self.last_shell).clip(min=TINY)
        beyond: Array = self.last_shell**2 / shrinkage
        return beyond


class QuadratureReference(Reference):
    @property
    def is_feasible(self) -> bool:
        if self.target.dimensions != 2:
            return self.target.dimensions == 1
        if len(self.modes) > MOST_MODES_IN_A_PLANE:
            return False
        return self.target.cost < budgets.TOO_COSTLY_FOR_A_PLANE or self._surrogate is not None

    def diverges(self) -> bool:
        """Whether f's mass grows, or fails to shrink, from one factor of 1,000 in distance to the next."""
        # A first look, before refinement can lose itself among the endless peaks of a periodic f.
        moments = self._moments_over(Region(self.frame, self.box, budget=0))
        if not moments.last_shell[0] > 0.1:
            moments = self._moments
        return bool(moments.last_shell[0] > max(0.7 * moments.shell_before[0], 1e-13)) and not self._falls_at_last()

    def _falls_at_last(self) -> bool:
        """Whether, in one variable, each tail falls faster than 1/x far beyond the shells, as a wide lognormal's."""
        if len(self.frame.mean) > 1:
            return False
        offsets = np.array([1e11 * self.frame.sd[0], 1e60, 1e100, 1e140])
        sides = [
            np.nan_to_num(self.target.log_f(self.frame.mean + side * offsets[:, None]), nan=-np.inf) for side in (-1, 1)
        ]
        return all(
            logs[0] + self.modes[0].energy < -100 or (np.diff(logs[1:]) < -1.0005 * np.log(1e40)).all()
            for logs in sides
        )

    @cached_property
    def _error(self) -> float:
        return float(self._moments.error + self._moments.beyond[0] + Point.at(self.target, self.frame.mean).rounding)

    @property
    def has_unseen_tails(self) -> bool:
        return bool(self._moments.beyond[0] > TRUSTED / 2)

    @property
    def log_z(self) -> float | None:
        return self.modes[0].log_z + self._moments.log_mass if self._error < TRUSTED else None

    @cached_property
    def _highest(self) -> list[tuple[float, Array]]:
        """ln f and the point, for the highest of each batch of values."""
        return []

    @property
    def suspects(self) -> Array:
        _ = self._moments
        return max(self._highest, key=lambda pair: pair[0])[1][None]

    def marginal(self, axis: int) -> tuple[Array, Array]:
        """Values of one variable, close together wherever p has mass, and there p's marginal density."""
        if axis not in self._marginals:
            fine = 2001 if self.target.dimensions == 1 else 161
            steps = np.sinh(np.concatenate([np.linspace(-3.6, 3.6, fine), np.linspace(-16, 16, fine // 2)]))
            nearby = np.linspace(-6, 6, fine // 3)
            parts = [self.frame.mean[axis] + steps * self.frame.sd[axis]]
            parts += [mode.gaussian.mean[axis] + nearby * mode.gaussian.sd[axis] for mode in self.modes[1:]]
            u = np.unique(np.clip(np.concatenate(parts), *self.box[:, axis]))
            density = np.exp(self.log_marginal(axis, u) - self.modes[0].log_z - self._moments.log_mass)
            self._marginals[axis] = u, np.nan_to_num(density, posinf=0)
        return self._marginals[axis]

    @cached_property
    def _marginals(self) -> dict[int, tuple[Array, Array]]:
        return {}

    def summary(self, axis: int) -> Summary:
        return from_table(*self.marginal(axis), self.target.variables[axis].transform)

    def exact_marginal(self, axis: int, u: Array, q: Distribution | None = None) -> Array | None:
        if q is None:
            density: Array = np.exp(self.log_marginal(axis, u) - (self.log_z or 0))
            density[~inside(u[:, None], self.box[:, [axis]])] = 0
            return density
        return None if self.domain.is_window else np.exp(self.log_marginal(axis, u, q))

    def bulk(self) -> Array | None:
        """In two variables, it leaves out 1% of p on each side, or what lies too far to draw."""
        if self.target.dimensions != 2 or self.log_z is None:
            return None
        ends = []
        for u, density in map(self.marginal, range(2)):
            sums: Array = density[1:] + density[:-1]
            cells: Array = np.diff(u) * sums
            masses = np.append(0, cells.cumsum())
            ends.append(np.interp([0.01, 0.99], masses / masses[-1], u))
        is_lone = len(self.modes) == 1  # other peaks are framed, or left out, for themselves
        return (
            np.clip(np.transpose(ends), *(self.frame.mean + np.outer([-150, 150], self.frame.sd))) if is_lone else None
        )

    def marginal_distances(self, q: Distribution) -> Array:
        distances = []
        for axis in range(self.target.dimensions):
            u, p = self.marginal(axis)
            density = np.exp(self.log_marginal(axis, u, q))
            density /= np.trapezoid(density, u) if self.domain.is_window else 1
            distances.append(1 - np.trapezoid(np.minimum(p, density), u) / max(np.trapezoid(p, u), 1.0))
        return np.asarray(np.clip(distances, 0, 1))

    def share_in(self, box: Array) -> float:
        scale, values = replace(self._region(), box=box).integrate(self._mass)
        return float(np.exp(scale - self._moments.log_mass) * values[0])

    def score(self, q: Distribution) -> Check:
        p, (q_defined, q_mass) = self._moments, self._masses_of(q)
        check = Check("quadrature", self.domain.name, q_mass_outside=float(np.clip(1 - q_defined, 0, 1)))
        if not (p.log_mass > -np.inf and q_mass > 1e-6):
            return check.without("the mode lies far outside the window")
        mean = self.frame.to_u(p.mean)
        covariance = self.frame.cholesky @ (p.second - np.outer(p.mean, p.mean)) @ self.frame.cholesky.T
        if isinstance(q, Gaussian):  # its cross-entropy needs only p's moments
            kl = p.log_ratio - p.log_mass + self.frame.mean_log_pdf(mean, covariance) - q.mean_log_pdf(mean, covariance)
        else:
            kl = self._over(
                q, lambda p, q: (p, np.column_stack([np.ones(len(p)), np.clip(p - q, -1e100, 1e100)])), np.inf
            )[1]
        central = self._mass_within(self.frame, enclosing_radius(0.95, len(mean))) if q is self.frame else None
        check = replace(
            check,
            log_z=self.log_z,
            log_z_error=self._error,
            kl=max(0.0, float(kl + np.log(q_mass))),
            total_variation=float(np.clip(1 - self._overlap(q, q_mass), 0, 1)),
            mean=mean,
            covariance=covariance,
            mass_in_95=central and min(1.0, central),
        )
        if p.beyond[1] > TRUSTED * (1 + np.abs(p.mean).max()):
            check = check.without("p's tails are too heavy for a finite mean", "mean")
        if p.beyond[2] > TRUSTED * np.trace(p.second):
            check = check.without("p's tails are too heavy for a finite variance", "covariance", "kl")
        return check

    def _over(self, q: Distribution, integrand: Callable[[Array, Array], tuple[Array, Array]], radius: float) -> Array:
        """`integrand` takes ln p and ln q. For a Gaussian it is integrated within `radius`, in that one's own z."""
        own = q if isinstance(q, Gaussian) else self.frame

        def in_own_coordinates(z: Array) -> tuple[Array, Array]:
            in_frame = z if own is self.frame else self.frame.to_z(own.to_u(z))
            log_p = self._log_f(in_frame) - self._moments.log_mass + own.log_volume - self.frame.log_volume
            return integrand(log_p, _log_normal(z) if q is own else q.log_pdf(own.to_u(z)) + own.log_volume)

        peaks = [mode.gaussian for mode in self.modes if mode.gaussian is not own]
        region = replace(self._region(), frame=own, peaks=peaks)
        if q is not own:  # which may take f itself, and not what stands in for it
            region.budget = budgets.QUADRATURE[self.target.dimensions].points(self.target.cost) // 10
        scale, values = region.integrate(in_own_coordinates, radius if q is own else np.inf)
        return np.asarray(np.exp(scale) * values)

    def _overlap(self, q: Distribution, q_mass: float) -> float:
        """∫ min(p, q), which is 1 − total variation."""
        return float(self._over(q, lambda p, q: _alone(np.minimum(p, q - np.log(q_mass))), Q_RADIUS)[0])

    def _mass_within(self, q: Gaussian, radius: float) -> float:
        return float(self._over(q, lambda p, _: _alone(p), radius)[0])

    def _masses_of(self, q: Distribution) -> tuple[float, float]:
        """q's mass where f is defined, and the mass by which q is normalised."""
        defined, in_box, _ = self._over(
            q, lambda p, q: (q, np.column_stack([np.isfinite(p), np.ones(len(p))])), Q_RADIUS
        )
        return float(defined), float(in_box) if self.domain.is_window else 1.0

    def log_marginal(self, axis: int, u: Array, q: Distribution | None = None) -> Array:
        """ln of the integral of f, or else of `q`, over the other variable, if there is one."""
        logs = across_gaps(lambda at: self._log_marginal(axis, at[:, 0], q), u[:, None])
        return np.where(np.isnan(logs), -np.inf, logs)

    def _log_marginal(self, axis: int, u: Array, q: Distribution | None) -> Array:
        """NaN where f is nowhere defined."""
        if self.target.dimensions == 1:
            return q.log_pdf(u[:, None]) if q else self.target.log_f(u[:, None])
        if isinstance(q, Gaussian) and not self.domain.is_window:
            return q.marginal(axis).log_pdf(u[:, None])
        order = [axis, 1 - axis]
        turned = self.frame.marginal(*order)
        region = Region(
            turned, self.box[:, order], 1_000_000, [peak.gaussian.marginal(*order) for peak in self.modes[1:]]
        )

        def integrand(z: Array) -> tuple[Array, Array]:
            points = turned.to_u(z)[:, order]
            return _alone(q.log_pdf(points) + self.frame.log_volume if q else self._log_f(self.frame.to_z(points)))

        scale, values = region.slices(integrand, (u - turned.mean[0]) / turned.cholesky[0, 0])
        logs: Array = scale + np.log(values[:, 0] / turned.cholesky[0, 0]) + (0 if q else self.modes[0].log_z)
        logs[values[:, 0] == 0] = np.nan
        logs[(u < self.box[0, axis]) | (u > self.box[1, axis])] = -np.inf
        return logs

    def levels(self, shares: Sequence[float], q: Distribution | None, is_in_u: bool) -> Array:
        axes = []
        for axis in range(2):
            others = [
                self.frame.to_z(peak.gaussian.mean)[axis]
                + np.linspace(-4, 4, 30) * np.linalg.norm(self.frame.whitener[axis] @ peak.gaussian.cholesky)
                for peak in self.modes[1:]
            ]
            axes.append(
                np.unique(np.concatenate([np.sinh(np.linspace(-7, 7, 90)), np.sinh(np.linspace(-3, 3, 300)), *others]))
            )
        z = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
        area, within = np.outer(*map(np.gradient, axes)).ravel(), inside(self.frame.to_u(z), self.box)
        if q:
            logs = np.where(within | (not self.domain.is_window), q.log_pdf(self.frame.to_u(z)), -1e300)
        else:
            logs = self._log_f(z) + self.modes[0].log_z - self.frame.log_volume
            logs = np.where(within, np.nan_to_num(logs, nan=-1e300), -1e300)
        stretch = 0 if is_in_u else self.target.log_jacobian(self.target.to_x(self.frame.to_u(z)))
        return enclosing_levels(np.nan_to_num(logs - stretch, nan=-1e300), np.exp(logs - logs.max()) * area, shares)

    def _region(self) -> Region:
        budget = budgets.QUADRATURE[self.target.dimensions].points(1 if self._surrogate else self.target.cost)
        return Region(self.frame, self.box, budget, [mode.gaussian for mode in self.modes[1:]])

    @cached_property
    def _moments(self) -> _Moments:
        return self._moments_over(self._region())

    def _moments_over(self, region: Region) -> _Moments:
        def integrand(z: Array) -> tuple[Array, Array]:
            logs, hidden = (self._surrogate(z), np.zeros(len(z))) if self._surrogate else self._exact_and_hidden(z)
            r = np.abs(z).max(axis=1)
            powers = np.array([np.ones_like(r), r, r * r])
            shells = [(r > SHELLS[-2]) * powers, ((r > SHELLS[-3]) & (r <= SHELLS[-2])) * powers]
            outer = (z.T[:, None] * z.T).reshape(-1, len(z))
            watched = [powers[0], 1 + (z * z).sum(axis=1)]  # accuracy is sought in these two
            return logs, np.vstack([*watched, *shells, logs - _log_normal(z), z.T, outer, hidden]).T

        (scale, values), size = region.integrate(integrand), self.target.dimensions
        _, last, before, log_ratio, mean, second, errors = np.split(
            values / values[0], np.cumsum([2, 3, 3, 1, size, size * size])
        )
        log_mass = scale + np.log(values[0]) if values[0] > 0 else -np.inf
        return _Moments(log_mass, errors.sum(), last, before, log_ratio[0], mean, second.reshape(size, size))

    @cached_property
    def _surrogate(self) -> Interpolant | None:
        """A polynomial in z for the square outside which f is negligible, if f is costly and has no other peak."""
        others = [peak for peak in self.modes[1:] if peak.log_z > self.modes[0].log_z - 18]
        if (
            len(self.frame.mean) != 2
            or self.target.cost < budgets.WORTH_INTERPOLATING
            or others
            or self.domain.is_window
        ):
            return None
        side = np.linspace(-1, 1, 13)
        rim = np.concatenate(
            [np.column_stack([side, 0 * side + edge])[:, ::way] for edge in (-1, 1) for way in (1, -1)]
        )
        half = next((half for half in (7.0, 9.0, 12.0, 16.0) if self._exact(half * rim).max() < -20), None)
        return interpolant(self._exact, half * np.array([[-1, -1], [1, 1]]), 1e-7) if half else None

    def _exact(self, z: Array) -> Array:
        return self._exact_and_hidden(z)[0]

    def _exact_and_hidden(self, z: Array) -> tuple[Array, Array]:
        """ln(f/Z_Laplace) as a density in z, and the share of it that rounding may have changed."""
        u = np.clip(np.asfortranarray(self.frame.to_u(z)), *self.box)  # laid out as z is
        logs, hidden = self.target.log_f_and_hidden(u)
        logs = logs - self.modes[0].log_z + self.frame.log_volume
        top = np.nan_to_num(logs, nan=-np.inf, posinf=-np.inf).argmax()
        self._highest.append((float(np.nan_to_num(logs[top], nan=-np.inf)), u[top]))
        return logs, hidden

    def _log_f(self, z: Array) -> Array:
        return (self._surrogate or self._exact)(z)

    def _mass(self, z: Array) -> tuple[Array, Array]:
        return _alone(self._log_f(z))


def _alone(logs: Array) -> tuple[Array, Array]:
    """The integrand exp(logs), with nothing else to be integrated beside it."""
    return logs, np.ones((len(logs), 2))


def _log_normal(z: Array) -> Array:
    return np.asarray(-(z * z + np.log(2 * np.pi)).sum(axis=1) / 2)
