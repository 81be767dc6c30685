"""A basis fitted to data sets that are the truth plus fresh noise, at the data's inputs (PRML 3.2).

The fit is linear in the targets, so its average and its variance over all such data sets are exact.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from prmlfig.errors import InputError
from prmlfig.kernels.fit import Fit
from prmlfig.kernels.observations import LARGEST, Dataset
from prmlfig.kernels.ridge import POINTS, Ridge
from prmlfig.numerics import Array

REACH = 3.5  # in ln λ, on each side of the least error


class Ensemble(NamedTuple):
    log_lambda: float
    x: Array
    fits: Array  # a row for each data set that is drawn
    average: Array
    truth: Array
    noise: float  # its typical sd


class Errors(NamedTuple):
    """Averaged over x, for each λ (PRML 3.41)."""

    log_lambdas: Array
    squared_bias: Array
    variance: Array
    noise_variance: float

    @property
    def total(self) -> Array:
        return self.squared_bias + self.variance

    @property
    def least(self) -> int | None:
        """None if the error still falls at an end."""
        index = int(self.total.argmin())
        return index if 0 < index < len(self.total) - 1 else None


@dataclass(frozen=True)
class Experiment:
    ridge: Ridge
    targets: Array  # the truth less the prior mean, on the data's rows
    x: Array  # evenly spaced over the range
    phi: Array
    prior_mean: Array
    truth: Array

    @classmethod
    def of(cls, fit: Fit, ridge: Ridge, x: Array) -> Self:
        posterior, dataset = fit.posterior, fit.model.dataset
        assert posterior and dataset
        inputs = dataset.observations.x[:, 0]
        on_rows, on_curve = (posterior.prior_mean(dataset.columns_at(at), len(at)).mean for at in (inputs, x))
        targets = _truth(dataset, inputs) - on_rows
        return cls(ridge, targets, x, ridge.basis.features(x), on_curve, _truth(dataset, x))

    @property
    def noise_variance(self) -> float:
        return float(np.mean(self.ridge.noise**2))

    @property
    def log_beta(self) -> float:
        """λ = α/β."""
        return -float(np.log(self.noise_variance))

    def curves(self, targets: Array, log_lambdas: Array) -> Array:
        curves: Array = self.prior_mean + self.ridge.weights(targets, log_lambdas + self.log_beta) @ self.phi.T
        return curves

    def errors(self, log_lambdas: Array) -> Errors:
        misses: Array = self.curves(self.targets, log_lambdas) - self.truth
        directions: Array = self.phi @ self.ridge.vt.T
        variance: Array = self.ridge.gains(log_lambdas + self.log_beta) ** 2 @ np.mean(directions**2, axis=0)
        return Errors(log_lambdas, np.mean(misses**2, axis=1), variance, self.noise_variance)


def _truth(dataset: Dataset, x: Array) -> Array:
    truth = dataset.truth_at(x)
    assert truth is not None
    if (bad := ~(abs(truth) < LARGEST)).any():
        raise InputError(
            f"is undefined at {x[bad][0]:g}, or beyond 1e100; change it or the range", ("predict", "truth")
        )
    return truth


def ensembles(fit: Fit, experiment: Experiment) -> list[Ensemble]:
    """At each λ that is asked for, or else at the fit's own. All are fitted to the same data sets."""
    assert fit.posterior
    samples, noise, found = fit.config.samples, experiment.ridge.noise, []
    targets = experiment.targets + np.random.default_rng(samples.seed).normal(0, noise, (samples.count, len(noise)))
    own = float(np.log(fit.posterior.parts.covariance.alpha)) - experiment.log_beta
    for log_lambda in fit.config.ensemble.ln_lambda or [own]:
        if log_lambda < (least := experiment.ridge.least_log_alpha - experiment.log_beta):
            reason = f"at {log_lambda:.3g}, rounding would decide the fits; give {np.ceil(least):g} or more"
            raise InputError(reason, ("ensemble", "ln_lambda"))
        fits, average = (experiment.curves(given, np.array([log_lambda])) for given in (targets, experiment.targets))
        found.append(
            Ensemble(log_lambda, experiment.x, fits, average[0], experiment.truth, experiment.noise_variance**0.5)
        )
    return found


def tradeoff(experiment: Experiment) -> Errors:
    """Around the least error, if there is one."""
    whole = experiment.errors(experiment.ridge.log_alphas(experiment.targets) - experiment.log_beta)
    if whole.least is None:
        return whole
    best = whole.log_lambdas[whole.least]
    return experiment.errors(np.linspace(max(best - REACH, whole.log_lambdas[0]), best + REACH, POINTS))
