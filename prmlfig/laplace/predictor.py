"""The curve that a config's `predict` asks for, as a function of the variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from prmlfig import limits
from prmlfig.config.schema import Predict
from prmlfig.data.binding import Binder
from prmlfig.errors import InputError, abridged, blaming, counted, suggestion
from prmlfig.formula.graph import Node, add, columns_in, postorder, symbol
from prmlfig.formula.parse import Formula, parse
from prmlfig.formula.program import Program
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import MARGIN, Points, data_range

CURVE_POINTS, MAP_POINTS = 151, 61


@dataclass(frozen=True)
class Curve:
    """On the grid, for one level of the index."""

    level: str
    value: Program
    noise: Program | None


@dataclass(frozen=True)
class Predictor:
    inputs: list[str]
    axes: list[Array]
    curves: list[Curve]
    points: Points
    held: list[str]  # the other columns, which are held at their means
    headings: dict[str, str]
    is_logarithmic: bool  # the one input spans many decades, as doses do


def parse_predict(settings: Predict | None) -> dict[str, Formula]:
    formulas = {}
    for key in ("formula", "y", "noise") if settings else ():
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
    trees = {key: _bound(binder, key, formula, [] if key == "y" else names) for key, formula in formulas.items()}
    both = add(*(tree for key, tree in trees.items() if key != "y"))
    columns = binder.columns(both)
    inputs = settings.x or [name for name in columns_in(trees["formula"]) if name in table.columns]
    with blaming("predict", "x"):
        if not 1 <= len(set(inputs)) == len(inputs) <= 2:
            raise InputError(
                f"name one or two columns to draw against; the formula has {abridged(inputs, 8) or 'none'}"
            )
        table.require_columns(inputs)
    x = np.column_stack([table.numbers(name) for name in inputs])
    whole = table if len(table) > 1 else table.whole or table
    seen = [values[np.isfinite(values)] for values in (whole.columns[name].values for name in inputs)]
    is_logarithmic = len(inputs) == 1 and _spans_decades(seen[0]) and (not settings.range or settings.range[0][0] > 0)
    axes = _axes(seen, settings.range, is_logarithmic)
    grid = dict(zip(inputs, (part.ravel() for part in np.meshgrid(*axes, indexing="ij"))))

    indices = [name for name in columns if name in binder.index_columns]
    held = [name for name in columns_in(both) if name not in [*inputs, *indices]]
    combinations, group = np.unique(
        np.column_stack([np.zeros(len(table), int), *(columns[name] for name in indices)]), axis=0, return_inverse=True
    )
    most = limits.PREDICTED_LEVELS if len(inputs) == 1 else 1
    limits.require(
        len(combinations), most, f"the number of curves in {counted(len(inputs), 'input')}, one a level,", "predict"
    )
    curves = []
    for codes in combinations[:, 1:] if indices else np.empty((1, 0), int):
        fixed = {name: columns[name].mean() for name in held} | dict(zip(indices, codes))
        on_grid = grid | {name: np.full(len(grid[inputs[0]]), value) for name, value in fixed.items()}
        levels = {
            binder.index_columns[name][1]: binder.levels[binder.index_columns[name][0]][code]
            for name, code in zip(indices, codes)
        }
        noise = Program(trees["noise"], names, on_grid) if "noise" in trees else None
        curves.append(Curve(", ".join(levels.values()), Program(trees["formula"], names, on_grid), noise))
    y = np.broadcast_to(binder.on_rows(trees["y"]), len(table)) if "y" in trees else None
    held = list(dict.fromkeys(name.partition("=")[0] for name in held))
    headings = {name: column.heading for name, column in table.columns.items()}
    return Predictor(inputs, axes, curves, Points(x, y, group.ravel()), held, headings, is_logarithmic)


def _spans_decades(x: Array) -> bool:
    """Whether a linear axis would crowd half of the rows into a fiftieth of its length."""
    return bool(len(x) and x.min() > 0 and x.max() > 50 * np.median(x))


def _axes(inputs: Sequence[Array], given: Sequence[tuple[float, float]] | None, is_logarithmic: bool) -> list[Array]:
    if is_logarithmic:
        logs = np.log(inputs[0])
        low, high = given[0] if given else np.exp([logs.min(), logs.max()] + np.ptp(logs) * MARGIN * np.array([-1, 1]))
        return [np.geomspace(low, high, CURVE_POINTS)]
    spans = list(given or [data_range(values) for values in inputs]) * 2
    return [np.linspace(*span, CURVE_POINTS if len(inputs) == 1 else MAP_POINTS) for span in spans[: len(inputs)]]


def _bound(binder: Binder, key: str, formula: Formula, variables: Sequence[str]) -> Node:
    with blaming("predict", key):
        tree = binder.bind(formula)
        binder.require_indexed(tree, formula)
        if name := min(tree.names - set(variables), default=""):
            what = "a column or a variable of the density" if variables else "a column"
            formula.fail(f"'{name}' is not {what}{suggestion(name, variables) if variables else ''}", symbol(name))
        if any(here.op == "sum" for here in postorder(tree)):
            raise InputError("this is worked out row by row, so it cannot sum over the rows")
    return tree
