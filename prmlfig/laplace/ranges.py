"""The range that the data give a variable, and how finely it must be scanned.

A line's centre in x − m, a threshold in x > m and a scale in x/m may lie at any value of x. A frequency may be anything
up to half a turn from one row to the next. Either may be written in other terms, as x − 656(1 + z) or sin(2πt/P) is.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from prmlfig.formula.condense import varying_by_row
from prmlfig.formula.graph import Node, add, columns_in, postorder
from prmlfig.formula.lower import lower
from prmlfig.formula.program import Program
from prmlfig.numerics import Array

COMPARISONS = ("<", "<=", ">", ">=")
PERIODIC = ("sin", "cos", "tan")
PHASE_STEP = 1.0  # radians, gained over all the rows from one frequency to the next: a peak is 2π wide
MOST_TURNS = 50_000  # over all the rows, for the highest frequency in a bounded support
SIZES = np.concatenate([[0], np.geomspace(1e-18, 1e18, 721)])  # at which a part is tabulated, to invert it


@dataclass(frozen=True)
class DataRange:
    """`part` of the formula should take each of `levels`. With none it is a phase, whose spread counts."""

    part: Node
    names: Sequence[str]
    columns: Mapping[str, Array]
    levels: Array | None
    variables: frozenset[str]  # that move it
    widths: frozenset[str]  # the variables that say how near to a row is near, as s does in (x − m)/s

    def values(self, index: int, x: Array, support: tuple[float, float]) -> Array:
        """Those of one variable, with the others as in the point `x`. All are on the original scale."""
        program, found = Program(self.part, self.names, self.columns), [np.empty(0)]
        for sign in (1, -1):
            trials = np.unique(np.clip(sign * SIZES, *support))
            points = np.where(np.arange(len(x)) == index, trials[:, None], x)
            reached = np.ptp(program.on_rows(points), axis=1) if self.levels is None else program(points)
            order = np.argsort(reached)[: np.isfinite(reached).sum()]
            if len(order) > 1 and np.isfinite(reached[order]).all():
                levels = self._phases(reached[order[-1]]) if self.levels is None else self.levels
                found.append(np.interp(levels, reached[order], trials[order], left=np.nan, right=np.nan))
        values = np.concatenate(found)
        return np.asarray(values[np.isfinite(values)])

    def _phases(self, most: float) -> Array:
        """Up to the most that the support allows, or else up to Nyquist's limit."""
        rows = max(map(len, self.columns.values()))
        return np.arange(PHASE_STEP, most if most < 2 * np.pi * MOST_TURNS else np.pi * rows, PHASE_STEP)


def data_ranges(tree: Node, names: Sequence[str], columns: Mapping[str, Array]) -> Iterator[DataRange]:
    root = lower(tree)
    nodes, by_row = postorder(root), varying_by_row(root)
    for here in nodes:
        if here not in by_row or not here.names:
            continue
        if here.op in PERIODIC:
            phase = here.args[0]
            factors = _factors(postorder(phase), by_row)
            own = {name: columns[name] for name in columns_in(phase)}
            yield DataRange(phase, names, own, None, frozenset({*factor.names for factor in factors}), frozenset())
        elif sides := _sides(here, by_row):
            data, part = sides
            distinct = np.unique(Program(data, names, columns).on_rows(np.zeros((1, len(names)))))
            if len(distinct := distinct[np.isfinite(distinct)]) > 2:
                levels = np.sort([*distinct, *(distinct[1:] / 2 + distinct[:-1] / 2)])
                own = {name: columns[name] for name in columns_in(part)}
                yield DataRange(part, names, own, levels, part.names, _widths(here, nodes, by_row))


def _sides(here: Node, by_row: set[Node]) -> tuple[Node, Node] | None:
    """The data and the variables' part, if `here` sets the one against the other."""
    data, rest = [arg for arg in here.args if not arg.names], [arg for arg in here.args if arg.names]
    if not by_row.isdisjoint(rest):
        return None
    if here.op == "add":
        return -add(*data), add(*rest)
    is_ratio = here.op == "div" and here.args[0] in data
    return (data[0], rest[0]) if is_ratio or here.op in (*COMPARISONS, "max") else None


def _factors(nodes: Sequence[Node], by_row: set[Node]) -> list[Node]:
    """What the rows are multiplied or divided by."""
    return [
        arg for here in nodes if here.op in ("mul", "div") and here in by_row for arg in here.args if arg not in by_row
    ]


def _widths(distance: Node, nodes: Sequence[Node], by_row: set[Node]) -> frozenset[str]:
    """The first other variables that `distance` meets on its way to the root, if they are the same on every row."""
    above = {distance}
    for here in nodes:
        if not above.isdisjoint(here.args):
            if here.names != distance.names:
                return frozenset({*arg.names for arg in here.args if arg not in by_row}) - distance.names
            above.add(here)
    return frozenset()
