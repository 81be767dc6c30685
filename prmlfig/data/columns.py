"""A config's data: the columns that its formulas use, on the rows that it asks for."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prmlfig import limits
from prmlfig.config.fields import to_number
from prmlfig.config.schema import Config
from prmlfig.data.binding import Binder
from prmlfig.data.csv_file import read_table
from prmlfig.data.headings import choose_columns
from prmlfig.data.table import Column, Table, first_true, tidied
from prmlfig.errors import InputError, blaming, counted, quoted
from prmlfig.formula.parse import parse
from prmlfig.numerics import Array


class Data(NamedTuple):
    table: Table
    notes: list[str]  # what the user should be told


_read_table: ContextVar[Callable[[Path, frozenset[str], str | None, int], Table]] = ContextVar(
    "read_table", default=read_table
)


@contextmanager
def reading_once() -> Iterator[None]:
    """Within, configs that want the same columns of a file share one reading of it."""
    token = _read_table.set(cache(read_table))
    try:
        yield
    finally:
        _read_table.reset(token)


def load_data(
    config: Config,
    names: Collection[str],
    constants: Mapping[str, float],
    leading: int = 0,
    keep: Callable[[list[str]], Collection[str]] | None = None,
) -> Data | None:
    """The columns that go by any of `names`. `keep` chooses more among the first `leading`."""
    if config.data is None:
        for key in ("where", "rows", "encoding"):
            if getattr(config, key) is not None:
                raise InputError("has no meaning without `data`", (key,))
        return None
    with blaming("where"):
        condition = None if config.where is None else parse(config.where)
    tested = condition.tree.names - constants.keys() if condition else frozenset()
    with blaming("data"):
        if isinstance(config.data, str):
            whole = _read_table.get()(Path(config.data), frozenset({*names, *tested}), config.encoding, leading)
        else:
            whole = _inline(config.data, {*names, *tested}, leading)
    limits.require(len(whole), limits.DATA_ROWS, "the number of rows", "data")

    kept = {*names, *tested, *(keep(list(whole.columns)[:leading]) if keep else ())}
    whole = replace(whole, columns={name: column for name, column in whole.columns.items() if name in kept})
    table, dropped = whole, np.empty(0)
    if condition:
        table, dropped = _complete(table, tested & table.columns.keys(), config.missing)
        with blaming("where"):
            binder = Binder(constants, {}, table)
            table = table.take(
                np.broadcast_to(np.nan_to_num(binder.on_rows(binder.of_columns(condition))) != 0, len(table))
            )
            if not len(table):
                raise InputError("no row meets this condition")
    if config.missing == "error":
        table = table.take(slice(config.rows))
    table, more = _complete(table, table.columns, config.missing)
    if len(table) < (config.rows or 0):
        raise InputError(
            f"is {config.rows}, but there {'is' if len(table) == 1 else 'are'} only {len(table)}", ("rows",)
        )
    table, dropped = table.take(slice(config.rows)), np.append(dropped, more)
    if config.rows is not None:
        dropped = dropped[dropped < table.row_numbers.max(initial=0)]
    elif not len(table):
        raise InputError("every row has a missing value", ("missing",))
    if (row := first_true(np.isin(table.row_numbers, list(table.suspects)))) is not None:
        raise table.suspects[table.row_numbers[row]]

    notes = [f"{Path(whole.source).name} was read as {whole.encoding}."] if whole.encoding else []
    if len(table) < len(whole):
        lost = f" Dropped for missing values: {counted(len(dropped), 'row')}." if len(dropped) else ""
        notes.append(f"Used {len(table):,} of {len(whole):,} rows.{lost}")
    return Data(table, notes)


def _complete(table: Table, names: Iterable[str], missing: str) -> tuple[Table, Array]:
    """The rows that have a value in each of these columns, and the numbers of the others."""
    is_lacking = np.zeros(len(table), bool)
    for name in sorted(names):
        column = table.columns[name]
        is_lacking |= column.is_missing
        if missing == "error" and is_lacking.any():
            row = int(is_lacking.argmax())
            cell = "" if column.cells is None else column.cells[row]
            what = f"{quoted(cell)} is not a number" if cell else "the cell is empty"
            raise table.error(row, [name], f"{what}; to leave such rows out, set `missing: drop`")
    return table.take(~is_lacking) if is_lacking.any() else table, table.row_numbers[is_lacking]


def _inline(data: Mapping[str, object], names: Collection[str], leading: int) -> Table:
    headings = list(data)
    chosen = choose_columns(headings, names, leading)
    if not chosen:
        raise InputError(f"the formula uses none of its columns ({', '.join(headings)})")
    columns = {name: _to_column(headings[index], data[headings[index]]) for name, index in chosen.items()}
    lengths = {name: len(column.values) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"the columns must have the same number of rows; {listed}")
    return Table(columns, 1 + np.arange(max(lengths.values())), headings)


def _to_column(heading: str, given: object) -> Column:
    """Only the columns that are used come here, so others may hold anything."""
    if isinstance(given, str | Mapping) or not (
        isinstance(given, Sized) and isinstance(given, Iterable) and len(given)
    ):
        raise InputError(f"expected a list of numbers, got {quoted(given)}", (heading,))
    if isinstance(given, np.ma.MaskedArray):
        given = given.tolist()  # what is masked becomes None
    array = np.asarray(given) if getattr(given, "ndim", 0) == 1 else np.array([None])
    if array.dtype.kind in "fiub" and np.isfinite(array).all():
        return Column(heading, array.astype(float))
    assert isinstance(given, Iterable)
    return Column(heading, *tidied(["" if cell is None else str(cell) for cell in given], _typed_number))


def _typed_number(text: str) -> float:
    """As settings are read, so 1/3 will do. But 18-25 and 2024-05-01 are labels, not differences."""
    try:
        value = (
            float(to_number(text)) if re.search(r"\d|pi", text) and not re.fullmatch(r"\d+(-\d+)+", text) else np.nan
        )
    except ValueError:
        return np.nan
    return value if np.isfinite(value) else np.nan
