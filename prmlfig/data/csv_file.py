"""Numeric columns from a CSV file as spreadsheets save it."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from prmlfig import limits
from prmlfig.data.text import read_text
from prmlfig.errors import InputError, quoted
from prmlfig.formula.parse import normalize_text
from prmlfig.numerics import Array

DELIMITERS = ";\t,"  # in a file of one column the first wins, which keeps a decimal comma in its cell
HEADER_WITHIN = 100
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|mean|average|合計|総計|小計|計|平均", re.IGNORECASE)
# Digits grouped in threes by the mark that is not the decimal one.
_SPELLINGS = {
    point: re.compile(rf"[-+]?([1-9]\d{{0,2}}([{group} ']\d{{3}})+|\d*)(\{point}\d*)?([eE][-+]?\d+)?")
    for point, group in (".,", ",.")
}


def choose_columns(headings: Sequence[str], names: Collection[str], place: str = "") -> dict[str, int]:
    """The one column that each name means, for the names that mean any."""
    matches = _match_names(headings, names)
    for name, indices in matches.items():
        if len(indices) > 1:
            which = " and ".join(str(index + 1) for index in indices)
            raise InputError(f"columns {which} are both named '{name}'", place=place)
    return {name: indices[0] for name, indices in matches.items()}


def _match_names(headings: Sequence[str], names: Collection[str]) -> dict[str, list[int]]:
    """The columns that each name may mean: spelt exactly; or but for case and punctuation; or but for a unit."""
    spelt = [normalize_text(heading).strip() for heading in headings]
    unclaimed = ["" if heading in names else heading for heading in spelt]
    loose = [_letters(heading) for heading in unclaimed]
    bare = [_letters(re.split(r"[(\[【]", heading)[0]) for heading in unclaimed]
    matches = {
        name: _indices(spelt, name) or _indices(loose, _letters(name)) or _indices(bare, _letters(name))
        for name in sorted(names)
    }
    return {name: indices for name, indices in matches.items() if indices}


def _letters(name: str) -> str:
    # Signs that change the meaning stay, so that the heading x^2 is not x2, nor x' x.
    return re.sub(r"[\s_\-.()\[\]【】]", "", name).casefold()


def _indices(headings: Sequence[str], name: str) -> list[int]:
    return [i for i, heading in enumerate(headings) if heading and heading == name]


def read_columns(path: Path, names: Collection[str]) -> tuple[dict[str, Array], list[str], Array]:
    """The columns that go by any of `names`, and every heading."""
    text = read_text(path, limits.DATA_BYTES)
    if text.startswith("PK\x03\x04"):
        raise InputError("this is a workbook; save it as CSV", place=str(path))
    if max(text.count("\n"), text.count("\r")) > limits.DATA_ROWS + HEADER_WITHIN:
        raise InputError(f"has more than {limits.DATA_ROWS:,} rows, which is the limit", place=str(path))
    delimiter, header_line, headings = _find_header(path, text, names)
    matches = choose_columns(headings, names, f"{path}:{header_line}")
    table = _Table(path, delimiter, headings, list(matches.values()))
    rows = ((line, row) for line, row in _rows(path, text, delimiter) if line > header_line)
    blocks, lines = [], []
    while block := list(islice(rows, 5000)):
        blocks.append(table.numbers(block))
        lines += [line for line, _ in block]
    if not blocks:
        raise InputError("there are no rows below the header", place=f"{path}:{header_line}")
    values = table.settled(np.concatenate(blocks, axis=-1))
    return dict(zip(matches, values)), [heading.strip() for heading in headings], np.array(lines)


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with its line number."""
    lines = (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n|$)", text.rstrip("\x1a")))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            content = "".join(row)
            if ("\n" in content or "\r" in content) and content.count(delimiter) >= max(1, len(row) - 1):
                raise csv.Error("a quote that opens above this line swallows whole rows")
            if content.strip():
                yield reader.line_num, row
    except csv.Error as error:
        raise InputError(f"not valid CSV: {error}", place=f"{path}:{reader.line_num}") from None


def _find_header(path: Path, text: str, names: Collection[str]) -> tuple[str, int, list[str]]:
    """The delimiter and the row with which the most names are found."""
    candidates = []
    for delimiter in DELIMITERS:
        try:
            candidates += [(delimiter, *row) for row in islice(_rows(path, text[:200_000], delimiter), HEADER_WITHIN)]
        except InputError:
            if delimiter == DELIMITERS[-1] and not candidates:
                raise
    if not candidates:
        raise InputError("the file is empty", place=str(path))
    best = max(candidates, key=lambda candidate: (len(_match_names(candidate[2], names)), len(candidate[2])))
    if not _match_names(best[2], names):
        found = f"its columns seem to be {quoted(', '.join(best[2]))}"
        raise InputError(f"no column is named as in the formula ({', '.join(sorted(names))}); {found}", place=str(path))
    return best


class _Table:
    """Reads each cell both with a decimal point and with a decimal comma, then keeps the reading that fits them all."""

    def __init__(self, path: Path, delimiter: str, headings: list[str], used: list[int]) -> None:
        self.path, self.delimiter, self.headings, self.used = path, delimiter, headings, used
        self.needs: dict[str, InputError] = {}  # for "." and ",": the first cell that only that mark can read
        self.ambiguous: InputError | None = None
        self.usual_mark = "," if delimiter == ";" and len(headings) > 1 else "."

    def error(self, line: int, column: int, reason: str) -> InputError:
        return InputError(
            f"row {line}, column '{self.headings[column].strip()}': {reason}", place=f"{self.path}:{line}"
        )

    def numbers(self, block: list[tuple[int, list[str]]]) -> Array:
        """Shape (readings, columns, rows)."""
        width = len(self.headings)
        label = next((i for i in range(width) if i not in self.used), None)
        for line, row in block:
            if len(row) > width and "".join(row[width:]).strip():
                reason = f"row {line} has {len(row)} cells, but the header has {width}"
                raise InputError(reason, place=f"{self.path}:{line}")
            row += [""] * (width - len(row))
        line, row = block[-1]
        if label is not None and _TOTAL.fullmatch(row[label].strip()) and row[label] != block[0][1][label]:
            raise self.error(line, label, f"{quoted(row[label])} looks like a summary, not data; remove that row")
        return np.stack([self.column(block, column) for column in self.used], axis=1)

    def column(self, block: list[tuple[int, list[str]]], column: int) -> Array:
        if self.delimiter == "," or "." in self.needs:  # the usual case, at numpy's speed
            try:
                values = np.array([row[column] for _, row in block], dtype=float)
                if np.isfinite(values).all():
                    if "." not in self.needs and (values % 1 != 0).any():
                        line, row = block[int((values % 1 != 0).argmax())]
                        self.needs["."] = self.error(line, column, f"{quoted(row[column])} has a decimal point")
                    return np.stack([values, values])
            except ValueError:
                pass
        return np.array([self.cell(line, column, row[column]) for line, row in block]).T

    def cell(self, line: int, column: int, raw: str) -> tuple[float, float]:
        text = (raw if raw.isascii() else normalize_text(raw)).strip()
        with_point, with_comma = (_reading(text, mark) for mark in ".,")
        if np.isnan(with_point) and np.isnan(with_comma):
            raise self.error(line, column, f"{quoted(raw)} is not a number" if text else "the cell is empty")
        if np.isnan(with_point) or np.isnan(with_comma):
            mark, word = (",", "comma") if np.isnan(with_point) else (".", "point")
            if mark not in self.needs:
                self.needs[mark] = self.error(line, column, f"{quoted(raw)} has a decimal {word}")
        elif with_point != with_comma and self.usual_mark not in text and not self.ambiguous:
            reason = f"{quoted(raw)} could be {with_point:g} or {with_comma:g}; save it without thousands marks"
            self.ambiguous = self.error(line, column, reason)
        return with_point, with_comma

    def settled(self, readings: Array) -> Array:
        if len(self.needs) == 2:
            point, comma = self.needs["."], self.needs[","]
            raise InputError(f"{comma.reason}, but in {point.reason}; use one of the two", place=comma.place)
        if not self.needs and self.ambiguous:
            raise self.ambiguous
        return np.array(readings[".,".index(next(iter(self.needs), self.usual_mark))])


def _reading(text: str, point: str) -> float:
    """The number that `text` is if `point` is the decimal mark, else NaN."""
    if text.lower() in ("true", "false"):
        return float(text.lower() == "true")
    try:
        digits = re.sub(rf"[^-+\deE{point}]", "", text).replace(",", ".")
        value = float(digits) if _SPELLINGS[point].fullmatch(text) else np.nan
    except ValueError:
        return np.nan
    return value if np.isfinite(value) else np.nan
