"""Find the indexed variables whose spread is itself a variable, which are better integrated out.

It reads parsed formulas, so it can also advise on a model that has too many levels to be bound.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from prmlfig import limits
from prmlfig.data.binding import ROW
from prmlfig.errors import LimitError
from prmlfig.formula.distributions import DISTRIBUTIONS, SYMMETRIC
from prmlfig.formula.graph import Node, postorder, substitute
from prmlfig.formula.parse import Formula


def latent_advice(
    formula: Formula, definitions: Mapping[str, Formula], constants: Collection[str], columns: Collection[str]
) -> str:
    """A sentence with the flag to add, or "" if the model is not hierarchical."""
    tree, bodies = formula.tree, {name: part.tree for name, part in definitions.items()}
    for _ in range(limits.DEFINITION_DEPTH):  # which also ends a circle of definitions
        if not tree.names.isdisjoint(bodies):
            tree = substitute(tree, bodies)
    if not (names := sorted(_Hierarchy(tree, constants, columns).pooled())):
        return ""
    return f"Levels whose spread is itself a variable are better integrated out: add --latent {','.join(names)}"


@contextmanager
def advising(advice: str) -> Iterator[None]:
    """Add the advice to the message of a limit that is passed inside."""
    try:
        yield
    except LimitError as error:
        error.reason += f". {advice}" if advice else ""
        raise


class _Hierarchy:
    def __init__(self, tree: Node, constants: Collection[str], columns: Collection[str]) -> None:
        self.nodes, self.columns = postorder(tree), set(columns) - set(constants)
        self.values: dict[Node, frozenset[str]] = {}  # the names at or below a node, but not those that are an index
        self.bare: dict[Node, frozenset[str]] = {}  # of those, the ones that have no index
        self.linear: dict[Node, frozenset[str]] = {}  # and those that are only added and multiplied
        for here in self.nodes:
            own = frozenset([here.name] if here.op == "name" else [])
            args = here.args[:1] if here.op == "index" else here.args
            self.values[here] = own.union(*(self.values[arg] for arg in args))
            self.bare[here] = own if here.op == "index" else own.union(*(self.bare[arg] for arg in args))
            is_linear = here.op in ("add", "mul", "neg", "index")
            self.linear[here] = own.union(*(self.linear[arg] for arg in args if is_linear))
        pairs = [here.args for here in self.nodes if here.op == "index"]
        variables = self.values[tree] - self.columns - set(constants)
        self.indexed = variables & {
            owner.name for owner, key in pairs if key.op == "name" and key.name in {*self.columns, ROW}
        }
        self.scalars = variables - self.indexed

    def pooled(self) -> set[str]:
        priors = [here for here in self.nodes if here.op in DISTRIBUTIONS and self._levels_in(here.args[0])]
        sums = [here for here in self.nodes if here.op == "sum" and not self._has_column(here)]
        in_priors = {*self._levels_in(prior.args[0]) for prior in priors}
        by_hand = {*self.bare[total] & self.indexed for total in sums} - in_priors
        standard = by_hand | {*self._levels_in(prior.args[0]) for prior in priors if prior.op in SYMMETRIC}
        found = {*self._levels_in(prior.args[0]) for prior in priors if self._has_free_spread(prior)}
        for factor in self._scaled():
            found |= self.linear[factor] & standard  # s*z[g]
            found |= self.bare[factor] & by_hand  # sum(u^2)/s^2
        return found

    def _has_column(self, tree: Node) -> bool:
        return not self.values[tree].isdisjoint(self.columns)

    def _levels_in(self, tree: Node) -> frozenset[str]:
        """None if a column stands beside them, as in a residual."""
        return frozenset() if self._has_column(tree) else self.values[tree] & self.indexed

    def _has_free_spread(self, prior: Node) -> bool:
        arguments = zip(DISTRIBUTIONS[prior.op].parameters.split(", "), prior.args)
        return any(self.values[arg] & self.scalars for name, arg in arguments if name not in ("x", "mu"))

    def _scaled(self) -> Iterator[Node]:
        """Each factor that is multiplied by a variable which is the same on every row."""
        for product in (here for here in self.nodes if here.op == "mul"):
            factors = [factor for factor in product.args if not self._has_column(factor)]
            if any(self.values[factor] & self.scalars and not self._levels_in(factor) for factor in factors):
                yield from factors
