"""A page within a figure of the user's own."""

from typing import Any, cast

from matplotlib.figure import Figure, SubFigure

from prmlfig.plotting.figure import StyledFigure
from prmlfig.plotting.page import Page
from prmlfig.plotting.theme import Size, Theme


def theme_for(theme: Theme, host: Figure | SubFigure) -> Theme:
    size = host.bbox.width / host.dpi, host.bbox.height / host.dpi
    style = theme.config.style.model_copy(update={"size": size, "dpi": host.dpi})
    return Theme(theme.config.model_copy(update={"style": style}))


class Inset(Page):
    """Its panels take their places from `model`, a page of the same size, since the host has a layout of its own."""

    def __init__(self, host: Figure | SubFigure, model: Page) -> None:
        super().__init__(model.theme)
        self.host, self.places = host, [ax.get_position(original=True) for ax in model.figure.axes]

    def _new_figure(self, size: Size, dpi: int, rc: dict[Any, Any]) -> StyledFigure:
        self.host.set_facecolor(self.colours.background)
        return cast(StyledFigure, self.host)

    def __exit__(self, *_: object) -> None:
        self.host.get_tightbbox()  # ticks are made when first needed, and must be made in our style
        super().__exit__()
