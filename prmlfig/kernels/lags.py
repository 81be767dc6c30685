"""A stationary kernel in one input, worked out once for each distance. Evenly spaced rows have few distances."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from prmlfig.formula.graph import ZERO, postorder, rewrite, symbol
from prmlfig.formula.lower import lower
from prmlfig.formula.program import Program
from prmlfig.formula.values import HELD
from prmlfig.kernels.designs import Covariance
from prmlfig.kernels.priors import Pairwise
from prmlfig.numerics import Array

MOST_ROWS = 2000  # with more, factoring the matrix costs far more than filling it
PROBED_ROWS = 300  # up to here a table always pays; of more rows, so many show whether they are evenly spaced
SAME_LAG = 2 * np.finfo(float).eps  # of the longest: lags that differ by less do so by rounding
PAIRS_PER_LAG = 8  # that evenly spaced rows have at least, though rounding splits each distance into several


@dataclass(frozen=True)
class Lags:
    program: Program  # k(0, lag), with a row for each lag
    places: Array  # of each pair of rows among the lags

    @classmethod
    def of(cls, prior: Pairwise, x: Array) -> Self | None:
        """None unless the kernel is stationary and a table would be quicker."""
        if not (0 < len(x) <= MOST_ROWS and _is_stationary(prior)):
            return None
        probed = np.sort(x[:, 0])[:PROBED_ROWS]
        if len(x) > PROBED_ROWS and PAIRS_PER_LAG * len(np.unique(abs(probed[:, None] - probed))) > PROBED_ROWS**2 / 2:
            return None
        lags, places = np.unique(abs(x - x.T), return_inverse=True)
        is_new = np.diff(lags, prepend=-np.inf) > SAME_LAG * lags[-1]
        is_new[1:2] = True  # a kernel may jump at 0
        lags, places = lags[is_new], (is_new.cumsum() - 1)[places]
        fits = len(lags) * len(postorder(lower(prior.tree))) <= HELD
        return cls(prior.against(lags), places) if fits else None


@dataclass(frozen=True)
class Tabulated(Covariance):
    """For the rows that `lags` was made of. A formula with a gap, as sin(d)/d has, is worked out the usual way."""

    lags: Lags = field(kw_only=True)

    @cached_property
    def _linearized(self) -> tuple[Array, Callable[[Array], Array]]:
        return self.lags.program.linearized(np.append(0, self.values))

    def upper_triangle(self, x: Array) -> Array:
        table = self._linearized[0]
        return super().upper_triangle(x) if np.isnan(table).any() else table.take(self.lags.places)

    def gradient(self, x: Array, weights: Array) -> Array:
        totals = np.bincount(self.lags.places.ravel(), weights.ravel())
        gradient: Array = self._linearized[1](totals)[1:] * self.values
        return super().gradient(x, weights) if np.isnan(gradient).any() else gradient


def _is_stationary(prior: Pairwise) -> bool:
    """Whether the input only ever stands in x − x′."""
    x, other = symbol("x"), symbol("x'")
    rest = rewrite(prior.tree, lambda here: ZERO if here in (x - other, other - x) else here)
    return list(prior.inputs) == ["x"] and rest.names.isdisjoint({"x", "x'"})
