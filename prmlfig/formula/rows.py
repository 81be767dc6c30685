"""A term of a sum, row by row, as a function of the few levels that each row takes from vectors.

The node take(codes, u) is the level of the vector u that each row's code names. Rows are given their own copies of
those levels, so every row's derivatives come at once, however long the vectors are.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from prmlfig.formula.graph import Node, add, node, postorder, rewrite
from prmlfig.formula.primitives import PRIMITIVES, times
from prmlfig.formula.program import NodeValues, Program
from prmlfig.formula.values import blocks
from prmlfig.numerics import Array

BLOCK = 200_000  # numbers in one array: with many fewer, threads would mostly wait for each other

type Slopes = dict[int, Any]  # by a take's place
type Bends = dict[tuple[int, int], Any]  # by two places, the lesser first


def takes_in(tree: Node) -> list[Node]:
    return [here for here in postorder(tree) if here.op == "take"]


class Rows(Program):
    def __init__(self, term: Node, variables: Sequence[str], columns: Mapping[str, Array]) -> None:
        self.takes = takes_in(term)
        vectors = {take.args[1].name for take in self.takes}
        super().__init__(rewrite(term, lambda here: _grouped(here, vectors)), variables, columns, vectors)
        self.steps = [here for here in self.steps if here.name not in vectors]
        self.moving = [here for here in self.steps if not vectors.isdisjoint(here.names) and here.op != "take"]
        self.still = [here for here in self.steps if vectors.isdisjoint(here.names)]
        for here in self.steps:
            if here.op == "take" or (here in self.moving and PRIMITIVES[here.op].partials):
                self.smooth |= {here} if here.op == "take" or not self.smooth.isdisjoint(here.args) else set()
        self.degrees = self._degrees()
        self.straight = [here for here in self.moving if self.degrees[here] <= 1]
        self.curved = [here for here in self.moving if here not in self.straight]

    @property
    def is_quadratic(self) -> bool:
        """In the levels, whatever the other variables are."""
        return self.degrees.get(self.root, 0) <= 2

    def _degrees(self) -> dict[Node, float]:
        """Of each node, as a polynomial in the levels."""
        degrees = dict.fromkeys(self.takes, 1.0)
        for here in self.moving:
            own = [degrees.get(arg, 0.0) for arg in here.args]
            if here.op in ("add", "neg") or (here.op == "div" and not own[1]):
                degrees[here] = max(own)
            elif here.op == "pow" and here.args[1].op == "number" and here.args[1].number in (1, 2):
                degrees[here] = own[0] * here.args[1].number
            else:
                degrees[here] = sum(own) if here.op == "mul" else np.inf
        return degrees

    def given(self, points: Array) -> NodeValues:
        """All that does not depend on the levels."""
        values = dict(self.constants)
        for here in self.still:
            values[here] = self._value(here, values, points)
        return values

    def at(self, given: NodeValues, levels: Sequence[Array]) -> Array:
        """The term on each row. `levels` has an array for each of `takes`."""
        values = _worked_out(self.moving, given | dict(zip(self.takes, levels)))
        return np.broadcast_to(values[self.root], levels[0].shape)

    def along(self, given: NodeValues, levels: Sequence[Array], steps: Sequence[Array], ts: Array) -> Iterator[Array]:
        """`at` levels + t·steps, for each t. What is linear in the levels is worked out only at t = 0 and t = 1."""
        start, end = (
            _worked_out(self.straight, given | dict(zip(self.takes, own)))
            for own in (levels, [level + step for level, step in zip(levels, steps)])
        )
        needed = {self.root, *(arg for here in self.curved for arg in here.args)}
        slopes = {take: step for take, step in zip(self.takes, steps) if take in needed}
        for here in needed.intersection(self.straight):  # what is infinite stays so
            slopes[here] = np.where(np.isfinite(start[here]), end[here] - start[here], 0)
        for block in blocks(len(ts), BLOCK // max(1, levels[0].size)):
            t = ts[block, None, None]
            moved = {here: t * slope + start[here] for here, slope in slopes.items()}
            yield from np.broadcast_to(_worked_out(self.curved, start | moved)[self.root], (len(t), *levels[0].shape))

    def expanded(self, given: NodeValues, levels: Sequence[Array]) -> tuple[Array, Slopes, Bends]:
        """With its first and second derivatives by the levels."""
        values = given | dict(zip(self.takes, levels))
        jets: dict[Node, tuple[Slopes, Bends]] = {take: ({place: 1.0}, {}) for place, take in enumerate(self.takes)}
        for here in self.moving:
            values[here] = PRIMITIVES[here.op].value(*(values[arg] for arg in here.args))
            if here in self.smooth:
                jets[here] = _chained([jets.get(arg, ({}, {})) for arg in here.args], *self._partials(here, values))
        return np.broadcast_to(values[self.root], levels[0].shape), *jets.get(self.root, ({}, {}))

    def gradients(self, given: NodeValues, levels: Sequence[Array], rounding: Array | None = None) -> list[Array]:
        """Of the sum over rows by the variables; then of each row by its levels. Its error is added to `rounding`."""
        values = _worked_out(self.moving, given | dict(zip(self.takes, levels)))
        by_variable, by_level = np.zeros((len(levels[0]), len(self.index))), dict[Node, Any]()
        for here, adjoint, _ in self._backward(values):
            if here.op == "name":
                by_variable[:, self.index[here.name]] = np.ravel(adjoint)
            elif here.op == "take":
                by_level[here] = adjoint
            if rounding is not None and here.op not in ("name", "gather"):
                rounding += np.finfo(float).eps * self._point_total(here, np.abs(times(adjoint, values[here])))
        return [by_variable, *(np.broadcast_to(by_level.get(take, 0.0), levels[0].shape) for take in self.takes)]


def _worked_out(steps: Sequence[Node], values: NodeValues) -> NodeValues:
    for here in steps:
        values[here] = PRIMITIVES[here.op].value(*(values[arg] for arg in here.args))
    return values


def _grouped(here: Node, vectors: set[str]) -> Node:
    """A sum with its terms that hold no level in one bracket, which is then worked out once."""
    still = [arg for arg in here.args if vectors.isdisjoint(arg.names)]
    if here.op != "add" or not 1 < len(still) < len(here.args):
        return here
    return node("add", add(*still), *(arg for arg in here.args if not vectors.isdisjoint(arg.names)))


def _chained(
    jets: Sequence[tuple[Slopes, Bends]], firsts: Sequence[Any], seconds: Mapping[tuple[int, int], Any]
) -> tuple[Slopes, Bends]:
    """y′ = Σ yᵢ aᵢ′ and y″ = Σ yᵢ aᵢ″ + Σ yᵢⱼ aᵢ′ aⱼ′, for y(a₁, a₂, …)."""
    slopes: Slopes = {}
    bends: Bends = {}
    for (own_slopes, own_bends), first in zip(jets, firsts):
        for place, slope in own_slopes.items():
            _add(slopes, place, _product(first, slope))
        for pair, bend in own_bends.items():
            _add(bends, pair, _product(first, bend))
    for (i, j), second in seconds.items():
        for left, right in {(i, j), (j, i)}:
            for a, slope in jets[left][0].items():
                for b in (b for b in jets[right][0] if a <= b):
                    _add(bends, (a, b), _product(_product(slope, jets[right][0][b]), second))
    return slopes, bends


def _product(a: Any, b: Any) -> Any:
    return b if isinstance(a, float) and a == 1 else a if isinstance(b, float) and b == 1 else times(a, b)


def _add[Key](totals: dict[Key, Any], key: Key, value: Any) -> None:
    totals[key] = totals[key] + value if key in totals else value
