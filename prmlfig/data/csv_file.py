"""A table from a text file, as spreadsheets, R and pandas save it. Its dialect is settled once, for the whole file."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prmlfig import limits
from prmlfig.data.cells import read_columns
from prmlfig.data.headings import choose_columns, match_names
from prmlfig.data.table import Table
from prmlfig.dates import match_date
from prmlfig.errors import InputError, quoted
from prmlfig.formula.parse import normalize_text
from prmlfig.text import read_text

DELIMITERS = ";\t, "  # in a file of one column the first wins, which keeps a decimal comma in its cell
HEADER_WITHIN = 100
_TOTAL = re.compile(r"(grand |sub)?totals?:?|all|overall|sum|mean|average|合計|総計|小計|計|平均|全体", re.IGNORECASE)
_UNIT = re.compile(
    r"|-|[(\[（].*[)\]）]|\S*[%°℃²³]\S*|\w{1,4}([-/]\w{1,4})+|[kcmnµμ]?(m|g|s|l|L|V|A|W|Pa|Hz|mol)|h|hPa|K|pp[mbt]|ft|feet"
    r"|(sec|second|min|minute|hour|day|week|month|yr|year|metre|meter)s?|deg ?[CF]?|USD|EUR|JPY|[年月日時分秒円人個]"
)
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


class _Row(NamedTuple):
    number: int  # as a spreadsheet shows it, where a cell of two lines is in one row
    cells: list[str]
    opens_with_quote: bool


class _Dialect(NamedTuple):
    delimiter: str
    header_row: int
    headings: list[str]  # with an empty one for R's row names
    has_comments: bool  # the header is one, as numpy.savetxt writes it


def read_table(path: Path, names: Collection[str], encoding: str | None = None, leading: int = 0) -> Table:
    """The columns that go by any of `names`; and before them, the first `leading` that have a heading."""
    text, found_encoding = read_text(path, limits.DATA_BYTES, encoding)
    if max(text.count("\n"), text.count("\r")) > limits.DATA_ROWS + HEADER_WITHIN:
        raise InputError(f"has more than {limits.DATA_ROWS:,} rows, which is the limit", place=str(path))
    delimiter, header_row, headings, has_comments = _find_dialect(path, text[:200_000], names)
    chosen = choose_columns(headings, names, leading, f"{path}:{header_row}")
    if not chosen and "row" not in names:
        found = f"its columns seem to be {quoted(', '.join(filter(None, headings)))}"
        found += f", if it is in {found_encoding}; set `encoding` if not" if found_encoding else ""
        raise InputError(f"no column is named as in the formula ({', '.join(sorted(names))}); {found}", place=str(path))

    rows = (row for row in islice(_rows(path, text, delimiter), header_row, None) if _is_data(row, len(headings)))
    if has_comments:
        rows = (row for row in rows if not _is_comment(row))
    row_numbers: list[int] = []
    cells: list[list[str]] = [[] for _ in chosen]
    ends: list[_Row] = []
    while block := list(islice(rows, 5000)):
        for row in block:
            if len(row.cells) != len(headings):
                _pad(path, row, len(headings))
        row_numbers += [row.number for row in block]
        for column, index in zip(cells, chosen.values()):
            column += [row.cells[index] for row in block]
        ends = [(ends or block)[0], block[-1]]
    if not row_numbers:
        raise InputError("there are no rows below the header", place=f"{path}:{header_row}")
    usual_mark = "," if delimiter == ";" and len(headings) > 1 else "."
    columns = read_columns([headings[index] for index in chosen.values()], cells, usual_mark)
    suspects = _summary(path, headings, *ends)
    return Table(dict(zip(chosen, columns)), np.array(row_numbers), headings, str(path), found_encoding, suspects)


def _rows(path: Path, text: str, delimiter: str) -> Iterator[_Row]:
    lines = list(StringIO(text.rstrip("\x1a"), newline=""))
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    number, first = 1, 0
    try:
        for cells in reader:
            end = reader.line_num
            if end > first + 1 and _swallows_rows(lines[first:end], delimiter):
                raise csv.Error(f"a quote that opens in row {number} swallows the rows below it")
            yield _Row(number, cells, lines[first].startswith('"'))
            number, first = number + 1, end
    except csv.Error as error:
        raise InputError(f"not valid CSV: {error}", place=f"{path}:{number}") from None


def _swallows_rows(lines: Sequence[str], delimiter: str) -> bool:
    """Whether a stray quote joined these lines into one row, and not a note or a heading of several lines."""
    try:
        next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:  # it is never closed, or closed by the quote that opens another cell
        return any(delimiter in line or _NUMBER.fullmatch(line.strip()) for line in lines[1:])
    rows = [[cell.strip() for cell in line.split(delimiter)] for line in lines]
    patterns = {tuple(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in rows}
    is_ditto = '"' in rows[0]
    return len(patterns) == 1 and any(patterns.pop()) and (len(rows) > 2 or is_ditto)


def _is_comment(row: _Row) -> bool:
    """Not #N/A, nor a level such as #1."""
    return row.cells[0].startswith("# ") or row.cells[0] == "#"


def _is_data(row: _Row, width: int) -> bool:
    """Empty rows are not, but in a file of one column "" is how pandas writes a missing value."""
    return bool("".join(row.cells).strip()) or (width == 1 and row.opens_with_quote)


def _pad(path: Path, row: _Row, width: int) -> None:
    if "".join(row.cells[width:]).strip():
        raise InputError(
            f"row {row.number} has {len(row.cells)} cells, but the header has {width}", place=f"{path}:{row.number}"
        )
    row.cells.extend([""] * (width - len(row.cells)))


def _find_dialect(path: Path, text: str, names: Collection[str]) -> _Dialect:
    """The delimiter and the header under which the rows line up, most names are found, and there are most columns."""
    ranked: list[tuple[tuple[int, ...], _Dialect]] = []
    for delimiter in DELIMITERS:
        rows: list[_Row] = []
        try:
            for row in islice(filter(lambda row: _is_data(row, 0), _rows(path, text, delimiter)), HEADER_WITHIN + 20):
                rows.append(row)
        except InputError:
            if not rows and delimiter == ",":
                raise
        for place, header in enumerate(rows[:HEADER_WITHIN]):
            headings, below = [" ".join(cell.split()) for cell in header.cells], rows[place + 1 : place + 21]
            uncommented = _uncommented(headings, below, delimiter)
            if uncommented:
                headings, below = uncommented, [row for row in below if not _is_comment(row)]
            elif _has_row_names(headings, below, delimiter):
                headings.insert(0, "")
            fitting = sum(
                len(headings) >= len(row.cells) - row.cells[::-1].count("") and 2 * len(row.cells) > len(headings)
                for row in below
            )
            is_wordy = any(headings) and not any(map(_is_value, headings))
            is_over_numbers = any(_is_value(cell) for row in below[:1] for cell in row.cells)
            if len(below) > 1 and _is_units(below[0], header):  # so that they are refused, and not taken for the header
                is_over_numbers |= any(map(_is_value, below[1].cells))
            # Spaces part columns only if every row says so, since they also stand inside headings and cells.
            if delimiter != " " or (
                below and all(len(row.cells) == len(headings) for row in below) and is_over_numbers
            ):
                rank = (
                    len(match_names(headings, names)),
                    is_wordy,
                    2 * fitting >= len(below),
                    is_over_numbers,
                    delimiter != " ",
                    sum(map(bool, headings)),
                )
                ranked.append((rank, _Dialect(delimiter, header.number, headings, bool(uncommented))))
    if not ranked:
        raise InputError("the file is empty", place=str(path))
    (matches, has_words, *_), best = max(ranked, key=lambda pair: pair[0])
    if not (matches or has_words):
        raise InputError("the first row must name the columns, as in x,y", place=str(path))
    return best


def _is_value(cell: str) -> bool:
    """A number or a date, which a header does not hold."""
    text = (cell if cell.isascii() else normalize_text(cell)).strip()
    return bool(_NUMBER.fullmatch(text) or match_date(text))


def _is_units(row: _Row, header: _Row) -> bool:
    is_aligned = row.number == header.number + 1 and len(row.cells) == len(header.cells) > 1 and all(header.cells[1:])
    return is_aligned and all(_UNIT.fullmatch(cell.strip()) for cell in row.cells)


def _uncommented(headings: Sequence[str], rows: Sequence[_Row], delimiter: str) -> list[str]:
    """The names in a header such as `# x y`, if they are one to a column. Their delimiter need not be the rows'."""
    mark = re.match(r"#+ *+(?!of )", line := delimiter.join(headings))  # "# of cases" is a heading
    width = next((len(row.cells) for row in rows if not _is_comment(row)), 0)
    if not mark or (headings[0] == "#" and len(headings) == width):  # a column of row numbers
        return []
    rest = line[mark.end() :]
    splits = (re.split(pattern, rest) for pattern in (delimiter, r" *[,;\t] *", " "))
    return next(([name.strip() for name in names] for names in splits if len(names) == width), [])


def _has_row_names(headings: Sequence[str], rows: Sequence[_Row], delimiter: str) -> bool:
    """R gives each row one cell more than the header. So would a decimal comma, or a space between thousands."""
    if not rows or any(len(row.cells) != len(headings) + 1 or not row.cells[-1] for row in rows):
        return False
    is_quoted = all(row.opens_with_quote for row in rows)
    is_clear = is_quoted or (len(headings) > 1 and delimiter != ",")
    return is_clear and len({row.cells[0] for row in rows}) == len(rows)


def _summary(path: Path, headings: Sequence[str], first: _Row, last: _Row) -> dict[int, InputError]:
    for heading, top, cell in zip(headings, first.cells, last.cells):
        if _TOTAL.fullmatch(cell.strip()) and cell != top:
            reason = f"{quoted(cell)} looks like a summary, not data; remove that row, or leave it out with `rows`"
            where = f"row {last.number}, column '{heading}'"
            return {last.number: InputError(f"{where}: {reason}", place=f"{path}:{last.number}")}
    return {}
