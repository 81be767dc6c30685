"""What the figures show of one kernel. Each part is computed once, before the first figure that needs it is drawn."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from prmlfig import limits
from prmlfig.config.schema import Basis
from prmlfig.errors import InputError
from prmlfig.kernels.hyperparameters import Optima
from prmlfig.kernels.intervals import fitted_values, intervals
from prmlfig.kernels.kernels import MOST_CURVE_POINTS, BasisKernel, Kernel, PlaneKernel
from prmlfig.kernels.likelihoods import Latent
from prmlfig.kernels.model import Model, build_kernel
from prmlfig.kernels.posterior import posterior
from prmlfig.kernels.priors import Pairwise
from prmlfig.kernels.resolution import ROUNDING, lattice
from prmlfig.kernels.scores import Scores, score
from prmlfig.kernels.traces import Traced, trace
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import NORMAL_QUANTILES, Band, Map
from prmlfig.numerics.regions import inside

USUAL_ALPHA, USUAL_BETA = 0.01, 25.0  # for the equivalent kernel, without data
MOST_DRAWN = 1000  # points of a posterior draw; a kernel that needs more would only give a blot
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


class FigureNumbers:
    def __init__(self, model: Model, index: int, optima: Optima | None) -> None:
        self.model, self.index, self.optima, self.config = model, index, optima, model.config
        self.given = model.entries[index]
        self.settings, evidence = self.given.settings, self.given.evidence
        self.logs = (
            optima.found[0].logs
            if optima and optima.found
            else np.zeros(len(evidence.hyperparameters) if evidence else 0)
        )
        self.kernel = build_kernel(model, self.given, np.exp(self.logs[: len(self.given.prior.hyperparameters)]))
        self.name = f"{self.kernel.name} {index + 1}"  # for the CSV: never the user's own label
        self.largest_gap = 0.0
        self.posterior = None
        if evidence:
            self._require_fitted()
            self.posterior = posterior(evidence, self.logs)

    def _require_fitted(self) -> None:
        assert self.optima and self.given.evidence
        if self.kernel.fault:
            raise InputError(f"this is no valid kernel, so it cannot be fitted: {self.kernel.fault}", self.given.key)
        if self.optima.is_cut_short or (self.given.evidence.fits_noise and not self.optima.found):
            advice = "Centre and scale the input, as in (x - 1950)/50, or use a basis"
            raise InputError(f"is so large on these data that rounding would decide the fit. {advice}", self.given.key)
        if not self.optima.found:
            posterior(self.given.evidence, self.logs)  # if `noise` is at fault, this says how
            reason = "the evidence has no value for any start; check the formula, or leave out `noise`"
            raise InputError(reason, self.given.key)

    @property
    def has_basis(self) -> bool:
        return isinstance(self.kernel, BasisKernel)

    @property
    def fitted(self) -> dict[str, float]:
        """0 or ∞ where a value runs there, and NaN where it makes no difference."""
        if not (self.optima and self.given.evidence):
            return {}
        ends = {name: float(word.replace("any", "nan")) for name, word in self.optima.limits.items()}
        assert self.posterior
        return fitted_values(self.given.evidence, self.logs, self.posterior.mean_coordinates) | ends

    @cached_property
    def intervals(self) -> dict[str, Array | None]:
        if not (self.optima and self.posterior) or self.log_evidence is None:
            return dict.fromkeys(self.fitted)
        return intervals(self.optima, self.posterior)

    @cached_property
    def leave_one_out(self) -> Scores | None:
        assert self.posterior
        data, latent = self.posterior.evidence.data, self.posterior.left_out
        return score(data.likelihood, data.y, latent) if latent and not self.is_unbounded else None

    @cached_property
    def at(self) -> Latent | None:
        return (
            self.posterior.latent(self.model.at.x, self.model.at.columns) if self.posterior and self.model.at else None
        )

    @cached_property
    def held_out(self) -> Scores | None:
        at, dataset = self.model.at, self.model.dataset
        return (
            score(dataset.observations.likelihood, at.y, self.at)
            if self.at and dataset and at and at.y is not None
            else None
        )

    def components(self, x: Array) -> list[tuple[str, Latent]]:
        """Each term of a sum, with its label."""
        terms = self.given.prior.terms if isinstance(self.given.prior, Pairwise) else ()
        assert self.posterior
        return [(label, self.posterior.component(x, index)) for index, (label, _) in enumerate(terms)]

    @property
    def is_unbounded(self) -> bool:
        """Whether the evidence grows without end as the noise falls."""
        return bool(self.optima and self.optima.found and self.optima.found[0].log_evidence == np.inf)

    @property
    def log_evidence(self) -> float | None:
        """None where the rows, with no noise, determine each other, and where it has no bound."""
        return (
            self.optima.found[0].log_evidence
            if self.optima and self.optima.found and np.isfinite(self.optima.found[0].log_evidence)
            else None
        )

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

    def latent(self, x: Array) -> Latent:
        """Along a curve."""
        assert self.posterior and self.model.dataset
        return self.posterior.latent(x, self.model.dataset.columns_at(x))

    @cached_property
    def prediction(self) -> tuple[list[Array], Band | Map]:
        """The axes, and what is drawn over them."""
        dataset, evidence, samples = self.model.dataset, self.given.evidence, self.config.samples
        assert dataset and evidence and self.posterior
        likelihood, needed = dataset.observations.likelihood, self.kernel.points_needed
        if self.model.inputs == 2:
            sides = self.config.grid or int(np.clip(needed, 81, 201))
            values = likelihood.expected(self.latent(lattice(self.model.box, sides))).reshape(sides, sides)
            return [np.linspace(low, high, sides) for low, high in self.model.box.T], Map(
                values, np.empty((0, sides, sides))
            )
        x = lattice(self.model.box, int(np.clip(2 * needed, 301, 2 * MOST_DRAWN)))
        if len(evidence.data) <= 100:  # the band narrows at each point, perhaps to nothing
            x = np.union1d(x, evidence.data.x[inside(evidence.data.x, self.model.box)])
        latent, count = self.latent(x), samples.count if needed <= MOST_DRAWN / 2 else 0
        quantiles = likelihood.response(latent.mean + np.outer(NORMAL_QUANTILES, latent.sd))
        draws = (
            likelihood.response(self.posterior.draws(x, dataset.columns_at(x), count, samples.seed)) if count else None
        )
        has_noise = np.all(np.greater(latent.noise, 0)) and self.fitted.get("noise") != 0
        noisy = likelihood.interval(latent) if has_noise or likelihood.name == "poisson" else None
        return [x], Band(likelihood.expected(latent), quantiles, noisy, draws)

    @cached_property
    def evidence(self) -> Traced | None:
        return (
            trace(self.given.evidence, self.optima)
            if self.given.evidence and self.optima and len(self.logs) and not self.is_unbounded
            else None
        )

    @cached_property
    def sweep(self) -> Sweep:
        xprimes = lattice(self.model.box, self.config.animation.frames)
        return Sweep(xprimes, self._smooth.at(xprimes), _features(self._smooth, xprimes))

    @cached_property
    def buildup(self) -> Array:
        """φᵢ(x′), a row for each x′."""
        return _features(self._smooth, self.kernel.xprimes)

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
