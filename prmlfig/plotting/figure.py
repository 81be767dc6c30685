"""The matplotlib Figure that users are handed."""

from contextlib import AbstractContextManager
from io import BytesIO
from typing import Any

import matplotlib
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from prmlfig.plotting.theme import Size


class StyledFigure(Figure):
    """Keeps its own settings `rc` wherever it is drawn."""

    def __init__(self, size: Size, dpi: int, rc: dict[Any, Any]) -> None:
        super().__init__(figsize=size, dpi=dpi)
        FigureCanvasAgg(self)
        self.rc = rc

    def styled(self) -> AbstractContextManager[None]:
        return matplotlib.rc_context(self.rc)

    def draw(self, renderer: RendererBase) -> None:
        with self.styled():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with self.styled():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        self.savefig(file := BytesIO(), format="png")
        return file.getvalue()
