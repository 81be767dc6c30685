"""Figures by name → the bytes of their files, with the work shared between processes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from prmlfig import limits, parallel, progress
from prmlfig.config.figures import ANIMATED
from prmlfig.config.schema import Config
from prmlfig.output import gif
from prmlfig.output.formats import ANIMATIONS, STILLS, Movie
from prmlfig.output.frames import FrameRenderer
from prmlfig.plotting.page import Page

FEWEST, MOST = 12, 60  # frames in one task: enough to repay setting the scene, few enough to show progress
WORTH_SPAWNING = 150  # frames


Rendered = dict[str, bytes | Movie]  # stills by their files' names, and animations by their own


class Task(NamedTuple):
    name: str
    part: int = 0
    parts: int = 1


class Drawn(NamedTuple):
    title: str
    pieces: list[tuple[str, bytes]]  # a still under the name of each format, or a run of frames under their labels


@dataclass
class Renderer:
    config: Config
    draw: Callable[[str], Page]
    animations: dict[str, tuple[FrameRenderer, gif.Encoder | None]] = field(default_factory=dict)

    @np.errstate(all="ignore")
    def __call__(self, task: Task) -> Drawn:
        if task.name not in ANIMATED:
            page = self.draw(task.name)
            return Drawn(page.title, [(format, STILLS[format](page)) for format in self.config.formats])
        if task.name not in self.animations:
            self.animations = {task.name: self._set_up(task.name)}
        renderer, encoder = self.animations[task.name]
        indices = range(renderer.count * task.part // task.parts, renderer.count * (task.part + 1) // task.parts)
        with renderer.page.figure.styled():
            frames = encoder.frames(indices) if encoder else [renderer.png(index) for index in indices]
        return Drawn(renderer.page.title, [(renderer.scene.labels[i], frame) for i, frame in zip(indices, frames)])

    def _set_up(self, name: str) -> tuple[FrameRenderer, gif.Encoder | None]:
        page, format = self.draw(name), self.config.animation.format
        pixels = page.figure.bbox.width * page.figure.bbox.height
        limits.require(pixels, limits.FRAME_PIXELS, "the number of pixels in a frame", "style")
        renderer = FrameRenderer(page)
        limits.require(
            renderer.count * pixels, ANIMATIONS[format].most_pixels, f"frames × pixels in a {format}", "animation"
        )
        with page.figure.styled():
            return renderer, gif.Encoder(renderer) if ANIMATIONS[format].is_paletted else None


def render(
    config: Config,
    draw: Callable[[str], Page],
    names: Sequence[str],
    frames: int,
    jobs: int,
    chore: Callable[[], object] | None = None,
) -> Rendered:
    """`frames` is the most that an animation will have. The bytes do not depend on `jobs`."""
    moving = [name for name in names if name in ANIMATED]
    if not parallel.forks() and frames * len(moving) < WORTH_SPAWNING:
        jobs = 1
    shares = max(1, min(jobs // max(1, len(moving)), frames // FEWEST))
    parts = shares * -(-frames // (shares * MOST))
    tasks = [Task(name, part, parts) for name in moving for part in range(parts)]
    tasks += [Task(name) for name in reversed(names) if name not in moving]  # the later tend to take longer
    done = dict(progress.counted(parallel.each(Renderer(config, draw), tasks, jobs, chore), len(tasks), "parts"))
    rendered: Rendered = {}
    for name in names:
        drawn = [done[task] for task in tasks if task.name == name]
        pieces = [*part.pieces for part in drawn]
        if name in moving:
            labels, contents = zip(*pieces)
            rendered[name] = Movie(name, drawn[0].title, contents, labels, config)
        else:
            rendered |= {f"{name}.{format}": content for format, content in pieces}
    return rendered


def to_files(rendered: Rendered) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for name, content in rendered.items():
        files |= (
            {name: content} if isinstance(content, bytes) else ANIMATIONS[content.settings.format].assemble(content)
        )
    return files
