"""A graph's values alone, which most of the time goes into.

What is the same on every row is worked out for many points at once. What varies by row then takes a few points at a
time, so that its arrays stay in the cache.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from prmlfig import threads
from prmlfig.formula.graph import Node, postorder
from prmlfig.formula.primitives import PRIMITIVES
from prmlfig.numerics import Array

BLOCK = 32_000  # numbers in one temporary array: small enough to stay in the cache
HELD = 10_000_000  # numbers in all the temporary arrays together
SHORT_ROW = 128  # numbers, up to which `sum` does not add in pairs either
FEWEST_PRODUCTS = 3  # in a sum, from which one matrix product is quicker than the terms


class Step(NamedTuple):
    function: Callable[..., Any]  # of a table with a row for each point, and then of the values of `args`
    args: Sequence[Node] = ()


class Plan:
    """The steps that `root` needs, in order. Each value is dropped after its last use."""

    def __init__(self, root: Node, constants: Mapping[Node, Any], step_of: Callable[[Node], Step]) -> None:
        self.root, self.steps, needed = root, list[tuple[Node, Step, set[Node]]](), {root}
        for here in reversed(postorder(root)):
            if here in needed and here.names:
                step = step_of(here)
                self.steps.append((here, step, set(step.args) - needed))
                needed.update(step.args)
        self.steps.reverse()
        self.constants = {here: constants[here] for here in needed if not here.names}

    def __call__(self, table: Array) -> Any:
        values = dict(self.constants)
        for here, (function, args), spent in self.steps:
            values[here] = function(table, *[values[arg] for arg in args])
            for arg in spent:
                del values[arg]
        return values[self.root]


class Values:
    """The values of `root`, at points whose coordinates are placed by `index`."""

    def __init__(
        self, root: Node, index: Mapping[str, int], by_row: Collection[Node], constants: Mapping[Node, Any], rows: int
    ) -> None:
        self.index, self.by_row, self.constants, self.rows = index, by_row, constants, rows
        self.size = len(postorder(root))
        self.plan = Plan(root, constants, self._step)

    def __call__(self, points: Array, width: int) -> Array:
        """Shape (points, width)."""
        result = np.empty((len(points), width))
        for block in blocks(len(points), min(BLOCK, HELD // self.size)):
            result[block] = self.plan(points[block])
        return result

    def _step(self, here: Node) -> Step:
        if here.op == "name":
            return _column(self.index[here.name])
        if here in self.by_row:
            return self._over_rows(here, is_summed=False)
        if here.op != "sum":
            return _primitive(here)
        if here.args[0] in self.by_row:
            return self._over_rows(here.args[0], is_summed=True)
        return Step(lambda _, term: term * self.rows, here.args)

    def _over_rows(self, term: Node, is_summed: bool) -> Step:
        """A step with its own plan, whose table has a column for each node below that does not vary by row."""
        inputs: dict[Node, int] = {}
        plan = Plan(term, self.constants, lambda here: self._row_step(here, inputs))

        def function(_: Array, *given: Array) -> Array:
            table = np.hstack(np.broadcast_arrays(*given))  # a level that is fixed is a plain number
            result = np.empty((len(table), 1 if is_summed else self.rows))

            def fill(block: slice) -> None:
                values = plan(table[block])
                result[block] = row_sums(values) if is_summed else values

            threads.each(fill, blocks(len(table), BLOCK // max(1, self.rows)), len(table) * self.rows * len(plan.steps))
            return result

        return Step(function, list(inputs))

    def _row_step(self, here: Node, inputs: dict[Node, int]) -> Step:
        def places(nodes: Sequence[Node]) -> Array:
            return np.array([inputs.setdefault(part, len(inputs)) for part in nodes])

        if here not in self.by_row:
            return _column(int(places([here])[0]))
        if here.op == "gather":
            by_row = places(here.args[1:])[self.constants[here.args[0]]]
            return Step(lambda table: table.take(by_row, axis=1))
        products = {term: pair for term in here.args if here.op == "add" and (pair := self._as_product(term))}
        if len(products) < FEWEST_PRODUCTS:
            return _primitive(here)
        # A linear predictor is one matrix product, and its terms are never formed.
        factors, columns = zip(*(products[term] for term in here.args if term in products))
        own, matrix = places(factors), np.array([np.ravel(self.constants[column]) for column in columns])
        rest = [term for term in here.args if term not in products]
        return Step(lambda table, *others: sum(others, table.take(own, axis=1) @ matrix), rest)

    def _as_product(self, term: Node) -> tuple[Node, Node] | None:
        """A factor that is the same on every row, and the finite data that it multiplies."""
        if term.op != "mul":
            return None
        column, factor = sorted(term.args, key=lambda arg: bool(arg.names))
        is_plain = column in self.by_row and not column.names and factor.names and factor not in self.by_row
        return (factor, column) if is_plain and np.isfinite(self.constants[column]).all() else None


def row_sums(values: Array) -> Array:
    """Along the last axis, which is kept. On short rows `sum` is several times slower; on long ones, more exact."""
    is_short = values.shape[-1] <= SHORT_ROW
    sums: Array = np.einsum("...i->...", values)[..., None] if is_short else values.sum(axis=-1, keepdims=True)
    return sums


def blocks(count: int, size: int) -> list[slice]:
    size = max(1, size)
    return [slice(start, start + size) for start in range(0, count, size)]


def _column(place: int) -> Step:
    return Step(lambda table: table[:, place, None].copy())


def _primitive(here: Node) -> Step:
    function = PRIMITIVES[here.op].value
    return Step(lambda _, *args: function(*args), here.args)
