"""p with q over it: at the mode as a still, and at each step of the search as an animation."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist

from prmlfig.core.journey import Iterate, iterate, thinned
from prmlfig.core.landscape import Landscape
from prmlfig.figures.laplace.readout import Readout
from prmlfig.figures.laplace.relief import Relief
from prmlfig.figures.laplace.solid import Solid
from prmlfig.figures.laplace.subject import Subject, dot, draw_p, handle, headroom, p_line, padded, path_line, q_line
from prmlfig.figures.laplace.terrain import ENERGY_REACH, blank, panel, stage_for
from prmlfig.figures.sheet import Scene, Sheet, two_panels

WIDEST = 3  # how many times the window may grow to take in the path


class _Drawing(NamedTuple):
    show: Callable[[Iterate], None]
    moving: list[Artist]
    legend: list[tuple[Any, str]]


def approximation(subject: Subject) -> Sheet:
    scene = _scene(subject, subject.land, [len(subject.path) - 1], subject.look.say("The Laplace approximation"))
    scene.sheet.record("q", *subject.land.coordinates, subject.land.q(subject.fit.peaks[0].q))
    return scene.sheet


def animation(subject: Subject) -> Scene:
    land, say = subject.land_with_path(WIDEST), subject.look.say
    steps = thinned(subject.path, land.window, subject.config.animation.frames)
    title = say("{method}: the Laplace approximation at each step", method=say(subject.fit.search.method))
    return _scene(subject, land, steps, title, is_moving=True)


def _scene(subject: Subject, land: Landscape, steps: list[int], title: str, is_moving: bool = False) -> Scene:
    iterates = [iterate(subject.attempt, step) for step in steps]
    sheet = two_panels(subject.look, (10, 5.4))[0] if subject.dimensions == 1 and is_moving else blank(subject)
    final = land.q(subject.fit.peaks[0].q)
    top = max(land.summit(land.p), land.summit(final))
    # Earlier Gaussians get room too, but not so much that the last is dwarfed.
    tallest = max(land.height_at_mean(here.q) for here in iterates if here.q)
    top = float(np.clip(tallest, top, 2 * top))
    is_cut = tallest > 1.04 * top and subject.config.view.type == "surface" and subject.dimensions == 2
    caption = (
        subject.domain_caption(land.is_windowed, land.share_outside)
        + f" {subject.look.say('A taller $q$ is cut off.')}" * is_cut
    )
    if subject.config.view.type == "contour" and subject.dimensions == 2:
        caption += f" {subject.look.say('Their contours are at the same heights.')}"
    drawing = (_curves if subject.dimensions == 1 else _surfaces)(subject, sheet, land, top, is_moving)
    if subject.transforms:  # μ and Σ are not in the axes' units
        title = subject.look.say("{title}, in {names}", title=title, names=subject.transforms)
    aside = sheet.is_wide and subject.dimensions == 2
    readout = Readout(sheet, iterates, subject.fit.peaks[0].q.sd, with_step=is_moving, stacked=aside)
    sheet.finish(title, drawing.legend, caption, readout.box, aside)

    def show(frame: int) -> None:
        drawing.show(iterates[frame])
        readout.show(frame)

    show(len(steps) - 1)
    return Scene(sheet, len(steps), show, [*drawing.moving, *readout.cells])


def _surfaces(subject: Subject, sheet: Sheet, land: Landscape, top: float, is_moving: bool) -> _Drawing:
    say, target = subject.look.say, subject.attempt.target
    label = subject.config.labels.get("density", "$p,\\ q$")
    stage = stage_for(subject, sheet, land, "density", (0, 1.04 * top), label)
    show_q, moving, handles = stage.overlay(land.p)
    if is_moving and isinstance(surface := moving[0], Relief):
        surface.is_moving = True
    sheet.record("p", *land.coordinates, land.p)
    ring, spot = {"color": sheet.colours.q, "linewidth": 2 * sheet.unit}, dot(sheet, "o", 8, sheet.colours.q)
    ring["color"] = ring["color"] if isinstance(stage, Solid) else sheet.colours.ink
    ellipse = stage.floor_lines("ellipse", ring)
    path = stage.floor_lines("path", path_line(sheet) | {"markeredgewidth": 0}) if is_moving else []
    point = stage.line("point", spot)
    legend = [*zip(handles, ("$p$", "$q$")), (handle(ring), say(r"1$\sigma$ ellipse")), (handle(spot), r"$\mu$")]

    def show(here: Iterate) -> None:
        show_q(land.q(here.q) if here.q else None)
        stage.trace(ellipse, target.to_x(here.q.ellipse()) if here.q else np.empty((0, 2)))
        stage.trace(path, subject.path[: here.step + 1 : 1 + here.step // 2000])
        stage.trace([point], subject.path[here.step, None])

    return _Drawing(
        show, [*moving, *ellipse, *path, point], legend + [(handle(path_line(sheet)), say("path"))] * is_moving
    )


def _curves(subject: Subject, sheet: Sheet, land: Landscape, top: float, is_moving: bool) -> _Drawing:
    say, (x,), energies = subject.look.say, land.axes, subject.fit.search.energies
    axes = sheet.axes or [sheet.add_subplot()]
    label = subject.config.labels.get("density", "$p,\\ q$")
    ax = panel(subject, axes[0], land, "density", headroom(top), label)
    spot = dot(sheet, "o", 8, sheet.colours.q)
    legend = [(draw_p(sheet, ax, "p", x, land.p), "$p$"), (handle(q_line(sheet)), "$q$"), (handle(spot), r"$\mu$")]
    moving = [
        *ax.plot([], [], **q_line(sheet), gid="q"),
        *ax.plot([], [], **spot, gid="point", clip_on=False, in_layout=False),
    ]
    if is_moving:
        span = padded(
            *land.energy_span(
                ENERGY_REACH[1] / 4, energies[(x[0] <= subject.path[:, 0]) & (subject.path[:, 0] <= x[-1])]
            )
        )
        ax = panel(subject, axes[1], land, "energy", span, subject.axis_label("energy"))
        sheet.plot(ax, "energy", x, land.energy, **p_line(sheet))
        trail = path_line(sheet) | {"linestyle": "none", "markersize": 4.5 * sheet.unit}
        for name, style in (("parabola", q_line(sheet)), ("path", trail), ("point", spot)):
            moving += ax.plot([], [], **style, gid=name)
        legend[:2] = [(legend[0][0], say("$p$, and $E$")), (legend[1][0], say("$q$, and the parabola fitted to $E$"))]
        legend.append((handle(trail), say("path")))

    def show(here: Iterate) -> None:
        at = subject.path[here.step]
        data: list[tuple[Any, Any]] = [
            (x, land.q(here.q)) if here.q else ([], []),
            (at, [0]) if x[0] <= at[0] <= x[-1] else ([], []),
            (x, np.clip(here.parabola(land.u), -1e150, 1e150)),
            (subject.path[: here.step, 0], energies[: here.step]),
            (at, [here.energy]),
        ]
        for line, (xs, ys) in zip(moving, data):
            line.set_data(xs, ys)

    return _Drawing(show, [*moving], legend)
