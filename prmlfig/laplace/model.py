"""From a Laplace config to its target: bind the formula's names to constants, columns and variables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from prmlfig import limits
from prmlfig.config import schema
from prmlfig.config.schema import LaplaceConfig
from prmlfig.data.columns import columns_of
from prmlfig.errors import InputError, blaming
from prmlfig.formula.graph import Node, add, node, number, postorder, substitute, symbol
from prmlfig.formula.lower import PI
from prmlfig.formula.parse import Formula, parse
from prmlfig.formula.program import Program
from prmlfig.laplace.hints import read_hints
from prmlfig.laplace.optimize import Optimizer
from prmlfig.laplace.target import Target, Variable
from prmlfig.laplace.transforms import TRANSFORMS, Transform


@dataclass(frozen=True)
class Model:
    config: LaplaceConfig  # with every variable listed in order, and the columns that are used inline
    formula: Formula
    target: Target

    @property
    def optimizer(self) -> Optimizer:
        return Optimizer(**self.config.optimizer.model_dump())


def build_model(config: LaplaceConfig, start: Sequence[float] | None = None) -> Model:
    """`start` overrides the variables' starts, in their order."""
    key = "density" if config.density is not None else "log_density"
    with blaming(key):
        formula = parse(getattr(config, key))
    for name in config.variables.keys() & config.constants.keys():
        raise InputError("is both a variable and a constant", ("constants", name))
    values = {name: value for name, value in PI.items() if name not in config.variables}
    values |= {name: number(value) for name, value in config.constants.items()}
    unbound = formula.tree.names - values.keys() - config.variables.keys()
    with blaming(key):
        if config.data is None and any(here.op == "sum" for here in postorder(formula.tree)):
            formula.fail("sum(...) runs over the rows of data, but no data is given", formula.positions["sum"])
    columns, headings, rows = columns_of(config.data, unbound)
    limits.require(max(map(len, columns.values()), default=0), limits.DATA_ROWS, "the number of rows", "data")
    with blaming(key):
        for name in sorted(columns.keys() & formula.outside_sum.keys()):
            formula.fail(f"'{name}' is a column of the data, so it belongs inside sum(...)", formula.outside_sum[name])
        free = unbound - columns.keys()
        _catch_slips(formula, free, [*config.variables, *config.constants, *headings])
        names = sorted(free | config.variables.keys(), key=_natural) if free else list(config.variables)
        if not names:
            raise InputError("the formula has no variable")
        limits.require(len(names), limits.VARIABLES, "the number of variables")

    entries = {name: config.variables.get(name, schema.Variable()) for name in names}
    if start is not None:
        if len(start) != len(names):
            raise InputError(f"give one number for each of {', '.join(names)}; got {len(start)}", place="--start")
        entries = {name: entry.model_copy(update={"start": x}) for (name, entry), x in zip(entries.items(), start)}
    variables = tuple(_variable(name, entry) for name, entry in entries.items())

    values |= {name: node("column", name=name) for name in columns}
    tree = substitute(formula.tree, values)
    hints = read_hints(tree, names, columns)
    tree = _transformed(node("log", tree) if key == "density" else tree, variables)
    with blaming(key):
        target = Target(Program(tree, names, columns), variables, hints, rows, key == "log_density", config.seed)
    return Model(config.model_copy(update={"variables": entries, "data": columns or None}), formula, target)


def _natural(name: str) -> list[tuple[int, str]]:
    return [(len(part), part) if part.isdecimal() else (0, part) for part in re.split(r"(\d+)", name)]


def _catch_slips(formula: Formula, free: frozenset[str], declared: list[str]) -> None:
    """A misspelt name would silently become a new variable."""
    unused = [name for name in declared if name not in formula.tree.names]
    for name in sorted(free)[: limits.VARIABLES]:
        others = [other for other in unused if re.sub(r"\d", "", other) != re.sub(r"\d", "", name)]
        if near := get_close_matches(name, others, n=1, cutoff=0.75):
            advice = "If it is a variable of its own, list it under `variables`"
            formula.fail(f"unknown name '{name}'; did you mean '{near[0]}'? {advice}", formula.positions[name])
    for here in postorder(formula.tree) if "e" in free else []:
        if here.op == "pow" and here.args[0] is symbol("e") and here.args[1].names:
            formula.fail("for Euler's number write exp(...); else list e under `variables`", formula.positions["e"])


def _variable(name: str, entry: schema.Variable) -> Variable:
    kind = TRANSFORMS[entry.transform]
    low, high = kind.usual_support if entry.support == Transform.usual_support else entry.support
    transform = kind(low, high)
    if need := transform.unmet_need:
        raise InputError(f"{entry.transform} needs a support with {need}", ("variables", name, "transform"))
    if entry.range and (entry.range[1] <= low or entry.range[0] >= high):
        raise InputError(f"lies outside the support [{low:g}, {high:g}]", ("variables", name, "range"))
    return Variable(name, transform, entry.start, entry.range)


def _transformed(log_f: Node, variables: Sequence[Variable]) -> Node:
    """ln f(x(u)) + ln dx/du, with each u under its variable's name."""
    originals, jacobians = zip(*(variable.transform.as_formulas(symbol(variable.name)) for variable in variables))
    return add(substitute(log_f, {variable.name: x for variable, x in zip(variables, originals)}), *jacobians)
