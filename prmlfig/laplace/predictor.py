"""The curve that a config's `predict` asks for, as a function of the variables."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from prmlfig import limits
from prmlfig.config.schema import Predict
from prmlfig.data.binding import ROW, Binder
from prmlfig.data.table import Table
from prmlfig.errors import InputError, abridged, blaming, suggestion
from prmlfig.formula.graph import Node, add, columns_in, node, postorder, rewrite, symbol
from prmlfig.formula.parse import Formula, parse
from prmlfig.formula.program import Program
from prmlfig.formula.rows import takes_in
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import MARGIN, Points, data_range

CURVE_POINTS, MAP_POINTS = 151, 61

type Factor = tuple[list[str], Array]  # its levels, and each row's place among them


@dataclass(frozen=True)
class Curve:
    """On the grid, for one level of each factor."""

    level: str
    value: Program
    noise: Program | None
    truth: Array | None


@dataclass(frozen=True)
class Typical:
    """A latent variable's level, as one index picks it. A curve takes a typical value for it."""

    owner: str
    index: str
    factor: Factor


@dataclass(frozen=True)
class Predictor:
    inputs: list[str]
    axes: list[Array]
    ticks: list[str]  # if the input is a factor: its levels, which stand at 0, 1, 2, …
    factors: list[str]  # those that tell the curves apart
    curves: list[Curve]
    points: Points
    held: list[str]  # the other columns, which are held at their means
    held_levels: dict[str, str]  # the factors that would make too many curves, each with its commonest level
    headings: dict[str, str]
    dated: list[bool]  # for each input, whether its axis is one of dates
    is_logarithmic: bool  # the one input spans many decades, as doses do
    # After the variables, the curves take these latent levels, and then a value for each that is typical.
    levels: list[str]
    typical: list[Typical]

    @property
    def x(self) -> Array | list[str]:
        """The first input's values: for a factor, its levels, as numbers if they all are written as such."""
        if not self.ticks:
            return self.axes[0]
        is_numeric = all(re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?", level) for level in self.ticks)
        return np.array(self.ticks, dtype=float) if is_numeric else self.ticks


def parse_predict(settings: Predict | None) -> dict[str, Formula]:
    formulas = {}
    for key in ("formula", "y", "noise", "truth") if settings else ():
        if (text := getattr(settings, key)) is not None:
            with blaming("predict", key):
                formulas[key] = parse(text)
    return formulas


def build_predictor(
    settings: Predict, formulas: Mapping[str, Formula], binder: Binder, names: Sequence[str]
) -> Predictor:
    table = binder.table
    if table is None:
        raise InputError("needs `data`, whose columns it is drawn against", ("predict",))
    trees = {
        key: _bound(binder, key, formula, [] if key in ("y", "truth") else names) for key, formula in formulas.items()
    }
    both = add(*(tree for key, tree in trees.items() if key != "y"))
    inputs, ranges = _inputs(settings, trees["formula"], binder, _factors(both, binder))
    if "truth" in trees and len(inputs) > 1:
        raise InputError("is a curve, so it needs one input", ("predict", "truth"))
    meanings, typical = _latent_meanings(both, binder, inputs[0])
    trees = {key: rewrite(tree, lambda here: meanings.get(here, here)) for key, tree in trees.items()}
    both = add(*(tree for key, tree in trees.items() if key != "y"))
    picked = sorted(both.names - {*names, *typical})
    names, columns = [*names, *picked, *typical], binder.columns(both)
    factors = {name: binder.levels_of(name) for name in _factors(both, binder)}
    ticks, places = factors.pop(inputs[0], ([], None))
    if places is None:
        x = np.column_stack([table.numbers(name) for name in inputs])
        axes, is_logarithmic = _axes(table, inputs, ranges)
        grid = dict(zip(inputs, (part.ravel() for part in np.meshgrid(*axes, indexing="ij"))))
    else:
        limits.require(len(ticks), limits.PREDICTED_LEVELS, f"the number of levels of {inputs[0]}", "predict", "x")
        x, axes, is_logarithmic = places[:, None], [np.arange(len(ticks), dtype=float)], False
        rows = np.unique(places, return_index=True)[1]
        grid = {name: values[rows] for name, values in columns.items() if binder.source(name) == inputs[0]}
    if (factors or places is not None) and not len(table):
        raise InputError("needs at least one row, to know the levels that it is drawn for", ("predict",))

    held_rows = _commonest(factors, limits.PREDICTED_LEVELS if len(inputs) == 1 else 1)
    drawn = {name: factor for name, factor in factors.items() if name not in held_rows}
    firsts, group = _combinations(drawn) if drawn else (np.zeros(1, int), np.zeros(len(table), int))
    others = [name for name in columns_in(both) if name not in grid]
    held = [name for name in others if binder.source(name) not in factors]
    size, curves = math.prod(map(len, axes)), []
    for row in firsts:
        values = {
            name: columns[name].mean() if name in held else columns[name][held_rows.get(binder.source(name), row)]
            for name in others
        }
        on_grid = grid | {name: np.full(size, value) for name, value in values.items()}
        noise = Program(trees["noise"], names, on_grid) if "noise" in trees else None
        truth = Program(trees["truth"], [], on_grid).on_rows(np.empty((1, 0)))[0] if "truth" in trees else None
        level = ", ".join(levels[codes[row]] for levels, codes in drawn.values())
        curves.append(Curve(level, Program(trees["formula"], names, on_grid), noise, truth))
    y = np.broadcast_to(binder.on_rows(trees["y"]), len(table)) if "y" in trees else None
    held_levels = {name: factors[name][0][factors[name][1][row]] for name, row in held_rows.items()}
    points = Points(x, y, group)
    headings = {ROW: ROW} | {name: column.heading for name, column in table.columns.items()}
    return Predictor(
        inputs,
        axes,
        ticks,
        list(drawn),
        curves,
        points,
        held,
        held_levels,
        headings,
        [places is None and table.columns[name].is_dates for name in inputs],
        is_logarithmic,
        picked,
        list(typical.values()),
    )


def _latent_meanings(tree: Node, binder: Binder, axis: str) -> tuple[dict[Node, Node], dict[str, Typical]]:
    """An indexed latent variable becomes one variable, for a typical level; or one a level, if they are the `axis`."""
    meanings, typical = {}, {}
    for take in takes_in(tree):
        owner, index = binder.index_columns[take.args[0].name]
        if index == axis:
            levels = binder.levels[owner]
            limits.require(len(levels), limits.PREDICTED_LEVELS, f"the number of levels of {axis}", "predict", "x")
            meanings[take] = node("gather", take.args[0], *(binder.at_level(take, level) for level in levels))
        else:
            meanings[take] = symbol(name := f"typical {take.args[0].name}")
            typical[name] = Typical(owner, index, binder.levels_of(index))
    return meanings, typical


def _factors(tree: Node, binder: Binder) -> list[str]:
    """The columns that are an index, or are used only with == and !=. No value between their levels means anything."""
    numeric = {
        *(arg.name for arg in here.args if arg.op == "column")
        for here in postorder(node("neg", tree))  # so that a bare column too is an argument
        if here.op not in ("==", "!=")
    }
    return list(
        dict.fromkeys(
            binder.source(name) for name in columns_in(tree) if binder.source(name) != name or name not in numeric
        )
    )


def _inputs(
    settings: Predict, curve: Node, binder: Binder, factors: Collection[str]
) -> tuple[list[str], list[tuple[float, float]]]:
    """One or two columns of numbers; or if there is none, one factor. With them, any ranges that are given."""
    assert binder.table is not None
    named = settings.x or list(dict.fromkeys(map(binder.source, columns_in(curve))))
    numeric = [name for name in named if name not in factors]
    inputs = numeric or named[:1]
    with blaming("predict", "x"):
        if not 1 <= len(inputs) <= 2 or len(set(named)) < len(named):
            raise InputError(
                f"name one or two columns to draw against; the formula has {abridged(inputs, 8) or 'none'}"
            )
        binder.table.require_columns(numeric)
    ranges = settings.range or []
    if len(ranges) == len(named):
        return inputs, [span for name, span in zip(named, ranges) if name in numeric]
    if len(ranges) > len(inputs):
        raise InputError(f"gives two ranges, but there is one input, {inputs[0]}", ("predict", "range"))
    return inputs, ranges


def _combinations(factors: Mapping[str, Factor]) -> tuple[Array, Array]:
    """The first row of each combination of levels that occurs, and each row's combination."""
    codes = np.column_stack([codes for _, codes in factors.values()])
    _, firsts, group = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    return firsts, group.ravel()


def _commonest(factors: Mapping[str, Factor], most: int) -> dict[str, int]:
    """Hold factors, the largest first, until `most` curves will do. Each gets a row that has its commonest level."""
    drawn, held = dict(factors), {}
    while drawn and len(_combinations(drawn)[0]) > most:
        name = max(drawn, key=lambda name: len(drawn[name][0]))
        _, codes = drawn.pop(name)
        held[name] = int(np.argmax(codes == np.bincount(codes).argmax()))
    return held


def _spans_decades(x: Array) -> bool:
    """Whether a linear axis would crowd half of the rows into a fiftieth of its length."""
    return bool(len(x) and x.min() > 0 and x.max() > 50 * np.median(x))


def _axes(table: Table, inputs: Sequence[str], given: Sequence[tuple[float, float]] | None) -> tuple[list[Array], bool]:
    """The grid along each column of numbers, and whether it is logarithmic."""
    whole = table if len(table) > 1 else table.whole or table
    seen = [values[np.isfinite(values)] for values in (whole.columns[name].values for name in inputs)]
    may_be_logarithmic = len(inputs) == 1 and not table.columns[inputs[0]].is_dates
    if may_be_logarithmic and _spans_decades(seen[0]) and (not given or given[0][0] > 0):
        logs = np.log(seen[0])
        low, high = given[0] if given else np.exp([logs.min(), logs.max()] + np.ptp(logs) * MARGIN * np.array([-1, 1]))
        return [np.geomspace(low, high, CURVE_POINTS)], True
    spans = list(given or [data_range(values) for values in seen]) * 2
    count = CURVE_POINTS if len(inputs) == 1 else MAP_POINTS
    return [np.linspace(*span, count) for span in spans[: len(inputs)]], False


def _bound(binder: Binder, key: str, formula: Formula, variables: Sequence[str]) -> Node:
    with blaming("predict", key):
        tree = binder.bind(formula)
        binder.require_indexed(tree, formula)
        latent = {name for name in tree.names if variables and name.partition("[")[0] in binder.latent}
        if name := min(tree.names - {*variables, *latent}, default=""):
            what = "a column or a variable of the density" if variables else "a column"
            formula.fail(f"'{name}' is not {what}{suggestion(name, variables) if variables else ''}", symbol(name))
        if any(here.op == "sum" for here in postorder(tree)):
            raise InputError("this is worked out row by row, so it cannot sum over the rows")
    return tree
