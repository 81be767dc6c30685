"""f, p and E."""

import numpy as np
from matplotlib.axes import Axes

from prmlfig.formula.latex import labelled, to_latex
from prmlfig.laplace.density_grid import DensityGrid
from prmlfig.laplace.plots.captions import transformed_names
from prmlfig.laplace.plots.common import (
    ENERGY_REACH,
    axis_label,
    draw_truth,
    frame_curves,
    labels,
    one_panel,
    tilded,
    view_of,
)
from prmlfig.laplace.result import LaplaceResult
from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import draw_p, headroom, padded
from prmlfig.plotting.page import Page
from prmlfig.plotting.ticks import beside, short
from prmlfig.plotting.views.contour import ContourView


def function(result: LaplaceResult, page: Page) -> None:
    grid = result.numbers.grid
    # An f that floats cannot hold is drawn in units of a power of e.
    top = grid.log_f[np.isfinite(grid.log_f)].max(initial=-np.inf)
    shift = round(top) if 200 < abs(top) < np.inf else 0
    label = f"$f\\;/\\;e^{{{shift:.15g}}}$" if shift else "$f$"
    legend = _draw_positive(result, page, "function", np.exp(grid.log_f - shift), axis_label(result, "function", label))
    if result.model.latent:
        title = page.translate(r"$\tilde f$: $f$ with the latent variables integrated out, by Laplace's method")
    else:
        title = _equation(result) or page.translate("The unnormalised density $f$")
    page.finish(title, legend)


def density(result: LaplaceResult, page: Page) -> None:
    grid = result.numbers.grid
    legend = _draw_positive(result, page, "density", grid.p, axis_label(result, "density"))
    value = (
        f"$Z$ = {short(np.exp(grid.log_z))}" if abs(grid.log_z) < 9 else f"ln $Z$ = {grid.log_z:.3f}".replace("-", "−")
    )
    caption = "Normalised on the window shown: {z}." if grid.is_windowed else "Normalised on the whole space: {z}."
    notes = [page.translate(caption, z=value), page.translate("Densities are per unit of the scales drawn.")]
    title = "The true marginal density $p$" if result.model.latent else "The density $p=f/Z$"
    title = r"The nested posterior $\tilde p=\tilde f/Z$" if result.numbers.is_p_withheld else title
    page.finish(page.translate(title), legend, " ".join(notes[: 2 if grid.scales else 1]))


def energy(result: LaplaceResult, page: Page) -> None:
    _, caption = draw_energy(result, page, one_panel(result, page, 7.5), result.numbers.grid, None)
    page.finish(tilded(result, page.translate(r"The energy $E=-\ln f$")), caption=caption)


def draw_energy(
    result: LaplaceResult, page: Page, ax: Axes, grid: DensityGrid, path: Array | None
) -> tuple[ContourView | None, str]:
    """E, up to the energies of `path`. Returns the view, in two variables, and a caption."""
    label, span = axis_label(result, "energy"), grid.energy_span(ENERGY_REACH[result.target.dimensions], path)
    names = transformed_names(result)
    notes = [page.translate("$E$ includes the Jacobian of {names}.", names=names)] if names else []
    if result.target.dimensions == 1:
        frame_curves(result, ax, grid, "energy", padded(*span), label)
        page.plot(ax, "energy", grid.axes[0], grid.energy, color=page.colours.p)
        if (is_void := np.isnan(grid.energy)).any():
            ax.fill_between(grid.axes[0], *ax.get_ylim(), where=is_void, color=(page.colours.rule, 0.5), linewidth=0)
            notes.append(tilded(result, page.translate("Grey marks where $f$ is not defined.")))
        return None, " ".join(notes)
    view = view_of(result, page, ax, grid, "energy", span, label)
    view.field(grid.energy)
    page.record("energy", *grid.coordinates, grid.energy)
    if (grid.energy > view.span[1]).any():
        notes.append(
            page.translate(
                "$E$ is cut off above {top}.", top=beside(view.span[1], view.span[1] - view.span[0]).removesuffix(".0")
            )
        )
    return view, " ".join(notes)


def _draw_positive(result: LaplaceResult, page: Page, axis: str, values: Array, label: str) -> LegendKey:
    ax, grid = one_panel(result, page, 7.5), result.numbers.grid
    if result.target.dimensions == 1:
        frame_curves(result, ax, grid, axis, headroom(grid.summit(values)), label)
        draw_p(page, ax, axis, grid.axes[0], values)
        return draw_truth(result, page, ax)
    view = view_of(result, page, ax, grid, axis, (0, grid.summit(values)), label)
    view.field(values)
    page.record(axis, *grid.coordinates, values)
    return draw_truth(result, page, view)


def _equation(result: LaplaceResult) -> str:
    """The formula, typeset; empty if it is too long for a title."""
    formula, given = (
        result.model.formula,
        {name: variable.label for name, variable in result.config.variables.items() if variable.label},
    )
    body = to_latex(labelled(formula.tree, given)) if len(formula.text) <= 110 else ""
    if not (body and body.isascii() and body.count("{") < 40):
        return ""
    arguments = ",".join(label[1:-1] if label[:1] == label[-1:] == "$" else "$" for label in labels(result))
    if "$" in arguments or len(arguments) >= 30:
        arguments = r"\cdot"
    return f"$f({arguments})={body}$" if result.config.density else rf"$f({arguments})=\exp\left[{body}\right]$"
