"""The search for the mode."""

import numpy as np

from prmlfig.laplace.figure_numbers import Route
from prmlfig.laplace.plots.common import axis_label, labels, one_panel
from prmlfig.laplace.plots.target import draw_energy
from prmlfig.laplace.result import LaplaceResult
from prmlfig.laplace.steps import METHODS
from prmlfig.numerics import Array
from prmlfig.numerics.regions import inside
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import dot, path_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.views.surface import SurfaceView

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


def search(result: LaplaceResult, page: Page) -> None:
    trace, diagnosis, route = result.search.trace, result.search.diagnosis, result.numbers.route
    ending = page.translate(ENDINGS[diagnosis.status], steps=trace.steps)
    title = page.translate("{method}: {ending}", method=page.translate(METHODS[trace.method].title), ending=ending)
    legend, caption = _on_energy(result, page, route) if route else (_by_step(result, page), "")
    if diagnosis.message and result.config.style.language == "en":
        caption = f"{diagnosis.message.replace('`', '')} {caption}".strip()
    page.finish(title, legend, caption, aside=page.is_wide and result.target.dimensions == 2)


def _on_energy(result: LaplaceResult, page: Page, route: Route) -> tuple[LegendKey, str]:
    ax, colours, path, energies = (
        one_panel(result, page),
        page.colours,
        result.numbers.path,
        result.search.trace.energies,
    )
    view, caption = draw_energy(result, page, ax, route.grid, energies[result.numbers.first_shown :])
    if steps := result.numbers.first_shown:
        began = page.translate("The search began {steps} steps further out.", steps=steps)
        caption = f"{began} {caption}".strip()
    bold = {"color": colours.cross, "linewidth": 1.9 * page.stroke, "markersize": 5 * page.unit, "markeredgewidth": 0}
    marks = {"path": path_line(page) | bold, "start": dot(page, "o", 8, colours.background)}
    if result.status == "ok":
        marks["mode"] = dot(page, "*", 17, colours.q)
    else:
        marks["end"] = dot(page, "X", 13, colours.ink)
    in_view = [name for name in marks if name != "start" or not result.numbers.first_shown]
    legend = [(handle(marks[name]), page.translate(name)) for name in in_view]
    page.record("path", *path.T, energies)
    if view is None:
        points = np.column_stack([path, np.where(energies == np.inf, ax.get_ylim()[1], _drawable(energies))])
        for (name, style), part in zip(marks.items(), (points, points[:1], points[-1:])):
            is_seen = inside(part, np.array([ax.get_xlim(), ax.get_ylim()]).T).all()
            ax.plot(*part.T, **style, gid=name, clip_on=not is_seen, in_layout=False)
        return legend, caption
    for (name, style), piece in zip(marks.items(), route.pieces):
        view.lay([view.line(name, style)], *piece)
    halo = {"color": colours.background, "linewidth": 3.2 * page.stroke, "zorder": 4.5}
    view.lay([view.line("halo", halo)], *route.pieces[0])
    if isinstance(view, SurfaceView):
        shadow = {"color": colours.faint, "linewidth": 1.2 * page.stroke, "linestyle": (0, (2, 1.2))}
        view.trace(view.floor_lines("shadow", shadow), path)
        view.trace(view.floor_lines("shadow's end", dot(page, "o", 6, colours.faint)), path[-1:])
        legend.append((handle(shadow), page.translate("shadow on the floor")))
    return legend, caption


def _by_step(result: LaplaceResult, page: Page) -> LegendKey:
    """For three or more variables: E and each variable against the step."""
    left, right = page.counted = page.two_panels((11, 4.8))
    path, names = result.numbers.path, labels(result)
    steps = np.arange(len(path))
    style = path_line(page) | {"marker": "o" if len(steps) < 80 else ""}
    page.plot(left, "energy", steps, _drawable(result.search.trace.energies), **style)
    lines = [
        page.plot(right, name, steps, _drawable(values), **style | {"color": colour})
        for name, values, colour in zip(result.model.names, path.T, page.theme.palette(len(names)))
    ]
    for ax, label in ((left, axis_label(result, "energy")), (right, page.translate("value"))):
        ax.set(xlabel=page.translate("step"), ylabel=label, xlim=np.array([-0.03, 1.03]) * max(1, int(steps[-1])))
    named = np.unique(np.linspace(0, len(lines) - 1, 10).round().astype(int))
    return [(lines[i], names[i]) for i in named]


def _drawable(values: Array) -> Array:
    return np.where(np.abs(values) < 1e150, values, np.nan)
