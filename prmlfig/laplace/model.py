"""From a Laplace config to its target: bind the formula's names to constants, columns and variables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from prmlfig import limits
from prmlfig.config import schema
from prmlfig.config.figures import LAPLACE_FIGURES
from prmlfig.config.schema import LaplaceConfig
from prmlfig.data.binding import Binder, element, with_pi
from prmlfig.data.columns import Data, load_data
from prmlfig.errors import InputError, Key, abridged, blaming, counted, require_among, suggestion
from prmlfig.formula.graph import Node, add, node, substitute, symbol
from prmlfig.formula.latex import level_label, name_to_latex
from prmlfig.formula.parse import Formula, parse
from prmlfig.formula.program import Program
from prmlfig.laplace.hints import read_hints
from prmlfig.laplace.predictor import Predictor, build_predictor, parse_predict
from prmlfig.laplace.slips import catch_slips
from prmlfig.laplace.target import Target, Variable
from prmlfig.subject import Checked
from prmlfig.transforms import TRANSFORMS, Transform


@dataclass(frozen=True)
class Model(Checked[LaplaceConfig]):
    config: LaplaceConfig  # with every variable listed in order
    formula: Formula
    target: Target
    derived: dict[str, Program]  # the definitions that are reported, as functions of the variables on their own scale
    labels: dict[str, str]  # of the variables, and of those definitions
    data: Data | None
    predictor: Predictor | None

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.target.variables]

    @property
    def shared(self) -> list[object]:
        return [self, self.target, self.target.function]

    @property
    def usual_figures(self) -> list[str]:
        usual = [name for name, spec in LAPLACE_FIGURES.items() if spec.is_default]
        return usual if len(self.names) <= 2 else ["pairs", "predictive"]

    @property
    def usual_repeated(self) -> str:
        """The figure that a series repeats, unless it is told another."""
        return "predictive" if self.config.predict else "approximation" if len(self.names) <= 2 else "marginals"

    @property
    def obstacles(self) -> dict[str, str]:
        count = len(self.names)
        obstacle = f"cannot show {counted(count, 'variable')} ({abridged(self.names, 8)})"
        obstacles = {
            name: "" if spec.variables[0] <= count <= spec.variables[1] else obstacle
            for name, spec in LAPLACE_FIGURES.items()
        }
        return obstacles | {"predictive": "" if self.config.predict else "needs `predict`"}

    def texts(self) -> Iterator[tuple[Key, str | None]]:
        yield from super().texts()
        for name, label in self.labels.items():
            entries = [self.config.variables.get(key) for key in (name, name.partition("[")[0])]
            if not name.isascii() or any(entry and entry.label for entry in entries):
                yield ("variables", name, "label"), label
        if predictor := self.predictor:
            words = " ".join([*predictor.headings.values(), *(curve.level for curve in predictor.curves)])
            yield ("predict",), None if words.isascii() else words.replace("$", "")


def build_model(config: LaplaceConfig, start: Sequence[float] | None = None) -> Model:
    """`start` overrides the variables' starts, in their order."""
    key = "density" if config.density is not None else "log_density"
    formula = _parsed(getattr(config, key), key)
    definitions = {name: _parsed(text, "define", name) for name, text in config.define.items()}
    predicting = parse_predict(config.predict)
    _require_distinct(config)
    declared = {name.partition("[")[0]: None for name in config.variables}
    constants = with_pi(config.constants, [*declared, *definitions])
    mentioned = {name for one in [formula, *definitions.values(), *predicting.values()] for name in one.tree.names}
    mentioned |= set(config.predict.x or []) if config.predict else set()
    data = load_data(config, mentioned - constants.keys() - declared.keys() - definitions.keys(), constants)
    with blaming(key):
        binder = Binder(constants, definitions, data.table if data else None, [formula, *predicting.values()])
        tree = binder.scalar(formula)
        # In the user's order if all are listed; else as a, b, x2, x10.
        free = {name.partition("[")[0] for name in tree.names} - declared.keys()
        owners = sorted({*free, *declared}, key=_natural) if free else list(declared)
    catch_slips({(key,): formula} | {("define", name): one for name, one in definitions.items()}, free, config, data)
    with blaming(key):
        names = [name for owner in owners for name in _elements(binder, owner)]
        if not names:
            raise InputError("the formula has no variable")
        limits.require(len(names), limits.VARIABLES, "the number of variables")

    listed = {owner: config.variables.get(owner, schema.Variable()) for owner in owners} | config.variables
    if name := min(listed.keys() - {*owners, *names}, default=""):
        raise InputError(f"there is no such level{suggestion(name, names)}", ("variables", name))
    if start is not None:
        if len(start) != len(names):
            raise InputError(f"give one number for each of {abridged(names, 20)}; got {len(start)}", place="--start")
        listed |= {name: _settings(listed, name).model_copy(update={"start": x}) for name, x in zip(names, start)}
    variables = tuple(_variable(name, _settings(listed, name)) for name in names)

    with blaming(key):
        columns = binder.columns(tree)
        log_f = Program(
            _transformed(node("log", tree) if key == "density" else tree, variables), names, columns, is_summed=True
        )
    hints = read_hints(tree, names, columns)
    target = Target(
        log_f,
        variables,
        hints,
        data.table.row_numbers if data else np.empty(0),
        key == "log_density",
        config.seed,
        config.view.scale == "transformed" and len(names) > 1,
    )
    derived = dict(_derived(binder, names))
    labels = {name: _label(listed, name, [*names, *derived]) for name in [*names, *derived]}
    predictor = build_predictor(config.predict, predicting, binder, names) if config.predict else None
    model = Model(config.model_copy(update={"variables": listed}), formula, target, derived, labels, data, predictor)
    _require_feasible(model)
    return model


def _require_feasible(model: Model) -> None:
    config = model.config
    require_among(config.pairs or [], model.names, "a variable", "pairs")
    reported = dict.fromkeys(part for name in model.labels for part in (name.partition("[")[0], name))
    require_among(config.marginals or [], reported, "a variable or a reported definition", "marginals")
    if len(set(config.pairs or [])) < len(config.pairs or []):
        raise InputError("names a variable twice", ("pairs",))
    if config.grid and len(model.names) == 2:
        limits.require(config.grid, limits.GRID_2D, "the grid in two variables", "grid")
    if config.grid and len(model.names) <= 2 and model.figures:
        work = config.grid ** len(model.names) * model.target.cost
        limits.require(work, limits.GRID_WORK, "grid points × the formula's operations on all rows", "grid")


def _parsed(text: str, *key: str) -> Formula:
    with blaming(*key):
        return parse(text)


def _require_distinct(config: LaplaceConfig) -> None:
    if name := min(config.variables.keys() & config.constants.keys(), default=""):
        raise InputError("is both a variable and a constant", ("constants", name))
    for name in config.define:
        if name in config.variables or name in config.constants:
            raise InputError("is already a variable or a constant", ("define", name))
        if not name.isidentifier():
            raise InputError("a definition's name is letters, digits and underscores", ("define", name))


def _elements(binder: Binder, owner: str) -> list[str]:
    return [element(owner, level) for level in binder.levels[owner]] if owner in binder.levels else [owner]


def _settings(listed: Mapping[str, schema.Variable], name: str) -> schema.Variable:
    """An indexed variable's settings hold for each of its levels, but for what a level sets itself."""
    shared, own = listed.get(name.partition("[")[0], schema.Variable()), listed.get(name, schema.Variable())
    return shared.model_copy(update={key: value for key, value in own if value != getattr(schema.Variable(), key)})


def _label(listed: Mapping[str, schema.Variable], name: str, names: Sequence[str]) -> str:
    owner, bracket, level = name.partition("[")
    shared, own = (listed.get(key, schema.Variable()).label for key in (owner, name))
    if own is not None and (own != shared or not bracket):
        return own
    label = f"${name_to_latex(owner)}$" if shared is None else shared
    if not bracket:
        return label
    levels = [other.partition("[")[2][:-1] for other in names if other.startswith(f"{owner}[")]
    return level_label(label, level[:-1], levels)


def _derived(binder: Binder, names: Sequence[str]) -> Iterator[tuple[str, Program]]:
    """Each definition that holds no column, or one only as an index; then, once for each level."""
    count = 0
    for name, formula in binder.definitions.items():
        tree = binder.definition(name)
        with blaming("define", name):
            if unknown := min(tree.names - {*names, *binder.levels}, default=""):
                formula.fail(
                    f"'{unknown}' is not a variable of the density{suggestion(unknown, names)}", symbol(unknown)
                )
            for level, part in (binder.by_level(tree) or {}).items():
                limits.require(
                    count := count + 1, limits.REPORTED_DEFINITIONS, "the number of definitions, level by level,"
                )
                yield element(name, level) if level else name, Program(part, names)


def _natural(name: str) -> list[tuple[int, str]]:
    return [(len(part), part) if part.isdecimal() else (0, part) for part in re.split(r"(\d+)", name)]


def _variable(name: str, entry: schema.Variable) -> Variable:
    kind = TRANSFORMS[entry.transform]
    low, high = kind.usual_support if entry.support == Transform.usual_support else entry.support
    transform = kind(low, high)
    if need := transform.unmet_need:
        raise InputError(
            f"{entry.transform} needs a support with {need}", ("variables", name.partition("[")[0], "transform")
        )
    if entry.range and (entry.range[1] <= low or entry.range[0] >= high):
        raise InputError(f"lies outside the support [{low:g}, {high:g}]", ("variables", name, "range"))
    return Variable(name, transform, entry.start, entry.range)


def _transformed(log_f: Node, variables: Sequence[Variable]) -> Node:
    """ln f(x(u)) + ln dx/du, with each u under its variable's name."""
    originals, jacobians = zip(*(variable.transform.as_formulas(symbol(variable.name)) for variable in variables))
    return add(substitute(log_f, {variable.name: x for variable, x in zip(variables, originals)}), *jacobians)
