"""Columns of data, and the rows of them that are in use."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from prmlfig.errors import InputError, quoted, suggestion
from prmlfig.formula.parse import normalize_text
from prmlfig.numerics import Array

MISSING = ("", "na", "n/a", "nan", "null", "#n/a", "<na>")


class Column(NamedTuple):
    heading: str
    values: Array  # NaN where a cell is no number
    cells: Array | None = None  # as text, unless all are plainly numbers

    @property
    def is_missing(self) -> Array:
        is_missing = np.isnan(self.values)
        if self.cells is not None:
            is_missing[is_missing] = [cell.lower() in MISSING for cell in self.cells[is_missing]]
        return np.asarray(is_missing)


@dataclass(frozen=True)
class Table:
    """`columns` holds those that are used, by the names that formulas give them."""

    columns: Mapping[str, Column]
    row_numbers: Array  # as the user would count them: a file's lines, or inline from 1
    headings: Sequence[str] = ()  # all of them
    source: str = ""  # the file, if there is one
    encoding: str = ""  # if it is not UTF-8
    suspects: Mapping[int, InputError] = field(default_factory=dict)  # by row number: what is wrong with using it
    whole: Table | None = None  # the table that these rows were taken from

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take(self, rows: Array | slice) -> Self:
        columns = {
            name: Column(heading, values[rows], None if cells is None else cells[rows])
            for name, (heading, values, cells) in self.columns.items()
        }
        return replace(self, columns=columns, row_numbers=self.row_numbers[rows], whole=self.whole or self)

    def error(self, row: int, names: Collection[str], reason: str) -> InputError:
        """About the row of this index, in the columns `names`."""
        number, headings = self.row_numbers[row], [f"'{self.columns[name].heading}'" for name in sorted(names)]
        which = f"row {number}, {'column' if len(names) == 1 else 'columns'} {' and '.join(headings)}: {reason}"
        return (
            InputError(which, place=f"{self.source}:{number}")
            if self.source
            else InputError(which, ("data",), is_placed=True)
        )

    def require_columns(self, names: Iterable[str], *key: str) -> None:
        for name in names:
            if name not in self.columns:
                raise InputError(f"'{name}' is not a column{suggestion(name, filter(None, self.headings))}", key)

    def numbers(self, name: str) -> Array:
        column = self.columns[name]
        if (row := first_true(np.isnan(column.values))) is not None:
            assert column.cells is not None
            advice = (
                "" if np.isfinite(column.values).any() else f'. Use text as an index, a[{name}], or in {name} == "..."'
            )
            raise self.error(row, [name], f"{quoted(column.cells[row])} is not a number{advice}")
        return column.values

    def text(self, name: str) -> Array:
        _, values, cells = self.columns[name]
        if cells is not None:
            self._require_one_spelling(name, cells)
            return cells
        distinct, which = np.unique(values, return_inverse=True)
        return np.asarray(np.array([level_name(value) for value in distinct], dtype=object)[which])

    def _require_one_spelling(self, name: str, cells: Array) -> None:
        """Clay beside clay would be a level of its own. Short codes, as the genotypes AA and Aa are, may differ so."""
        spellings: dict[str, str] = {}
        for cell in dict.fromkeys(cells):
            bare = cell.rstrip(".,;。")
            if (other := spellings.setdefault(bare.casefold() if len(bare) > 3 else bare, cell)) != cell and bare:
                reason = f"{quoted(cell)} and {quoted(other)} are nearly the same; spell them alike, or plainly apart"
                raise self.error(int((cells == cell).argmax()), [name], reason)

    def levels(self, name: str) -> tuple[list[str], Array]:
        """Numbers ascending, or text in order of first appearance; and each row's place among them."""
        values = self.columns[name].values
        if np.isfinite(values).all():
            distinct, codes = np.unique(values, return_inverse=True)
            return [level_name(value) for value in distinct], codes
        places: dict[str, int] = {}
        codes = np.array([places.setdefault(cell, len(places)) for cell in self.text(name)], dtype=int)
        return list(places), codes

    def stored(self) -> dict[str, list[object]]:
        """As inline data that reads back the same."""
        return {
            name: values.tolist()
            if cells is None
            else [_stored(value, cell) for value, cell in zip(values.tolist(), cells)]
            for name, (_, values, cells) in self.columns.items()
        }


def _stored(value: float, cell: str) -> object:
    return cell if np.isnan(value) or cell.lower() in ("true", "false") else value


def level_name(value: float) -> str:
    return f"{value + 0.0:.15g}"


def tidied(cells: Sequence[str], read: Callable[[str], float]) -> tuple[Array, Array]:
    """The cells' values and their plain text. Each distinct cell is read once."""
    plain = {cell: _plain(cell) for cell in dict.fromkeys(cells)}
    values = {cell: {"true": 1.0, "false": 0.0}.get(text.lower()) for cell, text in plain.items()}
    values = {cell: read(plain[cell]) if value is None else value for cell, value in values.items()}
    return np.array([values[cell] for cell in cells], dtype=float), np.array(
        [plain[cell] for cell in cells], dtype=object
    )


def _plain(cell: str) -> str:
    text = " ".join((cell if cell.isascii() else normalize_text(cell)).split())
    return text if text.isprintable() else "".join(filter(str.isprintable, re.sub(r"\x1b\[[\d;]*m", "", text)))


def first_true(rows: Array) -> int | None:
    return int(rows.argmax()) if rows.any() else None
