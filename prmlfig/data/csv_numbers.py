"""A CSV file's cells as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from prmlfig.data.table import Column, first_true, tidied
from prmlfig.errors import InputError, quoted

# Digits grouped in threes by the mark that is not the decimal one.
_SPELLINGS = {
    point: re.compile(rf"[-+]?([1-9]\d{{0,2}}([{group} ']\d{{3}})+|\d*)(\{point}\d*)?([eE][-+]?\d+)?")
    for point, group in (".,", ",.")
}


def cell_error(path: Path, line: int, heading: str, reason: str) -> InputError:
    return InputError(f"row {line}, column '{heading}': {reason}", place=f"{path}:{line}")


def read_numbers(
    path: Path, headings: Sequence[str], cells: Sequence[Sequence[str]], lines: Sequence[int], usual_mark: str
) -> tuple[list[Column], dict[int, InputError]]:
    """With the one decimal mark that fits every cell. Also the rows that could be read in either way."""
    readings = [_both_readings(heading, column) for heading, column in zip(headings, cells)]
    needs: dict[str, InputError] = {}  # for "." and ",": the first cell that only that mark can read
    for both, column in zip(readings, cells):
        for mark, other, word in ((".", ",", "point"), (",", ".", "comma")):
            if (row := first_true(np.isfinite(both[mark].values) & np.isnan(both[other].values))) is not None:
                needs.setdefault(
                    mark,
                    cell_error(path, lines[row], both[mark].heading, f"{quoted(column[row])} has a decimal {word}"),
                )
    if len(needs) == 2:
        raise InputError(f"{needs[','].reason}, but in {needs['.'].reason}; use one of the two", place=needs[","].place)
    ambiguous = {}
    for both, column in zip(readings, cells) if not needs else []:
        with_point, with_comma = both["."].values, both[","].values
        for row in np.flatnonzero(np.abs(with_point - with_comma) > 0).tolist():
            if usual_mark not in column[row]:
                reason = f"{quoted(column[row])} could be {with_point[row]:g} or {with_comma[row]:g}"
                reason += "; save it without thousands marks"
                ambiguous[lines[row]] = cell_error(path, lines[row], both["."].heading, reason)
    return [both[next(iter(needs), usual_mark)] for both in readings], ambiguous


def _both_readings(heading: str, cells: Sequence[str]) -> dict[str, Column]:
    """With a decimal point, and with a decimal comma."""
    try:  # the usual case, at numpy's speed: one cell that no decimal comma could explain settles it
        values = np.array(cells, dtype=float)
        sample = np.array([_reading(cell.strip(), ",") for cell in cells[:100]])
        if np.isfinite(values).all() and not any("_" in cell for cell in cells[:100]):
            if np.isnan(sample).any():
                return {".": Column(heading, values), ",": Column(heading, np.append(sample, values[100:]))}
            if "." not in "".join(cells):
                return dict.fromkeys(".,", Column(heading, values))
    except ValueError:
        pass
    return {mark: Column(heading, *tidied(cells, partial(_reading, point=mark))) for mark in ".,"}


def _reading(text: str, point: str) -> float:
    """The number that `text` is if `point` is the decimal mark, else NaN."""
    try:
        digits = re.sub(rf"[^-+\deE{point}]", "", text).replace(",", ".")
        value = float(digits) if _SPELLINGS[point].fullmatch(text) else np.nan
    except ValueError:
        return np.nan
    return value if np.isfinite(value) else np.nan
