"""ln evidence as a function of what is fitted, with its exact gradient."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prmlfig.config.schema import Fitted
from prmlfig.formula.graph import ZERO
from prmlfig.kernels.designs import Covariance, Design
from prmlfig.kernels.discrete import latent_mode
from prmlfig.kernels.lags import Lags, Tabulated
from prmlfig.kernels.likelihoods import Discrete
from prmlfig.kernels.markov import MaternSum, StateSpace
from prmlfig.kernels.observations import Observations
from prmlfig.kernels.priors import Features, Pairwise, Prior
from prmlfig.kernels.row_formulas import RowFormula
from prmlfig.kernels.solvers import Dense, Solver, Weights
from prmlfig.numerics import Array
from prmlfig.numerics.kalman import Chunks
from prmlfig.numerics.semidefinite import pivoted_cholesky

LOW_RANK_FROM = 300  # rows, from which a smooth kernel is quicker by a few of its rows than by all
TABULATED_LOW_RANK_FROM = 700  # the same, if the matrix is filled from a table
STATE_SPACE_FROM = 300  # rows, from which Kalman's filter is the quickest
LEFT_OVER = 1e-7  # the variance that such a factor may leave out on a row, as a share of the noise's
FEW_FUNCTIONS = 50  # up to here the weights are solved for directly, even if they outnumber the rows


class Parts(NamedTuple):
    """A point of the search, taken apart."""

    covariance: Covariance
    mean: Array  # the coordinates of each formula
    noise: Array


@dataclass(frozen=True)
class Evidence:
    """A point of the search has the logarithms of the prior's hyperparameters and of alpha, then the mean's
    coordinates, and then the noise's. A regression's mean is no part of it if it is linear: it is then solved for.

    Only a basis has an alpha, and only a regression a noise. Each is fitted if it is None, the noise in its logarithm.
    """

    prior: Prior
    data: Observations
    alpha: float | None
    mean: RowFormula
    noise: RowFormula | None
    settings: Mapping[str, Fitted] = field(default_factory=dict)

    @property
    def fits_alpha(self) -> bool:
        return isinstance(self.prior, Features) and self.alpha is None

    @property
    def fits_noise(self) -> bool:
        """As one number."""
        return not self.data.is_discrete and self.noise is None

    @property
    def solves_mean(self) -> bool:
        return self.mean.is_linear and not self.data.is_discrete

    @property
    def hyperparameters(self) -> list[str]:
        """A name for each coordinate of a point."""
        return [
            *self.prior.hyperparameters,
            *(["alpha"] if self.fits_alpha else []),
            *([] if self.solves_mean else self.mean.names),
            *(["noise"] if self.fits_noise else self.noise.names if self.noise else []),
        ]

    @property
    def signed(self) -> slice:
        """The coordinates that are a formula's, and no logarithms."""
        return slice(len(self.prior.hyperparameters) + self.fits_alpha, len(self.hyperparameters) - self.fits_noise)

    @property
    def positive(self) -> list[int]:
        """The coordinates that are logarithms, each of one name."""
        return [i for i in range(len(self.hyperparameters)) if not self.signed.start <= i < self.signed.stop]

    @property
    def bounds(self) -> Array:
        """On a point, as the config sets them."""
        supports = np.array([self.settings.get(name, Fitted()).support for name in self.hyperparameters]).reshape(-1, 2)
        bounds: Array = np.log(supports.T.clip(min=0))
        formulas = [*([] if self.solves_mean else [self.mean]), *filter(None, [self.noise])]
        bounds[:, self.signed] = np.hstack([np.empty((2, 0)), *(formula.bounds for formula in formulas)])
        return bounds

    @cached_property
    def matern_sum(self) -> MaternSum | None:
        """If the work is linear in the rows. With no noise it is not, since rows may then determine each other."""
        is_noiseless = self.noise is not None and self.noise.tree is ZERO
        is_suited = len(self.data) > STATE_SPACE_FROM and not (self.data.is_discrete or is_noiseless)
        return MaternSum.of(self.prior) if is_suited else None

    @cached_property
    def _chunks(self) -> Chunks:
        return Chunks(self.data.x[:, 0])

    @cached_property
    def _lags(self) -> Lags | None:
        return Lags.of(self.prior, self.data.x) if isinstance(self.prior, Pairwise) else None

    def split(self, point: Array) -> Parts:
        count, first = len(self.prior.hyperparameters), self.signed.start
        alpha = np.exp(point[count]) if self.fits_alpha else self.alpha if isinstance(self.prior, Features) else 1
        middle = first + (0 if self.solves_mean else len(self.mean.names))
        mean = np.zeros(len(self.mean.names)) if self.solves_mean else point[first:middle]
        return Parts(Covariance(self.prior, np.exp(point[:count]), float(alpha or 1)), mean, point[middle:])

    def noise_at(self, coordinates: Array, columns: Mapping[str, Array], rows: int) -> Array:
        """Its sd on each row."""
        if self.noise:
            return self.noise(coordinates, columns, rows)
        return np.full(rows, np.exp(coordinates[0]) if self.fits_noise else 0.0)

    def typical_noise(self, point: Array) -> float:
        noise = self.noise_at(self.split(point).noise, self.data.columns, len(self.data))
        return float(np.sqrt(np.mean(noise**2))) if len(noise) else 0.0

    def value(self, point: Array) -> float:
        return self(point, with_gradient=False)[0]

    def __call__(self, point: Array, with_gradient: bool = True) -> tuple[float, Array]:
        """−∞ where the matrix is not positive definite, as far as rounding can tell."""
        try:
            of = self._of_discrete if self.data.is_discrete else self._of_regression
            value, gradient = of(self.split(point), with_gradient)
        except np.linalg.LinAlgError:
            return -np.inf, np.zeros(len(point))
        return (value, gradient) if np.isfinite([value, *gradient]).all() else (-np.inf, np.zeros(len(point)))

    def targets(self, mean: Array) -> Array:
        """y less the prior mean, and then the mean's slopes."""
        data = self.data
        residuals = data.y - self.mean(mean, data.columns, len(data))
        return np.column_stack([residuals, self.mean.slopes(mean, data.columns, len(data))])

    def solver(self, covariance: Covariance, noise: Array, targets: Array) -> Solver:
        """The quickest that is exact to within LEFT_OVER."""
        x, least = self.data.x, float(noise.min(initial=np.inf))
        if not (least >= 0 and np.isfinite(targets).all()):
            raise np.linalg.LinAlgError
        if self.matern_sum:
            return StateSpace(self.matern_sum, covariance.values, self._chunks, noise, targets)
        design = None
        if least and isinstance(self.prior, Features):
            design = (
                covariance.basis(x) if self.prior.settings.size <= max(len(x), FEW_FUNCTIONS) or not len(x) else None
            )
        elif least and len(x) >= LOW_RANK_FROM and (len(x) >= TABULATED_LOW_RANK_FROM or not self._lags):
            design = covariance.low_rank(x, LEFT_OVER * least**2)
        if design:
            return Weights(covariance, x, noise, targets, design)
        covariance = Tabulated(self.prior, covariance.values, lags=self._lags) if self._lags else covariance
        return Dense(covariance, x, noise, targets)

    def mix(self, solver: Solver) -> Array:
        """The combination of the targets that is left once a linear mean is fitted, by generalised least squares."""
        mix = np.eye(1 + len(self.mean.names))[0]
        if self.solves_mean and self.mean.names:
            mix[1:] = -np.linalg.lstsq(solver.whitened[:, 1:], solver.whitened[:, 0])[0]
        return mix

    def design(self, covariance: Covariance) -> Design:
        """For classes and counts, which always work with weights."""
        x = self.data.x
        if isinstance(self.prior, Features):
            return covariance.basis(x)
        tolerance = LEFT_OVER / max(1.0, float(self.data.y.max(initial=0)))  # a count's noise falls with its size
        design = covariance.low_rank(x, tolerance) if len(x) >= LOW_RANK_FROM else None
        return design or covariance.factored(x, pivoted_cholesky(covariance(x, x), tolerance))

    def _of_regression(self, parts: Parts, with_gradient: bool) -> tuple[float, Array]:
        """PRML 6.69."""
        data = self.data
        noise, targets = self.noise_at(parts.noise, data.columns, len(data)), self.targets(parts.mean)
        solver = self.solver(parts.covariance, noise, targets)
        whitened = solver.whitened @ (mix := self.mix(solver))
        value = -float(whitened @ whitened + solver.log_determinant + len(data) * np.log(2 * np.pi)) / 2
        if not with_gradient:
            return value, np.zeros(0)
        by_mean = np.zeros(0) if self.solves_mean else solver.whitened[:, 1:].T @ whitened
        by_prior, by_variances = solver.gradient(mix)
        slopes = self.noise.slopes(parts.noise, data.columns, len(data)) if self.noise else noise[:, None]
        return value, np.concatenate([by_prior[: self.signed.start], by_mean, 2 * (noise * by_variances) @ slopes])

    def _of_discrete(self, parts: Parts, with_gradient: bool) -> tuple[float, Array]:
        data, design = self.data, self.design(parts.covariance)
        assert isinstance(data.likelihood, Discrete)
        mode = latent_mode(data.likelihood, data.y, self.mean(parts.mean, data.columns, len(data)), design.matrix)
        if not with_gradient:
            return mode.log_evidence, np.zeros(0)
        by_design, by_mean = mode.gradient(design.matrix)
        by_mean = by_mean @ self.mean.slopes(parts.mean, data.columns, len(data))
        return mode.log_evidence, np.append(design.gradient(by_design)[: self.signed.start], by_mean)
