"""A Laplace config, computed."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from prmlfig import limits
from prmlfig.config.figures import LAPLACE_FIGURES
from prmlfig.config.schema import LaplaceConfig
from prmlfig.errors import InputError, Key, NoApproximation, abridged, counted, quoted, require_among, suggestion
from prmlfig.laplace.figure_numbers import FigureNumbers
from prmlfig.laplace.fit import Fit, approximate
from prmlfig.laplace.model import build_model
from prmlfig.laplace.report import report
from prmlfig.laplace.results import results
from prmlfig.laplace.scores import Check
from prmlfig.numerics import Array
from prmlfig.single_run import SingleRun


class LaplaceRun(SingleRun[LaplaceConfig, FigureNumbers]):
    """The approximation q = N(mode, covariance), in the transformed variables, and how good it is."""

    plots = "prmlfig.laplace.plots"
    specs = LAPLACE_FIGURES
    usual_animation = "animation"
    status = "ok"

    def __init__(self, config: LaplaceConfig, start: Sequence[float] | None = None) -> None:
        self.model = build_model(config, start)
        self.config, self.target = self.model.config, self.model.target
        self.variables, self.data = self.model.names, self.model.data
        usual = [name for name, spec in LAPLACE_FIGURES.items() if spec.is_default]
        self._choose(usual if len(self.variables) <= 2 else ["pairs", "predictive"])
        self._require_feasible()

    def solve(self) -> FigureNumbers:
        outcome = approximate(self.target, self.model.optimizer)
        if isinstance(outcome, Fit):
            outcome = outcome.with_approximations(self.config.approximations)
        return FigureNumbers(self.model, outcome)

    def solve_ahead(self) -> FigureNumbers:
        self.accept(self.solve())
        if self.figures and len(self.variables) <= 2:  # in more, sending the numbers back takes longer than this saves
            for name in self.figures:
                self.prepare(name)
            self.results()
        return self.numbers

    @property
    def shared(self) -> list[object]:
        return [self.model, self.target, self.target.function]

    def accept(self, solution: FigureNumbers) -> None:
        self.numbers, self.outcome = solution, solution.outcome
        self.search = self.numbers.search
        self.status = self.search.diagnosis.status
        if self.status != "ok":
            self.figures = ["search"] if self.figures else []

    @property
    def failure(self) -> str:
        return "" if self.status == "ok" else self.report()

    def require_approximation(self) -> Fit:
        if not isinstance(self.outcome, Fit):
            raise NoApproximation(self.search.diagnosis.message, self.status, self)
        return self.outcome

    @property
    def fit(self) -> Fit:
        return self.require_approximation()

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
    def check(self) -> Check:
        return self.fit.laplace.check

    @property
    def trace(self) -> Array:
        return self.search.trace.points

    def report(self) -> str:
        with np.errstate(all="ignore"):
            return self._with_notes(report(self.outcome, self.numbers.quantities if self.status == "ok" else []))

    @np.errstate(all="ignore")
    def draws(self, count: int, of: str = "p") -> dict[str, Array]:
        """Of every variable on its own scale, and of every reported definition. `of` is "p" or "q"."""
        name = "laplace" if of == "q" else of
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"count must be a whole number from 1; got {quoted(count)}")
        limits.require(count * len(self.model.labels), limits.DRAWN_NUMBERS, "draws × quantities")
        if of == "p" and name not in self.fit.known:
            reason = self.check.reasons.get("total_variation", "its draws cannot be trusted")
            raise InputError(f"p could not be sampled: {reason}", ("of",))
        if name not in self.fit.known:
            raise InputError(f"unknown value {quoted(of)}{suggestion(of, ['q', *self.fit.known])}", ("of",))
        x = self.target.to_x(self.fit.draws(name, count))
        return dict(zip(self.variables, x.T)) | {key: program(x) for key, program in self.model.derived.items()}

    def _require_feasible(self) -> None:
        require_among(self.config.pairs or [], self.variables, "a variable", "pairs")
        reported = dict.fromkeys(part for name in self.model.labels for part in (name.partition("[")[0], name))
        require_among(self.config.marginals or [], reported, "a variable or a reported definition", "marginals")
        if len(set(self.config.pairs or [])) < len(self.config.pairs or []):
            raise InputError("names a variable twice", ("pairs",))
        if self.config.grid and len(self.variables) == 2:
            limits.require(self.config.grid, limits.GRID_2D, "the grid in two variables", "grid")
        if self.config.grid and len(self.variables) <= 2 and self.figures:
            work = self.config.grid ** len(self.variables) * self.target.cost
            limits.require(work, limits.GRID_WORK, "grid points × the formula's operations on all rows", "grid")

    @property
    def usual_repeated(self) -> str:
        return "predictive" if self.config.predict else "approximation" if len(self.variables) <= 2 else "marginals"

    @property
    def _cover(self) -> str:
        return "search" if self.status != "ok" else "approximation" if len(self.variables) <= 2 else "pairs"

    @property
    def obstacles(self) -> dict[str, str]:
        count = len(self.variables)
        if self.status != "ok":
            return {name: "" if name == "search" else "needs an approximation" for name in LAPLACE_FIGURES}
        listed = abridged(self.variables, 8)
        obstacle = f"cannot show {counted(count, 'variable')} ({listed})"
        obstacles = {
            name: "" if spec.variables[0] <= count <= spec.variables[1] else obstacle
            for name, spec in LAPLACE_FIGURES.items()
        }
        return obstacles | {"predictive": "" if self.config.predict else "needs `predict`"}

    @property
    def _figure_numbers(self) -> Sequence[object]:
        return [self.numbers]

    @property
    def _most_frames(self) -> int:
        return min(len(self.trace), self.config.animation.frames)

    def _texts(self) -> Iterator[tuple[Key, str | None]]:
        for name, label in self.model.labels.items():
            entries = [self.config.variables.get(key) for key in (name, name.partition("[")[0])]
            if not name.isascii() or any(entry and entry.label for entry in entries):
                yield ("variables", name, "label"), label
        if predictor := self.model.predictor:
            words = " ".join([*predictor.headings.values(), *(curve.level for curve in predictor.curves)])
            yield ("predict",), None if words.isascii() else words.replace("$", "")

    def _results(self) -> dict[str, Any]:
        return results(self.numbers)
