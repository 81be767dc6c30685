"""Plain-text tables."""

import math
import unicodedata
from collections.abc import Sequence


def table(rows: Sequence[Sequence[object]]) -> str:
    """The first column to the left, the others to the right. None is a number that cannot be trusted."""
    cells = [
        [f"{cell + 0.0:.6g}" if isinstance(cell, float) else "n/a" if cell is None else str(cell) for cell in row]
        for row in rows
    ]
    widths = [max(text_width(row[i]) for row in cells if i < len(row)) for i in range(max(map(len, cells)))]
    lines = []
    for row in cells:
        gaps = [" " * (width - text_width(cell)) for cell, width in zip(row, widths)]
        lines.append("  ".join([row[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], row[1:]))]))
    return "\n".join(f"  {line}".rstrip() for line in lines)


def to_place(value: float | None, place: int) -> str | None:
    """`value` rounded to a multiple of 10^place."""
    if value is None:
        return None
    value = round(float(value), -place) + 0.0
    if -9 < place <= 3 and abs(value) < 1e15:
        return f"{value:.{max(0, -place)}f}"
    if not 0 < abs(value) < math.inf:
        return f"{value:g}"
    digits = math.floor(math.log10(abs(value))) - place + 1
    return f"{value:.{min(17, max(1, digits))}g}"


def text_width(text: str) -> int:
    """In a terminal's columns."""
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)
