"""Evaluate a graph at many points at once, with its exact gradient and Hessian."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from prmlfig import limits, threads
from prmlfig.formula.condense import condense, varying_by_row
from prmlfig.formula.graph import Node, postorder
from prmlfig.formula.lower import lower
from prmlfig.formula.primitives import PRIMITIVES, Partials, lgamma_of_data, times
from prmlfig.formula.ranges import is_ordinary, out_of_range
from prmlfig.formula.tangents import Spread, Tangent, add_outer, gathered
from prmlfig.formula.values import BLOCK, HELD, Values, blocks, row_sums
from prmlfig.numerics import Array

CALL = 3_000  # numbers that take as long to work on as a numpy function takes to call

type NodeValues = dict[Node, Any]  # each broadcasts to (points, rows)


class Program:
    """A function of `variables`, in which `sum` runs over the rows of `columns`. Points are rows of an array.

    The node gather(codes, a, b, …) is a on the rows whose code is 0, b on those whose code is 1, and so on.
    """

    def __init__(
        self,
        tree: Node,
        variables: Sequence[str],
        columns: Mapping[str, Array] | None = None,
        fixed: Collection[str] = (),
        is_summed: bool = False,
    ) -> None:
        """No derivative is taken for the variables that are `fixed`. If it `is_summed`, rows may be condensed."""
        self.columns, self.root = columns or {}, lower(tree)
        self.rows = max(map(len, self.columns.values()), default=1)
        self.index = {name: i for i, name in enumerate(variables)}
        self.by_row, self.constants = varying_by_row(self.root), dict[Node, Any]()
        limits.require(self.rows * len(self.by_row), limits.DATA_WORK, "data rows × operations on each row")
        self.places = np.arange(self.rows)
        if is_summed:
            self.root, self.columns, self.places = condense(self.root, self.columns, self._constant)
            self.rows = max(map(len, self.columns.values()), default=1)
            self.by_row, self.constants = varying_by_row(self.root), {}
        order = postorder(self.root)
        self.smooth: set[Node] = set()  # nodes with a derivative
        for here in order:
            passes_on = here.op not in PRIMITIVES or PRIMITIVES[here.op].partials is not None
            if (here.op == "name" and here.name not in fixed) or (passes_on and not self.smooth.isdisjoint(here.args)):
                self.smooth.add(here)
        self.steps = [here for here in order if here.names]
        self.cost = 1 + sum(self.rows if here in self.by_row else 1 for here in self.steps)
        self._compute_constants(order)

    def __getstate__(self) -> dict[str, Any]:
        """`values` holds closures, which do not pickle, and is made again when it is needed."""
        return {name: value for name, value in vars(self).items() if name != "values"}

    @cached_property
    def values(self) -> Values:
        return Values(self.root, self.index, self.by_row, self.constants, self.rows)

    @np.errstate(all="ignore")
    def _compute_constants(self, order: Sequence[Node]) -> None:
        for here in order:
            if here.names or here in self.constants:
                continue
            if here.op == "lgamma":
                self.constants[here] = lgamma_of_data(self.constants[here.args[0]])
            else:
                self.constants[here] = self._value(here, self.constants, np.empty(0))

    def _constant(self, tree: Node) -> Any:
        self._compute_constants(postorder(tree))
        return self.constants[tree]

    @np.errstate(all="ignore")
    def __call__(self, points: Array) -> Array:
        return self.values(points, 1)[:, 0]

    @np.errstate(all="ignore")
    def on_rows(self, points: Array) -> Array:
        """The values of a formula that is not summed, with shape (points, rows)."""
        return self.values(points, self.rows)

    @np.errstate(all="ignore")
    def value_and_grad(self, points: Array) -> tuple[Array, Array, Array]:
        """Values, gradients, and each value's rounding error ε Σ |node · ∂root/∂node|; ∞ if it is out of range."""
        parts = threads.each(self._value_and_grad, self._blocks(points), len(points) * self.cost)
        value, gradient, rounding = map(np.concatenate, zip(*parts))
        return value, gradient, rounding

    def _value_and_grad(self, points: Array) -> tuple[Array, Array, Array]:
        values = self._forward(points)
        gradient, size = np.zeros(points.shape), np.zeros(len(points))
        for here, adjoint, _ in self._backward(values):
            # The variables themselves are exact, so a formula in x − 10⁶ is not charged for the 10⁶.
            if here.op == "name":
                gradient[:, self.index[here.name]] = _per_point(adjoint, points)
            elif here.op != "gather":
                size += self._point_total(here, np.abs(adjoint * values[here]))
        if not np.isfinite(size).all():
            size = np.where(np.isfinite(size), size, self._size_at_extremes(values, points))
        return _per_point(values[self.root], points), gradient, np.finfo(float).eps * size

    def rounding(self, points: Array) -> Array:
        return self.value_and_grad(points)[2]

    def _size_at_extremes(self, values: NodeValues, points: Array) -> Array:
        """Where a node is 0 or not finite. That is harmless if it is exact, and otherwise spoils what hangs on it."""
        lost = out_of_range(self.steps, values)
        size, value = np.zeros(len(points)), _per_point(values[self.root], points)
        for here, adjoint, _ in self._backward(values):
            if here.op not in ("name", "gather"):
                share = np.where(is_ordinary(values[here]), np.abs(adjoint * values[here]), 0)
                share = np.where(lost[here] & ~np.isfinite(adjoint), np.inf, np.nan_to_num(share, posinf=np.inf))
                size += self._point_total(here, share)
        is_lost = _per_point(lost[self.root], points) > 0
        # A value that overflowed downwards is as good as the −∞ that it became.
        return np.where(np.isfinite(value), size, np.where(is_lost & (value != -np.inf), np.inf, 0))

    def _point_total(self, here: Node, share: Any) -> Any:
        return (self._row_total(share) if here in self.by_row else share).ravel()

    @np.errstate(all="ignore")
    def weighted_gradient(self, points: Array, weights: Array) -> Array:
        """The gradient of Σ weights·`on_rows`, as if every point moved alike."""
        gradient, start = np.zeros(points.shape[1]), 0
        for block in self._blocks(points):
            own, start = weights[start : start + len(block)], start + len(block)
            gradient += self._weighted_gradient(self._forward(block), own)
        return gradient

    @np.errstate(all="ignore")
    def linearized(self, point: Array) -> tuple[Array, Callable[[Array], Array]]:
        """`on_rows` at one point, and `weighted_gradient` there as a function of the weights, from one pass."""
        values = self._forward(point[None])
        on_rows = np.broadcast_to(values[self.root], (1, self.rows))[0]
        return on_rows, lambda weights: self._weighted_gradient(values, weights[None])

    @np.errstate(all="ignore")
    def _weighted_gradient(self, values: NodeValues, weights: Array) -> Array:
        gradient = np.zeros(len(self.index))
        seed = weights if self.root in self.by_row else weights.sum(axis=1, keepdims=True)
        for here, adjoint, _ in self._backward(values, seed):
            if here.op == "name":
                gradient[self.index[here.name]] = adjoint.sum()
        return gradient

    @np.errstate(all="ignore")
    def hessian(self, point: Array, axes: Array | None = None) -> Array:
        """Σ over nodes y(a, b, …) of ∂root/∂y · ∂²y/∂a∂b · ∇a ∇bᵀ, which over data rows is one matrix product.

        With `axes`, the derivatives are along its columns.
        """
        values = self._forward(point[None])
        steps = list(self._backward(values))
        bends = [
            (here, here.args[i], here.args[j], times(adjoint, second) * (0.5 if i == j else 1.0))
            for here, adjoint, (_, seconds) in steps
            for (i, j), second in seconds.items()
            if here.args[i] in self.smooth and here.args[j] in self.smooth
        ]
        slopes = {here: firsts for here, _, (firsts, _) in steps}
        tangents = self._tangents(values, slopes, {arg for bend in bends for arg in bend[1:3]}, axes)
        half = np.zeros((len(point), len(point)))
        for here, a, b, weight in bends:
            width = self.rows if here in self.by_row else 1
            add_outer(half, tangents[a], np.ravel(weight), tangents[b], width)
        return half + half.T

    @np.errstate(all="ignore")
    def undefined_rows(self, points: Array) -> Array:
        """The rows whose term in a sum is not finite at any of `points`, if other rows' are."""
        is_defined = {here: np.zeros(self.rows, bool) for here in self.steps if here.op == "sum"}
        for block in self._blocks(points):
            values = self._forward(block)
            for here, seen in is_defined.items():
                seen |= np.isfinite(values[here.args[0]] + np.zeros((len(block), 1))).any(axis=0)
        undefined = np.flatnonzero(np.any([~seen & seen.any() for seen in is_defined.values()], axis=0))
        return np.flatnonzero(np.isin(self.places, undefined))

    def _blocks(self, points: Array) -> list[Array]:
        """Split the points into blocks that fit the cache, or larger ones if numpy's calls would outweigh the work."""
        wanted = max(BLOCK // max(1, self.rows), CALL * len(self.steps) // self.cost)
        return [points[block] for block in blocks(max(1, len(points)), min(wanted, HELD // self.cost))]

    def _row_total(self, value: Any) -> Any:
        if np.ndim(value) and np.shape(value)[-1] == self.rows:
            return row_sums(value)
        return value * self.rows

    def _value(self, here: Node, values: NodeValues, points: Array) -> Any:
        if here.op == "name":
            return points[:, self.index[here.name], None].copy()
        if not here.args:
            return self.columns[here.name] if here.op == "column" else np.float64(here.number)
        if here.op == "gather":
            codes, *levels = (values[arg] for arg in here.args)
            return np.hstack(np.broadcast_arrays(*map(np.atleast_2d, levels))).take(codes, axis=1)
        function = self._row_total if here.op == "sum" else PRIMITIVES[here.op].value
        return function(*(values[arg] for arg in here.args))

    def _forward(self, points: Array) -> NodeValues:
        values = dict(self.constants)
        for here in self.steps:
            values[here] = self._value(here, values, points)
        return values

    def _partials(self, here: Node, values: NodeValues) -> Partials:
        if here.op == "sum":
            return (1.0 if here.args[0] in self.by_row else self.rows,), {}
        rule = PRIMITIVES[here.op].partials if here.op in PRIMITIVES else None
        return rule(values[here], *(values[arg] for arg in here.args)) if rule else ((), {})

    def _backward(self, values: NodeValues, seed: Array | float = 1.0) -> Iterator[tuple[Node, Any, Partials]]:
        """Each node with its adjoint ∂root/∂node and its own partials, from the root down."""
        adjoints: NodeValues = {self.root: seed}
        for here in reversed(self.steps):
            if here not in adjoints:
                continue
            adjoint, partials = adjoints.pop(here), self._partials(here, values)
            yield here, adjoint, partials
            for arg, share in self._shares(here, adjoint, partials[0], values):
                adjoints[arg] = adjoints[arg] + share if arg in adjoints else share

    def _shares(
        self, here: Node, adjoint: Any, firsts: Sequence[Any], values: NodeValues
    ) -> Iterator[tuple[Node, Any]]:
        """What each of a node's arguments gets of its adjoint."""
        if here.op == "gather":
            count, levels = len(values[here]), here.args[1:]
            cells = values[here.args[0]] + len(levels) * np.arange(count)[:, None]
            totals = np.bincount(cells.ravel(), np.broadcast_to(adjoint, cells.shape).ravel(), count * len(levels))
            yield from zip(levels, totals.reshape(count, len(levels)).T[..., None])
        for arg, first in zip(here.args, firsts):
            if arg in self.smooth:
                share = adjoint if here.op == "add" else times(adjoint, first)
                yield arg, self._row_total(share) if here in self.by_row and arg not in self.by_row else share

    def _tangents(
        self, values: NodeValues, slopes: NodeValues, wanted: set[Node], axes: Array | None
    ) -> dict[Node, Tangent]:
        for here in reversed(self.steps):
            if here in wanted:
                wanted.update(self.smooth.intersection(here.args))
        tangents: dict[Node, Tangent] = {}
        for here in filter(wanted.__contains__, self.steps):
            tangent: Tangent = {}
            if here.op == "name":
                i = self.index[here.name]
                tangent = {i: 1.0} if axes is None else dict(enumerate(axes[i]))
            elif here.op == "gather":
                tangent = gathered([tangents.get(level, {}) for level in here.args[1:]], values[here.args[0]])
            for arg, first in zip(here.args, slopes[here]):
                shares = {
                    i: slope if here.op == "add" else times(first, slope) for i, slope in tangents.get(arg, {}).items()
                }
                for key, share in self._summed(shares) if here.op == "sum" and arg in self.by_row else shares.items():
                    tangent[key] = tangent[key] + share if key in tangent else share
            tangents[here] = tangent
        return tangents

    def _summed(self, tangent: Tangent) -> Iterator[tuple[int | Spread, Any]]:
        for key, slope in tangent.items():
            if isinstance(key, Spread):
                yield from enumerate(np.bincount(key.indices, np.broadcast_to(np.ravel(slope), self.rows)))
            else:
                yield key, self._row_total(slope)


def _per_point(value: Any, points: Array) -> Array:
    return np.ravel(value) + np.zeros(len(points))
