"""Figures by name → the bytes of their files, with the work shared between processes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from prmlfig import limits, parallel
from prmlfig.config.schema import Config
from prmlfig.figures.catalogue import FIGURES, draw
from prmlfig.output import gif, movies, stills
from prmlfig.output.film import Film

FEWEST, MOST = 12, 60  # frames in one task: enough to repay setting the scene, few enough to show progress
WORTH_SPAWNING = 150  # frames


class Task(NamedTuple):
    name: str
    part: int = 0
    parts: int = 1


@dataclass
class Renderer:
    config: Config
    subject: Callable[[], Any]
    films: dict[str, tuple[Film, gif.Encoder | None]] = field(default_factory=dict)

    @np.errstate(all="ignore")
    def __call__(self, task: Task) -> list[bytes]:
        """A still in each format, or a run of frames."""
        if not FIGURES[task.name].is_animation:
            sheet = draw(task.name, self.subject())
            return [stills.encode(sheet, format) for format in self.config.formats]
        if task.name not in self.films:
            self.films = {task.name: self._film(task.name)}
        film, encoder = self.films[task.name]
        indices = range(film.count * task.part // task.parts, film.count * (task.part + 1) // task.parts)
        with film.scene.sheet.styled():
            return encoder.frames(indices) if encoder else [film.png(index) for index in indices]

    def _film(self, name: str) -> tuple[Film, gif.Encoder | None]:
        scene, format = draw(name, self.subject()), self.config.animation.format
        limit = limits.BUFFERED_PIXELS if format in ("webp", "apng") else limits.ANIMATION_PIXELS
        limits.require(scene.sheet.bbox.size.prod(), limits.FRAME_PIXELS, "the number of pixels in a frame", "style")
        limits.require(scene.count * scene.sheet.bbox.size.prod(), limit, f"frames × pixels in a {format}", "animation")
        film = Film(scene)
        with scene.sheet.styled():
            return film, gif.Encoder(film) if format == "gif" else None


def render(
    config: Config,
    subject: Callable[[], Any],
    names: Sequence[str],
    frames: int,
    jobs: int,
    progress: parallel.Progress,
) -> dict[str, bytes]:
    """`frames` is the most that an animation will have. The bytes do not depend on `jobs`."""
    moving = [name for name in names if FIGURES[name].is_animation]
    if not parallel.forks() and frames * len(moving) < WORTH_SPAWNING:
        jobs = 1
    shares = max(1, min(jobs // max(1, len(moving)), frames // FEWEST))
    parts = shares * -(-frames // (shares * MOST))
    tasks = [Task(name, part, parts) for name in moving for part in range(parts)]
    tasks += [Task(name) for name in names if name not in moving]
    done = dict(progress(parallel.each(Renderer(config, subject), tasks, jobs), len(tasks)))
    files: dict[str, bytes] = {}
    for name in names:
        pieces = [piece for task in tasks if task.name == name for piece in done[task]]
        if name in moving:
            files |= movies.assemble(name, pieces, config.animation)
        else:
            files |= {f"{name}.{format}": piece for format, piece in zip(config.formats, pieces)}
    return files
