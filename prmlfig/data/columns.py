"""A config's data: the columns that its formulas use, on the rows that it asks for."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prmlfig import limits
from prmlfig.config.schema import Config
from prmlfig.errors import InputError, blaming, counted, quoted
from prmlfig.formula.parse import parse
from prmlfig.numerics import Array
lazy from prmlfig.data.binding import Binder
lazy from prmlfig.data.csv_file import read_table
lazy from prmlfig.data.dated import with_dates
lazy from prmlfig.data.headings import numbers_rows
lazy from prmlfig.data.inline import inline_table
lazy from prmlfig.data.table import Table, first_true

DROP_ADVICE = "to leave such rows out, set `missing: drop`"


class Data(NamedTuple):
    table: Table
    notes: list[str]  # what the user should be told


_read_table: ContextVar[Callable[[Path, frozenset[str], str | None, int], Table]] = ContextVar("read_table")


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
            read = _read_table.get(read_table)
            whole = read(Path(config.data), frozenset({*names, *tested}), config.encoding, leading)
        else:
            whole = inline_table(config.data, {*names, *tested}, leading)
    limits.require(len(whole), limits.DATA_ROWS, "the number of rows", "data")

    kept = {*names, *tested, *(keep(_leading(whole, leading, config)) if keep else ())}
    columns = {name: column for name, column in whole.columns.items() if name in kept}
    if config.dates:
        columns = {name: with_dates(column, config.dates) for name, column in columns.items()}
    whole = replace(whole, columns=columns)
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
    if config.missing != "drop":
        table = table.take(slice(config.rows))
        _refuse_suspects(table)  # before a row of totals is blamed for its empty cells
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
    _refuse_suspects(table)

    notes = [f"{Path(whole.source).name} was read as {whole.encoding}."] if whole.encoding else []
    zoned = [column.heading for column in columns.values() if column.dates and column.dates.has_zones]
    notes += [f"The times of '{heading}' have a time zone, so they count in UTC." for heading in zoned]
    if len(table) < len(whole):
        lost = f" Dropped for missing values: {counted(len(dropped), 'row')}." if len(dropped) else ""
        notes.append(f"Used {len(table):,} of {len(whole):,} rows.{lost}")
    return Data(table, notes)


def _leading(table: Table, count: int, config: Config) -> list[str]:
    """The first `count` columns: after one that only numbers the rows, if there are enough without it."""
    names = list(table.columns)
    is_passed_over = len(names) > count and not config.defaults and numbers_rows(table.columns[names[0]])
    return names[int(is_passed_over) :][:count]


def _refuse_suspects(table: Table) -> None:
    if (row := first_true(np.isin(table.row_numbers, list(table.suspects)))) is not None:
        raise table.suspects[table.row_numbers[row]]


def _complete(table: Table, names: Iterable[str], missing: str) -> tuple[Table, Array]:
    """The rows that have a value in each of these columns, and the numbers of the others."""
    is_lacking = np.zeros(len(table), bool)
    for name in sorted(names):
        column = table.columns[name]
        is_lacking |= column.is_empty if missing == "keep" else column.is_missing
        if missing != "drop" and (row := first_true(is_lacking)) is not None:
            table.refuse_units(row)
            cell, advice = column.text(row), DROP_ADVICE
            if cell and column.has_words and not column.is_dates:
                reason = f"{quoted(cell)} may be a missing value; {advice}; if it is a level, set `missing: keep`"
            else:
                reason = f"{quoted(cell)} is not a number; {advice}" if cell else f"the cell is empty; {advice}"
            raise table.error(row, [name], reason)
    return table.take(~is_lacking) if is_lacking.any() else table, table.row_numbers[is_lacking]
