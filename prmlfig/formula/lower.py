"""A formula as typed → a graph of primitives that is safe to evaluate."""

import math
from functools import cache, lru_cache, reduce

from prmlfig.formula.functions import FUNCTIONS
from prmlfig.formula.graph import ONE, Node, node, number, rewrite, substitute
from prmlfig.formula.lgamma_pairs import pair_lgammas
from prmlfig.formula.logspace import in_log_space
from prmlfig.formula.parse import parse
from prmlfig.formula.primitives import PRIMITIVES

PI = {"pi": number(math.pi), "π": number(math.pi)}


def internal(text: str) -> Node:
    """One of our own formulas, which may call the primitives."""
    return substitute(parse(text, internal=PRIMITIVES).tree, PI)


@lru_cache(maxsize=64)
def lower(tree: Node) -> Node:
    return rewrite(in_log_space(pair_lgammas(rewrite(tree, _expanded))), _binary)


def _expanded(call: Node) -> Node:
    parameters, definition = FUNCTIONS.get(call.op, ("", None))
    if definition is None:
        return call
    return substitute(_definition(definition), dict(zip(parameters.split(", "), call.args)))


@cache
def _definition(text: str) -> Node:
    return rewrite(internal(text), _expanded)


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
