"""The prior mean and the noise: formulas of the columns, and of names to fit that may have either sign."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from prmlfig.config.schema import Fitted
from prmlfig.errors import InputError
from prmlfig.formula.graph import Node, columns_in, node
from prmlfig.formula.program import Program
from prmlfig.kernels.row_starts import Search
from prmlfig.numerics import Array

START_ROWS = 1000  # enough for a start
DEPENDENT = 1e-11  # a column of slopes that keeps less of its length than this is a combination of the others
NEAR = 1e-3  # in the coordinates: so short a move has the effect that the slope foretells, unless that is rounding
STEP = 1e-6  # in the coordinates, for slopes by differences

type Columns = Mapping[str, Array]


@dataclass(frozen=True)
class RowFormula:
    """The names are `start` + `axes`·c. A unit of any coordinate c moves the formula as much, each its own way."""

    tree: Node
    names: list[str]
    start: Array
    axes: Array
    bounds: Array  # on the coordinates
    is_linear: bool
    even: tuple[str, ...] = ()  # the names whose sign makes no difference, as s in sqrt(error^2 + s^2)
    _last: list[Program] = field(default_factory=list, init=False, compare=False)

    @classmethod
    def fitted_to(
        cls,
        tree: Node,
        columns: Columns,
        wanted: Array,
        unit: float,
        settings: Mapping[str, Fitted],
        in_logs: bool = False,
    ) -> Self:
        """Starting where it, or else its logarithm, is nearest to `wanted`. `unit` is a notable change in that."""
        names = sorted(tree.names)
        own = [settings.get(name, Fitted()) for name in names]
        supports = np.array([entry.support for entry in own]).reshape(-1, 2).T
        size, is_bounded = len(names), bool(np.isfinite(supports).any())
        formula = cls(
            tree, names, np.zeros(size), np.eye(size), supports, _is_linear(tree, tree.names) and not is_bounded
        )
        if not names:
            return formula
        judged = replace(formula, tree=node("log", tree)) if in_logs else formula
        if not judged.is_linear or in_logs:
            given = np.array([entry.start for entry in own], float)
            judged = replace(judged, start=judged._start(columns, wanted, given, in_logs), is_linear=False)
        slopes = judged.slopes(np.zeros(size), columns, len(wanted))
        if not np.isfinite(slopes).all():
            raise InputError(f"is undefined at its start; give {', '.join(names)} a `start` under `variables`")
        upper = np.asarray(np.linalg.qr(np.vstack([slopes, np.zeros((size, size))]), mode="r"))
        lengths = np.linalg.norm(slopes, axis=0)
        is_lost = ~(abs(upper.diagonal()) > DEPENDENT * lengths)
        if not (is_lost.any() or judged.is_linear):
            is_lost = judged._is_slope_false(slopes, unit, columns)
        if is_lost.any():
            advice = (
                "its term is 0 or repeats the others; remove it"
                if _is_linear(tree, tree.names)
                else "remove it, or give it a `start`"
            )
            raise InputError(f"these rows do not determine {names[is_lost.argmax()]}: {advice}")
        axes = unit * np.sqrt(len(wanted)) * (np.diag(1 / lengths) if is_bounded else np.linalg.inv(upper))
        start = judged.start
        if judged.is_linear:
            start = axes @ np.linalg.lstsq(slopes @ axes, wanted - formula(np.zeros(size), columns, len(wanted)))[0]
        beside = start + axes @ np.random.default_rng(0).uniform(0.05, 0.1, size)  # where no name is 0 by chance
        bounds, even = (supports - start) / abs(axes.diagonal()), formula._even_names(beside, columns, len(wanted))
        return replace(formula, start=start, axes=axes, bounds=bounds, even=even)

    def _start(self, columns: Columns, wanted: Array, given: Array, in_logs: bool) -> Array:
        some = slice(None, None, 1 + len(wanted) // START_ROWS)
        few = {name: values[some] for name, values in columns.items()}
        on_rows = partial(self._on_rows, columns=few, rows=len(wanted[some]))
        search = Search(on_rows, wanted[some], self.bounds)
        is_coefficient = np.isin(self.names, [*_coefficients(self.tree)])
        start = search.nearest(given, [few[name] for name in self.columns], is_coefficient)
        for index in np.flatnonzero(np.isnan(given) & in_logs).tolist():
            start = search.with_a_share(start, index)
        return start

    def _is_slope_false(self, slopes: Array, unit: float, columns: Columns) -> Array:
        """For each name. A bump that lies far from every row has slopes, but they say nothing of how far to move it."""
        moves = np.diag(NEAR * unit / np.sqrt(np.mean(slopes**2, axis=0)))
        ahead, behind = (self._on_rows(side * moves, columns, len(slopes)) for side in (1, -1))
        return np.asarray(np.sqrt(np.mean(((ahead - behind) / 2 - moves @ slopes.T) ** 2, axis=1)) > NEAR * unit / 2)

    def _even_names(self, values: Array, columns: Columns, rows: int) -> tuple[str, ...]:
        flipped = values * (1 - 2 * np.eye(len(values) + 1, len(values)))  # the last has no sign changed
        *others, here = self._on_rows(flipped, columns, rows)
        return tuple(name for name, other in zip(self.names, others) if (other == here).all())

    @cached_property
    def columns(self) -> list[str]:
        return columns_in(self.tree)

    def coordinates(self, values: Array) -> Array:
        return np.asarray(np.linalg.solve(self.axes, values - self.start))

    def values(self, coordinates: Array) -> Array:
        values: Array = self.start + coordinates @ self.axes.T
        return values

    def __call__(self, coordinates: Array, columns: Columns, rows: int) -> Array:
        return np.asarray(self._on_rows(coordinates[None], columns, rows)[0])

    def slopes(self, coordinates: Array, columns: Columns, rows: int) -> Array:
        """By each coordinate, a column each."""
        steps = np.eye(len(self.names)) * (1 if self.is_linear else STEP)
        ahead, behind = (self._on_rows(coordinates + side * steps, columns, rows) for side in (1, -1))
        slopes: Array = (ahead - behind).T / (2 * steps.diagonal())
        return slopes

    def _on_rows(self, coordinates: Array, columns: Columns, rows: int) -> Array:
        if self.tree.op in ("number", "name"):  # the usual cases, which a search asks for thousands of times
            values = self.values(coordinates) if self.names else np.full((len(coordinates), 1), self.tree.number)
        else:
            values = self._program(columns).on_rows(self.values(coordinates))
        return np.broadcast_to(values, (len(coordinates), rows))

    def _program(self, columns: Columns) -> Program:
        """The last is kept, since a search stays on the same rows."""
        own = {name: columns[name] for name in self.columns}
        if not (self._last and all(self._last[0].columns[name] is values for name, values in own.items())):
            self._last[:] = [Program(self.tree, self.names, own)]
        return self._last[0]


def _is_linear(tree: Node, names: Set[str]) -> bool:
    """In all of `names` together."""
    holding = [arg for arg in tree.args if arg.names & names]
    is_straight = tree.op in ("add", "neg") or (tree.op == "mul" and len(holding) == 1)
    return not holding or (is_straight and all(_is_linear(arg, names) for arg in holding))


def _coefficients(tree: Node) -> set[str]:
    """The names that the formula is linear in, once the others are held."""
    found = set[str]()
    for name in sorted(tree.names):
        found |= {name} if _is_linear(tree, found | {name}) else set()
    return found
