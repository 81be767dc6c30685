"""A config's basis or kernel as a function of its hyperparameters: its values, and their exact gradients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from prmlfig import limits
from prmlfig.config.bases import BASES
from prmlfig.config.schema import Basis, DirectKernel
from prmlfig.data.binding import with_pi
from prmlfig.errors import InputError, blaming, suggestion
from prmlfig.formula.graph import Node, node, number, postorder, substitute, symbol
from prmlfig.formula.parse import Formula, parse
from prmlfig.formula.program import Program
from prmlfig.numerics import Array

SYNONYMS = {"μ": "mu", "xprime": "x'"}
INPUTS = {1: ["x"], 2: ["x1", "x2"]}
NUDGE = 1e-7  # of the inputs' size: enough to leave a single point at which a formula is undefined
SAME_LIMIT = 1e-5  # if the values on its two sides agree so well, the gap is removable


@dataclass(frozen=True)
class Pairwise:
    """A formula in `inputs`, in `others`, and in its `hyperparameters`, at every pair of points."""

    tree: Node
    inputs: Sequence[str]
    others: Sequence[str]
    hyperparameters: Sequence[str]

    def against(self, others: Array) -> Program:
        columns = dict(zip(self.others, np.ascontiguousarray(others.reshape(len(others), len(self.others)).T)))
        tree = substitute(self.tree, {name: node("column", name=name) for name in self.others})
        return Program(tree, [*self.inputs, *self.hyperparameters], columns, self.inputs)

    def points(self, x: Array, values: Array) -> Array:
        return np.hstack([x.reshape(len(x), len(self.inputs)), np.broadcast_to(values, (len(x), len(values)))])

    def __call__(self, x: Array, others: Array, values: Array) -> Array:
        """A removable gap, as in sin(x)/x, is filled with its limit."""
        program, points = self.against(others), self.points(x, values)
        limits.require(program.cost * len(x), limits.FORMULA_WORK, "formula operations × points")
        result = program.on_rows(points)
        if len(rows := np.flatnonzero(np.isnan(result).any(axis=1))):
            nudge = np.eye(points.shape[1])[0] * NUDGE * (np.abs(x).max() or 1)
            left, right = program.on_rows(points[rows] - nudge), program.on_rows(points[rows] + nudge)
            limit = np.where(np.isclose(left, right, rtol=SAME_LIMIT, atol=SAME_LIMIT), (left + right) / 2, np.nan)
            result[rows] = np.where(np.isnan(result[rows]), limit, result[rows])
        return result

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
        evenly = np.linspace(*self.span, n) if n > 1 else [np.mean(self.span)]
        mu = family.mu(n, basis.parameters) if family and family.mu else basis.centres or evenly
        return np.column_stack([np.arange(1, n + 1), mu])

    def __call__(self, x: Array, values: Array) -> Array:
        basis, x = self.settings, x.ravel()
        if self.formula:
            phi = self.formula(x, self.layout, values)
        else:
            function = BASES[basis.type].phi
            assert callable(function)
            phi = function(x, basis.size, {"period": basis.period or self.span[1] - self.span[0]})
        return np.asarray(self.gain * (np.column_stack([np.ones(len(x)), phi]) if basis.constant else phi))

    def gradient(self, x: Array, values: Array, weights: Array) -> Array:
        own = self.gain * weights[:, int(self.settings.constant) :]
        return self.formula.gradient(x, self.layout, values, own) if self.formula else np.zeros(0)


type Prior = Pairwise | Features


def count_inputs(kernel: DirectKernel) -> int:
    with blaming("formula"):
        names = parse(kernel.formula).tree.names - kernel.constants.keys()
    return 2 if names & {"x1", "x2", "x1'", "x2'"} and not names & {"x", "x'"} else 1


def direct_prior(kernel: DirectKernel, inputs: int, may_fit: bool) -> Pairwise:
    with blaming("formula"):
        formula = parse(kernel.formula)
    return _pairwise(formula, INPUTS[inputs], [f"{name}'" for name in INPUTS[inputs]], kernel.constants, {}, may_fit)


def basis_prior(basis: Basis, span: tuple[float, float], may_fit: bool) -> Features:
    family, n = BASES.get(basis.type), {"n": float(basis.size)}
    text, formula = family.phi if family else basis.formula, None
    if isinstance(text, str):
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
    free = sorted(tree.names - {*variables})
    with blaming(*filter(None, [key])):
        for here in postorder(formula.tree):
            if here.op in ("sum", "mean", "sd", "index", "text"):
                formula.fail("a basis or a kernel is a formula in its inputs, and cannot use the data's columns", here)
        for name in free:
            if not may_fit or name.endswith("'") or name in ("x", "x1", "x2", "noise"):
                allowed = suggestion(name, [*variables, *(other for other in values if other != "π")])
                fitted = "" if may_fit or not variables else ". With `data`, other names are fitted"
                formula.fail(f"unknown name '{name}'{allowed}, and any under `constants`{fitted}", symbol(name))
        limits.require(len(free), limits.FITTED_NAMES, "the number of names to fit")
    return Pairwise(tree, inputs, others, free)
