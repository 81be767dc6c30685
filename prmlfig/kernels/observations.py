"""The data that a kernel is fitted to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from prmlfig.config.schema import KernelConfig, Regression
from prmlfig.data.binding import Binder, with_pi
from prmlfig.data.columns import Data, load_data
from prmlfig.data.table import Table, first_true
from prmlfig.errors import InputError, abridged, blaming, counted, quoted
from prmlfig.formula.graph import Node, columns_in, node, number, postorder, substitute, symbol
from prmlfig.formula.parse import Formula, parse
from prmlfig.kernels.columns import with_dated_inputs
from prmlfig.kernels.likelihoods import LIKELIHOODS, Discrete, Likelihood
from prmlfig.kernels.priors import input_names
from prmlfig.kernels.row_formulas import RowFormula
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import data_range

LARGEST = 1e100  # so that sums of squares cannot overflow
USUAL_NOISE = 0.3  # of y's spread, for a noise formula to start from
NEAR_NAME = 0.8  # how like a column's heading a name to fit must be, to be taken for a slip


@dataclass(frozen=True)
class Observations:
    x: Array  # a column for each input
    y: Array  # for two classes, 0 or 1
    columns: Mapping[str, Array]  # those that the mean and the noise use
    likelihood: Likelihood
    classes: tuple[str, str] | None  # what 0 and 1 stand for
    row_numbers: Array
    residuals: Array  # roughly, the latent function less the prior mean

    def __len__(self) -> int:
        return len(self.y)

    @property
    def is_discrete(self) -> bool:
        return isinstance(self.likelihood, Discrete)

    def take(self, rows: Array) -> Observations:
        arrays = {name: getattr(self, name)[rows] for name in ("x", "y", "row_numbers", "residuals")}
        return replace(self, columns={name: values[rows] for name, values in self.columns.items()}, **arrays)


@dataclass(frozen=True)
class Dataset:
    data: Data
    settings: Regression  # with x and y named
    observations: Observations
    mean: RowFormula
    noise: RowFormula | None  # None if it is fitted as one number, or if there is none
    spans: list[tuple[float, float]]
    truth: RowFormula | None  # in the one input, with nothing to fit

    @property
    def headings(self) -> list[str]:
        """Of each input, and then of y."""
        columns, names = self.data.table.columns, [*(self.settings.x or []), self.settings.y or ""]
        return [columns[name].heading if name in columns else name for name in names]

    @property
    def sources(self) -> list[str]:
        """The user's columns that the mean and the noise are made from."""
        return [*self.sources_of(formula) for formula in (self.mean, self.noise) if formula]

    @staticmethod
    def sources_of(formula: RowFormula) -> list[str]:
        return list(dict.fromkeys(name.partition("=")[0] for name in formula.columns))

    @property
    def held(self) -> list[str]:
        """The mean's columns that are no inputs. A curve holds them at their means."""
        return [name for name in self.sources_of(self.mean) if name not in (self.settings.x or [])]

    @property
    def has_varying_mean(self) -> bool:
        """Along the inputs."""
        return len(self.sources_of(self.mean)) > len(self.held)

    @property
    def has_noisy_rows(self) -> bool:
        """Whether it is a regression with rows, none of which is exact."""
        data, noise = self.observations, self.noise
        is_noisy = not noise or bool(noise(np.zeros(len(noise.names)), data.columns, len(data)).all())
        return len(data) > 0 and not data.is_discrete and is_noisy

    def columns_at(self, x: Array) -> dict[str, Array]:
        """For a curve over the inputs."""
        columns = {
            name: np.full(len(x), self.observations.columns[name].mean())
            for name in self.mean.columns
            if name.partition("=")[0] in self.held
        }
        return columns | dict(zip(self.settings.x or [], x.reshape(len(x), -1).T))

    def truth_at(self, x: Array) -> Array | None:
        return self.truth(np.empty(0), self.columns_at(x), len(x)) if self.truth else None

    def columns_on(self, table: Table) -> dict[str, Array]:
        """Those that `table` has. A name such as g=A is 1 on the rows where g is A."""
        parts = [name.partition("=") for name in self.observations.columns]
        return {
            source + mark + level: 1.0 * (table.text(source) == level) if mark else table.numbers(source)
            for source, mark, level in parts
            if source in table.columns
        }

    def with_fitted_mean(self, config: KernelConfig) -> Dataset:
        return _with_mean(self, symbol("mean"), config)


def load_dataset(config: KernelConfig, inputs: int) -> Dataset | None:
    settings = config.predict or Regression()
    formulas: dict[str, Formula] = {}
    for key in ("y", "mean", "noise", "truth"):
        with blaming("predict", key):
            formulas |= {} if (text := getattr(settings, key)) is None else {key: parse(str(text))}
    named = set(formulas["y"].tree.names if "y" in formulas else ())
    mentioned = {*formula.tree.names for formula in formulas.values()}
    noisy = formulas["noise"].tree.names if "noise" in formulas else set()
    chosen: list[str] = []

    def first_unnamed(leading: list[str]) -> list[str]:
        """By default the inputs come first, and y after them."""
        spare = [name for name in leading if name not in {*named, *(settings.x or [])}]
        wanted = (0 if settings.x else inputs) + (0 if settings.y else 1)
        if len(spare) < wanted:
            order = "x, then y" if inputs == 1 else f"{', '.join(input_names(inputs))}, then y"
            raise InputError(f"needs {inputs + 1} columns: {order}", ("data",))
        spare = [name for name in spare if name not in noisy] if settings.x and set(spare) - noisy else spare
        chosen.extend(spare[:wanted] if not settings.x else spare[-1:][:wanted])
        return chosen

    constants = with_pi({})
    data = load_data(config, {*mentioned, *(settings.x or [])} - constants.keys(), constants, inputs + 1, first_unnamed)
    if data is None:
        if config.predict:
            raise InputError("needs `data`", ("predict",))
        return None
    table, names = data.table, settings.x or chosen[:inputs]
    settings = settings.model_copy(update={"x": names, "y": settings.y or chosen[-1]})
    table.require_columns(names, "predict", "x")
    if twice := next((name for name in names if names.count(name) > 1), ""):
        raise InputError(f"names '{twice}' twice", ("predict", "x"))
    if len(names) != inputs:
        how = "x and x'" if len(names) == 1 else f"{', '.join(input_names(len(names)))} and x1', x2' and so on"
        raise InputError(
            f"names {counted(len(names), 'input')}, so it takes a kernel that is a formula in {how}", ("predict", "x")
        )
    data = with_dated_inputs(data, names, config)
    table = data.table
    binder = Binder(constants, {}, table)
    with blaming("predict", "y"):
        y, classes = _targets(settings, table, binder, may_be_binary=not config.defaults)
    likelihood = LIKELIHOODS["bernoulli" if classes else settings.likelihood or "gaussian"]
    if isinstance(likelihood, Discrete) and settings.noise is not None:
        reason = "counts have no noise" if not classes else "two classes have no noise"
        advice = "" if settings.likelihood else "; if y is a quantity, set `likelihood: gaussian`"
        raise InputError(reason + advice, ("predict", "noise"))
    trees = {key: _bound(key, formulas[key], binder, names, config) for key in ("mean", "noise") if key in formulas}
    if "mean" in trees and settings.y in columns_in(trees["mean"]):
        raise InputError(f"cannot depend on y itself; for its average, write mean({settings.y})", ("predict", "mean"))
    columns = {
        name: values for tree in trees.values() if columns_in(tree) for name, values in binder.columns(tree).items()
    }
    x = np.column_stack([table.numbers(name) for name in names])
    if (row := first_true(~(np.abs(np.column_stack([x, y])).max(axis=1) < LARGEST))) is not None:
        raise table.error(row, table.columns, "the input or y is undefined here, or beyond 1e100")
    whole = (table.whole if config.rows is not None else None) or table
    spans = [data_range(values[np.isfinite(values)]) for values in (whole.columns[name].values for name in names)]
    observations = Observations(x, y, columns, likelihood, classes, table.row_numbers, y)
    none = RowFormula.fitted_to(number(0), {}, y, 1, {})
    truth = _truth(formulas["truth"], binder, names) if "truth" in formulas else None
    dataset = Dataset(data, settings, observations, none, None, spans, truth)
    dataset = _with_mean(dataset, trees.get("mean", none.tree), config)
    return _with_noise(dataset, trees["noise"], config) if "noise" in trees else dataset


def _bound(key: str, formula: Formula, binder: Binder, inputs: list[str], config: KernelConfig) -> Node:
    """What is no column is fitted; but x, or x1, x2 and so on, are the inputs."""
    assert binder.table is not None
    with blaming("predict", key):
        if unfit := next((here for here in postorder(formula.tree) if here.op in ("index", "sum")), None):
            formula.fail("this is worked out row by row, with no index or sum", unfit)
        aliases = {alias: node("column", name=name) for alias, name in zip(input_names(len(inputs)), inputs)}
        tree = substitute(binder.bind(formula), aliases)
        for name in sorted(tree.names - config.variables.keys()):
            near = get_close_matches(name, binder.table.headings, 1, NEAR_NAME)
            if near or (tree.op == "name" and key == "noise"):
                meant = f"; did you mean {quoted(near[0])}?" if near else "."
                formula.fail(f"'{name}' is no column{meant} To fit it, list it under `variables`", symbol(name))
    return tree


def _truth(formula: Formula, binder: Binder, inputs: list[str]) -> RowFormula:
    with blaming("predict", "truth"):
        if len(inputs) > 1:
            raise InputError("is a curve, so it needs one input")
        tree = substitute(binder.bind(formula), {"x": node("column", name=inputs[0])})
        if other := min({*tree.names, *columns_in(tree)} - {inputs[0]}, default=""):
            formula.fail(f"'{other}' is not the input; write the curve in {inputs[0]} alone", symbol(other))
        if any(here.op == "sum" for here in postorder(tree)):
            raise InputError("this is worked out point by point, so it cannot sum over the rows")
    return RowFormula.fitted_to(tree, {}, np.empty(0), 1, {})


def _with_mean(dataset: Dataset, tree: Node, config: KernelConfig) -> Dataset:
    data = dataset.observations
    guess = data.likelihood.guess(data.y)
    unit = 1.0 if data.is_discrete or not len(data) else float(guess.std()) or 1.0
    with blaming("predict", "mean"):
        mean = RowFormula.fitted_to(tree, data.columns, guess, unit, config.variables)
    values = mean(np.zeros(len(mean.names)), data.columns, len(data))
    if (row := first_true(~(np.abs(values) < LARGEST))) is not None:
        raise dataset.data.table.error(
            row, dataset.sources_of(mean), "the prior mean is undefined here, or beyond 1e100"
        )
    return replace(dataset, mean=mean, observations=replace(data, residuals=guess - values))


def _with_noise(dataset: Dataset, tree: Node, config: KernelConfig) -> Dataset:
    data = dataset.observations
    wanted = np.full(len(data), np.log(USUAL_NOISE * (data.residuals.std() or 1)) if len(data) else 0)
    with blaming("predict", "noise"):
        noise = RowFormula.fitted_to(tree, data.columns, wanted, 1, config.variables, in_logs=True)
        values = noise(np.zeros(len(noise.names)), data.columns, len(data))
        if (row := first_true(~((values >= 0) & (values < LARGEST)))) is not None:
            reason = f"a noise's sd must be zero or more; got {values[row]:g}"
            raise (
                dataset.data.table.error(row, dataset.sources_of(noise), reason)
                if noise.columns
                else InputError(reason)
            )
    return replace(dataset, noise=noise)


def targets_like(dataset: Dataset, table: Table, binder: Binder) -> Array:
    """y on other rows, with the same classes."""
    data, name = dataset.observations, dataset.settings.y or ""
    if not (data.classes and name in table.columns and table.columns[name].has_words):
        return _targets(dataset.settings.model_copy(update={"likelihood": data.likelihood.name}), table, binder)[0]
    if (row := first_true(~np.isin(table.text(name), data.classes))) is not None:
        raise table.error(row, [name], f"the classes are {' and '.join(data.classes)}")
    return np.asarray(table.text(name) == data.classes[1], dtype=float)


def _targets(
    settings: Regression, table: Table, binder: Binder, may_be_binary: bool = True
) -> tuple[Array, tuple[str, str] | None]:
    """Two classes may be 0 and 1, −1 and 1, or two words; the later in order is the one whose probability is given."""
    name, whole = settings.y or "", table.whole or table
    if (
        name in table.columns
        and settings.likelihood in (None, "bernoulli")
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
    if settings.likelihood == "poisson" and (row := first_true((y < 0) | (y != np.rint(y)))) is not None:
        reason = f"a count is a whole number, zero or more; got {y[row]:g}"
        raise table.error(row, table.columns.keys() & parse(name).tree.names, reason)
    seen = whole.columns[name].values if name in table.columns else y  # so that `rows` cannot change the likelihood
    is_binary = may_be_binary and settings.likelihood is None and set(np.unique(seen[np.isfinite(seen)])) == {0, 1}
    if settings.likelihood != "bernoulli" and not is_binary:
        return y, None
    low = -1 if (y == -1).any() else 0
    if (row := first_true((y != low) & (y != 1))) is not None:
        raise table.error(
            row,
            table.columns.keys() & parse(name).tree.names,
            f"two classes are 0 and 1, -1 and 1, or two words; got {y[row]:g}",
        )
    return np.asarray(y == 1, dtype=float), ("−1" if low else "0", "1")
