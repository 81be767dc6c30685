"""What every run can do: figures, result.json and files."""

import os
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from prmlfig import __version__, limits, parallel
from prmlfig.config.figures import ANIMATED, FigureSpec, choose
from prmlfig.config.load import RESULT_FORMAT
from prmlfig.config.presets import PRESETS
from prmlfig.config.schema import KernelConfig, LaplaceConfig
from prmlfig.data.columns import Data
from prmlfig.errors import InputError, Key, blaming, quoted, suggestion
from prmlfig.output.animation import Animation
from prmlfig.output.files import write_run
from prmlfig.output.result_file import plain, to_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure, SubFigure

    from prmlfig.output.render import Rendered
    from prmlfig.plotting.figure import StyledFigure
    from prmlfig.plotting.page import Page


ConfigT = TypeVar("ConfigT", bound=LaplaceConfig | KernelConfig)


class Run[ConfigT: LaplaceConfig | KernelConfig](ABC):
    config: ConfigT
    figures: list[str]  # those that `save` writes
    data: Data | None = None
    notes: Sequence[str] = ()  # on how the config was read
    plots: ClassVar[str]  # the package that draws its figures
    specs: ClassVar[Mapping[str, FigureSpec]]
    usual_animation: ClassVar[str]

    @property
    def failure(self) -> str:
        """Why there is no result, if there is none."""
        return ""

    def figure(self, name: str, into: Figure | SubFigure | None = None) -> StyledFigure:
        """A new matplotlib Figure, to adjust or save; or `into`, drawn on. Of an animation, the last frame."""
        from matplotlib.figure import FigureBase

        from prmlfig.plotting.inset import Inset, theme_for
        from prmlfig.plotting.page import Page
        from prmlfig.plotting.theme import Theme

        self._require(name)
        if into is None:
            return self.draw(name).figure
        if not isinstance(into, FigureBase) or into.axes:
            raise InputError(
                "`into` takes an empty matplotlib Figure or SubFigure, such as one of figure.subfigures(1, 2)"
            )
        model = self.draw_on(Page(theme_for(Theme(self.config), into)), name)
        return self.draw_on(Inset(into, model), name).figure

    @abstractmethod
    def prepare(self, name: str) -> None:
        """Compute the numbers that a figure shows."""

    def draw(self, name: str) -> Page:
        from prmlfig.plotting.page import Page
        from prmlfig.plotting.theme import Theme

        return self.draw_on(Page(Theme(self.config)), name)

    @np.errstate(all="ignore")
    def draw_on(self, page: Page, name: str) -> Page:
        self.prepare(name)
        plot = getattr(import_module(f"{self.plots}.{self.specs[name].module}"), name)
        with page:
            plot(self, page)
        return page

    @abstractmethod
    def compute(self, jobs: int = 1) -> Self:
        """Making a run only checks its config. This does the work."""

    def animation(self, name: str | None = None) -> Animation:
        name = name or self.usual_animation
        self._require(name)
        if name not in ANIMATED:
            raise InputError(f"{name} is a still; get it with figure()")
        from prmlfig.output import formats

        config = self.config.model_copy(
            update={"animation": self.config.animation.model_copy(update={"format": "gif"})}
        )
        (movie,) = self._render(config, [name], 1, parallel.silently).values()
        assert isinstance(movie, formats.Movie)
        gif, html = (next(iter(formats.ANIMATIONS[format].assemble(movie).values())) for format in ("gif", "html"))
        return Animation(gif, html.decode())

    def save(self, folder: str | os.PathLike[str], jobs: int = 1) -> list[Path]:
        """Write the config's figures, and then result.json."""
        files = self.files(jobs)
        write_run(Path(folder), files, self.inputs)
        return [Path(folder, name) for name in files]

    def files(self, jobs: int = 1, progress: parallel.Progress = parallel.silently) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        if self.figures:
            from prmlfig.output.render import to_files

            files = to_files(self._render(self.config, self.figures, jobs, progress))
        return files | {"result.json": to_json(self.result | {"files": list(files)})}

    @cached_property
    def result(self) -> dict[str, Any]:
        """What result.json holds, but for the list of files."""
        with np.errstate(all="ignore"):
            numbers = self.results()
        return {**plain(numbers), "format": RESULT_FORMAT, "version": __version__, "config": self._stored_config()}

    def results(self) -> dict[str, object]:
        """The numbers alone."""
        return self._results() | ({"rows_used": len(self.data.table)} if self.data else {})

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
    def obstacles(self) -> dict[str, str]:
        """Each figure of this kind, with why it cannot be drawn or ""."""

    @abstractmethod
    def _results(self) -> dict[str, Any]: ...

    @abstractmethod
    def _texts(self) -> Iterator[tuple[Key, str | None]]:
        """The user's text that figures will show, beyond the title and the axes' labels."""

    @property
    def _most_frames(self) -> int:
        return self.config.animation.frames

    def _stored_config(self) -> dict[str, Any]:
        stored = self.config.model_dump(mode="json", exclude_none=True, exclude={"data"}, by_alias=True)
        if self.data is None:
            return stored
        whole = self.data.table.whole or self.data.table
        if self.inputs and not 0 < len(whole) * len(whole.columns) <= limits.STORED_DATA:
            return stored | {"data": str(self.inputs[0])}
        return stored | {"data": whole.stored()}

    @property
    def inputs(self) -> list[Path]:
        return [Path(self.config.data).resolve()] if isinstance(self.config.data, str) else []

    def _with_notes(self, report: str) -> str:
        return "\n".join([report, *self.notes, *(self.data.notes if self.data else [])])

    def _require(self, name: str) -> None:
        if name not in self.obstacles:
            raise InputError(f"unknown figure {quoted(name)}{suggestion(name, self.obstacles)}")
        choose([name], [], self.obstacles)
        self.require_drawable()

    def _choose(self, usual: Sequence[str]) -> None:
        """Settle the figures, and refuse now whatever would stop them being drawn."""
        self.figures = choose(self.config.figures, usual, self.obstacles)
        if any(name in ANIMATED for name in self.figures) and self.config.animation.format == "mp4":
            from prmlfig.output.formats import require_ffmpeg

            require_ffmpeg()
        if self.figures:
            self.require_drawable()

    def require_drawable(self) -> None:
        style = self.config.style
        preset = PRESETS[style.preset]
        pixels = np.prod(style.size or preset.size or (preset.width or 5,) * 2) * (style.dpi or preset.dpi) ** 2
        limits.require(pixels, limits.IMAGE_PIXELS, "the number of pixels in a picture", "style")
        labels: Mapping[str, str] = self.config.labels
        texts = [
            (("title",), self.config.title),
            (("caption",), self.config.caption),
            *((("labels", axis), text) for axis, text in labels.items()),
            *self._texts(),
        ]
        if style.cmap or style.colors or any(text for _, text in texts):
            from prmlfig.plotting import fonts
            from prmlfig.plotting.theme import Theme

            _ = Theme(self.config).cmap, Theme(self.config).preset
            for key, text in texts:
                with blaming(*key):
                    fonts.require_drawable(preset, text or "")

    def _render(
        self, config: LaplaceConfig | KernelConfig, names: list[str], jobs: int, progress: parallel.Progress
    ) -> Rendered:
        from prmlfig.output.render import render

        for name in names:
            self.prepare(name)
        return render(config, self.draw, names, self._most_frames, jobs, progress)


def warm_up() -> None:
    """Load what every figure needs: half a second that can pass while numbers are computed, or before workers fork."""
    import prmlfig.output.render  # noqa: F401
    from prmlfig.plotting.fonts import require_drawable

    require_drawable(PRESETS["screen"], "$x$")  # builds mathtext's grammar
