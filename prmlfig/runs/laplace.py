"""A Laplace config, computed."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from prmlfig import limits, parallel
from prmlfig.config.schema import LaplaceConfig
from prmlfig.core import Array
from prmlfig.core.check import Check
from prmlfig.core.laplace import Fit, approximate
from prmlfig.core.search import Optimizer
from prmlfig.errors import InputError, Key, NoApproximation, suggestion
from prmlfig.figures.catalogue import LAPLACE_FIGURES
from prmlfig.formula.latex import name_to_latex
from prmlfig.problems.laplace import pose
from prmlfig.runs.laplace_report import report
from prmlfig.runs.run import Run, warm_up


class LaplaceRun(Run):
    """The approximation q = N(mode, covariance), in the transformed variables, and how good it is."""

    config: LaplaceConfig
    usual_animation = "animation"

    def __init__(self, config: LaplaceConfig, start: Sequence[float] | None = None, jobs: int = 1) -> None:
        self.inputs = [Path(config.data).resolve()] if isinstance(config.data, str) else []
        self._problem = pose(config, start)
        self.config = self._problem.config
        self.variables = list(self.config.variables)
        self._choose(
            [name for name, entry in LAPLACE_FIGURES.items() if entry.is_default]
            if len(self.variables) <= 2
            else ["pairs"]
        )
        self._require_feasible()
        target = self._problem.target
        fit = partial(approximate, target, Optimizer(**self.config.optimizer.model_dump()))
        may_overlap = self.figures and jobs > 1 and parallel.forks()
        self.attempt = parallel.overlapped(fit, warm_up, target.function) if may_overlap else fit()
        self.status = self.attempt.verdict.status
        if self.status != "ok":
            self.failure, self.figures = self.report(), ["search"] if self.figures else []

    def require_approximation(self) -> Fit:
        if not isinstance(self.attempt, Fit):
            raise NoApproximation(self.attempt.verdict.message, self.status, self)
        return self.attempt

    @property
    def mode(self) -> Array:
        return self.require_approximation().peaks[0].q.mean

    @property
    def precision(self) -> Array:
        return self.require_approximation().search.end.hessian

    @property
    def covariance(self) -> Array:
        return self.require_approximation().peaks[0].q.covariance

    @property
    def log_z_laplace(self) -> float:
        return self.require_approximation().peaks[0].log_z

    @property
    def check(self) -> Check:
        return self.require_approximation().check

    @property
    def trace(self) -> Array:
        return self.attempt.search.trace

    def report(self) -> str:
        return report(self.attempt)

    def _require_feasible(self) -> None:
        for name in set(self.config.pairs or []) - set(self.variables):
            raise InputError(f"'{name}' is not a variable{suggestion(name, self.variables)}", ("pairs",))
        if len(set(self.config.pairs or [])) < len(self.config.pairs or []):
            raise InputError("names a variable twice", ("pairs",))
        if self.config.grid and len(self.variables) == 2:
            limits.require(self.config.grid, limits.GRID_2D, "the grid in two variables", "grid")
        if self.config.grid and len(self.variables) <= 2 and self.figures:
            work = self.config.grid ** len(self.variables) * self._problem.target.function.cost
            limits.require(work, limits.GRID_WORK, "grid points × the formula's operations on all rows", "grid")

    @property
    def _cover(self) -> str:
        return "search" if self.status != "ok" else "approximation" if len(self.variables) <= 2 else "pairs"

    @property
    def _obstacles(self) -> dict[str, str]:
        count = len(self.variables)
        if self.failure:
            return {name: "" if name == "search" else "needs an approximation" for name in LAPLACE_FIGURES}
        listed = ", ".join(self.variables[:8] + ["…"] * (count > 8))
        obstacle = f"cannot show {count} variable{'s' * (count > 1)} ({listed})"
        return {
            name: "" if entry.variables[0] <= count <= entry.variables[1] else obstacle
            for name, entry in LAPLACE_FIGURES.items()
        }

    @cached_property
    def _subject(self) -> Any:
        from prmlfig.figures.laplace.subject import Subject
        from prmlfig.figures.look import Look

        return Subject(Look(self.config), self.config, self._problem.formula.tree, self.attempt)

    @property
    def _most_frames(self) -> int:
        return min(len(self.trace), self.config.animation.frames)

    def _texts(self) -> Iterator[tuple[Key, str | None]]:
        for name, entry in self.config.variables.items():
            generated = None if name.isascii() else f"${name_to_latex(name)}$"
            yield ("variables", name, "label"), generated if entry.label is None else entry.label

    def _numbers(self) -> dict[str, Any]:
        attempt, verdict = self.attempt, self.attempt.verdict
        numbers: dict[str, Any] = {"status": self.status, "message": verdict.message, "variables": self.variables}
        numbers |= dict.fromkeys(["mode", "precision", "covariance", "log_z_laplace", "check"])
        if isinstance(attempt, Fit):
            numbers |= {name: getattr(self, name) for name in ("mode", "precision", "covariance", "log_z_laplace")}
            numbers |= {"message": attempt.summary, "check": asdict(self.check) | {"grade": self.check.grade}}
        else:
            numbers["involved"] = verdict.variables
        others = attempt.peaks[isinstance(attempt, Fit) :]
        return numbers | {
            "other_peaks": [
                {"mode": peak.q.mean, "log_f": -peak.energy, "log_z_laplace": peak.log_z} for peak in others
            ],
            "window": attempt.window.T,
            "method": attempt.search.method,
            "trace": self.trace,
        }

    def _stored_config(self) -> dict[str, Any]:
        stored, columns = super()._stored_config(), self.config.data
        if columns and self.inputs and sum(map(np.size, columns.values())) > limits.STORED_DATA:
            return stored | {"data": str(self.inputs[0])}
        return stored | {"data": {name: column.tolist() for name, column in columns.items()}} if columns else stored
