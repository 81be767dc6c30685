"""A column of cells. Each keeps its text until a formula uses it as a number or as a level."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from prmlfig.data.spelling import EXACT_INTEGERS, level_name, work_out
from prmlfig.dates import Dates
from prmlfig.numerics import Array

MISSING = frozenset(("", "na", "n/a", "nan", "nat", "null", "#n/a", "<na>"))
_CODE = re.compile(r"[-+]?0\d|\d+[eE]\d+$")  # 007 and 1E3: no program writes a quantity so
_PADDED = re.compile(r"[-+]?\d*[.,]\d*[1-9]0+")  # 1.10, which beside 1.1 is another section or version


@dataclass(frozen=True)
class Column:
    """Rows refer to entries, so that a cell that comes many times is read once, and a level's name does not depend on
    which rows are in use."""

    heading: str
    codes: Array  # each row's entry
    numbers: Array  # of each entry; NaN if it is no number
    texts: Sequence[str] = ()  # of each entry, unless all were given as numbers
    doubts: Mapping[int, str] = field(default_factory=dict)  # by entry: why it cannot be used as a number
    has_arithmetic: bool = False  # it was typed into a config, where pi/2 is a number
    dates: Dates | None = None  # of each entry, if the column is dates

    @property
    def is_dates(self) -> bool:
        """Then its values are days since 1970."""
        return self.dates is not None

    def take(self, rows: Array | slice) -> Self:
        return replace(self, codes=self.codes[rows])

    def text(self, row: int) -> str:
        return self.texts[int(self.codes[row])]

    @cached_property
    def values(self) -> Array:
        """Each row as a number, or NaN."""
        numbers = self.dates.days if self.dates else self.numbers
        if self.has_arithmetic and not self.dates:
            numbers = numbers.copy()
            numbers[self._words] = [work_out(self.texts[entry]) for entry in self._words]
        return np.asarray(numbers[self.codes])

    @property
    def is_missing(self) -> Array:
        return np.isin(self.codes, [entry for entry in self._undated if self.texts[entry].lower() in MISSING])

    @property
    def is_empty(self) -> Array:
        return np.isin(self.codes, [entry for entry in self._undated if not self.texts[entry]])

    @property
    def has_words(self) -> bool:
        """In any row, in use or not."""
        return any(self.texts[entry].lower() not in MISSING for entry in self._words)

    def levels(self) -> tuple[list[str], Array]:
        """Numbers ascending, or text in order of first appearance; and each row's place among them."""
        keys = self.codes if self.texts else self.values
        _, first_rows, places = np.unique(keys, return_index=True, return_inverse=True)
        entries = self.codes[first_rows]
        numbers = self.numbers[entries]
        order = np.lexsort([first_rows, numbers] if np.isfinite(numbers).all() else [first_rows])
        names: dict[str, int] = {}
        ranks = np.empty(len(entries), int)
        ranks[order] = [names.setdefault(name, len(names)) for name in self._names(entries[order])]
        return list(names), ranks[places]

    def stored(self) -> list[object]:
        """As inline cells that read back as the same numbers and the same levels."""
        entries = self.numbers.astype(object)
        for entry in np.flatnonzero(self._is_written).tolist():
            entries[entry] = self.texts[entry]
        return list(entries[self.codes])

    def _names(self, entries: Array) -> list[str]:
        triples = zip(entries.tolist(), self.numbers[entries].tolist(), self._is_written[entries].tolist())
        return [self.texts[entry] if is_written else level_name(number) for entry, number, is_written in triples]

    @cached_property
    def _words(self) -> list[int]:
        """The entries that are no numbers."""
        return list(np.flatnonzero(np.isnan(self.numbers)).tolist())

    @property
    def _undated(self) -> list[int]:
        """The entries that are neither numbers nor dates."""
        if not self.dates:
            return self._words
        return list(np.flatnonzero(np.isnan(self.numbers) & np.isnan(self.dates.days)).tolist())

    @cached_property
    def _is_written(self) -> Array:
        """Whether each entry is a level as it is written. The others are named by their number, so 1.0 is 1."""
        if not self.texts or self.has_words:
            return np.full(len(self.numbers), bool(self.texts))
        is_written = ~(np.abs(self.numbers) < EXACT_INTEGERS)
        is_written[list(self.doubts)] = True
        is_written |= np.fromiter(map(bool, map(_CODE.match, self.texts)), bool)
        _, same, counts = np.unique(self.numbers, return_inverse=True, return_counts=True)
        for entry in np.flatnonzero(counts[same] > 1).tolist():
            is_written[entry] |= bool(_PADDED.fullmatch(self.texts[entry]))
        return np.asarray(is_written)
