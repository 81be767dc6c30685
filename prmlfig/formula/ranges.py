"""Tell a 0, an ∞ or a NaN that the formula means from one that came of under- or overflow."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from prmlfig.formula.graph import Node

SMALLEST = float(np.finfo(float).smallest_normal)
# These give 0 or ∞ from ordinary arguments only by leaving the range of floats.
SCALING = ("mul", "div", "pow", "exp", "expm1", "sigmoid", "log_sigmoid", "ndtr", "log_ndtr")


def is_ordinary(value: Any) -> Any:
    return np.isfinite(value) & (np.abs(value) >= SMALLEST)


def out_of_range(steps: Sequence[Node], values: Mapping[Node, Any]) -> dict[Node, Any]:
    """For each node, where it is not ordinary because it, or a node below it, under- or overflowed."""
    lost: dict[Node, Any] = {}
    for here in steps:
        value = values[here]
        below = [lost[arg] for arg in here.args if arg in lost]
        if here.op in ("sum", "gather"):
            below = [part.any(axis=-1, keepdims=True) for part in below]
        found = reduce(np.logical_or, below, np.zeros(np.shape(value), bool))
        if here.op in SCALING:
            found = found | reduce(np.logical_and, (is_ordinary(values[arg]) for arg in here.args), ~np.isnan(value))
        lost[here] = found & ~is_ordinary(value)
    return lost
