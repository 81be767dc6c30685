"""From a Laplace config to its target: bind the formula's names to constants, columns and variables."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prmlfig import limits
from prmlfig.config import schema
from prmlfig.config.figures import LAPLACE_FIGURES
from prmlfig.config.schema import LaplaceConfig
from prmlfig.data.binding import Binder, element, with_pi
from prmlfig.data.columns import Data, load_data
from prmlfig.errors import InputError, Key, abridged, blaming, counted, suggestion
from prmlfig.formula.graph import ZERO, Node, add, node, substitute, symbol
from prmlfig.formula.latex import level_label, name_to_latex
from prmlfig.formula.parse import Formula, parse
from prmlfig.formula.program import Program
from prmlfig.laplace.bayes import Bayes
from prmlfig.laplace.evidence import PriorMass, latent_prior_mass, prior_mass
from prmlfig.laplace.hierarchy import advising, latent_advice
from prmlfig.laplace.hints import read_hints
from prmlfig.laplace.latent.joint import Joint
from prmlfig.laplace.latent.model import Latent, places_of, require_indexed, spreads_in
from prmlfig.laplace.latent.nested import Nested
from prmlfig.laplace.latent.pooled import Pooled
from prmlfig.laplace.latent.population import populations_of
from prmlfig.laplace.observed import require_observed
from prmlfig.laplace.predictor import Predictor, build_predictor, parse_predict
from prmlfig.laplace.priors import Priors
from prmlfig.laplace.slips import catch_slips
from prmlfig.laplace.target import Function, Target, Variable
from prmlfig.numerics import Array
from prmlfig.subject import Checked, Slips, require_no_slips
from prmlfig.transforms import TRANSFORMS, Transform

NEEDS_FACTORIZED = "needs `approximations: [factorized]`"


@dataclass(frozen=True)
class Model(Checked[LaplaceConfig]):
    config: LaplaceConfig  # with every variable listed in order
    formula: Formula
    target: Target
    derived: dict[str, Program]  # the definitions that are reported, as functions of the variables on their own scale
    labels: dict[str, str]  # of the variables, and of those definitions
    data: Data | None
    predictor: Predictor | None
    prior_mass: PriorMass
    slips: Slips
    latent: Latent | None
    advice: str  # for when the fit is poor or refused
    bayes: Bayes

    @property
    def idle(self) -> list[str]:
        config, settings = self.config, self.config.predict
        texts = [
            *config.define.values(),
            config.where,
            *((settings.formula, settings.y, settings.noise) if settings else ()),
        ]
        mentioned = self.formula.tree.names.union(*(parse(text).tree.names for text in texts if text))
        notes = [f"No formula uses the constant {name}." for name in config.constants if _owner(name) not in mentioned]
        uses_rate = config.optimizer.method == "gd" or "convergence" in self.figures
        if config.optimizer.learning_rate != schema.Optimizer().learning_rate and not uses_rate:
            notes.append("optimizer.learning_rate has no effect, since the method is not gd.")
        if settings and settings.noise and self.predictor and len(self.predictor.inputs) == 2:
            notes.append("predict.noise has no effect on a map.")
        if settings and settings.range and self.predictor and self.predictor.ticks:
            notes.append(f"predict.range has no effect, since {self.predictor.inputs[0]} is a factor.")
        return notes

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.target.variables]

    @property
    def joint(self) -> Joint | None:
        return self.latent.nested.joint if self.latent else None

    @property
    def shared(self) -> list[object]:
        return [self, self.target, self.target.function, *filter(None, [self.latent])]

    @property
    def usual_figures(self) -> list[str]:
        usual = [name for name, spec in LAPLACE_FIGURES.items() if spec.is_default]
        if self.latent:
            return ["marginals", "levels", "predictive"]
        return usual if len(self.names) <= 2 else ["pairs", "predictive"]

    @property
    def usual_repeated(self) -> str:
        """The figure that a series repeats, unless it is told another."""
        return "predictive" if self.config.predict else "approximation" if self.is_plane else "marginals"

    @property
    def obstacles(self) -> dict[str, str]:
        count = len(self.names)
        obstacle = f"cannot show {counted(count, 'variable')} ({abridged(self.names, 8)})"
        obstacles = {
            name: "" if spec.variables[0] <= count <= spec.variables[1] else obstacle
            for name, spec in LAPLACE_FIGURES.items()
        }
        obstacles |= dict.fromkeys(["levels", "conditionals"], "" if self.latent else "needs `latent`")
        obstacles |= {name: obstacles[name] or lack for name, lack in self._lacks.items()}
        return obstacles | {"predictive": "" if self.config.predict else "needs `predict`"}

    @property
    def is_plane(self) -> bool:
        """Whether one picture can hold every variable."""
        return len(self.names) <= 2 and not self.latent

    @property
    def _lacks(self) -> dict[str, str]:
        """What some figures need of the formula, and it does not have."""
        mass, bayes = self.prior_mass, self.bayes
        prior = f"needs proper priors: {mass.reason}" if mass.log is None else ""
        if not prior and self.latent and bayes.priors.keys() < {*self.names}:
            prior = "needs priors that do not depend on the latent variables"
        if self.latent:
            likelihood = "cannot integrate out the latent variables"
        elif not (mass.has_priors or self.data):
            likelihood = "needs `data` or a prior, to tell it from f"
        else:
            likelihood = "" if bayes.log_likelihood().names else "needs a likelihood, but every term is a prior"
        is_by_row = bool(likelihood) or not bayes.is_sequential or bayes.is_sum_over_rows
        return {
            "prior": prior,
            "likelihood": likelihood if is_by_row else "of the last row needs a ln f that is a sum over the rows",
            "update": (prior or likelihood) if self.is_plane else "" if mass.has_priors else prior,
            "factorized": "" if {"factorized", "all"} & {*self.config.approximations} else NEEDS_FACTORIZED,
        }

    def sequential(self) -> Model:
        """As one step of learning row by row."""
        return replace(self, bayes=replace(self.bayes, is_sequential=True))

    def without_marginals_of(self, owners: Collection[str]) -> Model:
        """So that a joint fit shows the same marginals as a nested one beside it, which has `owners` integrated out."""
        if self.latent or self.config.marginals:
            return self
        shown = [name for name in self.names if _owner(name) not in owners]
        shown += [name for name in self.derived if "[" not in name]
        return replace(self, config=self.config.model_copy(update={"marginals": shown or None}))

    def texts(self) -> Iterator[tuple[Key, str | None]]:
        yield from super().texts()
        for name, label in self.labels.items():
            entries = [self.config.variables.get(key) for key in (name, name.partition("[")[0])]
            if not name.isascii() or any(entry and entry.label for entry in entries):
                yield ("variables", name, "label"), label
        for name, vector in self.joint.vectors.items() if self.joint else ():
            words = "".join([name, *vector.levels])
            yield ("variables", name, "label"), self.config.variables[name].label
            yield ("latent",), None if words.isascii() else "".join(sorted(set(words) - set("$\\")))
        if predictor := self.predictor:
            words = " ".join(
                [
                    *predictor.headings.values(),
                    *predictor.ticks,
                    *predictor.held_levels.values(),
                    *(curve.level for curve in predictor.curves),
                ]
            )
            yield ("predict",), None if words.isascii() else words.replace("$", "")


def build_model(config: LaplaceConfig, start: Sequence[float] | None = None, is_in_series: bool = False) -> Model:
    """`start` overrides the variables' starts, in their order. In a series, some settings may be for other models."""
    key = "density" if config.density is not None else "log_density"
    formula = _parsed(getattr(config, key), key)
    definitions = {name: _parsed(text, "define", name) for name, text in config.define.items()}
    predicting = parse_predict(config.predict)
    _require_distinct(config)
    declared = {_owner(name): None for name in config.variables}
    constants = with_pi(config.constants, [*declared, *definitions])
    mentioned = {*part.tree.names for part in [formula, *definitions.values(), *predicting.values()]}
    mentioned |= set(config.predict.x or []) if config.predict else set()
    data = load_data(config, mentioned - constants.keys() - declared.keys() - definitions.keys(), constants)
    is_joint = not config.latent
    advice = latent_advice(formula, definitions, constants, data.table.columns) if data and is_joint else ""
    with blaming(key), advising(advice):
        binder = Binder(
            constants, definitions, data.table if data else None, [formula, *predicting.values()], config.latent
        )
        tree = binder.scalar(formula)
    used = set(map(_owner, tree.names))
    require_indexed(config.latent, binder, used)
    free, kept = used - declared.keys(), [name for name in declared if name in used or not is_in_series]
    owners = sorted({*free, *kept}, key=_natural) if free else kept  # as listed if all are; else as a, b, x2, x10
    catch_slips({(key,): formula} | {("define", name): part for name, part in definitions.items()}, free, config, data)
    parsed = binder.written_out(formula.tree)
    with blaming(key), advising(advice):
        require_observed(formula, parsed, free, binder)
        names = [*binder.free_names(owner) for owner in owners if owner not in config.latent]
        if not names:
            raise InputError("the formula has no variable" + (" but the latent ones" if config.latent else ""))
        limits.require(len(names), limits.VARIABLES, "the number of variables")

    listed, slips = _listed(config, binder, owners, names)
    if start is not None:
        if len(start) != len(names):
            raise InputError(f"give one number for each of {abridged(names, 20)}; got {len(start)}", place="--start")
        listed |= {name: _settings(listed, name).model_copy(update={"start": x}) for name, x in zip(names, start)}
    variables = tuple(_variable(name, _settings(listed, name)) for name in names)

    log_f, parsed = (node("log", part) if key == "density" else part for part in (tree, parsed))
    supports = {name: _support(listed[name]) for name in [*owners, *(name for name in listed if "[" in name)]}
    with blaming(key):
        priors, columns = Priors(parsed, binder, supports), binder.columns(tree)
        function, bounds = _function(
            log_f, variables, [_variable(name, listed[name]) for name in config.latent], priors
        )
    is_drawn_in_u = config.view.scale == "transformed" and len(names) > 1
    hints = read_hints(ZERO, names, {}) if config.latent else read_hints(tree, names, columns)
    row_numbers = data.table.row_numbers if data else np.empty(0)
    target = Target(function, variables, hints, row_numbers, key == "log_density", config.seed, is_drawn_in_u, bounds)
    parts, latent = dict(_derived(config, binder, names, slips)), None
    if isinstance(function, Nested):
        reported = places_of({*part.names for part in parts.values()}, function)
        latent = Latent(
            function,
            spreads_in(log_f, variables, target.to_x(target.support)),
            reported,
            populations_of(config.latent, priors, names),
            Pooled(log_f, columns),
        )
    with_levels = [*names, *(latent.reported if latent else ())]
    derived = {name: Program(part, names if part.names <= {*names} else with_levels) for name, part in parts.items()}
    labels = {name: _label(listed, name, [*names, *derived]) for name in [*names, *derived]}
    shown = _shown(config, names, labels, slips)
    if not is_in_series:
        require_no_slips([slips])
    predictor = build_predictor(config.predict, predicting, binder, names) if config.predict else None
    mass = latent_prior_mass(priors, log_f, columns) if latent else prior_mass(priors, log_f, columns, target)
    config = config.model_copy(update={"variables": listed, **shown})
    bayes = Bayes(log_f, names, columns, priors.bounds[:, [priors.names.index(name) for name in names]])
    model = Model(config, formula, target, derived, labels, data, predictor, mass, slips, latent, advice, bayes)
    _require_feasible(model)
    return model


def _function(
    log_f: Node, variables: Sequence[Variable], latent: Sequence[Variable], priors: Priors
) -> tuple[Function, Array | None]:
    """With latent variables, f̃. Its values are costly, so it is told the bounds that its distributions set."""
    names, log_f, binder = [variable.name for variable in variables], _transformed(log_f, variables), priors.binder
    if not latent:
        return Program(log_f, names, binder.columns(log_f), is_summed=True), None
    bounds = priors.bounds[:, [priors.names.index(name) for name in names]]
    in_u = [variable.transform.to_u(own) for variable, own in zip(variables, bounds.T)]
    return Nested(Joint(log_f, names, latent, binder)), np.transpose(in_u)


def _owner(name: str) -> str:
    return name.partition("[")[0]


def _listed(
    config: LaplaceConfig, binder: Binder, owners: Sequence[str], names: Sequence[str]
) -> tuple[dict[str, schema.Variable], Slips]:
    """The settings of each variable, and of each level that has its own; and those that nothing here can take."""
    listed = {owner: config.variables.get(owner, schema.Variable()) for owner in owners}
    slips: Slips = {}
    for key, own in config.variables.items():
        if (name := binder.level_named(key)) and name in names:
            listed[name] = listed[_owner(name)].model_copy(
                update={key: getattr(own, key) for key in own.model_fields_set}
            )
        elif key not in listed:
            what = "there is no such level" if "[" in key else "no model has this variable"
            what = "a latent variable's levels share their settings" if name and _owner(name) in config.latent else what
            slips["variables", key] = InputError(what + suggestion(key, names), ("variables", key))
    for key in config.constants:
        if "[" in key and not binder.level_named(key):
            levels = [element(owner, level) for owner, levels in binder.levels.items() for level in levels]
            known = suggestion(key, levels) if levels else ", since no variable has an index"
            slips["constants", key] = InputError(f"there is no such level{known}", ("constants", key))
    return listed, slips


def _shown(
    config: LaplaceConfig, names: Sequence[str], quantities: Iterable[str], slips: Slips
) -> dict[str, list[str] | None]:
    """`pairs` and `marginals`, without what this model lacks."""
    reported = list(dict.fromkeys(part for name in quantities for part in (_owner(name), name)))
    shown = {}
    for key, known, what, fewest in (
        ("pairs", names, "a variable", 2),
        ("marginals", reported, "a variable or a reported definition", 1),
    ):
        asked = getattr(config, key) or []
        for name in asked:
            if name not in known:
                slips[key, name] = InputError(f"'{name}' is not {what}{suggestion(name, known)}", (key,))
        own = [name for name in asked if name in known]
        shown[key] = own if len(own) >= fewest else None
    return shown


def _require_feasible(model: Model) -> None:
    config = model.config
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


def _settings(listed: Mapping[str, schema.Variable], name: str) -> schema.Variable:
    return listed[name if name in listed else _owner(name)]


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


def _derived(config: LaplaceConfig, binder: Binder, names: Sequence[str], slips: Slips) -> Iterator[tuple[str, Node]]:
    """Latent levels, and each definition that holds no column, or one only as an index; then, once for each level."""
    count, known = 0, {*names, *map(_owner, [*names, *binder.fixed]), *config.latent}
    for name in [*config.latent, *binder.definitions]:
        tree = symbol(name) if name in config.latent else binder.definition(name)
        if unknown := min((name for name in tree.names - known if _owner(name) not in config.latent), default=""):
            reason = f"'{unknown}' is not a variable of the density{suggestion(unknown, names)}"
            error = binder.definitions[name].error(reason, symbol(unknown))
            slips["define", name] = InputError(error.reason, ("define", name))
            continue
        if len(levels := binder.levels_in(tree)) > limits.REPORTED_LEVELS:
            asked = set(config.marginals or [])
            levels = [level for level in levels if element(name, level) in asked] if asked else []
        count += 0 if name in config.latent else len(levels)
        limits.require(count, limits.REPORTED_DEFINITIONS, "the number of definitions, level by level,", "define", name)
        for level in levels:
            part = binder.at_level(tree, level) if level else tree
            if part.names or not tree.names:  # at a fixed level there may be nothing left to report
                yield element(name, level) if level else name, part


def _natural(name: str) -> list[tuple[int, str]]:
    return [(len(part), part) if part.isdecimal() else (0, part) for part in re.split(r"(\d+)", name)]


def _support(entry: schema.Variable) -> tuple[float, float]:
    return TRANSFORMS[entry.transform].usual_support if entry.support == Transform.usual_support else entry.support


def _variable(name: str, entry: schema.Variable) -> Variable:
    low, high = _support(entry)
    transform = TRANSFORMS[entry.transform](low, high)
    if need := transform.unmet_need:
        raise InputError(
            f"{entry.transform} needs a support with {need}", ("variables", name.partition("[")[0], "transform")
        )
    if entry.range and (entry.range[1] <= low or entry.range[0] >= high):
        raise InputError(f"lies outside the support [{low:g}, {high:g}]", ("variables", name, "range"))
    return Variable(name, transform, entry.start, entry.range, entry.truth)


def _transformed(log_f: Node, variables: Sequence[Variable]) -> Node:
    """ln f(x(u)) + ln dx/du, with each u under its variable's name."""
    originals, jacobians = zip(*(variable.transform.as_formulas(symbol(variable.name)) for variable in variables))
    return add(substitute(log_f, {variable.name: x for variable, x in zip(variables, originals)}), *jacobians)
