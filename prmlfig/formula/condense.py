"""The same sums over fewer rows: equal rows counted once, and least squares by its triangular factor."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from prmlfig.formula.graph import ONE, Node, add, node, number, postorder, rewrite
from prmlfig.numerics import Array

FEWEST_ROWS = 200  # below this there is nothing to gain
INDEPENDENT = 1e-6  # a column must keep this share of its length, or the factor's rounding would pass for a residual
LARGEST = 1e100  # beyond this, a sum of squares might overflow
MOST_CELLS = 30_000_000  # in the matrix that is factored, of which three copies are held
TWO = number(2)


class Condensed(NamedTuple):
    root: Node
    columns: Mapping[str, Array]
    places: Array  # for each of the original rows, the one that stands for it, or −1


def varying_by_row(root: Node) -> set[Node]:
    found: set[Node] = set()
    for here in postorder(root):
        if here.op == "column" or (here.op != "sum" and not found.isdisjoint(here.args)):
            found.add(here)
    return found


def condense(root: Node, columns: Mapping[str, Array], evaluate: Callable[[Node], Array]) -> Condensed:
    """`root` is lowered, and one number. `evaluate` gives a part of it that has no variable, on each row."""
    rows = max(map(len, columns.values()), default=0)
    if rows >= FEWEST_ROWS:
        try:
            return _LeastSquares(root, rows, evaluate).condensed()
        except _NoClosedForm:
            if counted := _counted(root, columns, rows):
                return counted
    return Condensed(root, columns, np.arange(rows))


def _counted(root: Node, columns: Mapping[str, Array], rows: int) -> Condensed | None:
    places = np.zeros(rows, np.intp)
    for column in columns.values():
        codes = np.unique(column, return_inverse=True)[1]
        _, firsts, places, counts = np.unique(places * rows + codes, True, True, True)
        if len(firsts) > rows / 2:
            return None
    weight = node("column", name="[count]")
    weighted = rewrite(root, lambda here: node("sum", node("mul", weight, *here.args)) if here.op == "sum" else here)
    return Condensed(
        weighted, {name: column[firsts] for name, column in columns.items()} | {weight.name: 1.0 * counts}, places
    )


class _NoClosedForm(Exception):
    pass


class _LeastSquares:
    """Σₙ (Σⱼ cⱼ Xₙⱼ)² = Σᵢ (Σⱼ cⱼ Rᵢⱼ)² where X = QR, for sums that hold only such squares and linear terms."""

    def __init__(self, root: Node, rows: int, evaluate: Callable[[Node], Array]) -> None:
        self.root, self.rows, self.evaluate, self.by_row = root, rows, evaluate, varying_by_row(root)
        self.columns: dict[str, Array] = {}
        self._done: dict[Node, Node] = {}
        self._known_parts: dict[Node, dict[Node, Node]] = {}

    def condensed(self) -> Condensed:
        root = self._without_sums(self.root)
        height = max(map(len, self.columns.values()), default=0)
        columns = {name: np.pad(values, (0, height - len(values))) for name, values in self.columns.items()}
        return Condensed(root, columns, np.full(self.rows, -1))

    def _without_sums(self, tree: Node) -> Node:
        """Replace each sum over the original rows by its closed form."""
        new = self._done
        for here in postorder(tree, closed="sum"):
            if here.op == "sum" and here not in new:
                new[here] = self._total(here.args[0])
            elif here not in new:
                new[here] = node(here.op, *(new[arg] for arg in here.args)) if here.args else here
        return new[tree]

    def _total(self, term: Node) -> Node:
        parts = self._parts(term)
        return add(*(node("mul", factor, self._total_of_part(part)) for part, factor in parts.items()))

    def _total_of_part(self, part: Node) -> Node:
        if not part.names:
            return number(self._values(part).sum())
        if part.op != "pow" or part.args[1] is not TWO:
            raise _NoClosedForm
        base, divisor = part.args[0], ONE
        if base.op == "div" and base.args[1] not in self.by_row:
            base, divisor = base.args
        parts = _without_intercept(self._parts(base), base)
        if any(term.names for term in parts) or len(parts) > min(self.rows / 2, MOST_CELLS / self.rows):
            raise _NoClosedForm
        matrix = np.column_stack([self._values(term) for term in parts])
        factor = np.asarray(np.linalg.qr(matrix, mode="r"))
        if not (np.abs(np.diag(factor)) > INDEPENDENT * np.linalg.norm(matrix, axis=0)).all():
            raise _NoClosedForm
        terms = []
        for coefficient, values in zip(parts.values(), factor.T):
            self.columns[name := f"[{len(self.columns)}]"] = values
            terms.append(node("mul", coefficient, node("column", name=name)))
        return node("sum", node("pow", node("div", add(*terms), self._without_sums(divisor)), TWO))

    def _parts(self, term: Node) -> dict[Node, Node]:
        """`term` as Σ part·factor, where no factor varies by row."""
        if term not in self._known_parts:
            self._known_parts[term] = self._split(term)
        return self._known_parts[term]

    def _split(self, term: Node) -> dict[Node, Node]:
        if term not in self.by_row:
            return {ONE: self._without_sums(term)}
        found: dict[Node, Node] = {}
        varies = [arg in self.by_row for arg in term.args]
        if not term.names:
            return {term: ONE}
        if term.op in ("add", "neg"):
            for arg in term.args:
                for part, factor in self._parts(arg).items():
                    found[part] = found[part] + factor if part in found else factor
            return {part: -factor if term.op == "neg" else factor for part, factor in found.items()}
        if (term.op, varies) in (("mul", [True, False]), ("mul", [False, True]), ("div", [True, False])):
            inner, scale = term.args if varies[0] else term.args[::-1]
            return {
                part: node(term.op, factor, self._without_sums(scale)) for part, factor in self._parts(inner).items()
            }
        if term.op == "gather" and len(term.args) ** 2 < 4 * self.rows:  # else its factor costs more than the rows
            return dict(zip(_indicators(term), term.args[1:]))
        if term.op == "mul" and not all(arg.names for arg in term.args):
            data, inner = sorted(term.args, key=lambda arg: bool(arg.names))
            if not any(part.names for part in self._parts(inner)):
                return {part * data: factor for part, factor in self._parts(inner).items()}
        return {term: ONE}

    def _values(self, part: Node) -> Array:
        values = np.broadcast_to(np.ravel(self.evaluate(part)), self.rows)
        if not (np.abs(values) < LARGEST).all():
            raise _NoClosedForm
        return values


def _without_intercept(parts: dict[Node, Node], predictor: Node) -> dict[Node, Node]:
    """A column of ones is the sum of an index's indicators, so its factor is added to each of theirs."""
    for gather in (here for here in postorder(predictor, closed="sum") if here.op == "gather"):
        indicators = _indicators(gather)
        if ONE in parts and all(indicator in parts for indicator in indicators):
            shared = {indicator: parts[indicator] + parts[ONE] for indicator in indicators}
            return {part: factor for part, factor in parts.items() if part is not ONE} | shared
    return parts


def _indicators(gather: Node) -> list[Node]:
    return [node("==", gather.args[0], number(code)) for code in range(len(gather.args) - 1)]
