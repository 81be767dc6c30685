"""Plain-text tables."""

from collections.abc import Sequence


def table(rows: Sequence[Sequence[object]]) -> str:
    """The first column to the left, the others to the right. None is a number that cannot be trusted."""
    cells = [
        [f"{cell + 0.0:.6g}" if isinstance(cell, float) else "n/a" if cell is None else str(cell) for cell in row]
        for row in rows
    ]
    widths = [max(len(row[i]) for row in cells if i < len(row)) for i in range(max(map(len, cells)))]
    lines = (
        "  ".join(cell.rjust(widths[i]) if i else cell.ljust(widths[i]) for i, cell in enumerate(row)) for row in cells
    )
    return "\n".join(f"  {line}".rstrip() for line in lines)
