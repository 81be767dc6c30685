"""What a config's `latent` adds to its model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from prmlfig.data.binding import Binder, element
from prmlfig.errors import InputError, quoted, suggestion
from prmlfig.formula.graph import Node, postorder
from prmlfig.formula.rows import takes_in
from prmlfig.laplace.latent.nested import Nested
from prmlfig.laplace.latent.pooled import Pooled
from prmlfig.laplace.latent.population import Population
from prmlfig.laplace.target import Variable
from prmlfig.numerics import Array


@dataclass(frozen=True)
class Latent:
    nested: Nested
    spreads: list[int]  # the variables that could make a latent variable's spread vanish at 0
    reported: dict[str, int]  # the levels that definitions and tables need, each with its place
    populations: dict[str, Population]
    pooled: Pooled


def require_indexed(names: Sequence[str], binder: Binder, used: Collection[str]) -> None:
    indexed = [name for name in binder.levels if name in used]
    for name in names:
        if name not in indexed:
            known = suggestion(name, indexed) if indexed else ", and this formula has none; write one as u[group]"
            raise InputError(f"{quoted(name)} is not an indexed variable{known}", ("latent",))
        if not binder.free_names(name):
            raise InputError(f"{name} has no level left to integrate out", ("latent",))


def spreads_in(log_f: Node, variables: Sequence[Variable], bounds: Array) -> list[int]:
    """Those that multiply a level, and those that cannot be negative and stand in a density of levels."""
    found = set()
    for here in postorder(log_f):
        if here.op == "mul" and takes_in(here):
            found |= {arg.name for arg in here.args if arg.op == "name"}
        elif here.op.endswith("_lpdf") and takes_in(here.args[0]):
            found |= {name for name, low in zip((own.name for own in variables), bounds[0]) if low == 0} & here.names
    return [
        i
        for i, variable in enumerate(variables)
        if variable.name in found and not variable.is_transformed and bounds[0, i] in (0, float("-inf"))
    ]


def places_of(names: Collection[str], nested: Nested) -> dict[str, int]:
    """Of those of `names` that are latent levels, in the levels' order."""
    return {
        name: place
        for owner, vector in nested.joint.vectors.items()
        if any(name.startswith(f"{owner}[") for name in names)
        for place, level in enumerate(vector.levels, vector.places.start)
        if (name := element(owner, level)) in names
    }
