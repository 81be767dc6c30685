"""What a distribution expects to be data must not become a variable because its column is missing."""

from collections.abc import Collection, Iterator

from prmlfig.data.binding import Binder
from prmlfig.errors import abridged
from prmlfig.formula.distributions import DISTRIBUTIONS
from prmlfig.formula.graph import Node, postorder, symbol
from prmlfig.formula.parse import Formula


def require_observed(formula: Formula, tree: Node, unlisted: Collection[str], binder: Binder) -> None:
    """`tree` is the formula with its definitions written out."""
    for call, role, arg in _observed(tree, binder):
        if name := min(arg.names.intersection(unlisted), default=""):
            headings = abridged([*filter(None, binder.table.headings)], 12) if binder.table is not None else "none"
            formula.fail(
                f"'{name}' is {role} of {call.op}, but is no column (there are: {headings}). "
                "If it is a variable, list it under `variables`",
                symbol(name),
            )


def _observed(tree: Node, binder: Binder) -> Iterator[tuple[Node, str, Node]]:
    nodes, columns = postorder(tree), set() if binder.table is None else set(binder.table.columns)
    known = columns | binder.constants.keys()
    for call in (here for here in nodes if here.op in DISTRIBUTIONS):
        first, *others = call.args
        if call.op.endswith("_lpmf"):
            yield call, "the count", first
        if call.op.startswith("binomial") and columns and others[0].op == "name":
            yield call, "the number of trials", others[0]
        # normal_lpdf(m, y, s) may be meant, since it is symmetric; a regression of one number on the rows is not.
        if first.op == "name" and any(arg.names & columns and arg.names - known for arg in others):
            uses = [here for here in nodes if first in here.args]
            if all(use.op in DISTRIBUTIONS and first not in use.args[1:] and use.names & columns for use in uses):
                yield call, "the outcome", first
