"""What `prmlfig.laplace` returns."""

import numpy as np

from prmlfig import limits
from prmlfig.api.run import Run
from prmlfig.errors import InputError, NoApproximation, quoted, suggestion
from prmlfig.laplace.fit import Fit
from prmlfig.laplace.result import LaplaceResult
from prmlfig.laplace.scores import Check
from prmlfig.numerics import Array
lazy from prmlfig.laplace.plots import plot
lazy from prmlfig.plotting.page import Page


class LaplaceRun(Run[LaplaceResult]):
    """The approximation q = N(mode, covariance), in the transformed variables, and how good it is."""

    usual_animation = "animation"

    def refusal(self) -> NoApproximation:
        message = f"{self.computed.search.diagnosis.message} {self.computed.advice}".rstrip()
        return NoApproximation(message, self.status, self)

    @property
    def fit(self) -> Fit:
        if self.computed.has_failed:
            raise self.refusal()
        return self.computed.fit

    @property
    def variables(self) -> list[str]:
        return self.computed.model.names

    @property
    def mode(self) -> Array:
        return self.fit.mode.gaussian.mean

    @property
    def precision(self) -> Array:
        return self.fit.search.trace.end.hessian

    @property
    def covariance(self) -> Array:
        return self.fit.mode.gaussian.covariance

    @property
    def log_z_laplace(self) -> float:
        return self.fit.mode.log_z

    @property
    def log_evidence(self) -> float | None:
        return self.computed.evidence.log

    @property
    @np.errstate(all="ignore")
    def check(self) -> Check:
        _ = self.fit
        return self.computed.numbers.check

    @property
    def trace(self) -> Array:
        return self.computed.search.trace.points

    @np.errstate(all="ignore")
    def draws(self, count: int, of: str = "p") -> dict[str, Array]:
        """Of every variable on its own scale, and of every reported definition. `of` is "p" or "q"."""
        name = "laplace" if of == "q" else of
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"count must be a whole number from 1; got {quoted(count)}")
        limits.require(count * len(self.computed.model.labels), limits.DRAWN_NUMBERS, "draws × quantities")
        if of == "p" and name not in self.fit.known:
            reason = self.check.reasons.get("total_variation", "its draws cannot be trusted")
            raise InputError(f"p could not be sampled: {reason}", ("of",))
        if name not in self.fit.known:
            raise InputError(f"unknown value {quoted(of)}{suggestion(of, ['q', *self.fit.known])}", ("of",))
        draws, model = self.computed.numbers.draws, self.computed.model
        if not model.latent:
            x = draws.points(name, count)
            return dict(zip(self.variables, x.T)) | {key: program(x) for key, program in model.derived.items()}
        joint, size = model.latent.nested.joint, len(self.variables)
        limits.require(count * joint.size, limits.DRAWN_NUMBERS, "draws × levels")
        x = draws.points(name, count, np.arange(joint.size))
        found = dict(zip([*self.variables, *map(joint.name_of, range(joint.size))], x.T))
        x = x[:, [*range(size), *(size + place for place in model.latent.reported.values())]]
        return found | {key: program(x) for key, program in model.derived.items()}

    def _plot(self, page: Page, name: str) -> None:
        plot(self.computed, page, name)
