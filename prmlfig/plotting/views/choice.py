"""The view that a config asks for."""

from matplotlib.axes import Axes

from prmlfig.plotting.page import Page
from prmlfig.plotting.views.camera import Camera
from prmlfig.plotting.views.contour import Box, ContourView
from prmlfig.plotting.views.surface import SurfaceView

ELEVATION = 26.0


def make_view(page: Page, ax: Axes, box: Box, elevation: float = ELEVATION) -> ContourView:
    """`elevation` holds unless the config gives one."""
    view = page.theme.config.view
    if view.type == "contour":
        return ContourView(page, ax, box)
    camera = Camera.from_degrees(elevation if view.elevation is None else view.elevation, view.azimuth)
    return SurfaceView(page, ax, box, camera)
