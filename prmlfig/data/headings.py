"""Which column a formula's name means."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from prmlfig.data.table import Table
from prmlfig.errors import InputError
from prmlfig.formula.parse import normalize_text


def choose_columns(headings: Sequence[str], names: Collection[str], leading: int, place: str = "") -> dict[str, int]:
    """The one column that each name means, if any; and before those, the first `leading` that have a heading."""
    matches = match_names(headings, names)
    for name, indices in matches.items():
        if len(indices) > 1:
            which = " and ".join(str(index + 1) for index in indices)
            raise InputError(f"columns {which} are both named '{name}'", place=place)
    chosen = {name: indices[0] for name, indices in matches.items()}
    taken = {index: name for name, index in chosen.items()}
    first = [index for index, heading in enumerate(headings) if heading][:leading]
    return {taken.get(index) or _identifier(headings[index]): index for index in first} | chosen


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
    alike = [one for one in odd if skeleton(one) == skeleton(name) and (skeleton(name) or set(one) & set("?\ufffd"))]
    return next(iter(alike or (odd if table.encoding else [])), "")
