"""The Gaussian process given the data, with the uncertainty of a fitted mean (Rasmussen and Williams 2.42)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prmlfig.errors import InputError, abridged
from prmlfig.formula.values import blocks
from prmlfig.kernels.discrete import latent_mode
from prmlfig.kernels.evidence import Evidence, Parts
from prmlfig.kernels.likelihoods import Discrete, Latent
from prmlfig.kernels.row_formulas import Columns
from prmlfig.kernels.solvers import Interpolating, Solver, Weights
from prmlfig.numerics import Array

INTERPOLATES = 1e-5  # of y's size: with no noise, the most by which the curve may miss a row
NAMED_ROWS = 6  # in a message
LEAST_CURVATURE = 1e-12  # a row with less says nothing about the latent function


@dataclass(frozen=True)
class Posterior:
    """For classes and counts it is Laplace's: a regression on stand-ins for y, with noise variances 1/W."""

    evidence: Evidence
    parts: Parts
    solver: Solver
    mix: Array
    noise: Array
    targets: Array

    @property
    def mean_coordinates(self) -> Array:
        coordinates: Array = self.parts.mean - self.mix[1:]
        return coordinates

    @cached_property
    def mean_factor(self) -> Array:
        """Of the covariance of those coordinates."""
        upper = np.asarray(np.linalg.qr(self.solver.whitened[:, 1:], mode="r"))
        factor: Array = np.linalg.pinv(upper, rtol=0)
        return factor

    def latent(self, x: Array, columns: Columns) -> Latent:
        """Its noise is NaN if that needs a column that `columns` lacks."""
        prior_mean, slopes = self._prior_mean(columns, len(x))
        means, variances = self._moments(x, None)
        unexplained = (slopes - means[:, 1:]) @ self.mean_factor
        formula, noise = self.evidence.noise, np.full(len(x), np.nan)
        if not formula or set(formula.columns) <= columns.keys():
            noise = self.evidence.noise_at(self.parts.noise, columns, len(x))
        return Latent(prior_mean + means @ self.mix, np.sqrt(variances + (unexplained**2).sum(axis=1)), noise)

    def prior_mean(self, columns: Columns, rows: int) -> Latent:
        """As it is fitted."""
        values, slopes = self._prior_mean(columns, rows)
        return Latent(values, np.linalg.norm(slopes @ self.mean_factor, axis=1))

    def component(self, x: Array, term: int | None) -> Latent:
        means, variances = self._moments(x, term)
        return Latent(means @ self.mix, np.sqrt(variances + ((means[:, 1:] @ self.mean_factor) ** 2).sum(axis=1)))

    def draws(self, x: Array, columns: Columns, count: int, seed: int) -> Array:
        rng = np.random.default_rng(seed)
        (prior_mean, slopes), (means, _) = self._prior_mean(columns, len(x)), self._moments(x, None)
        draws: Array = prior_mean + means @ self.mix + self.solver.draws(x, count, rng)
        unexplained = (slopes - means[:, 1:]) @ self.mean_factor
        draws += rng.standard_normal((count, unexplained.shape[1])) @ unexplained.T
        return draws

    @cached_property
    def left_out(self) -> Latent | None:
        """Each row's function given the other rows, at the fitted values (Rasmussen and Williams 5.12).

        None where rows with no noise determine each other.
        """
        data = self.evidence.data
        if isinstance(self.solver, Interpolating) or not len(data):
            return None
        variances = 1 / self.solver.inverse_diagonal
        observed = self.evidence.mean(self.parts.mean, data.columns, len(data)) + self.targets[:, 0]
        sd = np.sqrt((variances - self.noise**2).clip(min=0))
        return Latent(observed - self.solver.solved @ self.mix * variances, sd, 0.0 if data.is_discrete else self.noise)

    def _prior_mean(self, columns: Columns, rows: int) -> tuple[Array, Array]:
        formula, coordinates = self.evidence.mean, self.mean_coordinates
        return formula(coordinates, columns, rows), formula.slopes(coordinates, columns, rows)

    def _moments(self, x: Array, term: int | None) -> tuple[Array, Array]:
        means, variances = zip(*(self.solver.moments(x[block], term) for block in blocks(len(x), self.solver.block)))
        return np.concatenate(means), np.concatenate(variances)


def posterior(evidence: Evidence, point: Array) -> Posterior:
    parts, data = evidence.split(point), evidence.data
    targets = evidence.targets(parts.mean)
    if isinstance(data.likelihood, Discrete):
        design = evidence.design(parts.covariance)
        mode = latent_mode(data.likelihood, data.y, data.y - targets[:, 0], design.matrix)
        noise = mode.slopes.curvature.clip(min=LEAST_CURVATURE) ** -0.5
        targets[:, 0] = design.matrix @ mode.weights + mode.slopes.first * noise**2
        solver: Solver = Weights(parts.covariance, data.x, noise, targets, design)
        return Posterior(evidence, parts, solver, evidence.mix(solver), noise, targets)
    noise = evidence.noise_at(parts.noise, data.columns, len(data))
    try:
        solver = evidence.solver(parts.covariance, noise, targets)
    except np.linalg.LinAlgError:
        if noise.any():
            reason = "is too small for this kernel, so rounding would decide the fit; give 0 or more"
            raise InputError(reason, ("predict", "noise")) from None
        solver = Interpolating(parts.covariance, data.x, targets)
    result = Posterior(evidence, parts, solver, evidence.mix(solver), noise, targets)
    if isinstance(solver, Interpolating):
        _require_interpolation(result)
    return result


def _require_interpolation(result: Posterior) -> None:
    data = result.evidence.data
    misses = np.abs(result.latent(data.x, data.columns).mean - data.y)
    rows = np.flatnonzero(misses > INTERPOLATES * np.abs(data.residuals).max(initial=0))
    if not len(rows):
        return
    twins = next(
        (same for row in rows if np.ptp(data.y[same := np.flatnonzero((data.x == data.x[row]).all(axis=1))])), None
    )
    which = abridged([str(number) for number in data.row_numbers[rows if twins is None else twins]], NAMED_ROWS)
    why = "this kernel is too smooth to pass through {}" if twins is None else "{} have the same input and different y"
    named = f"{'row' if twins is None and len(rows) == 1 else 'rows'} {which}"
    raise InputError(f"0 is impossible: {why.format(named)}. Leave it out to have it fitted", ("predict", "noise"))
