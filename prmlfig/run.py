"""What both kinds of run can do."""

import json
import os
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from prmlfig import __version__, limits, parallel
from prmlfig.config.figures import ANIMATED, FIGURES, choose
from prmlfig.config.load import RESULT_FORMAT
from prmlfig.config.presets import PRESETS
from prmlfig.config.schema import KernelConfig, LaplaceConfig
from prmlfig.data.columns import Data
from prmlfig.errors import InputError, Key, blaming, quoted, suggestion
from prmlfig.output.files import write_all

if TYPE_CHECKING:
    from prmlfig.plotting.figure import StyledFigure
    from prmlfig.plotting.page import Page


@dataclass(frozen=True, repr=False)
class Animation:
    """A GIF, which plays in Jupyter."""

    gif: bytes

    def save(self, path: str | os.PathLike[str]) -> Path:
        if Path(path).suffix.lower() != ".gif":
            raise InputError("this is a GIF; for another format set animation={'format': ...} and save the run")
        return write_all(Path(path).parent, {Path(path).name: self.gif})[0]

    def _repr_html_(self) -> str:
        return f'<img src="data:image/gif;base64,{b64encode(self.gif).decode()}" alt="animation">'


Result = TypeVar("Result")
ConfigT = TypeVar("ConfigT", bound=LaplaceConfig | KernelConfig, covariant=True)


class Run(ABC, Generic[ConfigT]):
    config: ConfigT
    figures: list[str]  # those that `save` writes
    data: Data | None = None
    notes: Sequence[str] = ()  # on how the config was read
    plots: ClassVar[str]  # the package that draws its figures
    usual_animation: ClassVar[str]

    @property
    def failure(self) -> str:
        """Why there is no result, if there is none."""
        return ""

    def figure(self, name: str) -> "StyledFigure":
        """A new matplotlib Figure, to adjust or save. Of an animation, the last frame."""
        self._require(name)
        return self.draw(name).figure

    @np.errstate(all="ignore")
    def prepare(self, name: str) -> None:
        """Compute the numbers that a figure shows."""
        for numbers in self._figure_numbers:
            for need in FIGURES[self.config.kind][name].needs:
                getattr(numbers, need)

    @np.errstate(all="ignore")
    def draw(self, name: str) -> "Page":
        from prmlfig.plotting import registry
        from prmlfig.plotting.page import Page
        from prmlfig.plotting.theme import Theme

        self.prepare(name)
        return registry.draw(
            f"{self.plots}.{FIGURES[self.config.kind][name].module}", name, self, Page(Theme(self.config))
        )

    def animation(self, name: str | None = None) -> Animation:
        name = name or self.usual_animation
        self._require(name)
        if name not in ANIMATED:
            raise InputError(f"{name} is a still; get it with figure()")
        config = self.config.model_copy(
            update={"animation": self.config.animation.model_copy(update={"format": "gif"})}
        )
        return Animation(self._render(config, [name], 1, parallel.silently)[f"{name}.gif"])

    def save(self, folder: str | os.PathLike[str], jobs: int = 1) -> list[Path]:
        """Write the config's figures, and then result.json."""
        return write_all(Path(folder), self.files(jobs), self.inputs)

    def files(self, jobs: int = 1, progress: parallel.Progress = parallel.silently) -> dict[str, bytes]:
        files = self._render(self.config, self.figures, jobs, progress) if self.figures else {}
        result = {**self.result, "files": list(files)}
        lines = [
            f"  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False, allow_nan=False)}"
            for key, value in result.items()
        ]
        return files | {"result.json": ("{\n" + ",\n".join(lines) + "\n}\n").encode(errors="replace")}

    @cached_property
    def result(self) -> dict[str, Any]:
        """What result.json holds, but for the list of files."""
        with np.errstate(all="ignore"):
            numbers = self._results()
        if self.data:
            numbers["rows_used"] = len(self.data.table)
        return {**_plain(numbers), "format": RESULT_FORMAT, "version": __version__, "config": self._stored_config()}

    def __repr__(self) -> str:
        return self.report()

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(self.report())

    def _repr_html_(self) -> str:
        from html import escape

        picture = b64encode(self.figure(self._cover)._repr_png_()).decode()
        return f'<pre>{escape(self.report())}</pre><img src="data:image/png;base64,{picture}" alt="{self._cover}">'

    @abstractmethod
    def report(self) -> str:
        """The numbers, as a short table."""

    @property
    @abstractmethod
    def _cover(self) -> str:
        """The figure that stands for the run."""

    @property
    @abstractmethod
    def _obstacles(self) -> dict[str, str]:
        """Each figure of this kind, with why it cannot be drawn or ""."""

    @property
    @abstractmethod
    def _figure_numbers(self) -> Sequence[object]:
        """The objects whose attributes a figure `needs`."""

    @abstractmethod
    def _results(self) -> dict[str, Any]: ...

    @abstractmethod
    def _texts(self) -> Iterator[tuple[Key, str | None]]:
        """The user's text that figures will show, beyond the title and the axes' labels."""

    @property
    def _most_frames(self) -> int:
        return self.config.animation.frames

    def _stored_config(self) -> dict[str, Any]:
        stored = self.config.model_dump(mode="json", exclude_none=True, exclude={"data"})
        if self.data is None:
            return stored
        whole = self.data.table.whole or self.data.table
        if self.inputs and not 0 < len(whole) * len(whole.columns) <= limits.STORED_DATA:
            return stored | {"data": str(self.inputs[0])}
        return stored | {"data": whole.stored()}

    @property
    def inputs(self) -> list[Path]:
        return [Path(self.config.data).resolve()] if isinstance(self.config.data, str) else []

    def _beside_warm_up(self, work: Callable[[], Result], jobs: int, shared: object = None) -> Result:
        """`work()`, while what figures need is loaded, if there is a core to spare. `shared` is not sent back."""
        return parallel.overlapped(work, warm_up, shared) if self.figures and jobs > 1 and parallel.forks() else work()

    def _with_notes(self, report: str) -> str:
        return "\n".join([report, *self.notes, *(self.data.notes if self.data else [])])

    def _require(self, name: str) -> None:
        if name not in self._obstacles:
            raise InputError(f"unknown figure {quoted(name)}{suggestion(name, self._obstacles)}")
        choose([name], [], self._obstacles)
        self._require_drawable()

    def _choose(self, usual: Sequence[str]) -> None:
        """Settle the figures, and refuse now whatever would stop them being drawn."""
        self.figures = choose(self.config.figures, usual, self._obstacles)
        if any(name in ANIMATED for name in self.figures) and self.config.animation.format == "mp4":
            from prmlfig.output.formats import require_ffmpeg

            require_ffmpeg()
        if self.figures:
            self._require_drawable()

    def _require_drawable(self) -> None:
        style = self.config.style
        preset = PRESETS[style.preset]
        pixels = np.prod(style.size or preset.size or (preset.width or 5,) * 2) * (style.dpi or preset.dpi) ** 2
        limits.require(pixels, limits.IMAGE_PIXELS, "the number of pixels in a picture", "style")
        labels: Mapping[str, str] = self.config.labels
        texts = [
            (("title",), self.config.title),
            *((("labels", axis), text) for axis, text in labels.items()),
            *self._texts(),
        ]
        if style.cmap or any(text for _, text in texts):
            from prmlfig.plotting.fonts import require_drawable
            from prmlfig.plotting.theme import Theme

            _ = Theme(self.config).cmap
            for key, text in texts:
                with blaming(*key):
                    require_drawable(preset, text or "")

    def _render(
        self, config: LaplaceConfig | KernelConfig, names: list[str], jobs: int, progress: parallel.Progress
    ) -> dict[str, bytes]:
        from prmlfig.output.render import render

        for name in names:
            self.prepare(name)
        return render(config, self.draw, names, self._most_frames, jobs, progress)

    def __reduce__(self) -> tuple[Any, ...]:
        # A spawned worker computes the numbers again from the config: compiled formulas do not pickle.
        return type(self), (self.config,)


def warm_up() -> None:
    """Load what every figure needs: half a second that can pass while numbers are computed, or before workers fork."""
    import prmlfig.output.render  # noqa: F401
    from prmlfig.plotting.fonts import require_drawable

    require_drawable(PRESETS["screen"], "$x$")  # builds mathtext's grammar


def _plain(value: Any) -> Any:
    """Strict JSON's types: a number that is not finite becomes null."""
    if isinstance(value, np.ndarray):
        return np.where(np.isfinite(value), value + 0.0, None).tolist()  # type: ignore[call-overload]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return _plain(np.array(value)) if isinstance(value, float) else value
