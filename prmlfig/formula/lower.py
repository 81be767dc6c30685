"""A formula as typed → a graph of primitives that is safe to evaluate."""

import math
from functools import cache, lru_cache, reduce

from prmlfig.formula.differences import without_differences
from prmlfig.formula.functions import FUNCTIONS
from prmlfig.formula.graph import ONE, Node, node, number, rewrite, substitute
from prmlfig.formula.logspace import in_log_space
from prmlfig.formula.parse import parse
from prmlfig.formula.primitives import PRIMITIVES

PI = {"pi": number(math.pi), "π": number(math.pi)}


def internal(text: str) -> Node:
    """One of our own formulas, which may call the primitives."""
    return substitute(parse(text, internal=PRIMITIVES).tree, PI)


@lru_cache(maxsize=64)
def lower(tree: Node) -> Node:
    return rewrite(in_log_space(without_differences(rewrite(tree, _expanded))), lambda here: _binary(_expm1(here)))


def _expanded(call: Node) -> Node:
    parameters, definition = FUNCTIONS.get(call.op, ("", None))
    if definition is None:
        return call
    return substitute(_definition(definition), dict(zip(parameters.split(", "), call.args)))


@cache
def _definition(text: str) -> Node:
    return rewrite(internal(text), _expanded)


def _expm1(here: Node) -> Node:
    """eᶻ − 1, 1 − eᶻ and aᶻ − 1 lose their digits near z = 0."""
    for constant, term in (here.args, here.args[::-1]) if here.op == "add" and len(here.args) == 2 else ():
        power = -term if constant is ONE else term
        if (constant is ONE or constant is -ONE) and power.op in ("exp", "pow") and power.args[-1].names:
            z = power.args[0] if power.op == "exp" else node("mul", power.args[1], node("log", power.args[0]))
            return -node("expm1", z) if constant is ONE else node("expm1", z)
    return here


def _binary(here: Node) -> Node:
    """Products as chains of mul and div, so that x/3 is exact and 0/0 is undefined."""
    if here.op == "inv":
        return node("div", ONE, *here.args)
    if here.op != "mul":
        return here

    def joined(left: Node, right: Node) -> Node:
        is_divisor = right.op == "div" and right.args[0] is ONE
        return node("div", left, right.args[1]) if is_divisor else node("mul", left, right)

    return reduce(joined, here.args)
