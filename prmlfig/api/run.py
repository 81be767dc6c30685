"""What every run can do with its result: figures, result.json and files."""

import os
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar
lazy from html import escape

import numpy as np
lazy from matplotlib.figure import Figure, FigureBase, SubFigure

from prmlfig import progress
from prmlfig.api.drawing import require_drawable
from prmlfig.config.figures import ANIMATED, choose
from prmlfig.config.load import RESULT_FORMAT
from prmlfig.config.schema import KernelConfig, LaplaceConfig
from prmlfig.errors import InputError, quoted, suggestion
from prmlfig.output.animation import Animation
from prmlfig.output.files import write_run
from prmlfig.output.result_file import plain, to_json
from prmlfig.subject import Result
from prmlfig.version import __version__
lazy from prmlfig.output.formats import ANIMATIONS, Movie
lazy from prmlfig.output.render import Rendered, render, to_files
lazy from prmlfig.plotting.figure import StyledFigure
lazy from prmlfig.plotting.inset import Inset, theme_for
lazy from prmlfig.plotting.page import Page
lazy from prmlfig.plotting.theme import Theme


class Run[ResultT: Result[Any, Any]](ABC):
    usual_animation: ClassVar[str]

    def __init__(self, computed: ResultT, notes: Sequence[str] = ()) -> None:
        """`notes` are on how the config was read."""
        self.computed, self.notes = computed, notes
        self.config: LaplaceConfig | KernelConfig = computed.model.config
        self.status, self.figures = computed.status, computed.figures

    @progress.shown()
    def figure(self, name: str, into: Figure | SubFigure | None = None) -> StyledFigure:
        """A new matplotlib Figure, to adjust or save; or `into`, drawn on. Of an animation, the last frame."""
        self._require(name)
        if into is None:
            return self.draw(name).figure
        if not isinstance(into, FigureBase) or into.axes:
            raise InputError(
                "`into` takes an empty matplotlib Figure or SubFigure, such as one of figure.subfigures(1, 2)"
            )
        model = self.draw(name, Page(theme_for(Theme(self.config), into)))
        return self.draw(name, Inset(into, model)).figure

    @progress.shown()
    def animation(self, name: str | None = None) -> Animation:
        name = name or self.usual_animation
        self._require(name)
        if name not in ANIMATED:
            raise InputError(f"{name} is a still; get it with figure()")
        as_gif = self.config.animation.model_copy(update={"format": "gif"})
        (movie,) = self._render(self.config.model_copy(update={"animation": as_gif}), [name]).values()
        assert isinstance(movie, Movie)
        gif, html = (next(iter(ANIMATIONS[format].assemble(movie).values())) for format in ("gif", "html"))
        return Animation(gif, html.decode())

    def save(self, folder: str | os.PathLike[str], jobs: int = 1) -> list[Path]:
        """Write the config's figures, and then result.json."""
        files = self.files(jobs)
        write_run(Path(folder), files, self.computed.model.files_read)
        return [Path(folder, name) for name in files]

    @cached_property
    @np.errstate(all="ignore")
    def result(self) -> dict[str, Any]:
        """What result.json holds, but for the list of files."""
        config = self.computed.model.stored_config()
        return {**plain(self.computed.record()), "format": RESULT_FORMAT, "version": __version__, "config": config}

    @np.errstate(all="ignore")
    def report(self) -> str:
        """The numbers, as a short table."""
        data = self.computed.model.data
        return "\n".join([self.computed.report(), *self.notes, *(data.notes if data else [])])

    @property
    def failure(self) -> str:
        """Why there is no result, if there is none."""
        return self.report() if self.computed.has_failed else ""

    @progress.shown()
    def files(self, jobs: int = 1) -> dict[str, bytes]:
        chore = (lambda: self.result) if self.computed.has_slow_record else None
        files = to_files(self._render(self.config, self.figures, jobs, chore)) if self.figures else {}
        with np.errstate(all="ignore"):
            files |= self.computed.tables()
        return files | {"result.json": to_json(self.result | {"files": list(files)})}

    @np.errstate(all="ignore")
    def draw(self, name: str, page: Page | None = None) -> Page:
        progress.stage(f"drawing {name}")
        self.computed.prepare(name)
        with (page := page or Page(Theme(self.config))):
            self._plot(page, name)
        return page

    @abstractmethod
    def _plot(self, page: Page, name: str) -> None: ...

    def __repr__(self) -> str:
        return self.report()

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(self.report())

    def _repr_html_(self) -> str:
        cover = self.computed.cover
        picture = b64encode(self.figure(cover)._repr_png_()).decode()
        return f'<pre>{escape(self.report())}</pre><img src="data:image/png;base64,{picture}" alt="{cover}">'

    def _require(self, name: str) -> None:
        obstacles = self.computed.obstacles
        if name not in obstacles:
            raise InputError(f"unknown figure {quoted(name)}{suggestion(name, obstacles)}")
        choose([name], [], obstacles)
        require_drawable(self.computed.model)

    @np.errstate(all="ignore")
    def _render(
        self,
        config: LaplaceConfig | KernelConfig,
        names: list[str],
        jobs: int = 1,
        chore: Callable[[], object] | None = None,
    ) -> Rendered:
        for name in names:
            progress.stage(f"computing {name}")
            self.computed.prepare(name)
        return render(config, self.draw, names, self.computed.most_frames, jobs, chore)
