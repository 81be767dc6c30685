"""The columns of data that a formula uses, from a file or inline."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from prmlfig.config.fields import to_number
from prmlfig.data.csv_file import choose_columns, read_columns
from prmlfig.errors import InputError, blaming, quoted
from prmlfig.numerics import Array


def columns_of(
    data: str | Mapping[str, object] | None, names: frozenset[str]
) -> tuple[dict[str, Array], list[str], Array]:
    """Those that go by any of `names`, every heading, and the rows' numbers."""
    if data is None:
        return {}, [], np.empty(0)
    if isinstance(data, str):
        with blaming("data"):
            return read_columns(Path(data), names)
    headings = list(data)
    with blaming("data"):
        found = {name: headings[index] for name, index in choose_columns(headings, names).items()}
    if not found:
        raise InputError(f"the formula uses none of its columns ({', '.join(headings)})", ("data",))
    columns = {name: _to_column(heading, data[heading]) for name, heading in found.items()}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise InputError(f"the columns must have the same number of rows; {lengths}", ("data",))
    return columns, headings, 1 + np.arange(max(map(len, columns.values())))


def _to_column(name: str, cells: Any) -> Array:
    """An inline column as numbers. Only those that the formula uses are asked for, so others may hold text."""
    if isinstance(cells, str | Mapping) or not hasattr(cells, "__len__") or not len(cells):
        raise InputError(f"expected a list of numbers, got {quoted(cells)}", ("data", name))
    if isinstance(cells, np.ndarray) and hasattr(cells, "mask"):
        cells = cells.tolist()  # what is masked becomes None
    if getattr(cells, "ndim", 0) == 1 and np.asarray(cells).dtype.kind in "fiub" and np.isfinite(cells).all():
        return np.array(cells, dtype=float)
    column = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            column[row] = to_number(cell) if isinstance(cell, str) else float(cell)
        except (TypeError, ValueError, OverflowError):
            column[row] = np.nan
        if not np.isfinite(column[row]):
            raise InputError(f"row {row + 1} is not a number: {quoted(cell)}", ("data", name, row))
    return column
