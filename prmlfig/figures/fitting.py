"""Make text and ticks fit the room that they have."""

import re
from math import ceil

from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from prmlfig.figures.fonts import JAPANESE, families
from prmlfig.figures.numerals import Numerals, locator, ticks
from prmlfig.figures.presets import Preset

# A line may break after a space, or after a Japanese word with its particles, but not inside $…$.
_WORD = "[（「]?(?:[ァ-ー]{1,10}|[一-鿿々]{1,6})[ぁ-ん]{0,6}"
_PIECES = re.compile(
    rf"(?:{_WORD}|[{JAPANESE}])[、。：）」]* *|(?:\\\$|\$(?:\\\$|[^$])*\$|[^ \n{JAPANESE}]){{1,40}} *|[ \n]"
)


def fit_text(text: Text, room: float, preset: Preset) -> bool:
    """Give `text` a font that has its characters, then shrink or wrap it to `room` pixels. True if that was needed."""
    words, size = text.get_text(), float(text.get_fontsize())
    text.set_fontfamily(families(preset, words))

    def length(candidate: str) -> float:
        text.set_text(candidate)
        return float(text.get_window_extent().size[int(text.get_rotation() == 90)])

    if not words or (whole := length(words)) <= room:
        return False
    if 0.82 * whole > room:
        text.set_fontsize(size := 0.9 * size)
        even = min(room, 1.15 * 0.9 * whole / ceil(0.9 * whole / room))  # so that no line is left with one word
        lines = [""]
        if re.search(f"[{JAPANESE}]", words):  # its font leaves no gap between lines
            text.set_linespacing(1.3)
        for piece in _PIECES.findall(words):
            if piece == "\n" or (lines[-1] and length(lines[-1] + piece.rstrip()) > even):
                lines.append("")
            lines[-1] += piece.strip("\n")
        whole = max(length("\n".join(line.strip() for line in lines)), room * (len(lines) / 4) ** 0.7)
    text.set_fontsize(size * min(1, 0.97 * room / whole))
    return True


def fit_ticks(ax: Axes, room: tuple[float, float], is_count: bool) -> bool:
    """`room` is the panel's size in ems. Ticks that a figure has set are left alone. True if numerals grew wider."""
    grew = False
    for axis, length in zip((ax.xaxis, ax.yaxis), room):
        old, is_x = axis.get_major_locator(), axis is ax.xaxis
        if isinstance(old, MaxNLocator) and axis.get_scale() == "linear":
            low, high = sorted(axis.get_view_interval())
            new = locator(low, high, length, is_x, is_count and is_x)
            if isinstance(axis.get_major_formatter(), Numerals):
                before, after = (max(map(len, ticks(one, low, high)[1]), default=0) for one in (old, new))
                grew |= after > before + is_x
            axis.set(major_locator=new, major_formatter=Numerals())
    return grew
