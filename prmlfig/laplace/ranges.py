"""The range that the data give a variable, and how finely it must be scanned.

A line's centre in x − m, a threshold in x > m and a scale in x/m may lie at any value of x. A frequency may be anything
up to half a turn from one row to the next. Either may be written in other terms, as x − 656(1 + z) or sin(2πt/P) is.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from prmlfig.formula.condense import varying_by_row
from prmlfig.formula.graph import Node, add, columns_in, inverse, postorder
from prmlfig.formula.lower import lower
from prmlfig.formula.program import Program
from prmlfig.numerics import Array

COMPARISONS = ("<", "<=", ">", ">=", "max")
PERIODIC = ("sin", "cos", "tan")
ARITHMETIC = ("add", "neg", "mul", "div", "pow", "abs")
PHASE_STEP = 1.0  # radians, gained over all the rows from one frequency to the next: a peak is 2π wide
MOST_TURNS = 50_000  # over all the rows, for the highest frequency in a bounded support
NARROW_ROWS, WIDE_SHARE = 3, 1 / 6  # of the rows, that a narrow line and a wide one cover
SIZES = np.concatenate([[0], np.geomspace(1e-18, 1e18, 721)])  # at which a part is tabulated, to invert it

type Support = tuple[float, float]


@dataclass(frozen=True)
class Part:
    """A part of the formula, as a function of points on the original scale."""

    tree: Node
    names: Sequence[str]
    columns: Mapping[str, Array]

    def __call__(self, points: Array) -> Array:
        columns = {name: self.columns[name] for name in columns_in(self.tree)}
        return Program(self.tree, self.names, columns).on_rows(points)

    def first_row(self, points: Array) -> Array:
        return self(points)[:, 0]

    def spread(self, points: Array) -> Array:
        return np.asarray(np.ptp(self(points), axis=1))


@dataclass(frozen=True)
class Width:
    """`scale` says how near to a row is near, as s does in (x − m)/s. It is of the same size as `distance`."""

    variables: frozenset[str]
    scale: Part
    distance: Part

    def values(self, index: int, x: Array, support: Support) -> Array:
        """Those of one variable that make a line at `x` narrow, and wide."""
        distances = np.unique(np.abs(self.distance(x[None])))
        levels = distances.take([NARROW_ROWS, int(WIDE_SHARE * len(distances))], mode="clip")
        return _solved(lambda points: np.abs(self.scale.first_row(points)), levels, index, x, (0, support[1]))


@dataclass(frozen=True)
class Location:
    variables: frozenset[str]
    place: Part
    data: Part  # that it is set against
    width: Width | None

    def values(self, index: int, x: Array, support: Support) -> Array:
        """Those of one variable that put the place on each value of the data, and between each two."""
        distinct = np.unique(self.data(x[None]))
        levels = np.concatenate([distinct, distinct[1:] / 2 + distinct[:-1] / 2])
        return _solved(self.place.first_row, levels, index, x, support)


@dataclass(frozen=True)
class Frequency:
    variables: frozenset[str]
    phase: Part
    width: None = None

    def values(self, index: int, x: Array, support: Support) -> Array:
        """Those of one variable that step the frequency evenly, to the end of its support or to Nyquist's limit."""
        phases = self.phase(along(x, index, np.clip([-SIZES[-1], SIZES[1], SIZES[-1]], *support)))
        most = np.ptp(phases, axis=1).max()
        levels = np.arange(PHASE_STEP, most if most < 2 * np.pi * MOST_TURNS else np.pi * phases.shape[1], PHASE_STEP)
        return _solved(self.phase.spread, levels, index, x, support)


def along(x: Array, index: int, values: Array) -> Array:
    """The point `x`, with one variable at each of `values`."""
    return np.where(np.arange(len(x)) == index, values[:, None], x)


def _solved(function: Callable[[Array], Array], levels: Array, index: int, x: Array, support: Support) -> Array:
    """The values of one variable at which `function` reaches `levels`. It is monotonic on either side of zero."""
    found = [np.empty(0)]
    for sign in (1, -1):
        trials = np.unique(np.clip(sign * SIZES, *support))
        reached = function(along(x, index, trials))
        order = [i for i in np.argsort(reached) if np.isfinite(reached[i])]
        if len(order) > 1:
            found.append(np.interp(levels, reached[order], trials[order], left=np.nan, right=np.nan))
    values = np.concatenate(found)
    return np.asarray(values[np.isfinite(values)])


def data_ranges(tree: Node, names: Sequence[str], columns: Mapping[str, Array]) -> Iterator[Location | Frequency]:
    root, part = lower(tree), partial(Part, names=names, columns=columns)
    nodes, by_row = postorder(root), varying_by_row(root)
    for here in nodes:
        if here not in by_row or not here.names:
            continue
        if here.op in PERIODIC:
            products = [below for below in postorder(here) if below.op in ("mul", "div") and below in by_row]
            variables = {*arg.names for product in products for arg in product.args if arg not in by_row}
            yield Frequency(frozenset(variables), part(here.args[0]))
        elif sides := _sides(here, by_row):
            place, data = sides
            yield Location(place.names, part(place), part(data), _width(here, nodes, by_row, part))


def _sides(here: Node, by_row: set[Node]) -> tuple[Node, Node] | None:
    """The variables' part and the data's, if `here` sets the one against the other."""
    data, rest = [arg for arg in here.args if not arg.names], [arg for arg in here.args if arg.names]
    if not by_row.isdisjoint(rest):
        return None
    if here.op == "add":
        return add(*rest), -add(*data)
    is_ratio = here.op == "div" and here.args[0] in data
    return (rest[0], data[0]) if is_ratio or here.op in COMPARISONS else None


def _width(difference: Node, nodes: Sequence[Node], by_row: set[Node], part: Callable[[Node], Part]) -> Width | None:
    """The first other variables that arithmetic combines `difference` with, if they are the same on every row."""
    above = {difference}
    for here in nodes:
        if here.op not in ARITHMETIC or above.isdisjoint(here.args):
            continue
        distance = next(arg for arg in here.args if arg in above)
        if here.names == difference.names:
            above.add(here)
        elif scale := next((arg for arg in here.args if arg.names - difference.names and arg not in by_row), None):
            size = inverse(scale) if here.op == "mul" else scale
            return Width(scale.names - difference.names, part(size), part(distance))
    return None
