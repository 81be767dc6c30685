"""The labels, captions and panels that the Laplace figures share."""

from matplotlib.axes import Axes

from prmlfig.errors import abridged
from prmlfig.formula.latex import name_to_latex
from prmlfig.laplace.density_grid import DensityGrid
from prmlfig.laplace.run import LaplaceRun
from prmlfig.plotting.page import Page
from prmlfig.plotting.views.contour import ContourView
from prmlfig.plotting.views.rays import Camera
from prmlfig.plotting.views.surface import SurfaceView

SYMBOLS = {"function": "$f$", "density": "$p$", "energy": "$E$"}
ENERGY_REACH = {1: 40.0, 2: 15.0}  # how far above its minimum E is drawn, by the number of variables
ELEVATION, ENERGY_ELEVATION = 26.0, 35.0  # E is seen from higher up, so that its near rim hides less of it


def labels(run: LaplaceRun) -> list[str]:
    return [
        f"${name_to_latex(name)}$" if entry.label is None else entry.label
        for name, entry in run.config.variables.items()
    ]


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


def domain_caption(run: LaplaceRun, page: Page, is_windowed: bool, share_outside: float) -> str:
    if is_windowed:
        notes = [page.translate("$p$ and $q$ are both normalised on the window shown.")]
    else:
        notes = [page.translate("$p$ and $q$ are both normalised on the whole space.")]
    if share_outside > 0.1:
        notes.append(page.translate("{share:.0%} of $p$ lies outside the picture.", share=share_outside))
    if names := transformed_names(run):
        notes.append(page.translate("$q$ is Gaussian in {names}.", names=names))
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
    view, span, names = run.config.view, run.config.limits.get(axis, span), [*labels(run), label]
    if view.type == "contour":
        return ContourView(page, ax, grid.axes, span, names)
    usual = ENERGY_ELEVATION if axis == "energy" else ELEVATION
    camera = Camera.from_degrees(usual if view.elevation is None else view.elevation, view.azimuth)
    return SurfaceView(page, ax, grid.axes, span, names, camera)
