"""What a formula's own shape suggests about where its modes are."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, pairwise
from typing import NamedTuple

import numpy as np

from prmlfig.formula.graph import Node, postorder
from prmlfig.formula.lower import lower
from prmlfig.laplace.ranges import PERIODIC, Frequency, Location, data_ranges
from prmlfig.numerics import Array

MOST_SYMMETRIES = 150  # of each kind, since each is tried on every mode
MOST_CENTRES = 20  # since each starts a search
COLUMN_QUANTILES = 9  # enough to show a column's scale and range
MOST_PARTS_PAIRED = 6  # up to here every pair of alike parts is swapped; beyond it, only neighbours
MOST_VARIABLES_PAIRED = 12  # up to here the signs of every pair of variables are flipped


class Symmetry(NamedTuple):
    """x → signs·x[order], which may leave f as it is, or nearly so."""

    order: Array
    signs: Array


@dataclass(frozen=True)
class Hints:
    """Variables go by their indices, and points are on the original scale."""

    numbers: Array  # the formula's, and a few from across each column
    centres: Array
    periodic: list[int]  # those inside a sine, along which f may have many narrow peaks
    exponential: list[int]  # those that stand alone in an exponential
    symmetries: list[Symmetry]
    ranges: list[Location | Frequency]


def read_hints(tree: Node, names: Sequence[str], columns: Mapping[str, Array]) -> Hints:
    nodes, index = postorder(tree), {name: i for i, name in enumerate(names)}
    numbers = [here.number for here in nodes if here.op == "number"]
    spread = [_quantiles(column) for column in columns.values() if column.dtype.kind == "f"]
    periodic = {*here.names for here in nodes if here.op in PERIODIC}
    exponents = [here.args[0] for here in nodes if here.op == "exp"]
    exponential = {*power.names for power in exponents if "name" in (power.op, (-power).op)}
    return Hints(
        np.unique(np.concatenate([numbers, *spread])),
        _centres(postorder(lower(tree)), names),
        sorted(index[name] for name in periodic),
        sorted(index[name] for name in exponential),
        [*islice(_swaps(nodes, index), MOST_SYMMETRIES), *islice(_flips(nodes, index), MOST_SYMMETRIES)],
        list(data_ranges(tree, names, columns)),
    )


def _quantiles(column: Array) -> Array:
    ranks = np.linspace(0, len(column) - 1, min(COLUMN_QUANTILES, len(column))).astype(int)
    return np.asarray(np.sort(column)[ranks])


def _centres(nodes: Sequence[Node], names: Sequence[str]) -> Array:
    """Row k has each variable's k-th c from a function of a(x − c): in a mixture, component k's centre."""
    found: dict[str, list[float]] = {name: [] for name in names}
    lines: dict[Node, Array] = {}
    for here in nodes:
        args = [lines[arg] for arg in here.args if arg in lines]
        if len(here.names) <= 1 and len(args) == len(here.args) and (line := _affine(here, args)) is not None:
            lines[here] = line
        elif here.op != "add":
            for arg in filter(lines.__contains__, here.args):
                slope, intercept = lines[arg]
                if slope and (intercept or here.op == "pow"):
                    found[min(arg.names)].append(-intercept / slope)
    count = min(MOST_CENTRES, max(map(len, found.values())))
    return np.array([np.resize(values or [0.0], count) for values in found.values()]).T


def _affine(here: Node, args: Sequence[Array]) -> Array | None:
    """A node's slope and intercept from those of its arguments, if it is a straight line too."""
    match here.op, args:
        case "name" | "number", _:
            return np.array([here.op == "name", here.number], float)
        case "add", _:
            return np.sum(args, axis=0)
        case "neg", [line]:
            return -line
        case "mul", [left, right] if not (left[0] and right[0]):
            return np.asarray(left * right[1] if left[0] else right * left[1])
        case "div", [line, divisor] if not divisor[0]:
            return np.asarray(line / divisor[1])
    return None


def _swaps(nodes: Sequence[Node], index: Mapping[str, int]) -> Iterator[Symmetry]:
    """Exchanges of the variables of two parts that are written alike, as a mixture's components are; largest first."""
    shapes: dict[Node, int] = {}
    known: dict[tuple[object, ...], int] = {}
    variables: dict[Node, tuple[str, ...]] = {}  # in order of appearance
    alike: dict[tuple[int, int], dict[tuple[str, ...], None]] = defaultdict(dict)
    for here in nodes:
        args = sorted(here.args, key=shapes.__getitem__) if here.op in ("add", "mul") else here.args
        shape = (here.op, here.name if here.op == "column" else "", *(shapes[arg] for arg in args))
        shapes[here] = known.setdefault(shape, len(known))
        below = [here.name] if here.op == "name" else [*variables[arg] for arg in args]
        variables[here] = tuple(dict.fromkeys(below))
        alike[len(variables[here]), shapes[here]][variables[here]] = None
    seen = set()
    for _, groups in sorted(alike.items(), reverse=True):
        for first, second in combinations(groups, 2) if len(groups) <= MOST_PARTS_PAIRED else pairwise(groups):
            order = np.arange(len(index))
            for a, b in zip(first, second):
                order[index[a]], order[index[b]] = index[b], index[a]
            if len(set(order)) == len(order) and (key := tuple(order)) not in seen:
                seen.add(key)
                yield Symmetry(order, np.ones(len(order)))


def _flips(nodes: Sequence[Node], index: Mapping[str, int]) -> Iterator[Symmetry]:
    """Changes of sign: of all variables, of those in a product, of each one, and of each pair if there are few."""
    groups = [
        frozenset(index),
        *(here.names for here in nodes if here.op == "mul"),
        *(frozenset([name]) for name in index),
    ]
    groups += map(frozenset, combinations(index, 2) if len(index) <= MOST_VARIABLES_PAIRED else [])
    for group in dict.fromkeys(filter(None, groups)):
        yield Symmetry(np.arange(len(index)), np.array([-1.0 if name in group else 1.0 for name in index]))
