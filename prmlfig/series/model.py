"""One model for each value of a setting."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prmlfig.config.figures import ANIMATED
from prmlfig.config.flags import key_path
from prmlfig.config.schema import KINDS, KernelConfig, LaplaceConfig, validate
from prmlfig.config.settings import Settings
from prmlfig.data.columns import reading_once
from prmlfig.errors import InputError, Key, quoted, suggestion
from prmlfig.formula.latex import as_text
from prmlfig.formula.parse import normalize_text
from prmlfig.kernels import model as kernels
from prmlfig.laplace import model as laplace
from prmlfig.series.values import expand
from prmlfig.subject import Checked, require_no_slips

# Settings that change how a result is drawn, and none of its numbers.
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
LONGEST_HEADING = 40  # characters


class SeriesModel(Checked[LaplaceConfig | KernelConfig]):
    """`models` has a model for each of `values`."""

    data = None

    def __init__(self, settings: Settings, start: Sequence[float] | None = None) -> None:
        self.vary, values = expand(settings)
        self.key = key_path(self.vary.key)
        self.values, self.labels = [value.given for value in values], [value.label for value in values]
        self.models: list[laplace.Model | kernels.Model] = []
        kind = KINDS[settings.tree["kind"]]
        with reading_once():
            for value in values:
                with value.settings.locating():
                    config = validate(kind, value.settings.tree)
                    self.models.append(
                        laplace.build_model(config, start, is_in_series=True)
                        if isinstance(config, LaplaceConfig)
                        else kernels.build_model(config, is_in_series=True)
                    )
        latent = {*model.config.latent for model in self.models if isinstance(model, laplace.Model)}
        self.models = [
            model.without_marginals_of(latent) if latent and isinstance(model, laplace.Model) else model
            for model in self.models
        ]
        if self.key == ("rows",):
            self.models = [model.sequential() if isinstance(model, laplace.Model) else model for model in self.models]
        self.config = validate(
            kind, values[0].settings.tree | {key: settings.tree.get(key) for key in ("vary", "figures")}
        )
        require_no_slips([model.slips for model in self.models])
        self._require_used()
        self.wants_summary_alone = self.vary.figure == ["none"]
        self.repeated = (not self.wants_summary_alone and self.vary.figure) or [self._usual_repeated]
        self._require_repeatable()

    @property
    def usual_figures(self) -> list[str]:
        return ["series"]

    @property
    def idle(self) -> list[str]:
        first, *others = (model.idle for model in self.models)
        return [note for note in first if all(note in notes for notes in others)]

    @property
    def _usual_repeated(self) -> str:
        """Only models of different sizes disagree, and `marginals` can show any."""
        usual = {model.usual_repeated for model in self.models}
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
        """A misspelt constant would give the same model for every value."""
        if self.key[-2:-1] == ("constants",) and "[" not in str(self.key[-1]):
            dumped = str(self.config.model_dump(exclude={"data", "vary"}))
            if not re.search(rf"(?<!\w){re.escape(str(self.key[-1]))}(?!\w|':)", normalize_text(dumped)):
                raise InputError(f"no formula uses the constant {self.key[-1]}", ("vary", "key"))

    def _require_repeatable(self) -> None:
        for name in self.repeated:
            for model in self.models:
                stills = [
                    figure for figure, obstacle in model.obstacles.items() if not obstacle and figure not in ANIMATED
                ]
                if name not in stills:
                    why = model.obstacles.get(name) or "is not a still figure"
                    raise InputError(f"{quoted(name)} {why}{suggestion(name, stills)}", ("vary", "figure"))

    @property
    def changes_numbers(self) -> bool:
        return not (self.key[0] in LOOKS or (self.key[-1] in LOOKS and {"constants", "define"}.isdisjoint(self.key)))

    @property
    def files_read(self) -> list[Path]:
        return list(dict.fromkeys(path for model in self.models for path in model.files_read))

    @property
    def obstacles(self) -> dict[str, str]:
        sizes = {len(model.names) for model in self.models if isinstance(model, laplace.Model)}
        is_alike = len(sizes) <= 1 or self.repeated == ["predictive"]
        return {"series": "", "morph": "" if is_alike else "needs as many variables in each model, or `predict`"}

    def texts(self) -> Iterator[tuple[Key, str | None]]:
        for index, label in enumerate(self.labels):
            yield ("vary", "labels", index), label if self.vary.labels else None if label.isascii() else as_text(label)
        for model in self.models:
            yield from model.texts()

    def stored_config(self) -> dict[str, Any]:
        """As given, since what is resolved differs from value to value; with every column that any of them uses."""
        stored = super().stored_config()
        if isinstance(self.config, LaplaceConfig):  # a level takes from its variable what it does not set itself
            stored |= self.config.model_dump(mode="json", include={"variables"}, exclude_unset=True, exclude_none=True)
        datas = [model.stored_config()["data"] for model in self.models if model.data]
        if self.key == ("data",):
            stored["vary"] |= {"values": datas, "labels": self.labels}
        elif datas:
            path = next((data for data in datas if isinstance(data, str)), None)
            stored["data"] = path or {name: cells for data in datas for name, cells in data.items()}
        return stored
