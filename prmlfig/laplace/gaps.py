"""A removable gap, as sin(x)/x has at 0, is filled with its limit: at the peak, and in pictures."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from prmlfig.laplace.modes import LocalSearch
from prmlfig.laplace.point import Point
from prmlfig.laplace.target import Function, Target
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.removable import with_limits

STEP = 0.03  # in standard deviations: far enough from the gap for rounding not to matter
AGREEMENT = 1e-5  # between limits taken from two distances; a corner or a jump in curvature shows far above this
RADIUS = 0.003  # in standard deviations: within it the limit's parabola stands in for ln f, and is off by under 10⁻⁷
SEAM = 1e-9  # the rounding error that is reported within RADIUS, to cover the step where the parabola meets ln f
NEWTON_STEPS = 4  # towards the limit's peak, which the search has already come close to
LEAST_CURVATURE = 1e-9  # in units of the rough widths: below this the peak is flat
HEIGHT_ROUNDINGS = 10  # rounding errors by which E at the search's end may also differ from the limit
NUDGE, UNSEEN = 1e-5, 0.01  # as a share of a picture's width; and a change in ln f over that, which would not show
WIDTHS = 2.0 ** np.arange(-60, 60, 2)  # that are tried, since the scale is unknown


@dataclass(frozen=True)
class Patched:
    """This is `function`, except near the mean of `peak`. There it is that Gaussian's parabola, topped at `height`."""

    function: Function
    peak: Gaussian
    height: float

    @property
    def cost(self) -> int:
        return self.function.cost

    def __call__(self, points: Array) -> Array:
        radii = self.peak.radius_squared(points)
        return np.where(radii < RADIUS**2, self.height - radii / 2, self.function(points))

    def value_and_grad(self, points: Array) -> tuple[Array, Array, Array]:
        values, gradients, rounding = self.function.value_and_grad(points)
        near = self.peak.radius_squared(points) < RADIUS**2
        values[near], gradients[near] = self(points[near]), -self.peak.to_z(points[near]) @ self.peak.whitener
        rounding[near] = SEAM
        return values, gradients, rounding

    def rounding(self, points: Array) -> Array:
        return self.value_and_grad(points)[2]

    def hessian(self, point: Array, axes: Array | None = None) -> Array:
        if self.peak.radius_squared(point) >= RADIUS**2:
            return self.function.hessian(point, axes)
        whitener = self.peak.whitener if axes is None else self.peak.whitener @ axes
        return np.asarray(-whitener.T @ whitener)

    def undefined_rows(self, points: Array) -> Array:
        return self.function.undefined_rows(points)


def across_gaps(log_density: Callable[[Array], Array], points: Array) -> Array:
    """At the points of a picture, which as round numbers often fall on a gap."""
    spans = np.ptp(np.where(np.isfinite(points), points, 0), axis=0)
    slant = np.sqrt(1 + np.arange(len(spans)))  # so as to leave a gap along a diagonal too
    return with_limits(log_density, points, NUDGE * spans * slant, UNSEEN)


def patch_gap(found: LocalSearch) -> Target | None:
    """The target with the gap filled, if the search was refused at a peak that is smooth on every side of it."""
    end, target = found.trace.end, found.trace.end.target
    if found.diagnosis.status in ("ok", "bad_start") or end.runaway or (widths := _widths(end)) is None:
        return None
    # The axes are turned at random, so that no probe lies in a gap along one variable.
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((len(widths),) * 2)).Q
    u, axes = end.u, widths[:, None] * turn
    for _ in range(NEWTON_STEPS):
        near, middle, far = (_differences(target, u, axes, share * STEP) for share in (0.5, 1, 2))
        # Richardson's extrapolation to a step of zero, from each pair of distances.
        limit, check = (4 * near - middle) / 3, (4 * middle - far) / 3
        hessian = (limit[2:] + limit[2:].T) / 2
        if not (np.isfinite(limit).all() and np.linalg.eigvalsh(hessian)[0] > LEAST_CURVATURE):
            return None
        u = u - axes @ np.linalg.solve(hessian, limit[1])
        axes = axes @ np.linalg.inv(np.linalg.cholesky(hessian)).T
    peak, energy = Gaussian.from_factor(u, axes), limit[0].mean()
    is_smooth = np.abs(limit - check).max() < AGREEMENT and np.abs(limit[1]).max() < AGREEMENT
    is_here = peak.radius_squared(end.u) < STEP**2 and abs(end.energy - energy) < STEP + HEIGHT_ROUNDINGS * end.rounding
    return replace(target, function=Patched(target.function, peak, -float(energy))) if is_smooth and is_here else None


def _widths(end: Point) -> Array | None:
    """Roughly, each variable's standard deviation given the others: where E has risen by ½ on both sides."""
    widths = []
    for axis in np.eye(len(end.u)):
        rises = -end.target.unchecked_log_f(end.u + np.outer(np.concatenate([WIDTHS, -WIDTHS]), axis)) - end.energy
        is_low = np.abs(rises.reshape(2, -1)).max(axis=0) < 0.5
        if not is_low.any() or is_low[-1]:
            return None
        widths.append(WIDTHS[is_low].max())
    return np.array(widths)


def _differences(target: Target, u: Array, axes: Array, step: float) -> Array:
    """Take central differences along `axes`. Row 0 has estimates of E, row 1 its gradient, and the rest its Hessian."""
    (ahead, slopes_ahead, _), (behind, slopes_behind, _) = (
        target.energies_and_gradients(u + side * step * axes.T) for side in (1, -1)
    )
    gradient = ((slopes_ahead + slopes_behind) @ axes).mean(axis=0) / 2
    return np.vstack([(ahead + behind) / 2, gradient, (slopes_ahead - slopes_behind) @ axes / (2 * step)])
