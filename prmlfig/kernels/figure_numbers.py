"""What the figures show of one kernel. Each part is computed once, before the first figure that needs it is drawn."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from prmlfig import limits
from prmlfig.config.schema import Basis
from prmlfig.kernels.fit import Fit
from prmlfig.kernels.kernels import MOST_CURVE_POINTS, BasisKernel, Kernel, PlaneKernel
from prmlfig.kernels.likelihoods import LIKELIHOODS
from prmlfig.kernels.resolution import ROUNDING, lattice
from prmlfig.numerics import Array
lazy from prmlfig.kernels import bias_variance, fit_curves
lazy from prmlfig.kernels.relevance import inverse_lengths
lazy from prmlfig.kernels.residuals import Residuals, residuals
lazy from prmlfig.kernels.ridge import Regularisation, Ridge, regularisation
lazy from prmlfig.kernels.traces import Traced, trace

USUAL_ALPHA, USUAL_BETA = 0.01, 25.0  # for the equivalent kernel, without data
MAP_POINTS = 1000  # on each side of a heat map: no picture has room for more


class Curves(NamedTuple):
    x: Array
    xprimes: Array
    slices: Array  # a row for each x′
    phi: Array  # a column for each basis function; a direct kernel has none


class Gram(NamedTuple):
    x: Array
    values: Array


class Sweep(NamedTuple):
    """A row for each frame."""

    xprimes: Array
    slices: Array
    phi: Array  # at x′


class Equivalent(NamedTuple):
    curves: Curves
    gram: Gram | None
    alpha: float
    beta: float


class FigureNumbers(Fit):
    largest_gap = 0.0

    @property
    def fine_points(self) -> Array:
        """That no feature of the kernel can fall between."""
        model, needed = self.model, self.kernel.points_needed
        if model.inputs == 2:
            return lattice(model.box, int(np.clip(needed, 101, 501)) | 1)
        most = min(400_000, limits.KERNEL_WORK // (self.settings.size if isinstance(self.settings, Basis) else 1))
        return model.x if needed <= len(model.x) else np.union1d(model.x, lattice(model.box, min(4 * needed, most)))

    def measure_against(self, other: FigureNumbers) -> None:
        """Set `largest_gap`, between the two kernels as seen from this one's x′."""
        x, xprimes = max(self.fine_points, other.fine_points, key=len), self.kernel.xprimes
        self.largest_gap = float(np.abs(self.kernel.function(x, xprimes) - other.kernel.function(x, xprimes)).max())

    @cached_property
    def curves(self) -> Curves:
        if isinstance(self.kernel, PlaneKernel):
            limits.require(
                self.kernel.points_needed, limits.GRID_2D, "the points a side that this kernel needs", "range"
            )
            return Curves(np.empty(0), self.kernel.xprimes, self.kernel.slices, np.empty((0, 0)))
        self.kernel.require_resolved(MOST_CURVE_POINTS)
        return _curves(self._smooth)

    @cached_property
    def gram(self) -> Gram:
        self._smooth.require_resolved(limits.RESOLVED_POINTS)
        return _gram(self._smooth)

    @cached_property
    def spectrum(self) -> tuple[Array, Array, Array]:
        """x; the eigenvalues above rounding, the largest in size first; and their functions, a row each."""
        assert isinstance(self.kernel, Kernel)
        values, functions = self.kernel.spectrum
        order = np.argsort(-np.abs(values), kind="stable")
        order = order[np.abs(values[order]) > ROUNDING * np.abs(values).max()]
        return self.kernel.fine_x, values[order], functions.T[order]

    @cached_property
    def equivalent(self) -> Equivalent | None:
        if not isinstance(self._smooth, BasisKernel):
            return None
        settings, evidence = self.config.equivalent, self.given.evidence
        alpha = evidence.split(self.logs).covariance.alpha if evidence else USUAL_ALPHA
        noise = evidence.typical_noise(self.logs) if evidence else 0
        alpha, beta = settings.alpha or alpha, settings.beta or (noise**-2 if noise else USUAL_BETA)
        kernel = self._smooth.equivalent(alpha, beta, evidence.data.x[:, 0] if evidence else settings.inputs)
        return Equivalent(_curves(kernel), _gram(kernel) if settings.heat_map else None, alpha, beta)

    @cached_property
    def draws(self) -> tuple[Array, Array] | None:
        """x, and the prior's draws along the first axis; None if the kernel is not valid. Each panel has its own."""
        if self.kernel.fault:
            return None
        count, seed = self.config.samples.count, self.config.samples.seed + 1_000_003 * self.index
        if isinstance(self.kernel, PlaneKernel):
            return np.empty(0), self.kernel.draws(count, seed)
        kernel = self._smooth if self.has_basis else self.kernel
        alpha = self.given.evidence.split(self.logs).covariance.alpha if self.given.evidence else 1
        return kernel.fine_x, kernel.draws(count, seed) / np.sqrt(alpha)

    @cached_property
    def linked_draws(self) -> tuple[Array, Array, Array] | None:
        """x; the draws about the prior mean; and those as probabilities, or for counts as rates."""
        if not self.draws:
            return None
        (x, latent), likelihood = self.draws, LIKELIHOODS["bernoulli"]
        if self.posterior and (dataset := self.model.dataset):
            latent = latent + self.posterior.prior_mean(dataset.columns_at(x), len(x)).mean
            likelihood = dataset.observations.likelihood
        return x, latent, likelihood.response(latent)

    @cached_property
    def prediction(self) -> list[fit_curves.Curve] | fit_curves.Maps:
        return fit_curves.maps(self) if self.model.inputs == 2 else fit_curves.curves(self)

    @cached_property
    def error_bars(self) -> Array | None:
        """Each row's noise, if no curve can show it because it comes from a column that is no input."""
        dataset = self.model.dataset
        assert dataset and self.posterior
        if not dataset.noise or set(dataset.sources_of(dataset.noise)) <= set(dataset.settings.x or []):
            return None
        return dataset.noise(self.posterior.parts.noise, dataset.observations.columns, len(dataset.observations))

    @cached_property
    def component_curves(self) -> list[fit_curves.Component]:
        return fit_curves.components(self)

    @cached_property
    def residuals(self) -> Residuals | None:
        return residuals(self)

    @cached_property
    def relevance(self) -> Array:
        assert self.posterior
        return inverse_lengths(self.posterior.parts.covariance, self.posterior.evidence.data.x)

    @cached_property
    def evidence(self) -> Traced | None:
        return (
            trace(self.given.evidence, self.optima)
            if self.given.evidence and self.optima and self.given.evidence.positive and not self.is_unbounded
            else None
        )

    @cached_property
    def regularisation(self) -> Regularisation | None:
        return regularisation(self._ridge, self.posterior) if self.has_basis and self.posterior else None

    @cached_property
    def ensembles(self) -> list[bias_variance.Ensemble]:
        return bias_variance.ensembles(self, self._experiment) if self.has_basis else []

    @cached_property
    def tradeoff(self) -> bias_variance.Errors | None:
        return bias_variance.tradeoff(self._experiment) if self.has_basis else None

    @cached_property
    def sweep(self) -> Sweep:
        xprimes = lattice(self.model.box, self.config.animation.frames)
        return Sweep(xprimes, self._smooth.at(xprimes), _features(self._smooth, xprimes))

    @cached_property
    def buildup(self) -> Array:
        """φᵢ(x′), a row for each x′."""
        return _features(self._smooth, self.kernel.xprimes)

    @cached_property
    def _ridge(self) -> Ridge:
        assert self.posterior
        return Ridge.of(self.posterior)

    @cached_property
    def _experiment(self) -> bias_variance.Experiment:
        return bias_variance.Experiment.of(self, self._ridge, self._smooth.x)

    @cached_property
    def _smooth(self) -> Kernel:
        """The kernel on as many points as its curves need to look smooth, unless `grid` was set."""
        assert isinstance(self.kernel, Kernel)
        return self.kernel if self.config.grid else self.kernel.refined()


def _features(kernel: Kernel, x: Array) -> Array:
    return kernel.features(x) if isinstance(kernel, BasisKernel) else np.empty((len(x), 0))


def _curves(kernel: Kernel) -> Curves:
    return Curves(kernel.x, kernel.xprimes, kernel.slices, _features(kernel, kernel.x))


def _gram(kernel: Kernel) -> Gram:
    if len(kernel.x) > MAP_POINTS:
        kernel = kernel.on(np.linspace(kernel.x[0], kernel.x[-1], MAP_POINTS))
    return Gram(kernel.x, kernel.gram)
