"""Text that changes on every frame, set from outlines made once a character. Shaping it anew costs ten times more."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from prmlfig.numerics import Array


@cache
def _glyph(char: str, font: FontProperties) -> tuple[Array, Array, float]:
    """The outline's vertices and codes, and how far it advances."""
    vertices, codes = text_to_path.get_text_path(font, char)
    doubled, single = (text_to_path.get_text_path(font, text)[0] for text in (f"|{char}|", "||"))
    return np.reshape(vertices, (-1, 2)), np.array(codes, Path.code_type), float(doubled[-2][0] - single[-2][0])


def can_draw(text: Text) -> bool:
    return text.get_visible() and text.get_verticalalignment() == "baseline" and not {"$", "\n"} & set(text.get_text())


@lru_cache(maxsize=256)
def _outline(words: str, font: FontProperties, alignment: str) -> Path:
    outlines, codes, advances = zip(*(_glyph(char, font) for char in words))
    starts = np.cumsum([0, *advances])
    starts -= starts[-1] * {"left": 0, "center": 0.5, "right": 1}[alignment]
    vertices = np.concatenate(outlines)
    vertices[:, 0] += np.repeat(starts[:-1], [len(outline) for outline in outlines])
    return Path(vertices, np.concatenate(codes))


def draw(text: Text, renderer: Any) -> None:
    """For one plain line, placed by its baseline."""
    if not text.get_text():
        return
    font = text.get_fontproperties()
    x, y = np.rint(text.get_transform().transform(text.get_position()))
    scale = renderer.points_to_pixels(font.get_size_in_points()) / text_to_path.FONT_SCALE
    context = renderer.new_gc()
    context.set_linewidth(0)
    context.set_snap(False)
    outline = _outline(text.get_text(), font, text.get_horizontalalignment())
    renderer.draw_path(context, outline, Affine2D.from_values(scale, 0, 0, scale, x, y), to_rgba(text.get_color()))
