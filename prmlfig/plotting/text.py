"""Make text fit the room that it has."""

import re
from math import ceil

from matplotlib.text import Text

from prmlfig.config.presets import Preset
from prmlfig.plotting.fonts import JAPANESE, families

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
        extent = text.get_window_extent()
        return float(extent.height if text.get_rotation() == 90 else extent.width)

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
