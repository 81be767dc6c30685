"""A Laplace model, solved."""

import numpy as np

from prmlfig.config.figures import LAPLACE_FIGURES
from prmlfig.laplace.approximate import approximate
from prmlfig.laplace.evidence import Evidence
from prmlfig.laplace.figure_numbers import FigureNumbers
from prmlfig.laplace.fit import Fit
from prmlfig.laplace.latent.approximate import approximate_nested
from prmlfig.laplace.model import Model
from prmlfig.laplace.record import record
from prmlfig.laplace.report import report
from prmlfig.laplace.scores import Check
from prmlfig.subject import Result


class LaplaceResult(Result[Model, FigureNumbers]):
    def __init__(self, model: Model, solution: FigureNumbers) -> None:
        super().__init__(model, solution)
        self.config, self.target, self.numbers, self.search = model.config, model.target, solution, solution.search
        self.status = self.search.diagnosis.status

    @staticmethod
    def solve(model: Model) -> FigureNumbers:
        target, optimizer = model.target, model.config.optimizer
        outcome = (
            approximate_nested(target, optimizer, model.latent) if model.latent else approximate(target, optimizer)
        )
        if isinstance(outcome, Fit):
            outcome = outcome.with_approximations(model.config.approximations)
        return FigureNumbers(model, outcome)

    @classmethod
    def solve_ahead(cls, model: Model) -> FigureNumbers:
        """In another process, which goes on to whatever else is worth sending back."""
        result = cls(model, cls.solve(model))
        if result.figures and not result.has_slow_record:  # otherwise sending takes longer than this saves
            for figure in result.figures:
                result.prepare(figure)
            result.record()
        return result.numbers

    @property
    def has_slow_record(self) -> bool:
        return len(self.model.names) > 2 and not self.model.latent  # it summarises a large sample

    @property
    def has_failed(self) -> bool:
        return self.status != "ok"

    @property
    def fit(self) -> Fit:
        return self.numbers.fit

    @property
    def check(self) -> Check:
        return self.fit.laplace.check

    @property
    def evidence(self) -> Evidence:
        return self.numbers.model.prior_mass.evidence(None if self.has_failed else self.check)

    @property
    def figures(self) -> list[str]:
        return ["search"] if self.has_failed and self.model.figures else self.model.figures

    @property
    def obstacles(self) -> dict[str, str]:
        if self.has_failed:
            return dict.fromkeys(LAPLACE_FIGURES, "needs an approximation") | {"search": ""}
        return self.model.obstacles

    @property
    def most_frames(self) -> int:
        return min(len(self.search.trace.points), self.config.animation.frames)

    @property
    def cover(self) -> str:
        if self.has_failed:
            return "search"
        return "marginals" if self.model.latent else "approximation" if self.target.dimensions <= 2 else "pairs"

    @np.errstate(all="ignore")
    def prepare(self, figure: str) -> None:
        for need in LAPLACE_FIGURES[figure].needs:
            getattr(self.numbers, need)

    @property
    def advice(self) -> str:
        return self.model.advice if self.has_failed or self.check.grade == "poor" else ""

    def report(self) -> str:
        evidence = self.evidence if self.model.prior_mass.has_priors else None
        table = report(self.numbers.outcome, [] if self.has_failed else self.numbers.quantities, evidence, self.model)
        return f"{table}\n{self.advice}".rstrip()

    def record(self) -> dict[str, object]:
        return record(self.numbers, self.evidence) | super().record()
