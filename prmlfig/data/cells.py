"""Cells of text → columns. Files, inline data and data frames all come this way."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from prmlfig.data.column import Column
from prmlfig.data.dated import with_dates
from prmlfig.data.spelling import level_name, read_number
from prmlfig.errors import quoted
from prmlfig.formula.parse import normalize_text
from prmlfig.numerics import Array

_MARKS = {".": "point", ",": "comma"}
_COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+([eE][-+]?\d+)?")
_DATED = re.compile(r"\d\d*+[-/年]").match


class _Readings(NamedTuple):
    """A column's distinct cells, as numbers with each decimal mark that is worth trying."""

    codes: Array
    texts: list[str]
    numbers: dict[str, Array]
    shown: dict[str, str]  # for each mark that some cell needs, the first such cell


def read_columns(headings: Sequence[str], cells: Sequence[Sequence[str]], usual_mark: str = ".") -> list[Column]:
    """A column's decimal mark is the one that it shows; else the one that the others show; else the usual one."""
    readings = [_read(column) for column in cells]
    shown = {mark for column in readings for mark in column.shown}
    return [
        _settled(heading, column, set(column.shown) or shown, usual_mark) for heading, column in zip(headings, readings)
    ]


def _read(cells: Sequence[str]) -> _Readings:
    codes, texts = _distinct(cells)
    joined = "".join(texts)
    is_spaced = " " in joined and re.search(r" [ \n]|\n ", "\n".join(["", *texts, ""]))
    if is_spaced or not (joined.isascii() and joined.isprintable()):
        merged, texts = _distinct([_plain(text) for text in texts])
        codes, joined = merged[codes], "".join(texts)
    with_point = _numbers(texts, ".", is_plain="_" not in joined)
    if "," not in joined:  # the usual case, in which the first number that cannot be thousands settles it
        pointed = (text for text, is_number in zip(texts, np.isfinite(with_point)) if is_number and "." in text)
        if "." not in joined:
            return _Readings(codes, texts, dict.fromkeys(_MARKS, with_point), {})
        if witness := next((text for text in pointed if not _COULD_BE_THOUSANDS.fullmatch(text)), ""):
            return _Readings(codes, texts, {".": with_point}, {".": witness})
    numbers = {".": with_point, ",": _numbers(texts, ",", is_plain=False)}
    needs = {mark: np.isfinite(numbers[mark]) & np.isnan(numbers[other]) for mark, other in (".,", ",.")}
    return _Readings(codes, texts, numbers, {mark: texts[need.argmax()] for mark, need in needs.items() if need.any()})


def _distinct(cells: Sequence[str]) -> tuple[Array, list[str]]:
    """Each cell's place among the distinct ones; and those, in order of first appearance."""
    places: dict[str, int] = {}
    return np.array([places.setdefault(cell, len(places)) for cell in cells], dtype=int), list(places)


def _plain(cell: str) -> str:
    text = " ".join((cell if cell.isascii() else normalize_text(cell)).split())
    return text if text.isprintable() else "".join(filter(str.isprintable, re.sub(r"\x1b\[[\d;]*m", "", text)))


def _numbers(texts: Sequence[str], mark: str, is_plain: bool) -> Array:
    """`is_plain` says that what Python reads as a number is one here too, so numpy may try them all at once."""
    if is_plain:
        with suppress(ValueError):
            numbers = np.array(texts, dtype=float)
            return np.where(np.isfinite(numbers), numbers, np.nan)
    # A date is passed over at a glance: no number has such a mark after its first digits.
    return np.array([np.nan if _DATED(text) else read_number(text, mark) for text in texts], dtype=float)


def _settled(heading: str, column: _Readings, marks: set[str], usual_mark: str) -> Column:
    codes, texts, readings, shown = column
    mark = next(iter(marks)) if len(marks) == 1 else usual_mark
    numbers, doubts = readings[mark], {}
    if len(shown) == 2:
        other = next(key for key in _MARKS if key != mark)
        for code in np.flatnonzero(np.isfinite(readings[other]) & np.isnan(numbers)).tolist():
            clash = f"{quoted(texts[code])} has a decimal {_MARKS[other]}, but {quoted(shown[mark])}"
            doubts[code] = f"{clash} has a decimal {_MARKS[mark]}; use one of the two"
    with_point, with_comma = readings["."], readings.get(",", numbers)
    for code in np.flatnonzero(np.abs(with_point - with_comma) > 0).tolist():
        if len(marks) != 1 and mark not in texts[code]:
            either = f"{quoted(texts[code])} could be {with_point[code]:g} or {with_comma[code]:g}"
            doubts[code] = f"{either}; save it without thousands marks"
        elif "," in (mark, *texts[code]):  # respelt, since result.json does not hold what settled it
            texts[code] = level_name(numbers[code])
    return with_dates(Column(heading, codes, numbers, texts, doubts))
