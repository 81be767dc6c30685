"""Prior, likelihood and posterior."""

import numpy as np
from matplotlib.axes import Axes

from prmlfig.laplace.plots.common import axis_label, draw_truth, labels, line_of, one_panel, symbol_of
from prmlfig.laplace.result import LaplaceResult
from prmlfig.laplace.update import Field, Update
from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import Style, draw_p, headroom, hide_y_axis
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.views.choice import make_view
from prmlfig.plotting.views.contour import Box, ContourView

RIM = 0.01  # of a window's width: a pole on its edge is cut off at POLE times the height within
POLE = 1.5
PER_UNIT = "Densities are per unit of the scales drawn."


def prior(result: LaplaceResult, page: Page) -> None:
    legend = _alone(result, page, "prior", result.numbers.prior, page.translate("prior density"))
    page.finish(page.translate("The prior"), legend, page.translate(PER_UNIT) if result.numbers.scales else "")


def likelihood(result: LaplaceResult, page: Page) -> None:
    bayes, field = result.model.bayes, result.numbers.likelihood
    legend = _alone(result, page, "likelihood", field, page.translate("relative likelihood"))
    title = "The likelihood of the last row" if bayes.is_sequential else "The likelihood"
    page.finish(page.translate(title), legend, page.translate("As a share of its highest value in the picture."))


def update(result: LaplaceResult, page: Page) -> None:
    if (fields := result.numbers.update) is None:
        _beside_marginals(result, page)
        return
    legend, notes = (_curves if result.target.dimensions == 1 else _maps)(result, page, fields)
    if result.numbers.grid.is_windowed:
        notes.append("The posterior is normalised on the window shown.")
    page.finish(page.translate("Prior × likelihood ∝ posterior"), legend, " ".join(map(page.translate, notes)))


def _line(page: Page, name: str) -> Style:
    if name == "prior":
        return {"color": page.colours.faint, "linestyle": (0, (1, 1.3)), "linewidth": 2.2 * page.stroke, "zorder": 3}
    return line_of(page, "variational") | {"zorder": 3}


def _top(field: Field) -> float:
    finite = np.where(np.isfinite(field.values), field.values, 0)
    inner = finite[tuple(slice(rim := max(1, int(RIM * size)), -rim) for size in finite.shape)]
    return float(min(finite.max(), POLE * inner.max())) or 1.0


def _alone(result: LaplaceResult, page: Page, name: str, field: Field, label: str) -> LegendKey:
    ax = one_panel(result, page, 7.5)
    if len(field.axes) == 2:
        view = make_view(page, ax, Box(field.axes, [*labels(result), label], result.numbers.scales, (0, _top(field))))
        return _draw_map(result, page, view, name, field)
    (x,), style = field.axes, _line(page, name) | {"linestyle": "-"}
    ax.fill_between(x, field.values, color=(style["color"], 0.15), linewidth=0)
    page.plot(ax, name, x, field.values, **style)
    ax.set(xlim=x[[0, -1]], ylim=headroom(_top(field)), xlabel=labels(result)[0], ylabel=label)
    return draw_truth(result, page, ax)


def _draw_map(result: LaplaceResult, page: Page, view: ContourView, name: str, field: Field) -> LegendKey:
    page.record(name, *field.axes, field.values)
    if name == "likelihood" and result.model.data and not len(result.model.data.table) and np.ptp(field.values) == 0:
        note = view.ax.text(0.5, 0.5, page.translate("no data yet"), transform=view.ax.transAxes, in_layout=False)
        page.fit(note, 0.7 * page.room_of(view.ax)[0]).set(ha="center", va="center", color=page.colours.faint)
        return []
    view.field(field.values)
    return draw_truth(result, page, view)


def _curves(result: LaplaceResult, page: Page, fields: Update) -> tuple[LegendKey, list[str]]:
    ax, (x,) = one_panel(result, page), fields.posterior.axes
    area = np.trapezoid(fields.likelihood.values, fields.likelihood.axes[0]) or 1
    scaled = Field(fields.likelihood.axes, fields.likelihood.values / area)
    legend = [
        (page.plot(ax, name, field.axes[0], field.values, **_line(page, name)), page.translate(name))
        for name, field in (("prior", fields.prior), ("likelihood", scaled))
    ]
    filled = draw_p(page, ax, "posterior", x, fields.posterior.values)
    top = max(map(_top, [fields.prior, scaled, fields.posterior]))
    ax.set(xlim=x[[0, -1]], ylim=result.config.limits.get("density", headroom(top)), xlabel=labels(result)[0])
    ax.set_ylabel(axis_label(result, "density", page.translate("density")))
    key = [*legend, (filled, page.translate("posterior")), *draw_truth(result, page, ax)]
    return key, ["The likelihood is scaled to unit area in the picture."]


def _maps(result: LaplaceResult, page: Page, fields: Update) -> tuple[LegendKey, list[str]]:
    legend: LegendKey = []
    panels = page.panels((5.5, 12), 3, 1) if page.theme.is_narrow else page.panels((13, 4.8), 1, 3)
    for ax, name, field in zip(panels, fields._fields, fields):
        box = Box(field.axes, [*labels(result), ""], result.numbers.scales, (0, _top(field)))
        legend = _draw_map(result, page, ContourView(page, ax, box), name, field)
        ax.set_title(page.translate(name))
    notes = ["The likelihood is a share of its highest value in the picture."]
    return legend, [*notes, PER_UNIT] if result.numbers.scales else notes


def _beside_marginals(result: LaplaceResult, page: Page) -> None:
    shown, notes = result.numbers.priors_and_marginals, list[str]()
    entries: dict[str, LegendKey] = {"prior": [], "posterior": []}
    for ax, (variable, (x, before, name, after)) in zip(page.flowing(len(shown), (3.8, 2.8)), shown.items()):
        if name == "p":
            entries["posterior"] = [(draw_p(page, ax, f"posterior({variable})", x, after), page.translate("posterior"))]
        else:
            page.plot(ax, f"{name}({variable})", x, after, **line_of(page, name))
            entries["posterior"] = [(handle(line_of(page, name)), symbol_of(result, page, name))]
            notes = [page.translate("$p$ could not be sampled reliably, so it is not drawn.")]
        if before is None:
            ax.set_title(page.translate("no proper prior"), color=page.colours.faint)
        else:
            line = page.plot(ax, f"prior({variable})", x, before, **_line(page, "prior"))
            entries["prior"] = [(line, page.translate("prior"))]
        _frame(page, ax, x, [after] if before is None else [after, before], result.model.labels[variable])
        entries["truth"] = draw_truth(result, page, ax, variable) or entries.get("truth", [])
    if len(shown) < result.target.dimensions:
        notes.append(page.translate("{shown} of {count} variables.", shown=len(shown), count=result.target.dimensions))
    title = page.translate("Each variable's prior and posterior")
    page.finish(title, [*key for key in entries.values()], " ".join(notes))


def _frame(page: Page, ax: Axes, x: Array, curves: list[Array], label: str) -> None:
    ax.set(xlim=x[[0, -1]], ylim=headroom(max(_top(Field([x], curve)) for curve in curves)), xlabel=label)
    hide_y_axis(page, ax)
