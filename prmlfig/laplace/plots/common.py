"""The labels, captions and panels that the Laplace figures share."""

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from prmlfig.errors import abridged
from prmlfig.laplace.approximations import APPROXIMATIONS
from prmlfig.laplace.density_grid import DensityGrid
from prmlfig.laplace.marginals import Curves
from prmlfig.laplace.run import LaplaceRun
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import Style, draw_p, headroom, p_line, q_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.views.choice import ELEVATION, make_view
from prmlfig.plotting.views.contour import ContourView

SYMBOLS = {"function": "$f$", "density": "$p$", "energy": "$E$"}
OTHER_DASHES = [(0, (6, 1.5, 1, 1.5)), (0, (1, 1.3)), (0, (8, 2.5)), "-", (0, (3, 1.2, 1, 1.2, 1, 1.2))]
ENERGY_REACH = {1: 40.0, 2: 15.0}  # how far above its minimum E is drawn, by the number of variables
ENERGY_ELEVATION = 35.0  # E is seen from higher up, so that its near rim hides less of it


def labels(run: LaplaceRun) -> list[str]:
    return [run.model.labels[name] for name in run.variables]


def axis_label(run: LaplaceRun, axis: str) -> str:
    return run.config.labels.get(axis, SYMBOLS[axis])


def transformed_names(run: LaplaceRun) -> str:
    """The approximated variables, if any is not the original."""
    if not run.target.is_transformed:
        return ""
    names = [
        f"{variable.transform.symbol} {label}".lstrip()
        for variable, label in zip(run.target.variables, labels(run))
        if variable.is_transformed or run.target.dimensions <= 2
    ]
    return abridged(names, 6)


def domain_caption(
    run: LaplaceRun,
    page: Page,
    is_windowed: bool,
    share_outside: float,
    with_others: bool = True,
    is_on_axes: bool = True,
) -> str:
    if is_windowed:
        notes = [page.translate("$p$ and $q$ are both normalised on the window shown.")]
    else:
        notes = [page.translate("$p$ and $q$ are both normalised on the whole space.")]
    if share_outside > 0.1:
        notes.append(page.translate("{share:.0%} of $p$ lies outside the picture.", share=share_outside))
    if names := transformed_names(run):
        notes.append(page.translate("$q$ is Gaussian in {names}.", names=names))
    if is_on_axes and run.numbers.scales:
        notes.append(page.translate("Densities are per unit of the scales drawn."))
    if with_others and len(run.fit.approximations) > 1:
        notes.append(page.translate("In brackets: total variation."))
    return " ".join(notes)


def one_panel(run: LaplaceRun, page: Page, height: float = 8) -> Axes:
    return page.panels((8, 5) if run.target.dimensions == 1 else (8, height))[0]


def frame_curves(
    run: LaplaceRun, ax: Axes, grid: DensityGrid, axis: str, span: tuple[float, float], label: str
) -> None:
    """Limits and labels, in one variable."""
    ax.set(xlim=grid.window[:, 0], ylim=run.config.limits.get(axis, span), xlabel=labels(run)[0], ylabel=label)


def view_of(
    run: LaplaceRun, page: Page, ax: Axes, grid: DensityGrid, axis: str, span: tuple[float, float], label: str
) -> ContourView:
    """The view that the config asks for, in two variables."""
    elevation = ENERGY_ELEVATION if axis == "energy" else ELEVATION
    return make_view(
        page, ax, grid.axes, run.config.limits.get(axis, span), [*labels(run), label], elevation, grid.scales
    )


def symbol_of(run: LaplaceRun, page: Page, name: str) -> str:
    """In a legend or a heading: "p", or an approximation by its name."""
    if name == "p" or len(run.fit.approximations) == 1:
        return "$p$" if name == "p" else "$q$"
    return page.translate("Laplace" if name == "laplace" else name)


def key_of(run: LaplaceRun, page: Page, name: str) -> tuple[Artist, str]:
    """Among several approximations, each has its total variation beside its name."""
    distance = run.fit.approximation(name).check.total_variation if len(run.fit.approximations) > 1 else None
    return handle(line_of(page, name)), symbol_of(run, page, name) + ("" if distance is None else f" ({distance:.3f})")


def line_of(page: Page, name: str) -> Style:
    """Each approximation keeps the colour and the dashes of its place in the table."""
    if name in ("p", "laplace"):
        return p_line(page) if name == "p" else q_line(page)
    place = list(APPROXIMATIONS).index(name) - 1
    colour, dashes = page.colours.others[place % len(page.colours.others)], OTHER_DASHES[place % len(OTHER_DASHES)]
    return {"color": colour, "linestyle": dashes, "linewidth": 1.7 * page.stroke}


def draw_densities(run: LaplaceRun, page: Page, ax: Axes, curves: Curves, of: str) -> LegendKey:
    """p filled, and each q as a line, with room above the highest. A pole at either end is cut off."""
    legend: list[tuple[Artist, str]] = []
    for name, (x, density) in curves.items():
        if name == "p":
            legend.append((draw_p(page, ax, f"p({of})", x, density), "$p$"))
        else:
            page.plot(ax, f"{curve_name(name)}({of})", x, density, **line_of(page, name), zorder=3)
            legend.append(key_of(run, page, name))
    top = max(min(density.max(), 3 * density[2:-2].max()) for _, density in curves.values())
    ax.set(ylim=headroom(top or 1))
    return legend


def curve_name(name: str) -> str:
    """In the CSV."""
    return "q" if name == "laplace" else name
