"""The matplotlib Figure that users are handed."""

import re
from contextlib import AbstractContextManager
from io import BytesIO
from typing import Any

import matplotlib
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from prmlfig.plotting.fonts import JAPANESE, JAPANESE_FONT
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
        for text in self.findobj(Text):  # the user may have added some
            if JAPANESE_FONT not in text.get_fontfamily() and re.search(f"[{JAPANESE}]", text.get_text()):
                text.set_fontfamily([JAPANESE_FONT, *text.get_fontfamily()])
        with self.styled():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with self.styled():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        self.savefig(file := BytesIO(), format="png")
        return file.getvalue()
