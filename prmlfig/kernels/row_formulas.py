"""The prior mean and the noise: formulas of the columns, and of names to fit that may have either sign."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
lazy from scipy.optimize import least_squares

from prmlfig.config.schema import Fitted
from prmlfig.errors import InputError
from prmlfig.formula.graph import Node, columns_in, node
from prmlfig.formula.program import Program
from prmlfig.numerics import Array

START_ROWS = 2000  # enough for a start
DEPENDENT = 1e-11  # a column of slopes that keeps less of its length than this is a combination of the others
FIRST_GUESSES = (0.0, 1.0, 0.1, -1.0)  # for every name at once: the best of them begins the search for a start
ABOVE_FLOOR = 0.35  # in a noise's logarithm: a scatter is then as large as the error bars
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
        formula = cls(tree, names, np.zeros(size), np.eye(size), supports, _is_linear(tree) and not is_bounded)
        if not names:
            return formula
        judged = replace(formula, tree=node("log", tree)) if in_logs else formula
        if not judged.is_linear or in_logs:
            start = _nearest(judged, columns, _above_floor(judged, columns, wanted) if in_logs else wanted)
            start = np.array([value if entry.start is None else entry.start for value, entry in zip(start, own)])
            judged = replace(judged, start=start.clip(*supports), is_linear=False)
        slopes = judged.slopes(np.zeros(size), columns, len(wanted))
        if not np.isfinite(slopes).all():
            raise InputError(f"is undefined at its start; give {', '.join(names)} a `start` under `variables`")
        upper = np.asarray(np.linalg.qr(np.vstack([slopes, np.zeros((size, size))]), mode="r"))
        lengths = np.linalg.norm(slopes, axis=0)
        if (is_lost := ~(abs(upper.diagonal()) > DEPENDENT * lengths)).any():
            advice = (
                "its term is 0 or repeats the others; remove it"
                if _is_linear(tree)
                else "remove it, or give it a `start`"
            )
            raise InputError(f"these rows do not determine {names[is_lost.argmax()]}: {advice}")
        axes = unit * np.sqrt(len(wanted)) * (np.diag(1 / lengths) if is_bounded else np.linalg.inv(upper))
        start = judged.start
        if judged.is_linear:
            start = axes @ np.linalg.lstsq(slopes @ axes, wanted - formula(np.zeros(size), columns, len(wanted)))[0]
        bounds, even = (supports - start) / abs(axes.diagonal()), formula._even_names(start, columns, len(wanted))
        return replace(formula, start=start, axes=axes, bounds=bounds, even=even)

    def _even_names(self, near: Array, columns: Columns, rows: int) -> tuple[str, ...]:
        flipped = np.where(near, near, 1) * (1 - 2 * np.eye(len(near) + 1, len(near)))  # the last has no sign changed
        *others, here = self._on_rows(flipped, columns, rows)
        return tuple(name for name, other in zip(self.names, others) if (other == here).all())

    @property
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
            program = Program(self.tree, self.names, {name: columns[name] for name in self.columns})
            values = program.on_rows(self.values(coordinates))
        return np.broadcast_to(values, (len(coordinates), rows))


def _is_linear(tree: Node) -> bool:
    holding = [arg for arg in tree.args if arg.names]
    return not holding or (
        (tree.op in ("add", "neg") or (tree.op == "mul" and len(holding) == 1)) and all(map(_is_linear, holding))
    )


def _above_floor(logarithm: RowFormula, columns: Columns, wanted: Array) -> Array:
    """Error bars set a floor to a noise, and there a scatter that is added to them has no slope. So start above it."""
    lowest = logarithm(_nearest(logarithm, columns, wanted - ABOVE_FLOOR), columns, len(wanted))
    return wanted + np.fmax(0, np.mean(lowest + ABOVE_FLOOR - wanted))


def _nearest(formula: RowFormula, columns: Columns, wanted: Array) -> Array:
    some = slice(None, None, 1 + len(wanted) // START_ROWS)
    columns, wanted = {name: values[some] for name, values in columns.items()}, wanted[some]

    def misses(values: Array) -> Array:
        differences: Array = formula(values, columns, len(wanted)) - wanted
        return differences

    guesses = [np.full(len(formula.names), guess).clip(*formula.bounds) for guess in FIRST_GUESSES]
    guesses = [guess for guess in guesses if np.isfinite(misses(guess) @ misses(guess))]
    found = [least_squares(misses, guess, bounds=formula.bounds, x_scale="jac") for guess in guesses]
    return np.asarray(min(found, key=lambda fit: fit.cost).x if found else np.ones(len(formula.names)))
