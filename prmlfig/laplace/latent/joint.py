"""ln f(θ, u): a part in θ alone, and sums whose rows each take a few of the latent levels u."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from prmlfig.data.binding import Binder, element
from prmlfig.errors import InputError, abridged
from prmlfig.formula.graph import ONE, Node, add, multiply, node, number, postorder, rewrite, symbol
from prmlfig.formula.program import NodeValues, Program
from prmlfig.formula.rows import Rows, takes_in
from prmlfig.laplace.priors import terms
from prmlfig.laplace.target import Variable
from prmlfig.numerics import Array
from prmlfig.numerics.elimination import Factor, Pattern
from prmlfig.numerics.newton import Expansion
from prmlfig.numerics.scatter import scatter_sum

NAMED_LEVELS = 4  # in a message


class Vector(NamedTuple):
    """A latent variable. Its free `levels` lie at `places` in u."""

    variable: Variable
    levels: list[str]
    places: slice


@dataclass(frozen=True)
class Sum:
    rows: Rows
    places: list[Array]  # for each take, each row's place in u
    entries: dict[tuple[int, int], Array]  # for two takes, each row's entry of the Hessian

    def levels(self, u: Array) -> list[Array]:
        return [u.take(places, axis=1) for places in self.places]


class Curvature(NamedTuple):
    factor: Factor
    diagonal: Array


class Joint:
    """`log_f` is bound, with θ already transformed. The levels are transformed here."""

    def __init__(self, log_f: Node, names: Sequence[str], latent: Sequence[Variable], binder: Binder) -> None:
        self.vectors: dict[str, Vector] = {}
        self.size = 0
        for variable in latent:
            levels = [
                level for level in binder.levels[variable.name] if element(variable.name, level) not in binder.fixed
            ]
            self.vectors[variable.name] = Vector(variable, levels, slice(self.size, self.size + len(levels)))
            self.size += len(levels)
        rest, by_takes = [], defaultdict[object, list[Node]](list)
        for term in [*_rows_of(term) for term in terms(binder.with_picks_taken(log_f))]:
            if takes := takes_in(term):
                by_takes[frozenset(takes), max(map(len, binder.columns(term).values()))].append(term)
            else:
                rest.append(term)
        self.rest = Program(add(*rest), names, binder.columns(add(*rest)), is_summed=True)
        parts = [self._rows(add(*group), names, binder) for group in by_takes.values()]
        parts += [*self._jacobians(vector, names) for vector in self.vectors.values()]
        pairs = [(places[0], other) for _, places in parts for other in places]
        pairs += [pair for _, places in parts for pair in combinations_with_replacement(places[1:], 2)]
        self.pattern = Pattern(self.size, *(np.concatenate(side) for side in zip(*pairs)))
        self.sums = [Sum(rows, places, self._entries(places)) for rows, places in parts]
        self.blocks = self.pattern.blocks
        self.block_count = int(self.blocks.max()) + 1
        self._row_blocks = [self.blocks[part.places[0]] for part in self.sums]
        self.cost = sum(part.rows.cost for part in self.sums)
        self.is_quadratic = all(part.rows.is_quadratic for part in self.sums)
        self.width = max(self.pattern.cost, len(self.pattern.dense) ** 2, *(part.rows.rows for part in self.sums))

    def name_of(self, place: int) -> str:
        name, vector = next((name, vector) for name, vector in self.vectors.items() if place < vector.places.stop)
        return element(name, vector.levels[place - vector.places.start])

    def listed(self, is_chosen: Array) -> str:
        places = np.flatnonzero(is_chosen)[: NAMED_LEVELS + 1].tolist()
        return abridged([self.name_of(place) for place in places], NAMED_LEVELS)

    def to_x(self, u: Array) -> Array:
        return np.hstack([vector.variable.transform.to_x(u[:, vector.places]) for vector in self.vectors.values()])

    def given(self, points: Array) -> list[NodeValues]:
        return [part.rows.given(points) for part in self.sums]

    def on_rows(self, given: Sequence[NodeValues], u: Array) -> list[Array]:
        return [part.rows.at(own, part.levels(u)) for part, own in zip(self.sums, given)]

    def heights(self, given: Sequence[NodeValues], u: Array) -> Array:
        """Each block's part of ln f."""
        return self._by_block(self.on_rows(given, u))

    def expand(self, given: Sequence[NodeValues], u: Array, known: Curvature | None = None) -> Expansion[Curvature]:
        """The curvature is `known` if ln f is quadratic in u, and has been expanded at this θ before."""
        values, gradient, hessian = [], np.zeros(u.shape), np.zeros((len(u), self.pattern.count))
        for part, own in zip(self.sums, given):
            value, slopes, bends = part.rows.expanded(own, part.levels(u))
            values.append(value)
            for take, slope in slopes.items():
                gradient += scatter_sum(part.places[take], np.broadcast_to(slope, value.shape), self.size)
            for (a, b), bend in () if known else bends.items():
                both_ways = bend if a == b else bend * (1 + (part.places[a] == part.places[b]))
                hessian -= scatter_sum(part.entries[a, b], np.broadcast_to(both_ways, value.shape), self.pattern.count)
        curvature = known or Curvature(Factor(self.pattern, hessian), hessian[:, : self.size])
        step = curvature.factor.solve(gradient)
        distances = np.sqrt(abs(scatter_sum(self.blocks, step * gradient, self.block_count)))
        return Expansion(self._by_block(values), step, distances, curvature)

    def _by_block(self, values: Sequence[Array]) -> Array:
        return np.asarray(sum(scatter_sum(*pair, self.block_count) for pair in zip(self._row_blocks, values)))

    def _entries(self, places: Sequence[Array]) -> dict[tuple[int, int], Array]:
        pairs = combinations_with_replacement(range(len(places)), 2)
        return {(a, b): places[a] if a == b else self.pattern.entries(places[a], places[b]) for a, b in pairs}

    def _rows(self, term: Node, names: Sequence[str], binder: Binder) -> tuple[Rows, list[Array]]:
        """A level that is fixed stands in u as any other would, but is multiplied by 0."""
        columns, places, meanings = binder.columns(term), {}, {}
        size = max(map(len, columns.values()))
        if any(len(values) not in (1, size) for values in columns.values()):
            raise InputError("a sum over latent levels cannot hold a sum over the rows")
        columns = {name: np.broadcast_to(values, size) for name, values in columns.items()}
        for take in takes_in(term):
            name, codes = take.args[0].name, columns[take.args[0].name]
            owner = take.args[1].name.removesuffix("[]")
            vector, fixed = self.vectors[owner], binder.fixed_values(owner)
            places[take] = vector.places.start + np.maximum(np.cumsum(np.isnan(fixed)) - 1, 0)[codes]
            meanings[take] = vector.variable.transform.as_formulas(take)[0]
            if not np.isnan(fixed[codes]).all():
                columns |= {f"{name} free": 1.0 * np.isnan(fixed[codes]), f"{name} fixed": np.nan_to_num(fixed[codes])}
                meanings[take] = _column(f"{name} free") * meanings[take] + _column(f"{name} fixed")
        rows = Rows(rewrite(term, lambda here: meanings.get(here, here)), names, columns)
        return rows, [places[take] for take in rows.takes]

    def _jacobians(self, vector: Vector, names: Sequence[str]) -> Iterator[tuple[Rows, list[Array]]]:
        """Of a transform; or without one, the walls of a support."""
        transform, take = vector.variable.transform, node("take", _column("level"), symbol("level[]"))
        x, jacobian = transform.as_formulas(take)
        bounds = (
            [(1, transform.low), (-1, transform.high)][transform.name == "log" :] if transform.name != "logit" else []
        )
        walls = [node("if_not_negative", number(side) * (x - number(at))) for side, at in bounds if np.isfinite(at)]
        if (term := add(jacobian, *walls)).names:
            places = np.arange(vector.places.start, vector.places.stop)
            yield Rows(term, names, {"level": places}), [places]


def _column(name: str) -> Node:
    return node("column", name=name)


def _rows_of(term: Node, factor: Node = ONE) -> list[Node]:
    """`factor` times `term`, as terms without their sums wherever they hold levels."""
    holding = [arg for arg in term.args if takes_in(arg)]
    if not holding or not any(here.op == "sum" for here in postorder(term)):
        return [factor * term]
    if term.op in ("add", "neg"):
        return [*_rows_of(arg, -factor if term.op == "neg" else factor) for arg in term.args]
    if term.op == "mul" and len(holding) == 1:
        return _rows_of(holding[0], multiply(factor, *(arg for arg in term.args if arg is not holding[0])))
    if term.op == "sum" and not any(here.op == "sum" and takes_in(here) for here in postorder(term.args[0])):
        return [factor * term.args[0]]
    owner = takes_in(term)[0].args[1].name.removesuffix("[]")
    raise InputError(f"a sum that holds the latent {owner} must be a term of ln f, and not an argument of a function")
