"""Columns of data, and the rows of them that are in use."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from prmlfig.data.column import Column
from prmlfig.errors import InputError, quoted, suggestion
from prmlfig.numerics import Array


@dataclass(frozen=True)
class Table:
    """`columns` holds those that are used, by the names that formulas give them."""

    columns: Mapping[str, Column]
    row_numbers: Array  # as the user would count them: as a spreadsheet shows a file, or inline from 1
    headings: Sequence[str] = ()  # all of them
    source: str = ""  # the file, if there is one
    encoding: str = ""  # if it is not UTF-8
    suspects: Mapping[int, InputError] = field(default_factory=dict)  # by row number: what is wrong with using it
    whole: Table | None = None  # the table that these rows were taken from

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take(self, rows: Array | slice) -> Self:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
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
        if (row := first_true(np.isin(column.codes, list(column.doubts)))) is not None:
            raise self.error(row, [name], column.doubts[column.codes[row]])
        if (row := first_true(np.isnan(column.values))) is not None:
            self.refuse_units(row)
            if column.dates:
                raise self.error(row, [name], column.dates.doubt or f"{quoted(column.text(row))} is not a date")
            advice = (
                "" if np.isfinite(column.values).any() else f'. Use text as an index, a[{name}], or in {name} == "..."'
            )
            raise self.error(row, [name], f"{quoted(column.text(row))} is not a number{advice}")
        return column.values

    def refuse_units(self, row: int) -> None:
        """If this is a file's first row, with words where the next has numbers, and with no number of its own."""
        whole = self.whole or self
        if not self.source or len(whole) < 2 or (number := self.row_numbers[row]) != whole.row_numbers[0]:
            return
        tops = [column.take(slice(2)) for column in whole.columns.values()]
        units = [top.text(0) for top in tops if np.isfinite(top.values[1]) and not top.is_missing[0]]
        if units and all(np.isnan(top.values[0]) for top in tops):
            found = f"row {number} looks like a row of units under the header ({', '.join(map(quoted, units))})"
            advice = "delete it, or move each unit into its heading, as in level (m)"
            raise InputError(f"{found}, not numbers; {advice}", place=f"{self.source}:{number}")

    def levels(self, name: str) -> tuple[list[str], Array]:
        """The levels of the rows in use, and each row's place among them."""
        levels, codes = self.columns[name].levels()
        if self.columns[name].has_words and not self.columns[name].is_dates:
            self._require_one_spelling(name, levels, codes)
        return levels, codes

    def text(self, name: str) -> Array:
        """Each row's level."""
        levels, codes = self.levels(name)
        return np.asarray(np.array(levels, dtype=object)[codes])

    def _require_one_spelling(self, name: str, levels: Sequence[str], codes: Array) -> None:
        """Clay beside clay would be a level of its own. Short codes, as the genotypes AA and Aa are, may differ so."""
        spellings: dict[str, str] = {}
        for code, level in enumerate(levels):
            bare = level.rstrip(".,;。")
            if (other := spellings.setdefault(bare.casefold() if len(bare) > 3 else bare, level)) != level and bare:
                reason = f"{quoted(level)} and {quoted(other)} are nearly the same; spell them alike, or plainly apart"
                raise self.error(int((codes == code).argmax()), [name], reason)

    def stored(self) -> dict[str, list[object]]:
        """As inline data that reads back the same."""
        return {name: column.stored() for name, column in self.columns.items()}


def first_true(rows: Array) -> int | None:
    return int(rows.argmax()) if rows.any() else None
