"""A Laplace config, computed."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from prmlfig import limits
from prmlfig.config.figures import LAPLACE_FIGURES
from prmlfig.config.schema import LaplaceConfig
from prmlfig.errors import InputError, Key, NoApproximation, abridged, counted, quoted, suggestion
from prmlfig.laplace.figure_numbers import FigureNumbers
from prmlfig.laplace.fit import Fit, SearchResult, approximate
from prmlfig.laplace.model import build_model
from prmlfig.laplace.predictive import Prediction
from prmlfig.laplace.predictor import Predictor
from prmlfig.laplace.report import report, summary
from prmlfig.laplace.scores import Check
from prmlfig.laplace.summaries import Quantity
from prmlfig.numerics import Array
from prmlfig.run import Run


class LaplaceRun(Run[LaplaceConfig, Fit | SearchResult]):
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

    def solve(self) -> Fit | SearchResult:
        outcome = approximate(self.target, self.model.optimizer)
        return outcome.with_approximations(self.config.approximations) if isinstance(outcome, Fit) else outcome

    @property
    def shared(self) -> list[object]:
        return [self.target, self.target.function]

    def accept(self, solution: Fit | SearchResult) -> None:
        self.outcome = solution
        self.numbers = FigureNumbers(self.model, self.outcome)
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
        if name not in self.fit.known:
            reason = (
                f"p could not be sampled: {self.check.reasons.get('total_variation', 'its draws cannot be trusted')}"
            )
            raise InputError(
                reason if of == "p" else f"unknown value {quoted(of)}{suggestion(of, ['q', *self.fit.known])}", ("of",)
            )
        x = self.target.to_x(self.fit.draws(name, count))
        return dict(zip(self.variables, x.T)) | {key: program(x) for key, program in self.model.derived.items()}

    def _require_feasible(self) -> None:
        for name in set(self.config.pairs or []) - set(self.variables):
            raise InputError(f"'{name}' is not a variable{suggestion(name, self.variables)}", ("pairs",))
        for name in set(self.config.marginals or []) - {
            part for one in self.model.labels for part in (one, one.partition("[")[0])
        }:
            raise InputError(
                f"'{name}' is not a variable or a reported definition{suggestion(name, self.model.labels)}",
                ("marginals",),
            )
        if len(set(self.config.pairs or [])) < len(self.config.pairs or []):
            raise InputError("names a variable twice", ("pairs",))
        if self.config.grid and len(self.variables) == 2:
            limits.require(self.config.grid, limits.GRID_2D, "the grid in two variables", "grid")
        if self.config.grid and len(self.variables) <= 2 and self.figures:
            work = self.config.grid ** len(self.variables) * self.target.cost
            limits.require(work, limits.GRID_WORK, "grid points × the formula's operations on all rows", "grid")

    @property
    def usual_repeated(self) -> str:
        """The figure that a series repeats, unless it is told another."""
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
            owner = name.partition("[")[0]
            if (
                not name.isascii()
                or (owner in self.config.variables and self.config.variables[owner].label)
                or (name in self.config.variables and self.config.variables[name].label)
            ):
                yield ("variables", name, "label"), label
        if predictor := self.model.predictor:
            words = " ".join([*predictor.headings.values(), *(curve.level for curve in predictor.curves)])
            yield ("predict",), None if words.isascii() else words.replace("$", "")

    def _results(self) -> dict[str, Any]:
        diagnosis = self.search.diagnosis
        numbers: dict[str, Any] = {"status": self.status, "message": diagnosis.message, "variables": self.variables}
        numbers |= dict.fromkeys(["mode", "precision", "covariance", "log_z_laplace", "check"])
        if isinstance(self.outcome, Fit):
            numbers |= {name: getattr(self, name) for name in ("mode", "precision", "covariance", "log_z_laplace")}
            numbers |= {"message": summary(self.fit), "check": asdict(self.check) | {"grade": self.check.grade}}
            numbers |= {"log_f_mode": -self.fit.mode.energy, "log_occam_factor": -self.fit.mode.gaussian.log_peak}
            numbers["marginals"] = {one.name: _marginal(one) for one in self.numbers.quantities}
            if (predictor := self.model.predictor) and (prediction := self.numbers.prediction) and prediction.bands:
                numbers["predictive"] = _predictive(predictor, prediction)
            if self.config.approximations != ["laplace"]:
                numbers["approximations"] = _approximations(self.fit)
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


def _approximations(fit: Fit) -> dict[str, object]:
    found: dict[str, object] = {}
    for one in fit.approximations:
        scores = {
            key: getattr(one.check, key) for key in ("total_variation", "total_variation_at_least", "kl", "grade")
        }
        found[one.name] = {"mean": one.q.mean, "covariance": one.q.covariance, "elbo": one.elbo, **scores}
    unknown = dict.fromkeys(["mean", "covariance", "elbo", "total_variation", "kl", "grade"])
    return found | {name: unknown | {"reason": reason} for name, reason in fit.impossible.items()}


def _marginal(quantity: Quantity) -> dict[str, object]:
    p, q = (summary._asdict() if summary else None for summary in map(quantity.under.get, ("p", "laplace")))
    return {"p": p, "q": q, "total_variation": quantity.distances.get("laplace")}


def _predictive(predictor: Predictor, prediction: Prediction) -> dict[str, object]:
    def bands(index: int) -> dict[str, object]:
        found = {
            key: prediction.bands[name][index] if name in prediction.bands else None
            for key, name in (("p", "p"), ("q", "laplace"))
        }
        return {
            key: band and {"mean": band.mean, "low": band.quantiles[0], "high": band.quantiles[-1]}
            for key, band in found.items()
        }

    by_level = {curve.level: bands(index) for index, curve in enumerate(predictor.curves)}
    return {"x": predictor.axes[0], **by_level.get("", {"levels": by_level})}
