"""Slips that would silently become variables of a model."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from prmlfig import limits
from prmlfig.config.schema import LaplaceConfig
from prmlfig.data.columns import Data
from prmlfig.data.headings import misread_heading
from prmlfig.errors import Key, blaming, quoted
from prmlfig.formula.graph import postorder, symbol
from prmlfig.formula.parse import Formula


def catch_slips(formulas: Mapping[Key, Formula], free: set[str], config: LaplaceConfig, data: Data | None) -> None:
    """A misspelt name, or a heading that was decoded wrongly, is an error."""
    used = {name for formula in formulas.values() for name in formula.tree.names}
    headings = (
        [text for text in data.table.headings if all(text != column.heading for column in data.table.columns.values())]
        if data
        else []
    )
    unused = [name for name in [*config.variables, *config.constants, *headings] if name not in used]
    advice = "If it is a variable of its own, list it under `variables`"
    for key, formula in formulas.items():
        with blaming(*key):
            for name in sorted(free & formula.tree.names)[: limits.VARIABLES]:
                if data and (heading := misread_heading(data.table, name)):
                    read_as = f"it may be {quoted(heading)}, misread as {data.table.encoding or 'UTF-8'}"
                    formula.fail(f"'{name}' is no column, but {read_as}; set `encoding`. {advice}", symbol(name))
                others = [other for other in unused if not _is_named_for(name, other, other in headings)]
                if near := get_close_matches(name, others, n=1, cutoff=0.75):
                    formula.fail(f"unknown name '{name}'; did you mean '{near[0]}'? {advice}", symbol(name))
            for here in postorder(formula.tree) if "e" in free else []:
                if here.op == "pow" and here.args[0] is symbol("e") and here.args[1].names:
                    formula.fail("for Euler's number write exp(...); else list e under `variables`", symbol("e"))


def _is_named_for(name: str, other: str, is_column: bool) -> bool:
    """Whether `name` differs on purpose: by a number, as x2 from x1; or by a part, as b_dist and bdist from dist."""
    other = other.partition("[")[0].strip()
    if re.sub(r"\d", "", name) == re.sub(r"\d", "", other):
        return True
    own, theirs = _words(name), _words(other)
    if not (own and theirs) or "".join(own) == "".join(theirs):
        return False
    has_prefix = name.endswith(other) and name != other[0] + other
    is_coefficient = is_column and len(own) > 1 and len(own[0]) == 1 and own[0] != theirs[0]  # b_height, dad_height
    return len(own) > len(theirs) or has_prefix or is_coefficient


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
