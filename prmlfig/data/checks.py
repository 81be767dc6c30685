"""What can be seen to be wrong with a formula once its names have their meanings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from prmlfig import limits
from prmlfig.formula.distributions import LogDensity
from prmlfig.formula.graph import Node, columns_in, postorder
from prmlfig.numerics import Array


class Rule(NamedTuple):
    test: str  # a formula in the names of `parts`, which is 0 where the rule is broken
    parts: dict[str, Node]
    demand: str


def domain_rules(distribution: LogDensity, args: Sequence[Node]) -> list[Rule]:
    """For those arguments that hold no variable."""
    fixed = {name: arg for name, arg in zip(distribution.parameters.split(", "), args) if not arg.names}
    rules = [
        Rule(domain.test, {"value": fixed[name]}, f"{name} to be {domain.words}")
        for name, domain in distribution.domains.items()
        if name in fixed
    ]
    for relation in distribution.relations:
        left, _, right = relation.split()
        if left in fixed and right in fixed:
            rules.append(Rule(relation, {left: fixed[left], right: fixed[right]}, relation))
    return rules


def prior_in(summand: Node, codes: Mapping[str, Array]) -> Node | None:
    """A log density without data. Of a fixed value, as in a zero-inflated model, it may be part of a row's term."""
    terms = _terms(summand)
    for call in postorder(summand, "sum"):
        if call.op.endswith(("_lpdf", "_lpmf")):
            columns = columns_in(call)
            if not columns and (call.args[0].names or call in terms):
                return call
            is_of_levels = call.args[0].op in ("gather", "take") and columns == [call.args[0].args[0].name]
            if is_of_levels and call in terms and len(set(codes[columns[0]])) < len(codes[columns[0]]):
                return call
    return None


def _terms(total: Node) -> list[Node]:
    return [term for arg in total.args for term in _terms(arg)] if total.op in ("add", "neg") else [total]


def require_small(tree: Node) -> None:
    """Definitions that use each other twice over would double at every step."""
    sizes: dict[Node, tuple[int, int]] = {}
    for here in postorder(tree):
        parts = [sizes[arg] for arg in here.args] if here.op != "gather" else []
        sizes[here] = 1 + sum(size for size, _ in parts), 1 + max((depth for _, depth in parts), default=0)
    limits.require(
        sizes[tree][0], limits.EXPANDED_FORMULA, "the formula's operations, with its definitions written out,"
    )
    limits.require(sizes[tree][1], limits.EXPANDED_DEPTH, "the formula's depth, with its definitions written out,")
