"""A Laplace config, computed."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from prmlfig import limits, parallel
from prmlfig.config.figures import LAPLACE_FIGURES
from prmlfig.config.schema import LaplaceConfig
from prmlfig.errors import InputError, Key, NoApproximation, abridged, counted, suggestion
from prmlfig.formula.latex import name_to_latex
from prmlfig.laplace.figure_numbers import FigureNumbers
from prmlfig.laplace.fit import Fit, approximate
from prmlfig.laplace.model import build_model
from prmlfig.laplace.report import report, summary
from prmlfig.laplace.scores import Check
from prmlfig.numerics import Array
from prmlfig.run import Run, warm_up


class LaplaceRun(Run[LaplaceConfig]):
    """The approximation q = N(mode, covariance), in the transformed variables, and how good it is."""

    plots = "prmlfig.laplace.plots"
    usual_animation = "animation"

    def __init__(self, config: LaplaceConfig, start: Sequence[float] | None = None, jobs: int = 1) -> None:
        self.inputs = [Path(config.data).resolve()] if isinstance(config.data, str) else []
        self.model = build_model(config, start)
        self.config, self.target = self.model.config, self.model.target
        self.variables = list(self.config.variables)
        usual = [name for name, spec in LAPLACE_FIGURES.items() if spec.is_default]
        self._choose(usual if len(self.variables) <= 2 else ["pairs"])
        self._require_feasible()
        work = partial(approximate, self.target, self.model.optimizer)
        may_overlap = self.figures and jobs > 1 and parallel.forks()
        self.outcome = parallel.overlapped(work, warm_up, self.target.function) if may_overlap else work()
        self.numbers = FigureNumbers(self.model, self.outcome)
        self.search = self.numbers.search
        self.status = self.search.diagnosis.status
        if self.status != "ok":
            self.failure, self.figures = self.report(), ["search"] if self.figures else []

    def require_approximation(self) -> Fit:
        if not isinstance(self.outcome, Fit):
            raise NoApproximation(self.search.diagnosis.message, self.status, self)
        return self.outcome

    @property
    def fit(self) -> Fit:
        return self.require_approximation()

    @property
    def mode(self) -> Array:
        return self.fit.laplace.q.mean

    @property
    def precision(self) -> Array:
        return self.fit.search.trace.end.hessian

    @property
    def covariance(self) -> Array:
        return self.fit.laplace.q.covariance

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
        return report(self.outcome)

    def _require_feasible(self) -> None:
        for name in set(self.config.pairs or []) - set(self.variables):
            raise InputError(f"'{name}' is not a variable{suggestion(name, self.variables)}", ("pairs",))
        if len(set(self.config.pairs or [])) < len(self.config.pairs or []):
            raise InputError("names a variable twice", ("pairs",))
        if self.config.grid and len(self.variables) == 2:
            limits.require(self.config.grid, limits.GRID_2D, "the grid in two variables", "grid")
        if self.config.grid and len(self.variables) <= 2 and self.figures:
            work = self.config.grid ** len(self.variables) * self.target.cost
            limits.require(work, limits.GRID_WORK, "grid points × the formula's operations on all rows", "grid")

    @property
    def _cover(self) -> str:
        return "search" if self.status != "ok" else "approximation" if len(self.variables) <= 2 else "pairs"

    @property
    def _obstacles(self) -> dict[str, str]:
        count = len(self.variables)
        if self.failure:
            return {name: "" if name == "search" else "needs an approximation" for name in LAPLACE_FIGURES}
        listed = abridged(self.variables, 8)
        obstacle = f"cannot show {counted(count, 'variable')} ({listed})"
        return {
            name: "" if entry.variables[0] <= count <= entry.variables[1] else obstacle
            for name, entry in LAPLACE_FIGURES.items()
        }

    @property
    def _figure_numbers(self) -> Sequence[object]:
        return [self.numbers]

    @property
    def _most_frames(self) -> int:
        return min(len(self.trace), self.config.animation.frames)

    def _texts(self) -> Iterator[tuple[Key, str | None]]:
        for name, entry in self.config.variables.items():
            generated = None if name.isascii() else f"${name_to_latex(name)}$"
            yield ("variables", name, "label"), generated if entry.label is None else entry.label

    def _results(self) -> dict[str, Any]:
        diagnosis = self.search.diagnosis
        numbers: dict[str, Any] = {"status": self.status, "message": diagnosis.message, "variables": self.variables}
        numbers |= dict.fromkeys(["mode", "precision", "covariance", "log_z_laplace", "check"])
        if isinstance(self.outcome, Fit):
            numbers |= {name: getattr(self, name) for name in ("mode", "precision", "covariance", "log_z_laplace")}
            numbers |= {"message": summary(self.fit), "check": asdict(self.check) | {"grade": self.check.grade}}
            distances = self.fit.laplace.marginal_distances
            numbers["marginals"] = {
                name: {"total_variation": None if distances is None else distances[i]}
                for i, name in enumerate(self.variables)
            }
            numbers["equal_peaks"] = {
                "count": self.fit.equal_modes,
                "total_variation": self.fit.distance_around_own_mode,
            }
        else:
            numbers["involved"] = diagnosis.variables
        return numbers | {
            "other_peaks": [
                {"mode": peak.gaussian.mean, "log_f": -peak.energy, "log_z_laplace": peak.log_z}
                for peak in self.search.other_modes
            ],
            "window": self.search.window.T,
            "method": self.search.trace.method,
            "trace": self.trace,
        }

    def _stored_config(self) -> dict[str, Any]:
        stored, columns = super()._stored_config(), self.config.data
        if columns and self.inputs and sum(map(np.size, columns.values())) > limits.STORED_DATA:
            return stored | {"data": str(self.inputs[0])}
        return stored | {"data": {name: column.tolist() for name, column in columns.items()}} if columns else stored
