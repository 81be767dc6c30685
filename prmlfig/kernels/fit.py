"""One kernel at its fitted values: its posterior, its intervals, its scores and its predictions."""

from functools import cached_property

import numpy as np

from prmlfig.errors import InputError
from prmlfig.kernels.hyperparameters import Optima
from prmlfig.kernels.intervals import fitted_values, intervals
from prmlfig.kernels.kernels import BasisKernel
from prmlfig.kernels.likelihoods import Latent
from prmlfig.kernels.model import Model, build_kernel
from prmlfig.kernels.posterior import posterior
from prmlfig.kernels.scores import Scores, score
from prmlfig.numerics import Array


class Fit:
    """Without data it has only the kernel."""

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
        assert self.posterior
        return [(label, self.posterior.component(x, index)) for index, label in enumerate(self.given.terms)]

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

    def latent(self, x: Array) -> Latent:
        """Along a curve."""
        assert self.posterior and self.model.dataset
        return self.posterior.latent(x, self.model.dataset.columns_at(x))
