"""Other libraries' tables and columns as plain Python, without importing those libraries."""

from typing import Any

import numpy as np


def columns_of(frame: Any) -> dict[str, Any] | None:
    """Of a pandas, polars or pyarrow table, or a structured array; None for anything else."""
    kind = type(frame)
    if isinstance(frame, np.ndarray) and frame.dtype.names:
        pairs = [(name, frame[name]) for name in frame.dtype.names]
    elif hasattr(kind, "itercolumns"):  # pyarrow
        pairs = list(zip(frame.column_names, frame.itercolumns()))
    elif hasattr(kind, "iter_columns"):  # polars
        pairs = [(column.name, column) for column in frame.iter_columns()]
    elif hasattr(kind, "itertuples"):  # pandas, where a named index is a column too
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        pairs = [*frame.items(), *((name, frame.index.get_level_values(name)) for name in named)]
    else:
        return None
    columns: dict[str, Any] = {}
    for name, column in pairs:
        heading = str(name)
        while heading in columns:  # spaces do not count in a heading, so a formula that uses it finds it repeated
            heading += " "
        columns[heading] = column
    return columns


def cells_of(column: Any) -> list[object]:
    """With integers in full, even beside missing values, where an array would round them to floats."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "Mm":  # `tolist` would give bare nanoseconds
        return list(column)
    method = next((name for name in ("to_pylist", "to_list", "tolist") if hasattr(column, name)), None)
    return list(getattr(column, method)() if method else column)
