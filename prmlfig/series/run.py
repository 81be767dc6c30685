"""One run for each value of a setting."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from prmlfig.config.figures import ANIMATED, SERIES_FIGURES
from prmlfig.config.flags import key_path
from prmlfig.config.schema import KINDS, KernelConfig, LaplaceConfig, validate
from prmlfig.config.settings import Settings
from prmlfig.data.columns import reading_once
from prmlfig.errors import InputError, Key, quoted, suggestion
from prmlfig.formula.latex import as_text
from prmlfig.formula.parse import normalize_text
from prmlfig.kernels.report import label_of
from prmlfig.kernels.run import KernelRun
from prmlfig.laplace.run import LaplaceRun
from prmlfig.numerics.regions import hull
from prmlfig.run import Run
from prmlfig.series.values import expand
from prmlfig.single_run import solve_each
from prmlfig.table import table

LOOKS = (
    "view",
    "labels",
    "limits",
    "grid",
    "pairs",
    "marginals",
    "samples",
    "equivalent",
    "overlay",
    "xprime",
    "label",
)
MODELS = ("density", "log_density", "define")  # for Laplace: these make another model of the same data
ROWS = ("data", "where", "rows", "missing")
MOST_SHOWN = 12
LONGEST_HEADING = 40  # characters


class Score(NamedTuple):
    name: str
    values: list[float | None]
    compares_models: bool = False  # it is ln evidence, on the same data


class SeriesRun(Run[LaplaceConfig | KernelConfig]):
    """`runs` has a run for each of `values`."""

    plots = "prmlfig.series.plots"
    specs = SERIES_FIGURES
    usual_animation = "morph"
    status = "ok"

    def __init__(self, settings: Settings, start: Sequence[float] | None = None) -> None:
        self._settings, self._start = settings, start
        self.vary, values = expand(settings)
        self.key, self.values, self.labels = (
            key_path(self.vary.key),
            [one.given for one in values],
            [one.label for one in values],
        )
        self.runs: list[LaplaceRun | KernelRun] = []
        kind = KINDS[settings.tree["kind"]]
        with reading_once():
            for one in values:
                with one.settings.locating():
                    config = validate(kind, one.settings.tree)
                    self.runs.append(
                        LaplaceRun(config, start) if isinstance(config, LaplaceConfig) else KernelRun(config)
                    )
        with settings.locating():
            self.config = validate(
                kind, values[0].settings.tree | {key: settings.tree.get(key) for key in ("vary", "figures")}
            )
            self._require_used()
            self.repeated = self.vary.figure or [self._usual_repeated]
            self._require_repeatable()
            self._choose(["series"])
            for run in self.runs if self.figures else []:
                run.require_drawable()

    @property
    def _usual_repeated(self) -> str:
        """Only models of different sizes disagree, and `marginals` can show any."""
        usual = {run.usual_repeated for run in self.runs}
        return usual.pop() if len(usual) == 1 else "marginals" if self.config.kind == "laplace" else "kernel"

    @property
    def is_numeric(self) -> bool:
        """Whether the values are numbers, and are shown as such."""
        return not self.vary.labels and all(isinstance(value, int | float) for value in self.values)

    @property
    def is_numbered(self) -> bool:
        """Whether the values are too long to be headings, as whole formulas are."""
        return not self.vary.labels and max(map(len, self.labels)) > LONGEST_HEADING

    def _require_used(self) -> None:
        """A misspelt constant would give the same run for every value."""
        if self.key[-2:-1] == ("constants",):
            dumped = str(self.config.model_dump(exclude={"data", "vary"}))
            if not re.search(rf"(?<!\w){re.escape(str(self.key[-1]))}(?!\w|':)", normalize_text(dumped)):
                raise InputError(f"no formula uses the constant {self.key[-1]}", ("vary", "key"))

    def _require_repeatable(self) -> None:
        for name in self.repeated:
            for run in self.runs:
                stills = [one for one, obstacle in run.obstacles.items() if not obstacle and one not in ANIMATED]
                if name not in stills:
                    why = run.obstacles.get(name) or "is not a still figure"
                    raise InputError(f"{quoted(name)} {why}{suggestion(name, stills)}", ("vary", "figure"))

    @property
    def changes_numbers(self) -> bool:
        return not (self.key[0] in LOOKS or (self.key[-1] in LOOKS and "constants" not in self.key))

    @np.errstate(all="ignore")
    def compute(self, jobs: int = 1) -> Self:
        solutions = solve_each(self.runs if self.changes_numbers else self.runs[:1], jobs, bool(self.figures))
        for run, solution in zip(self.runs, cycle(solutions)):
            run.accept(solution)
        self._share_windows()
        return self

    def _share_windows(self) -> None:
        """The figures' grids must cover the axes that they share. A p that is normalised on its window keeps that."""
        fits = [run for run in self.runs if isinstance(run, LaplaceRun) and run.status == "ok"]
        for run in fits:
            if self.key[0] == "view":
                run.numbers = fits[0].numbers
            elif run.check.domain == "support":
                alike = [other.search.window for other in fits if other.variables == run.variables]
                search = replace(run.search, window=hull(np.concatenate(alike)))
                run.numbers = replace(run.numbers, outcome=replace(run.fit, search=search))

    @cached_property
    def scores(self) -> list[Score]:
        """What is known of each value, the score to draw first."""
        if not self.changes_numbers:
            return []
        if fits := [run for run in self.runs if isinstance(run, LaplaceRun)]:
            checks = [run.check if run.status == "ok" else None for run in fits]
            is_model = self.key[0] in MODELS
            distance = Score("total variation", [check.total_variation if check else None for check in checks])
            true = Score(
                "ln Z", [check.log_z if check and check.domain == "support" else None for check in checks], is_model
            )
            laplace = Score("ln Z by Laplace", [run.log_z_laplace if run.status == "ok" else None for run in fits])
            is_exact = all(value is not None and value < 5e-4 for value in distance.values)  # a flat line at 0
            return [true, laplace, distance] if is_model or is_exact else [distance, true, laplace]
        firsts = [run.numbers[0] for run in self.runs if isinstance(run, KernelRun)]
        if firsts[0].entry.evidence:
            is_same_data = self.key[0] not in ROWS and self.key[-2:] not in (
                ("predict", "y"),
                ("predict", "likelihood"),
            )
            return [Score("ln evidence", [one.log_evidence for one in firsts], is_same_data)]
        return [Score("largest gap", [one.largest_gap for one in firsts])] if firsts[0].config.overlay else []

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
            f"{label[:60]}: {run.results()['message']}"
            for label, run in zip(self.labels, self.runs)
            if run.status != "ok"
        ]
        if probabilities := self.probabilities:
            columns["probability"] = [*probabilities]
            notes.append(
                "The probabilities take the models as equally likely beforehand, and their priors as normalised."
            )
        if self.scores and isinstance(first := self.runs[0], KernelRun) and len(first.numbers) > 1:
            notes.append(f"The scores are those of the first kernel, {label_of(first.numbers[0])}.")
        rows: list[list[object]] = [[self.vary.key, *columns]]
        for index, (label, *values) in enumerate(zip(self.labels, *columns.values())):
            label = f"{index + 1}. {label}" if self.is_numbered else label
            shown = label if len(label) <= 60 else f"{label[:29]}…{label[-30:]}"
            rows.append([shown, *(None if value is None else f"{value:.4f}" for value in values)])
        notes += dict.fromkeys(
            note for run in self.runs if run.data and self.key[0] not in ROWS for note in run.data.notes
        )
        return self._with_notes("\n\n".join(filter(None, [table(rows), "\n".join(notes)])))

    def prepare(self, name: str) -> None:
        for index in range(len(self.runs)) if name == "morph" else self.shown:
            for figure in self.repeated if not self.runs[index].failure else []:
                self.runs[index].prepare(figure)

    @property
    def shown(self) -> list[int]:
        """The values that a still has room for."""
        return sorted({round(place) for place in np.linspace(0, len(self.runs) - 1, MOST_SHOWN // len(self.repeated))})

    @property
    def inputs(self) -> list[Path]:
        return list(dict.fromkeys(path for run in self.runs for path in run.inputs))

    @property
    def _cover(self) -> str:
        return "series"

    @property
    def obstacles(self) -> dict[str, str]:
        sizes = {len(run.variables) for run in self.runs if isinstance(run, LaplaceRun)}
        is_alike = len(sizes) <= 1 or self.repeated == ["predictive"]
        return {"series": "", "morph": "" if is_alike else "needs as many variables in each model, or `predict`"}

    @property
    def _most_frames(self) -> int:
        return len(self.runs)

    def _texts(self) -> Iterator[tuple[Key, str | None]]:
        for index, label in enumerate(self.labels):
            yield ("vary", "labels", index), label if self.vary.labels else None if label.isascii() else as_text(label)

    def _results(self) -> dict[str, object]:
        series = [
            {"value": value, "label": label, **run.results()}
            for value, label, run in zip(self.values, self.labels, self.runs)
        ]
        for one, probability in zip(series, self.probabilities or []):
            one["probability"] = probability
        return {"status": self.status, "message": "", "series": series}

    def _stored_config(self) -> dict[str, Any]:
        """As given, since what is resolved differs from value to value; with every column that any of them uses."""
        stored = super()._stored_config()
        datas = [run._stored_config()["data"] for run in self.runs if run.data]
        if self.key == ("data",):
            stored["vary"] |= {"values": datas, "labels": self.labels}
        elif datas:
            path = next((data for data in datas if isinstance(data, str)), None)
            stored["data"] = path or {name: cells for data in datas for name, cells in data.items()}
        return stored

    def __reduce__(self) -> tuple[Any, ...]:
        return _recomputed, (self._settings, self._start)


def _recomputed(settings: Settings, start: Sequence[float] | None) -> SeriesRun:
    return SeriesRun(settings, start).compute()
