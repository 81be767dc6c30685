"""f, p and E, and the search on E."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from prmlfig.core import Array
from prmlfig.core.landscape import Landscape
from prmlfig.core.target import inside
from prmlfig.figures.laplace.solid import Bowl, Solid
from prmlfig.figures.laplace.stage import Stage
from prmlfig.figures.laplace.subject import Subject, dot, draw_p, handle, headroom, padded, path_line
from prmlfig.figures.numerals import short
from prmlfig.figures.sheet import Sheet, two_panels

ENERGY_REACH = {1: 40.0, 2: 15.0}  # how far above its minimum E is drawn
ENDINGS = {
    "ok": "the mode after {steps} steps",
    "boundary": "the maximum is on the boundary",
    "kink": "the peak is a kink",
    "flat": "the top is flat",
    "no_maximum": "there is no maximum",
    "not_a_maximum": "it stopped where there is no peak",
    "not_converged": "it did not converge",
    "bad_start": "the start is not valid",
}


def function(subject: Subject) -> Sheet:
    land, say = subject.land, subject.look.say
    # An f that floats cannot hold is drawn in units of a power of e.
    top = land.log_f[np.isfinite(land.log_f)].max(initial=-np.inf)
    shift = round(top) if 200 < abs(top) < np.inf else 0
    f = np.exp(land.log_f - shift)
    label = f"$f\\;/\\;e^{{{shift:.15g}}}$" if shift else subject.axis_label("function")
    sheet = _positive(subject, "function", f, subject.config.labels.get("function", label))
    return sheet.finish(subject.equation or say("The unnormalised density $f$"))


def density(subject: Subject) -> Sheet:
    land, say = subject.land, subject.look.say
    sheet = _positive(subject, "density", land.p, subject.axis_label("density"))
    value = (
        f"$Z$ = {short(np.exp(land.log_z))}" if abs(land.log_z) < 9 else f"ln $Z$ = {land.log_z:.3f}".replace("-", "−")
    )
    caption = "Normalised on the window shown: {z}." if land.is_windowed else "Normalised on the whole space: {z}."
    return sheet.finish(say("The density $p=f/Z$"), caption=say(caption, z=value))


def energy(subject: Subject) -> Sheet:
    sheet, _, caption = _energy(subject, subject.land, None)
    return sheet.finish(subject.look.say(r"The energy $E=-\ln f$"), caption=caption)


def search(subject: Subject) -> Sheet:
    found, verdict, say = subject.attempt.search, subject.attempt.verdict, subject.look.say
    ending = say(ENDINGS[verdict.status], steps=len(found.trace) - 1).replace(" 1 steps", " 1 step")
    title, path, caption = say("{method}: {ending}", method=say(found.method), ending=ending), subject.path, ""
    if subject.dimensions > 2:
        sheet, entries = _by_step(subject)
    else:
        sheet, stage, caption = _energy(subject, subject.land_with_path(), found.energies)
        colours, target = sheet.colours, subject.attempt.target

        def energy_at(points: Array) -> Array:
            return target.energies(target.to_u(points))[0]

        route = {
            "color": colours.cross,
            "linewidth": 1.9 * sheet.unit,
            "markersize": 5 * sheet.unit,
            "markeredgewidth": 0,
        }
        marks: list[tuple[str, dict[str, Any], slice]] = [
            ("path", path_line(sheet) | route, slice(None)),
            ("start", dot(sheet, "o", 8, colours.background), slice(1)),
            ("mode", dot(sheet, "*", 17, colours.q), slice(-1, None)),
        ]
        if verdict.status != "ok":
            marks[2] = ("end", dot(sheet, "X", 13, colours.ink), slice(-1, None))
        entries = [(handle(style), say(name)) for name, style, _ in marks]
        for name, style, part in marks:
            if isinstance(stage, Stage):
                stage.trace([stage.line(name, style)], path[part], energy_at)
            else:
                points = np.column_stack(
                    [
                        path[part, 0],
                        np.where(found.energies == np.inf, stage.get_ylim()[1], _drawable(found.energies))[part],
                    ]
                )
                is_seen = inside(points, np.array([stage.get_xlim(), stage.get_ylim()]).T).all()
                stage.plot(*points.T, **style, gid=name, clip_on=not is_seen, in_layout=False)
        if isinstance(stage, Stage):
            halo = {"color": colours.background, "linewidth": 3.2 * sheet.unit, "zorder": 4.5}
            stage.trace([stage.line("halo", halo)], path, energy_at)
        if isinstance(stage, Solid):
            shadow = {"color": colours.faint, "linewidth": 1.2 * sheet.unit, "linestyle": (0, (2, 1.2))}
            stage.trace(stage.floor_lines("shadow", shadow), path)
            stage.trace(stage.floor_lines("shadow's end", dot(sheet, "o", 6, colours.faint)), path[-1:])
            entries.append((handle(shadow), say("shadow on the floor")))
        sheet.record("path", *path.T, found.energies)
    if verdict.message and subject.config.style.language == "en":
        caption = f"{verdict.message.replace('`', '')} {caption}".strip()
    return sheet.finish(title, entries, caption, aside=sheet.is_wide and subject.dimensions == 2)


def blank(subject: Subject, height: float = 8) -> Sheet:
    return Sheet(subject.look, (8, 5) if subject.dimensions == 1 else (8, height))


def stage_for(
    subject: Subject, sheet: Sheet, land: Landscape, axis: str, span: tuple[float, float], label: str
) -> Stage:
    kind = Stage if subject.config.view.type == "contour" else Bowl if axis == "energy" else Solid
    return kind(sheet, sheet.add_subplot(), land.axes, subject.config.limits.get(axis, span), [*subject.labels, label])


def panel(subject: Subject, ax: Axes, land: Landscape, axis: str, span: tuple[float, float], label: str) -> Axes:
    """Axes for one variable."""
    ax.set(xlim=land.window[:, 0], ylim=subject.config.limits.get(axis, span), xlabel=subject.labels[0], ylabel=label)
    return ax


def _positive(subject: Subject, axis: str, values: Array, label: str) -> Sheet:
    sheet, land = blank(subject, 7.5), subject.land
    if subject.dimensions == 1:
        ax = panel(subject, sheet.add_subplot(), land, axis, headroom(land.summit(values)), label)
        draw_p(sheet, ax, axis, land.axes[0], values)
    else:
        stage_for(subject, sheet, land, axis, (0, land.summit(values)), label).field(values)
        sheet.record(axis, *land.coordinates, values)
    return sheet


def _energy(subject: Subject, land: Landscape, path: Array | None) -> tuple[Sheet, Stage | Axes, str]:
    sheet, label, say = blank(subject, 7.5 if path is None else 8), subject.axis_label("energy"), subject.look.say
    span = land.energy_span(ENERGY_REACH[subject.dimensions], path)
    notes = [say("$E$ includes the Jacobian of {names}.", names=subject.transforms)] if subject.transforms else []
    if subject.dimensions == 1:
        ax = panel(subject, sheet.add_subplot(), land, "energy", padded(*span), label)
        sheet.plot(ax, "energy", land.axes[0], land.energy, color=sheet.colours.p)
        if (is_void := np.isnan(land.energy)).any():
            ax.fill_between(land.axes[0], *ax.get_ylim(), where=is_void, color=(sheet.colours.rule, 0.5), linewidth=0)
            notes.append(say("Grey marks where $f$ is not defined."))
        return sheet, ax, " ".join(notes)
    stage = stage_for(subject, sheet, land, "energy", span, label)
    stage.field(land.energy)
    sheet.record("energy", *land.coordinates, land.energy)
    if (land.energy > stage.span[1]).any():
        notes.append(say("$E$ is cut off above {top}.", top=short(stage.span[1])))
    return sheet, stage, " ".join(notes)


def _by_step(subject: Subject) -> tuple[Sheet, list[tuple[Any, str]]]:
    """For three or more variables: E and each variable against the step."""
    (sheet, left, right), say = two_panels(subject.look, (11, 4.8)), subject.look.say
    energies, steps = subject.attempt.search.energies, np.arange(len(subject.path))
    sheet.counted = [left, right]
    style = path_line(sheet) | {"marker": "o" if len(steps) < 80 else ""}
    sheet.plot(left, "energy", steps, _drawable(energies), **style)
    lines = [
        sheet.plot(right, name, steps, _drawable(values), **style | {"color": colour})
        for name, values, colour in zip(
            subject.config.variables, subject.path.T, subject.look.palette(subject.dimensions)
        )
    ]
    for ax, label in ((left, subject.axis_label("energy")), (right, say("value"))):
        ax.set(xlabel=say("step"), ylabel=label, xlim=np.array([-0.03, 1.03]) * max(1, steps[-1]))
    named = np.unique(np.linspace(0, len(lines) - 1, 10).round().astype(int))
    return sheet, [(lines[i], subject.labels[i]) for i in named]


def _drawable(values: Array) -> Array:
    return np.where(np.abs(values) < 1e150, values, np.nan)
