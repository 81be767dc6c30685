"""What each subject provides: a model, which is a config that has been checked, and a result, which holds numbers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from prmlfig import limits
from prmlfig.config.figures import choose
from prmlfig.config.schema import KernelConfig, LaplaceConfig
from prmlfig.data.columns import Data
from prmlfig.errors import InputError, Key

type Slips = dict[Key, InputError]  # settings that name something which a model does not have


def require_no_slips(of_models: Sequence[Slips]) -> None:
    """Among several models, a setting is a slip only if none of them can take it."""
    for key, error in of_models[0].items():
        if all(key in slips for slips in of_models):
            raise error


class Checked[ConfigT: LaplaceConfig | KernelConfig](ABC):
    """A model. Making one refuses bad input, and does none of the costly work."""

    config: ConfigT
    data: Data | None

    @cached_property
    def figures(self) -> list[str]:
        """Those that the config asks for."""
        return choose(self.config.figures, self.usual_figures, self.obstacles)

    @property
    @abstractmethod
    def usual_figures(self) -> Sequence[str]: ...

    @property
    @abstractmethod
    def obstacles(self) -> dict[str, str]:
        """Each figure of this subject, with why it cannot be drawn or ""."""

    @property
    def idle(self) -> list[str]:
        """A sentence for each setting that does no harm, but has no effect."""
        return []

    @property
    def shared(self) -> list[object]:
        """What a solution refers to that a forked process has too, and need not send back."""
        return [self]

    @property
    def files_read(self) -> list[Path]:
        return [Path(self.config.data).resolve()] if isinstance(self.config.data, str) else []

    def texts(self) -> Iterator[tuple[Key, str | None]]:
        """The user's text that figures will show."""
        labels: Mapping[str, str] = self.config.labels
        yield ("title",), self.config.title
        yield ("caption",), self.config.caption
        yield from ((("labels", axis), text) for axis, text in labels.items())

    def stored_config(self) -> dict[str, Any]:
        """For result.json: with the data in it, unless that is too large."""
        has_varied_data = self.config.vary is not None and self.config.vary.key == "data"
        tables: dict[str, Any] = {"data": True, "vary": {"values"} if has_varied_data else set()}
        stored = self.config.model_dump(mode="json", exclude_none=True, exclude=tables, by_alias=True)
        if self.data is None:
            return stored
        whole = self.data.table.whole or self.data.table
        if isinstance(self.config.data, str) and not 0 < len(whole) * len(whole.columns) <= limits.STORED_DATA:
            return stored | {"data": str(self.files_read[0])}
        return stored | {"data": whole.stored()}


class Result[ModelT: Checked[Any], Solution](ABC):
    """A model with its solution, which is the costly part and may come from another process."""

    status = "ok"

    def __init__(self, model: ModelT, solution: Solution) -> None:
        self.model, self.solution = model, solution

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.solution)

    @property
    def has_slow_record(self) -> bool:
        """Whether `record()` is worth a core of its own while the figures are drawn."""
        return False

    @property
    def has_failed(self) -> bool:
        return False

    @property
    def figures(self) -> list[str]:
        """Those that are written."""
        return self.model.figures

    @property
    def obstacles(self) -> dict[str, str]:
        return self.model.obstacles

    @property
    def most_frames(self) -> int:
        return int(self.model.config.animation.frames)

    @property
    @abstractmethod
    def cover(self) -> str:
        """The figure that stands for it in a notebook."""

    @abstractmethod
    def prepare(self, figure: str) -> None:
        """Compute the numbers that a figure shows."""

    @abstractmethod
    def report(self) -> str:
        """The numbers, as a short table."""

    def tables(self) -> dict[str, bytes]:
        """Files of numbers that belong to no figure."""
        return {}

    def record(self) -> dict[str, object]:
        """The numbers, as result.json holds them."""
        return {"rows_used": len(self.model.data.table)} if self.model.data else {}
