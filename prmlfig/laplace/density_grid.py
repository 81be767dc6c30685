"""f, E, p and q on a grid over a window, in one or two variables."""

from functools import cached_property

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.domain import Domain
from prmlfig.laplace.fit import Approximation, Fit
from prmlfig.laplace.gaps import across_gaps
from prmlfig.laplace.latent.approximate import LatentFit
from prmlfig.laplace.latent.nested import Nested
from prmlfig.laplace.reference.base import Reference
from prmlfig.laplace.reference.quadrature import QuadratureReference
from prmlfig.laplace.search import SearchResult
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.chebyshev import DEGREES, Interpolant, interpolant
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.regions import inside
from prmlfig.transforms import Scales
lazy from prmlfig.laplace.latent.posterior import SLOW

NEARLY_ALL = 0.92  # of p: a picture that shows this much need not say what it leaves out
ROUGHER = 30  # times the usual tolerance, where each value takes a costly inner search; it is still below a pixel


class DensityGrid:
    """Arrays are indexed [x₀] or [x₀, x₁]. Densities are per unit of the axes, whose `scales` are even in u or in x.

    `size` is the points an axis. If only E is drawn, over an `energy_range`, it is needed only to a pixel of that.
    With latent variables f and E are f̃'s, while p comes from its reference's own target.
    """

    def __init__(
        self,
        target: Target,
        outcome: Fit | SearchResult,
        window: Array,
        size: int | None,
        scales: Scales,
        energy_range: float | None = None,
    ) -> None:
        self.target, self.window, self.size, self.scales = target, window, size, scales
        self.fit = outcome if isinstance(outcome, Fit) else None
        self.modes = outcome.reference.modes if isinstance(outcome, Fit) else outcome.other_modes
        self.only_energy, self._tolerance = energy_range is not None, 1e-4 * max(1.0, energy_range or 0)
        # What the search minimises: −ln f, less any transform's log Jacobian. NaN where f is undefined.
        self.energy = -self._on_grid(target, self._surrogate)
        self.share_outside = 0.0 if self.only_energy else self._share_outside()

    def _on_grid(self, target: Target, surrogate: Interpolant | None) -> Array:
        if surrogate and self._across_ridge is None:
            return surrogate.on_grid(self.u[:, 0, 0], self.u[0, :, 1])
        points = self.u.reshape(-1, target.dimensions)
        return across_gaps(surrogate or target.log_f, points).reshape(self.u.shape[:-1])

    @cached_property
    def axes(self) -> list[Array]:
        target = self.target
        if len(target.variables) == 2:
            # Enough points for a narrow ridge, as correlated variables make, if f is cheap enough to have them.
            peaks = self.modes[:1] if self.fit and not self.only_energy else []
            spans = [
                np.ptp(target.box_in_u(self.window), axis=0) * np.linalg.norm(peak.gaussian.whitener, axis=0)
                for peak in peaks
            ]
            wanted = np.clip(3 * np.nan_to_num(spans, posinf=0).max(initial=0), 241, 801)
            costs = [
                target.cost * (not self._surrogate),
                self._truth.cost if self._truth and not self._surrogate_of_truth else 0,
            ]
            affordable = np.sqrt(budgets.PICTURE.points(max(costs))) if any(costs) else wanted
            return [
                self.scales.of(i).spaced(self.window[:, i], self.size or int(min(wanted, affordable))) for i in (0, 1)
            ]
        # Peaks and bounds get points of their own, so that a wide window cannot miss or blunt them.
        (variable,), (low, high) = target.variables, self.window[:, 0]
        tops = [
            variable.transform.to_x(peak.gaussian.mean + np.linspace(-5, 5, 81) * peak.gaussian.sd)
            for peak in self.modes
        ]
        bounds = np.add.outer(variable.support, np.array([-1e-7, 1e-7]) * (high - low)).ravel()
        usual = budgets.NESTED_CURVE.points(target.cost) if isinstance(target.function, Nested) else 601
        x = np.unique(np.concatenate([np.linspace(low, high, self.size or usual), bounds, *tops]))
        return [x[(x >= low) & (x <= high)]]

    @cached_property
    def _x(self) -> Array:
        """The grid, with points on a bound moved just inside it, where f has a value."""
        axes = []
        for x, variable in zip(self.axes, self.target.variables):
            inwards = 1.0 * (x == variable.support[0]) - (x == variable.support[1])
            axes.append(x + inwards * 1e-9 * (x[-1] - x[0]))
        x = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        if self._across_ridge is None:
            return x
        distance = (x - self.modes[0].gaussian.mean) / self._cell @ self._across_ridge
        return np.asarray(x - distance.clip(-1.5, 1.5)[..., None] * self._across_ridge * self._cell)

    @property
    def _cell(self) -> Array:
        return np.asarray(np.ptp(self.window, axis=0) / (len(self.axes[0]) - 1))

    @cached_property
    def _across_ridge(self) -> Array | None:
        """The direction, in cells, across a ridge so thin that the finest grid would draw it as a row of teeth.

        The grid's points then move a pixel or so towards the crest, which gives it its true height all along.
        """
        variables = self.target.variables
        if len(variables) != 2 or self.size or self.only_energy or self.is_windowed or self.target.is_transformed:
            return None
        directions, widths, _ = np.linalg.svd(self.modes[0].gaussian.cholesky / self._cell[:, None])
        return directions[:, 1] if widths[1] < 1.5 and widths[0] > 15 else None

    @property
    def coordinates(self) -> list[Array]:
        """Where the values are: the axes, or else each point's own x and y."""
        return self.axes if self._across_ridge is None else [self._x[..., 0], self._x[..., 1]]

    @cached_property
    def u(self) -> Array:
        return self.target.to_u(self._x)

    @cached_property
    def _log_jacobian(self) -> Array:
        return np.zeros(()) if self.scales else self.target.log_jacobian(self._x)

    @cached_property
    def _surrogate(self) -> Interpolant | None:
        return self._interpolant(self.target)

    @cached_property
    def _truth(self) -> Target | None:
        """p's own target, if p is drawn and is not f normalised."""
        fit = self.fit
        is_apart = isinstance(fit, LatentFit) and fit.reference is not fit.of_nested.reference
        return fit.reference.target if fit and is_apart and not self.only_energy else None

    @cached_property
    def _surrogate_of_truth(self) -> Interpolant | None:
        return self._interpolant(self._truth) if self._truth else None

    def _interpolant(self, target: Target) -> Interpolant | None:
        if len(target.variables) != 2 or target.cost < budgets.WORTH_INTERPOLATING:
            return None
        if isinstance(self.target.function, Nested) and target.cost > SLOW:
            return interpolant(target.log_f, target.to_u(self.window), ROUGHER * self._tolerance, DEGREES[:2])
        return interpolant(target.log_f, target.to_u(self.window), self._tolerance)

    @cached_property
    def log_f(self) -> Array:
        """As the user wrote it, on any axes."""
        return self._log_f_on_axes - self.scales.log_jacobian(self._x)

    @cached_property
    def _log_f_on_axes(self) -> Array:
        return self._per_unit_of_axes(-self.energy)

    def _per_unit_of_axes(self, logs: Array) -> Array:
        logs = logs - self._log_jacobian
        return np.where(np.isnan(logs), -np.inf, logs)

    @property
    def is_windowed(self) -> bool:
        """Whether p and q are normalised on the window, for want of a known integral over the support."""
        return not self.fit or self.fit.reference.domain.is_window or self._known_log_z is None

    @property
    def _known_log_z(self) -> float | None:
        return self.fit.reference.log_z if self.fit else None

    @cached_property
    def log_z(self) -> float:
        if self._known_log_z is not None:
            return self._known_log_z
        logs = self._log_f_on_axes
        top = logs[np.isfinite(logs)].max(initial=-1e300)
        return float(top + np.log(self._summed(np.exp(np.minimum(logs - top, 0)))))

    @cached_property
    def log_p(self) -> Array:
        if self._truth:
            return self._per_unit_of_axes(self._on_grid(self._truth, self._surrogate_of_truth)) - self.log_z
        return self._log_f_on_axes - self.log_z

    @cached_property
    def p(self) -> Array:
        return np.exp(self.log_p)

    def log_q(self, gaussian: Gaussian) -> Array:
        logs: Array = gaussian.log_pdf(self.u) - self._log_jacobian - self.log_mass(gaussian)
        return np.where(np.isnan(logs), -np.inf, logs)

    def log_mass(self, gaussian: Gaussian) -> float:
        """ln of what `gaussian` is divided by to share p's domain."""
        if not self.is_windowed:
            return 0.0
        return float(np.log(max(gaussian.mass_in(self.target.box_in_u(self.window)), 1e-300)))

    def q(self, gaussian: Gaussian) -> Array:
        return np.exp(self.log_q(gaussian))

    def log_density(self, approximation: Approximation) -> Array:
        """As `log_q`, of any approximation."""
        if isinstance(approximation.q, Gaussian):
            return self.log_q(approximation.q)
        logs = np.nan_to_num(approximation.q.log_pdf(self.u) - self._log_jacobian, nan=-np.inf, neginf=-np.inf)
        return np.asarray(logs - np.log(self._summed(np.exp(logs))) if self.is_windowed else logs)

    def height_at_mean(self, gaussian: Gaussian) -> float:
        """0 if the mean lies outside the window."""
        x = self.target.to_x(gaussian.mean)
        log_jacobian = 0 if self.scales else self.target.log_jacobian(x)
        return (
            float(np.exp(gaussian.log_peak - log_jacobian - self.log_mass(gaussian))) if inside(x, self.window) else 0.0
        )

    @cached_property
    def reference(self) -> Reference:
        """p, on the domain that the picture normalises it on."""
        if self.fit and self._known_log_z is not None:
            return self.fit.reference
        return QuadratureReference(self.target, self.modes, Domain(self.target.box_in_u(self.window), is_window=True))

    def _share_outside(self) -> float:
        """Of p. The grid shows when it is too small to matter, and it is then 0."""
        if self.is_windowed or self._summed(np.nan_to_num(self.p, posinf=0)) > NEARLY_ALL:
            return 0.0
        return 1 - self.reference.share_in(self.target.box_in_u(self.window))

    def _summed(self, values: Array) -> float:
        """The integral over the window, by the trapezoid rule."""
        for i, x in reversed(list(enumerate(self.axes))):
            values = np.asarray(np.trapezoid(values, self.scales.of(i).to_u(x)))
        return float(values)

    @cached_property
    def _clear_of_bounds(self) -> Array:
        bounds = np.array([variable.support for variable in self.target.variables]).T
        x, bounds, window = map(self.scales.to_u, (self._x, bounds, self.window))
        gaps = np.abs(x[..., None, :] - bounds) / (window[1] - window[0])
        return np.asarray(gaps.min(axis=(-1, -2)) > 0.005)

    def summit(self, density: Array) -> float:
        """The height to draw a density up to: its maximum, unless that is a pole on a bound."""
        finite = np.where(np.isfinite(density), density, 0)
        clear = finite[self._clear_of_bounds].max(initial=0)
        tops = finite[np.abs(self.energy - np.nanmin(self.energy, initial=np.inf)) < 0.1].min(initial=finite.max())
        return float(min(finite.max(), 1.5 * max(clear, tops))) or 1.0

    def energy_span(self, reach: float, path: Array | None = None) -> tuple[float, float]:
        """From the lowest E to `reach` above it, or further to take in the energies of `path`."""
        finite = self.energy[np.abs(self.energy) < 1e150]
        if not len(finite):
            return 0.0, 1.0
        low, high = float(finite.min()), float(finite.max())
        if len(self.axes) == 1 and len(clear := self.energy[self._clear_of_bounds & (np.abs(self.energy) < 1e150)]):
            reach = min(reach, 1.5 * (clear.max() - low))  # E's pole on a bound would flatten the rest
        if path is not None and len(path := path[np.abs(path) < 1e150]):
            low = max(min(low, path.min()), low - 0.1 * (high - low))
            reach = max(reach, 1.2 * (path.max() - low))
        high = min(high, float(np.ceil(max(low + reach, float(np.quantile(finite, 0.15))))))
        return (low, high) if high - low > 1e-9 * max(1.0, abs(low)) else (low - 1 - 1e-6 * abs(low), low + 1)
