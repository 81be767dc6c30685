"""Kernels in one input that are sums of Matérn terms, and so are Markov processes: recognising them in a formula."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prmlfig.formula.graph import ONE, Node, inverse, multiply, node, number, symbol
from prmlfig.formula.program import Program
from prmlfig.numerics import Array
from prmlfig.numerics.matern import Matern

INPUTS = frozenset({"x", "x'"})
STATE_SIZES = {"matern12": 1, "matern32": 2, "matern52": 3}


class Term(NamedTuple):
    """A Matérn kernel, with formulas in the hyperparameters."""

    size: int
    variance: Node
    rate: Node  # 1/length


@dataclass(frozen=True)
class MaternSum:
    terms: list[Term]
    hyperparameters: list[str]

    @classmethod
    def of(cls, tree: Node, hyperparameters: list[str]) -> MaternSum | None:
        """None if the kernel is of another kind."""
        terms = _terms(tree) if INPUTS <= tree.names <= {*INPUTS, *hyperparameters} else None
        return cls(terms, hyperparameters) if terms else None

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
