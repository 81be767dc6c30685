"""One result for each value of a setting, and the estimates and scores that compare them."""

from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple, Self

import numpy as np

from prmlfig.kernels.report import label_of
from prmlfig.kernels.result import KernelResult
from prmlfig.laplace.result import LaplaceResult
from prmlfig.numerics.regions import hull
from prmlfig.series.estimates import Estimates, shared_estimates, tables
from prmlfig.series.model import SeriesModel
from prmlfig.subject import Result
from prmlfig.table import table, to_place

MODELS = ("density", "log_density", "define")  # for Laplace: these make another model of the same data
ROWS = ("data", "where", "rows", "missing")
MOST_SHOWN = 12
NEGLIGIBLE = 5e-4  # of a total variation, or of a difference in ln evidence: it would be printed as 0.000
# The scores that mean the same on any data, each with the most that counts as 0.
DISTANCES = {"total variation": NEGLIGIBLE, "largest gap": 0.0}


class Score(NamedTuple):
    name: str
    values: list[float | None]
    compares_models: bool = False  # it is ln evidence, on the same data

    @property
    def best(self) -> int | None:
        """The model with the greatest evidence, if each has one and no other is its equal."""
        logs = [value for value in self.values if value is not None]
        if not self.compares_models or len(logs) < len(self.values):
            return None
        *_, second, first = sorted(logs)
        return logs.index(first) if first - second > NEGLIGIBLE else None


class SeriesResult(Result[SeriesModel, list[LaplaceResult | KernelResult]]):
    def __init__(self, model: SeriesModel, solution: list[LaplaceResult | KernelResult]) -> None:
        super().__init__(model, solution)
        self.config, self.results = model.config, solution

    @classmethod
    def on_shared_axes(cls, model: SeriesModel, results: list[LaplaceResult | KernelResult]) -> Self:
        """The figures' grids must cover the axes that they share. A p that is normalised on its window keeps that."""
        fits = [result for result in results if isinstance(result, LaplaceResult) and not result.has_failed]

        def widened(result: LaplaceResult | KernelResult) -> LaplaceResult | KernelResult:
            if isinstance(result, KernelResult) or result.has_failed or result.check.is_on_window:
                return result
            alike = [other.search.window for other in fits if other.model.names == result.model.names]
            search = replace(result.search, window=hull(np.concatenate(alike)))
            return LaplaceResult(result.model, replace(result.numbers, outcome=replace(result.fit, search=search)))

        return cls(model, results if model.key[0] == "view" else list(map(widened, results)))

    @property
    def varies_model(self) -> bool:
        """Whether the values are rival accounts of the same observations."""
        key, first = self.model.key, self.results[0]
        if isinstance(first, LaplaceResult):
            return key[0] in MODELS
        is_other_data = key[0] in ROWS or key[-2:] in (("predict", "y"), ("predict", "likelihood"))
        return bool(first.model.data) and self.model.changes_numbers and not is_other_data

    @property
    def _has_same_rows(self) -> bool:
        """Under `missing: drop`, a model that uses another column may lose other rows."""
        rows = [model.data.table.row_numbers for model in self.model.models if model.data]
        return all(np.array_equal(rows[0], other) for other in rows)

    @cached_property
    def scores(self) -> list[Score]:
        """What is known of each value, the most telling first."""
        if not self.model.changes_numbers:
            return []
        if fits := [result for result in self.results if isinstance(result, LaplaceResult)]:
            checks = [result.check if result.status == "ok" else None for result in fits]
            distance = Score("total variation", [check.total_variation if check else None for check in checks])
            true = Score("ln Z", [check.log_z if check and not check.is_on_window else None for check in checks])
            logs = [result.evidence.log for result in fits]
            evidence = Score("ln evidence", logs, self._has_same_rows and None not in logs)
            laplace = Score(
                "ln Z by Laplace", [result.fit.mode.log_z if result.status == "ok" else None for result in fits]
            )
            if self.varies_model and any(value is not None for value in evidence.values):
                return [evidence, true, laplace, distance]
            return [true, laplace, distance] if self.varies_model else [distance, true, laplace]
        firsts = [result.numbers[0] for result in self.results if isinstance(result, KernelResult)]
        if firsts[0].given.evidence:
            return [
                Score(
                    "ln evidence", [entry.log_evidence for entry in firsts], self.varies_model and self._has_same_rows
                )
            ]
        return [Score("largest gap", [entry.largest_gap for entry in firsts])] if firsts[0].config.overlay else []

    @cached_property
    def score(self) -> Score | None:
        """The one that is drawn. Evidence compares only models of the same data, and a flat line at 0 says nothing."""
        for score in self.scores:
            known = [value for value in score.values if value is not None]
            is_telling = score.name in DISTANCES and max(known, default=0) > DISTANCES[score.name]
            if len(known) > 1 and (score.compares_models or is_telling):
                return score
        return None

    @cached_property
    def estimates(self) -> Estimates:
        """Empty if the setting changes only how p is approximated or drawn, and not p."""
        key = self.model.key
        changes_p = key[0] in (*MODELS, *ROWS, "constants") or key[-1] == "support"
        is_changed = changes_p if self.config.kind == "laplace" else self.model.changes_numbers
        return shared_estimates(self.results) if is_changed else {}

    @property
    def is_summary_alone(self) -> bool:
        return self.model.wants_summary_alone and bool(self.score or self.estimates)

    @property
    def probabilities(self) -> list[float] | None:
        """Of the models, from equal prior probabilities (PRML 3.66)."""
        if not (self.scores and self.scores[0].compares_models) or None in self.scores[0].values:
            return None
        logs = np.array(self.scores[0].values, dtype=float)
        return [float(share) for share in np.exp(logs - np.logaddexp.reduce(logs))]

    def report(self) -> str:
        columns = {score.name: score.values for score in self.scores}
        notes = [
            f"{label[:60]}: {result.record()['message']}"
            for label, result in zip(self.model.labels, self.results)
            if result.status != "ok"
        ]
        if probabilities := self.probabilities:
            columns["probability"] = [*probabilities]
            notes.append("The probabilities take the models as equally likely beforehand.")
        elif self.varies_model:
            notes += self._why_no_probabilities()
        if self.scores and isinstance(first := self.results[0], KernelResult) and len(first.numbers) > 1:
            notes.append(f"The scores are those of the first kernel, {label_of(first.numbers[0])}.")
        key, labels = self.model.vary.key, self._row_labels
        cells = [[to_place(value, -4) for value in values] for values in columns.values()]
        scores = table([[key, *columns], *zip(labels, *cells)])
        estimates = tables(self.estimates, key, labels)
        if self.model.key != ("latent",):
            notes += dict.fromkeys(own.advice for own in self.results if isinstance(own, LaplaceResult) and own.advice)
        notes += dict.fromkeys(
            note
            for result in self.results
            if result.model.data and self.model.key[0] not in ROWS
            for note in result.model.data.notes
        )
        parts = [scores, *estimates] if self.varies_model else [*estimates, scores]
        return "\n\n".join(filter(None, [*parts, "\n".join(notes)]))

    @property
    def _row_labels(self) -> list[str]:
        labels = self.model.labels
        labels = [f"{index + 1}. {label}" for index, label in enumerate(labels)] if self.model.is_numbered else labels
        return [label if len(label) <= 60 else f"{label[:29]}…{label[-30:]}" for label in labels]

    def _why_no_probabilities(self) -> list[str]:
        if not self._has_same_rows:
            return ["There are no probabilities, since the models use different rows; choose the same with `where`."]
        return [
            f"There are no probabilities, since model {index + 1} has no evidence: {result.evidence.reason}."
            for index, result in enumerate(self.results)
            if isinstance(result, LaplaceResult) and result.evidence.log is None
        ][:MOST_SHOWN]

    def prepare(self, figure: str) -> None:
        for index in range(len(self.results)) if figure == "morph" else [] if self.is_summary_alone else self.shown:
            for repeated in self.model.repeated if not self.results[index].has_failed else []:
                self.results[index].prepare(repeated)

    @property
    def shown(self) -> list[int]:
        """The values that a still has room for."""
        return sorted(
            {round(place) for place in np.linspace(0, len(self.results) - 1, MOST_SHOWN // len(self.model.repeated))}
        )

    @property
    def cover(self) -> str:
        return "series"

    @property
    def most_frames(self) -> int:
        return len(self.results)

    def record(self) -> dict[str, object]:
        series = [
            {"value": value, "label": label, **result.record()}
            for value, label, result in zip(self.model.values, self.model.labels, self.results)
        ]
        for entry, probability in zip_longest(series if self.varies_model else [], self.probabilities or []):
            entry["probability"] = probability
        return {"status": self.status, "message": "", "series": series}
