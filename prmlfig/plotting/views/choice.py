"""The view that a config asks for."""

from matplotlib.axes import Axes

from prmlfig.numerics import Array
from prmlfig.plotting.page import Page
from prmlfig.plotting.views.camera import Camera
from prmlfig.plotting.views.contour import ContourView
from prmlfig.plotting.views.surface import SurfaceView
from prmlfig.transforms import LINEAR, Scales

ELEVATION = 26.0


def make_view(
    page: Page,
    ax: Axes,
    axes: list[Array],
    span: tuple[float, float],
    labels: list[str],
    elevation: float = ELEVATION,
    scales: Scales = LINEAR,
) -> ContourView:
    """`elevation` holds unless the config gives one."""
    view = page.theme.config.view
    if view.type == "contour":
        return ContourView(page, ax, axes, span, labels, scales)
    camera = Camera.from_degrees(elevation if view.elevation is None else view.elevation, view.azimuth)
    return SurfaceView(page, ax, axes, span, labels, scales, camera)
