"""Under a flat prior, a log transform's Jacobian makes f grow for ever wherever the likelihood levels off.

Such an f has no maximum, yet the likelihood's own peak is what the user means.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prmlfig.config.schema import USUAL_ITERATIONS
from prmlfig.laplace.modes import LocalSearch, Mode, Multistart, first_search
from prmlfig.laplace.starts import scatter
from prmlfig.laplace.target import Function, Target
from prmlfig.numerics import Array

LAST_TRIES = 40  # random starts, when the usual ones have found no peak
LARGEST_LOGARITHM = 20  # of such a start: further out it would lie on the plateau


@dataclass(frozen=True)
class Tilted:
    """`function`, less u·`slopes`."""

    function: Function
    slopes: Array

    @property
    def cost(self) -> int:
        return self.function.cost

    def __call__(self, points: Array) -> Array:
        return np.asarray(self.function(points) - points @ self.slopes)

    def value_and_grad(self, points: Array) -> tuple[Array, Array, Array]:
        values, gradients, rounding = self.function.value_and_grad(points)
        return values - points @ self.slopes, gradients - self.slopes, rounding

    def rounding(self, points: Array) -> Array:
        return self.value_and_grad(points)[2]

    def hessian(self, point: Array, axes: Array | None = None) -> Array:
        return self.function.hessian(point, axes)

    def undefined_rows(self, points: Array) -> Array:
        return self.function.undefined_rows(points)


def peaks_without_jacobian(target: Target, start: Array) -> list[Array]:
    plain = replace(target, function=Tilted(target.function, 1.0 * target.unbounded_logs))
    multistart = Multistart(plain, first_search(plain, start, USUAL_ITERATIONS))
    if not multistart.modes:  # the highest starts all lay on the plateau, so try any
        points = scatter(plain, start, 1.0)
        is_moderate = (np.abs(points[:, plain.unbounded_logs]) < LARGEST_LOGARITHM).all(axis=1)
        points = points[np.isfinite(plain.log_f(points)) & is_moderate]
        for point in np.random.default_rng(0).permutation(points)[:LAST_TRIES]:
            if multistart.try_from(point) and multistart.modes:
                break
    return [mode.gaussian.mean for mode in multistart.modes]


def is_only_the_jacobian(search: LocalSearch, modes: Sequence[Mode]) -> bool:
    """Whether, but for the Jacobian, the search rose no higher than one of `modes` while floats could follow it."""
    trace, target = search.trace, search.trace.end.target
    is_log = target.unbounded_logs
    top = max(-mode.energy - mode.gaussian.mean[is_log].sum() for mode in modes)
    heights = -trace.energies - trace.points[:, is_log].sum(axis=1)
    return bool(target.overflowing(trace.end.u).any() and (heights <= top).all())
