"""A table from columns that are given inline, or from Python."""

from collections.abc import Collection, Mapping, Set
from dataclasses import replace
from datetime import datetime

import numpy as np

from prmlfig import limits
from prmlfig.data.cells import read_columns
from prmlfig.data.column import Column
from prmlfig.data.frames import cells_of
from prmlfig.data.headings import choose_columns
from prmlfig.data.spelling import EXACT_INTEGERS
from prmlfig.data.table import Table
from prmlfig.errors import InputError, quoted

_ABSENT = ("None", "nan", "NaN", "NaT", "<NA>", "--")  # how Python, numpy and pandas print a value that is not there


def inline_table(data: Mapping[str, object], names: Collection[str], leading: int = 0) -> Table:
    """Only the columns that are used are read, so others may hold anything."""
    headings, given = [" ".join(heading.split()) for heading in data], list(data.values())
    chosen = choose_columns(headings, names, leading)
    if not chosen:
        raise InputError(f"the formula uses none of its columns ({', '.join(headings)})")
    columns = {name: _column(headings[index], given[index]) for name, index in chosen.items()}
    lengths = {name: len(column.codes) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"the columns must have the same number of rows; {listed}")
    return Table(columns, 1 + np.arange(max(lengths.values())), headings)


def _column(heading: str, given: object) -> Column:
    is_sequence = hasattr(given, "__len__") and not isinstance(given, str | bytes | Mapping | Set)
    if not is_sequence or getattr(given, "ndim", 1) != 1 or not (rows := len(given)):  # type: ignore[arg-type]
        raise InputError(f"expected a list of numbers, got {quoted(given)}", (heading,))
    limits.require(rows, limits.DATA_ROWS, "the number of rows")
    dtype = getattr(given, "dtype", None)
    is_array = isinstance(dtype, np.dtype) and dtype.kind in "biuf" and not np.ma.isMaskedArray(given)
    if isinstance(dtype, np.dtype) and dtype.kind == "M" and not np.ma.isMaskedArray(given):  # all at once, for speed
        texts = np.datetime_as_string(np.asarray(given), "auto").tolist()
        return read_columns([heading], [[text.replace("NaT", "").replace("T", " ") for text in texts]])[0]
    cells = [] if is_array else cells_of(given)
    if is_array or set(map(type, cells)) <= {float, int, bool}:
        numbers = np.asarray(given if is_array else cells)
        if numbers.dtype != object and (np.abs(numbers := numbers.astype(float)) < EXACT_INTEGERS).all():
            return Column(heading, np.arange(rows), numbers)
    [column] = read_columns([heading], [[_text(cell) for cell in cells or cells_of(given)]])
    return replace(column, has_arithmetic=isinstance(given, list))


def _text(cell: object) -> str:
    """As a file would hold it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if (text := str(cell)) in _ABSENT:
        return ""
    if isinstance(cell, np.datetime64):
        return str(np.datetime_as_string(cell, "auto")).replace("T", " ")
    if isinstance(cell, datetime):
        return text.removesuffix(" 00:00:00")
    return text.removesuffix(".0")
