"""The data that a kernel is fitted to."""

from dataclasses import dataclass, replace

import numpy as np

from prmlfig.config.schema import KernelConfig, Regression
from prmlfig.data.binding import Binder, with_pi
from prmlfig.data.columns import Data, load_data
from prmlfig.data.table import Table, first_true
from prmlfig.errors import InputError, abridged, blaming, counted
from prmlfig.formula.graph import Node, columns_in
from prmlfig.formula.parse import parse
from prmlfig.formula.program import Program
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import data_range


@dataclass(frozen=True)
class Observations:
    x: Array  # a column for each input
    y: Array  # for two classes, 0 or 1
    prior_mean: Array  # at x
    classes: tuple[str, str] | None  # what 0 and 1 stand for
    row_numbers: Array

    def __len__(self) -> int:
        return len(self.y)

    @property
    def residuals(self) -> Array:
        return np.asarray(self.y - self.prior_mean)

    def take(self, rows: Array) -> Observations:
        return replace(
            self, x=self.x[rows], y=self.y[rows], prior_mean=self.prior_mean[rows], row_numbers=self.row_numbers[rows]
        )


@dataclass(frozen=True)
class Dataset:
    data: Data
    settings: Regression  # with x and y named
    observations: Observations
    mean: Node  # the prior mean, in the inputs' columns
    spans: list[tuple[float, float]]

    @property
    def headings(self) -> list[str]:
        """Of each input, and then of y."""
        columns, names = self.data.table.columns, [*(self.settings.x or []), self.settings.y or ""]
        return [columns[name].heading if name in columns else name for name in names]

    def mean_at(self, x: Array) -> Array:
        columns = dict(zip(self.settings.x or [], x.reshape(len(x), -1).T))
        return np.asarray(Program(self.mean, [], columns).on_rows(np.empty((1, 0)))[0])


def load_dataset(config: KernelConfig, inputs: int) -> Dataset | None:
    settings = config.predict or Regression()
    with blaming("predict", "mean"):
        mean = parse(settings.mean)
    with blaming("predict", "y"):
        named = set(parse(settings.y).tree.names if settings.y else ())
    chosen: list[str] = []

    def first_unnamed(leading: list[str]) -> list[str]:
        """By default the inputs come first, and y after them."""
        spare = [name for name in leading if name not in {*named, *(settings.x or [])}]
        wanted = (0 if settings.x else inputs) + (0 if settings.y else 1)
        if len(spare) < wanted:
            raise InputError(
                f"needs {inputs + 1} columns: {'x, then y' if inputs == 1 else 'x1 and x2, then y'}", ("data",)
            )
        chosen.extend(spare[:wanted] if not settings.x else spare[-1:][:wanted])
        return chosen

    constants = with_pi({})
    data = load_data(
        config, {*named, *(settings.x or []), *mean.tree.names} - constants.keys(), constants, inputs + 1, first_unnamed
    )
    if data is None:
        if config.predict:
            raise InputError("needs `data`", ("predict",))
        return None
    table, names = data.table, settings.x or chosen[:inputs]
    settings = settings.model_copy(update={"x": names, "y": settings.y or chosen[-1]})
    table.require_columns(names, "predict", "x")
    if len(names) != inputs:
        how = "x1, x2, x1' and x2'" if len(names) == 2 else "x and x'"
        raise InputError(
            f"names {counted(len(names), 'input')}, so it takes a kernel that is a formula in {how}", ("predict", "x")
        )
    binder = Binder(constants, {}, table)
    with blaming("predict", "y"):
        y, classes = _targets(settings, table, binder)
    with blaming("predict", "mean"):
        tree = binder.of_columns(mean)
        if others := set(columns_in(tree)) - set(names):
            raise InputError(f"may depend on the inputs, or on means; not on {min(others)} row by row")
    if classes and settings.noise is not None:
        raise InputError("two classes have no noise", ("predict", "noise"))
    x, whole = (
        np.column_stack([table.numbers(name) for name in names]),
        (table.whole if config.rows is not None else None) or table,
    )
    spans = [data_range(values[np.isfinite(values)]) for values in (whole.columns[name].values for name in names)]
    observations = Observations(x, y, np.broadcast_to(binder.on_rows(tree), len(y)), classes, table.row_numbers)
    if (row := first_true(~(np.abs(np.column_stack([x, y, observations.prior_mean])).max(axis=1) < 1e100))) is not None:
        raise table.error(row, table.columns, "the input, y or the prior mean is undefined here, or beyond 1e100")
    return Dataset(data, settings, observations, tree, spans)


def _targets(settings: Regression, table: Table, binder: Binder) -> tuple[Array, tuple[str, str] | None]:
    """Two classes may be 0 and 1, −1 and 1, or two words; the later in order is the one whose probability is given."""
    name, whole = settings.y or "", table.whole or table
    if (
        name in table.columns
        and settings.likelihood != "gaussian"
        and not np.isfinite(whole.columns[name].values).any()
    ):
        words = sorted(set(table.text(name)), key=str.casefold)
        words = (
            words
            if len(words) == 2
            else sorted(set(whole.text(name)[~whole.columns[name].is_missing]), key=str.casefold)
        )
        if len(words) != 2:
            raise InputError(f"y must be numbers, or two classes; {name} holds {abridged(words, 5)}")
        return np.asarray(table.text(name) == words[1], dtype=float), (words[0], words[1])
    y = (
        table.numbers(name)
        if name in table.columns
        else np.broadcast_to(binder.on_rows(binder.of_columns(parse(name))), len(table))
    )
    if settings.likelihood != "bernoulli":
        return y, None
    low = -1 if (y == -1).any() else 0
    if (row := first_true((y != low) & (y != 1))) is not None:
        raise table.error(
            row,
            table.columns.keys() & parse(name).tree.names,
            f"two classes are 0 and 1, -1 and 1, or two words; got {y[row]:g}",
        )
    return np.asarray(y == 1, dtype=float), ("−1" if low else "0", "1")
