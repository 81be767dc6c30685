"""A config's basis or kernel as a function of its hyperparameters: its values, and their exact gradients."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np

from prmlfig import limits
from prmlfig.config.bases import BASES
from prmlfig.config.schema import Basis, DirectKernel
from prmlfig.data.binding import with_pi
from prmlfig.data.checks import require_small
from prmlfig.errors import InputError, blaming, suggestion
from prmlfig.formula.graph import Node, node, number, postorder, substitute, symbol
from prmlfig.formula.parse import Formula, normalize_text, parse
from prmlfig.formula.program import Program
from prmlfig.numerics import Array
from prmlfig.numerics.removable import with_limits

SYNONYMS = {"μ": "mu", "xprime": "x'"}
NUDGE = 1e-7  # of the inputs' size: enough to leave a single point at which a formula is undefined
SAME_LIMIT = 1e-5  # if the values on its two sides agree so well, the gap is removable


@dataclass(frozen=True)
class Pairwise:
    """A formula in `inputs`, in `others`, and in its `hyperparameters`, at every pair of points."""

    tree: Node
    inputs: Sequence[str]
    others: Sequence[str]
    hyperparameters: Sequence[str]
    terms: Sequence[tuple[str, Node]] = ()  # if it is a sum: each one's label and formula

    def against(self, others: Array) -> Program:
        """The last is kept, since a search asks for the same at every step."""
        if (key := others.tobytes()) not in self._last:
            self._last.clear()
            self._last[key] = self._built_against(others)
        return self._last[key]

    @cached_property
    def _last(self) -> dict[bytes, Program]:
        return {}

    def _built_against(self, others: Array) -> Program:
        columns = dict(zip(self.others, np.ascontiguousarray(others.reshape(len(others), len(self.others)).T)))
        tree = substitute(self.tree, {name: node("column", name=name) for name in self.others})
        return Program(tree, [*self.inputs, *self.hyperparameters], columns, self.inputs)

    def points(self, x: Array, values: Array) -> Array:
        return np.hstack([x.reshape(len(x), len(self.inputs)), np.broadcast_to(values, (len(x), len(values)))])

    def __call__(self, x: Array, others: Array, values: Array) -> Array:
        """A removable gap, as in sin(x)/x, is filled with its limit."""
        program, points = self.against(others), self.points(x, values)
        limits.require(program.cost * len(x), limits.FORMULA_WORK, "formula operations × points")
        nudge = np.eye(points.shape[1])[0] * NUDGE * (np.abs(x).max(initial=0) or 1)
        return with_limits(program.on_rows, points, nudge, SAME_LIMIT)

    def gradient(self, x: Array, others: Array, values: Array, weights: Array) -> Array:
        """The gradient of Σ weights·formula, in the logarithms of the hyperparameters."""
        if not self.hyperparameters:
            return np.zeros(0)
        program, points = self.against(others), self.points(x, values)
        gradient = program.weighted_gradient(points, weights)
        if np.isnan(gradient).any():  # on a gap
            points[:, 0] += NUDGE * (np.abs(x).max() or 1)
            gradient = program.weighted_gradient(points, weights)
        return np.asarray(gradient[len(self.inputs) :] * values)

    def diagonal(self, x: Array, values: Array) -> Array:
        """k(x, x)."""
        same = substitute(self.tree, {other: symbol(name) for name, other in zip(self.inputs, self.others)})
        result = Program(same, [*self.inputs, *self.hyperparameters])(self.points(x, values))
        for row in np.flatnonzero(np.isnan(result)):
            result[row] = self(x[row : row + 1], x[row : row + 1], values)[0, 0]
        return result


@dataclass(frozen=True)
class Features:
    """φ(x), as a function of the hyperparameters."""

    settings: Basis
    span: tuple[float, float]
    formula: Pairwise | None  # None for a family that is a function
    gain: float  # √scale

    @property
    def hyperparameters(self) -> Sequence[str]:
        return self.formula.hyperparameters if self.formula else ()

    @property
    def layout(self) -> Array:
        """Each function's i and mu. Centres are evenly spaced, ends included; a single one sits mid-range."""
        basis, n = self.settings, self.settings.size
        family = BASES.get(basis.type)
        evenly = np.linspace(*self.span, n) if n != 1 else [np.mean(self.span)]
        mu = family.mu(n, basis.parameters) if family and family.mu else basis.centres or evenly
        return np.column_stack([np.arange(1, n + 1), mu])

    def __call__(self, x: Array, values: Array) -> Array:
        basis, x = self.settings, x.ravel()
        if not basis.size:
            phi: Array = np.empty((len(x), 0))
        elif self.formula:
            phi = self.formula(x, self.layout, values)
        else:
            function = BASES[basis.type].phi
            assert callable(function)
            phi = function(x, basis.size, basis.parameters | {"period": basis.period or self.span[1] - self.span[0]})
        return np.asarray(self.gain * (np.column_stack([np.ones(len(x)), phi]) if basis.constant else phi))

    def gradient(self, x: Array, values: Array, weights: Array) -> Array:
        own = self.gain * weights[:, int(self.settings.constant) :]
        return self.formula.gradient(x, self.layout, values, own) if self.formula else np.zeros(0)


type Prior = Pairwise | Features


def input_names(count: int) -> list[str]:
    return ["x"] if count == 1 else [f"x{index + 1}" for index in range(count)]


def count_inputs(kernel: DirectKernel) -> int:
    """The highest that it mentions."""
    names = _written_out(kernel.formula, kernel).tree.names - kernel.constants.keys()
    numbered = [int(found[1]) for name in names if (found := re.fullmatch(r"x([1-9]\d?)'?", name))]
    count = max(2, *numbered) if numbered and not names & {"x", "x'"} else 1
    limits.require(count, limits.INPUTS, "the number of inputs", "formula")
    return count


def direct_prior(kernel: DirectKernel, inputs: int, may_fit: bool) -> Pairwise:
    def read(text: str) -> Pairwise:
        names = input_names(inputs)
        return _pairwise(
            _written_out(text, kernel), names, [f"{name}'" for name in names], kernel.constants, {}, may_fit
        )

    whole, labels = read(kernel.formula), _term_texts(kernel.define.get(kernel.formula.strip(), kernel.formula))
    return replace(whole, terms=[(label, read(label).tree) for label in labels] if len(labels) > 1 else ())


def _written_out(text: str, kernel: DirectKernel) -> Formula:
    """With the kernel's definitions in place of their names."""
    trees: dict[str, Node] = {}
    for name, definition in kernel.define.items():
        with blaming("define", name):
            trees[name] = parse(definition).tree
            if name in kernel.constants or re.fullmatch(r"x\d*'?", name):
                raise InputError("this name is taken")
    try:
        for name in TopologicalSorter({name: tree.names & trees.keys() for name, tree in trees.items()}).static_order():
            trees[name] = substitute(trees[name], {other: trees[other] for other in trees[name].names & trees.keys()})
    except CycleError as error:
        raise InputError(
            f"is defined in terms of itself: {' → '.join(error.args[1])}", ("define", error.args[1][0])
        ) from None
    with blaming("formula"):
        formula = parse(text)
        require_small(tree := substitute(formula.tree, trees))
    return replace(formula, tree=tree)


def _term_texts(text: str) -> list[str]:
    """As they are written, if the formula is a sum. A difference has no terms that are kernels."""
    tree, text = parse(text).tree, normalize_text(text)
    if tree.op != "add" or any(term.op == "neg" for term in tree.args):
        return []
    terms, depth = [""], 0
    for token in re.findall(r"(?<![\w.])[\d.]+[eE]\+\d+|.", text, re.DOTALL):
        depth += (token == "(") - (token == ")")
        if token == "+" and not depth and terms[-1].strip()[-1:] not in "*/^":
            terms.append("")
        else:
            terms[-1] += token
    return [" ".join(term.split()) for term in terms] if len(terms) > 1 else _term_texts(text.strip()[1:-1])


def _in_order(name: str) -> tuple[str, int, str]:
    """l2 before l10."""
    return name.rstrip("0123456789"), len(name), name


def basis_prior(basis: Basis, span: tuple[float, float], may_fit: bool) -> Features:
    family, n = BASES.get(basis.type), {"n": float(basis.size)}
    text, formula = family.phi if family else basis.formula, None
    if isinstance(text, str) and basis.size:
        free = [name for name in family.fitted if getattr(basis, name) is None] if family and may_fit else []
        given = {name: float(value or 0) for name, value in basis.parameters.items() if name not in free}
        with blaming("formula"):
            parsed = parse(text)
        formula = _pairwise(parsed, ["x"], ["i", "mu"], basis.constants, n | given, may_fit)
    with blaming("scale"):
        scale = _pairwise(parse(basis.scale or "1"), [], [], {}, n | basis.constants, False, "")
        value = float(Program(scale.tree, [])(np.empty((1, 0)))[0])
        if not 0 < value < np.inf:
            raise InputError(f"must be positive; for n = {basis.size} it is {value:g}")
    return Features(basis, span, formula, value**0.5)


def _pairwise(
    formula: Formula,
    inputs: Sequence[str],
    others: Sequence[str],
    constants: Mapping[str, float],
    known: Mapping[str, float],
    may_fit: bool,
    key: str = "formula",
) -> Pairwise:
    variables = [*inputs, *others]
    if name := min(constants.keys() & {*variables, *known}, default=""):
        raise InputError("this name is taken", ("constants", name))
    values = with_pi({**known, **constants})
    synonyms = {old: symbol(new) for old, new in SYNONYMS.items() if new in variables}
    tree = substitute(formula.tree, synonyms | {name: number(value) for name, value in values.items()})
    free = sorted(tree.names - {*variables}, key=_in_order)
    with blaming(*filter(None, [key])):
        for here in postorder(formula.tree):
            if here.op in ("sum", "mean", "sd", "index", "text"):
                formula.fail("a basis or a kernel is a formula in its inputs, and cannot use the data's columns", here)
        for name in free:
            if not may_fit or name.endswith("'") or re.fullmatch(r"x\d*|noise", name):
                allowed = suggestion(name, [*variables, *(other for other in values if other != "π")])
                fitted = "" if may_fit or not variables else ". With `data`, other names are fitted"
                formula.fail(f"unknown name '{name}'{allowed}, and any under `constants`{fitted}", symbol(name))
        limits.require(len(free), limits.FITTED_NAMES, "the number of names to fit")
    return Pairwise(tree, inputs, others, free)
