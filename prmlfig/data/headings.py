"""Which column a formula's name means."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

import numpy as np

from prmlfig.data.column import Column
from prmlfig.data.table import Table
from prmlfig.errors import InputError
from prmlfig.formula.parse import normalize_text

_ROW_NAMES = re.compile(r"rownames?|unnamed:?0")  # as R and pandas call them
_COUNTERS = re.compile(
    r"(row|obs|serial|s)?(index|idx|id|no|nr|num|number|#)|rows?|obs|1|level0|番号|行|行番号|連番|通し番号"
)
FIRST_YEAR = 1000  # row names that start beyond this are data, such as years


def choose_columns(headings: Sequence[str], names: Collection[str], leading: int, place: str = "") -> dict[str, int]:
    """The one column that each name means, if any; and before those, the first `leading` that have a heading.

    If the first of those may only number the rows, there is one more.
    """
    matches = match_names(headings, names)
    for name, indices in matches.items():
        if len(indices) > 1:
            which = " and ".join(str(index + 1) for index in indices)
            raise InputError(f"columns {which} are both named '{name}'", place=place)
    chosen = {name: indices[0] for name, indices in matches.items()}
    taken = {index: name for name, index in chosen.items()}
    first = [index for index, heading in enumerate(headings) if heading]
    first = first[: leading + bool(leading and first and _may_number_rows(headings[first[0]]))]
    return {taken.get(index) or _identifier(headings[index]): index for index in first} | chosen


def _may_number_rows(heading: str) -> bool:
    return any(pattern.fullmatch(_letters(normalize_text(heading))) for pattern in (_ROW_NAMES, _COUNTERS))


def numbers_rows(column: Column) -> bool:
    """Whether it only tells the rows apart. Row names keep their gaps when rows are left out, and may be words."""
    values = column.values
    if column.is_dates or not _may_number_rows(column.heading):
        return False
    if not _ROW_NAMES.fullmatch(_letters(column.heading)):
        return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())
    are_counts = (values % 1 == 0).all() and 0 <= values.min() < FIRST_YEAR and len(np.unique(values)) == len(values)
    return bool(are_counts or np.isnan(values).all())


def match_names(headings: Sequence[str], names: Collection[str]) -> dict[str, list[int]]:
    """The columns that each name may mean: spelt exactly; or but for case and punctuation; or but for a unit."""
    spelt = [normalize_text(heading).strip() for heading in headings]
    unclaimed = ["" if heading in names else heading for heading in spelt]
    exact, loose = _places(spelt), _places(map(_letters, unclaimed))
    bare = _places(_letters(re.split(r"[(\[【]", heading)[0]) for heading in unclaimed)
    matches = {name: exact.get(name) or loose.get(_letters(name)) or bare.get(_letters(name)) for name in sorted(names)}
    return {name: indices for name, indices in matches.items() if indices}


@lru_cache(maxsize=1024)
def _letters(name: str) -> str:
    # Signs that change the meaning stay, so that the heading x^2 is not x2, nor x' x.
    return re.sub(r"[\s_\-.()\[\]【】]", "", name).casefold()


def _places(headings: Iterable[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for index, heading in enumerate(headings):
        if heading:
            places.setdefault(heading, []).append(index)
    return places


def _identifier(heading: str) -> str:
    """A name for a column that no formula has named."""
    return re.sub(r"\W+", "_", normalize_text(heading)).strip("_") or "column"


def misread_heading(table: Table, name: str) -> str:
    """A heading that `name` may stand for, had the file been decoded rightly; or ""."""
    if re.fullmatch(r"[\x00-\x7f\u0370-\u03ff]*", name):  # Greek letters are variables
        return ""

    def skeleton(text: str) -> str:
        return re.sub("[^a-z0-9]", "", text.lower())

    used = {column.heading for column in table.columns.values()}
    odd = [heading for heading in table.headings if heading not in used and not re.fullmatch(r"[ ->@-~]*", heading)]
    alike = [
        other for other in odd if skeleton(other) == skeleton(name) and (skeleton(name) or set(other) & set("?\ufffd"))
    ]
    return next(iter(alike or (odd if table.encoding else [])), "")
