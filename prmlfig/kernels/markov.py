"""Sums of Matérn kernels in one input, which are Markov processes: recognising and solving them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prmlfig import limits
from prmlfig.formula.graph import ONE, Node, inverse, multiply, node, number, symbol
from prmlfig.formula.program import Program
from prmlfig.kernels.priors import Pairwise, Prior
from prmlfig.kernels.solvers import Solver
from prmlfig.numerics import Array
from prmlfig.numerics.kalman import Chunks, Filter
from prmlfig.numerics.matern import Matern

INPUTS = frozenset({"x", "x'"})
STATE_SIZES = {"matern12": 1, "matern32": 2, "matern52": 3}


class Term(NamedTuple):
    """A Matérn kernel, with formulas in the hyperparameters."""

    size: int
    variance: Node
    rate: Node  # 1/length
    component: int = 0  # the term of the kernel, as the user wrote it, that this is part of


@dataclass(frozen=True)
class MaternSum:
    terms: list[Term]
    hyperparameters: list[str]

    @classmethod
    def of(cls, prior: Prior) -> MaternSum | None:
        """None if the kernel is of another kind."""
        if not isinstance(prior, Pairwise) or list(prior.inputs) != ["x"]:
            return None
        components = [_terms(tree) or [] for tree in [tree for _, tree in prior.terms] or [prior.tree]]
        terms = [term._replace(component=index) for index, own in enumerate(components) for term in own]
        return cls(terms, list(prior.hyperparameters)) if all(components) else None

    @property
    def size(self) -> int:
        """Of the state."""
        return sum(term.size for term in self.terms)

    @cached_property
    def _programs(self) -> list[list[Program]]:
        return [[Program(tree, self.hyperparameters) for tree in (term.variance, term.rate)] for term in self.terms]

    @np.errstate(divide="ignore")
    def at(self, values: Array) -> list[Matern]:
        numbers = np.array([[program(values[None])[0] for program in pair] for pair in self._programs])
        return [Matern(term.size, variance, 1 / (rate + 0.0)) for term, (variance, rate) in zip(self.terms, numbers)]

    def gradient(self, values: Array, by_log_variances: Array, by_log_lengths: Array) -> Array:
        """By the logarithms of the hyperparameters."""
        gradient = np.zeros(len(values))
        for pair, weights in zip(self._programs, zip(by_log_variances, -by_log_lengths)):
            for program, weight in zip(pair, weights):
                value, slopes, _ = program.value_and_grad(values[None])
                gradient += weight * slopes[0] * values / value[0] if value[0] else 0
        return gradient


def _terms(tree: Node) -> list[Term] | None:
    factor, core = _factored(tree)
    if core is ONE:
        return [Term(1, factor, number(0))]
    if core.op == "add":
        parts = [_terms(arg) for arg in core.args]
        terms = [*(part or []) for part in parts]
        return [term._replace(variance=factor * term.variance) for term in terms] if all(parts) else None
    if core.op in STATE_SIZES and (scale := _distance_scale(core.args[0], may_be_signed=True)):
        length = core.args[1]
        return None if length.names & INPUTS else [Term(STATE_SIZES[core.op], factor, scale * inverse(length))]
    if core.op == "exp" and (scale := _distance_scale(core.args[0], may_be_signed=False)):
        return [Term(1, factor, -scale)]
    return None


def _distance_scale(tree: Node, may_be_signed: bool) -> Node | None:
    """c, if the formula is c·|x − x′|; or, where its sign is of no account, |c| if it is c·(x − x′)."""
    factor, core = _factored(tree)
    if core.op == "abs" and (inner := _distance_scale(core.args[0], may_be_signed=True)):
        return node("abs", factor * inner) if may_be_signed else factor * inner
    if not may_be_signed or core.op != "add" or len(core.args) != 2:
        return None
    (left, first), (right, second) = map(_factored, core.args)
    is_difference = {first, second} == {*map(symbol, INPUTS)} and left is -right
    return node("abs", factor * left) if is_difference else None


def _factored(tree: Node) -> tuple[Node, Node]:
    """As a factor without the inputs, times the rest."""
    if not tree.names & INPUTS:
        return tree, ONE
    if tree.op == "neg":
        factor, core = _factored(tree.args[0])
        return -factor, core
    if tree.op == "mul":
        factors, cores = zip(*map(_factored, tree.args))
        return multiply(*factors), multiply(*cores)
    return ONE, tree


class StateSpace(Solver):
    """By Kalman's filter, in time linear in the rows."""

    block = limits.DATA_ROWS  # each block costs a pass over all the rows

    def __init__(self, kernel: MaternSum, values: Array, chunks: Chunks, noise: Array, targets: Array) -> None:
        self.kernel, self.values, self.targets = kernel, values, targets
        self.filter = Filter(kernel.at(values), chunks, noise**2)
        self.whitened = np.column_stack([self.filter.whiten(column) for column in targets.T])
        self.log_determinant = self.filter.log_determinant

    @cached_property
    def solved(self) -> Array:  # type: ignore[override]
        return np.column_stack([self.filter.solve(column) for column in self.targets.T])

    @cached_property
    def inverse_diagonal(self) -> Array:  # type: ignore[override]
        return self.filter.inverse_diagonal

    def gradient(self, mix: Array) -> tuple[Array, Array]:
        by_variances, by_lengths, by_noise = self.filter.gradient(self.targets @ mix)
        return self.kernel.gradient(self.values, by_variances, by_lengths), by_noise

    def moments(self, x: Array, term: int | None = None) -> tuple[Array, Array]:
        chosen = np.array([term in (None, own.component) for own in self.kernel.terms])
        longer, rows = self.filter.including(x.ravel()), len(self.targets)
        means = [longer.mean(np.pad(column, (0, len(x))), chosen)[rows:] for column in self.targets.T]
        return np.column_stack(means), longer.variance(chosen)[rows:]

    def draws(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        longer, rows = self.filter.including(x.ravel()), len(self.targets)
        return np.array([draw[rows:].copy() for draw in longer.draws(np.zeros(rows + len(x)), count, rng)])
