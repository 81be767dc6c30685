"""Where a formula's own numbers suggest that peaks may be."""

from collections.abc import Sequence

import numpy as np

from prmlfig.core import Array
from prmlfig.formula.graph import Node, postorder

LOCATION = {"normal_lpdf": 1, "student_t_lpdf": 2}  # which argument is the centre


def landmarks(tree: Node, columns: dict[str, Array]) -> Array:
    """Its numbers, and a few from across each column."""
    numbers = [here.number for here in postorder(tree) if here.op == "number"]
    spread = [np.sort(column)[np.linspace(0, len(column) - 1, 9).astype(int)] for column in columns.values()]
    return np.unique(np.concatenate([numbers, *spread]))


def centres(tree: Node, names: Sequence[str]) -> Array:
    """Row k has each variable's k-th c from x − c or normal_lpdf(x, c, …): in a mixture, component k's centre."""
    found: dict[str, list[float]] = {name: [] for name in names}
    for here in postorder(tree):
        if here.op in LOCATION or (here.op == "add" and len(here.args) == 2):
            pair = here.args[0], here.args[LOCATION.get(here.op, 1)]
            for variable, other in (pair, pair[::-1]):
                if variable.op == "name" and other.op == "number":
                    found[variable.name].append(-other.number if here.op == "add" else other.number)
    count = min(20, max(map(len, found.values())))
    return np.array([np.resize(values or [0.0], count) for values in found.values()]).T
