"""f̃, Laplace's approximation of ∫ f(θ, u) du:  ln f̃(θ) = ln f(θ, û) + (K/2) ln 2π − ½ ln|H|."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from prmlfig import threads
from prmlfig.formula.program import NodeValues
from prmlfig.formula.values import blocks
from prmlfig.laplace.latent.joint import Curvature, Joint, Sum
from prmlfig.laplace.target import Function, Variable
from prmlfig.numerics import Array
from prmlfig.numerics.newton import Expansion, Peak, climb
from prmlfig.numerics.scatter import scatter_sum

TOLERANCE = 1e-8  # in standard deviations: ln|H| is off by about as much as û is
# Steps and cuts. Of many points, only those that need them get the later efforts; a single one gets the last.
EFFORTS = ((5, 1), (4, 3), (25, 12), (100, 40))
BLOCK = 400_000  # numbers in one array, unless a single point needs more
SLOWDOWN = 10  # an operation here takes so many of a formula's, which never index or scatter
OFF_CENTRE = 0.1  # where a level starts: at 0 a symmetric f has no slope, even if that is no peak
PASSES = 8  # f̃ takes about as long as so many values of f
BEND_STEP, PULL_STEP, HESSIAN_STEP = 2e-3, 1e-6, 3e-3  # for differences of gradients, in standard deviations
LEAST_ROUNDING = 1e-9  # the differences leave the gradient a little off the values, which the search must overlook


class Conditional(NamedTuple):
    """u given θ, at several θ."""

    given: list[NodeValues]
    peak: Peak[Curvature]
    log_f: Array  # f̃; NaN where some block has no peak

    @property
    def mode(self) -> Array:
        mode: Array = self.peak.points + self.peak.expansion.step
        return mode


class Nested:
    """As a `Function`. Each inner search starts from `anchor`, and differences in θ are taken along `axes`."""

    def __init__(self, joint: Joint) -> None:
        self.joint = joint
        self.anchor = np.concatenate([np.full(len(own.levels), _start(own.variable)) for own in joint.vectors.values()])
        self.axes = np.eye(len(joint.rest.index)) / 100
        self.operations = joint.rest.cost + (PASSES // 2 if joint.is_quadratic else PASSES) * (
            joint.cost + joint.pattern.cost
        )
        self.cost = SLOWDOWN * self.operations

    @np.errstate(all="ignore")
    def each[Result](self, points: Array, work: Callable[[slice, Conditional], Result]) -> list[Result]:
        """`work` on the conditionals of a few points at a time."""
        operations = len(points) * self.operations
        pairs = -(-len(points) // max(2, 2 * BLOCK // self.joint.width))  # of blocks, so that two cores end together
        size = len(points) if operations < threads.WORTH_SHARING else -(-len(points) // (2 * pairs))
        return threads.each(
            lambda block: work(block, self.conditional(points[block])), blocks(len(points), size), operations
        )

    @np.errstate(all="ignore")
    def conditional(self, points: Array) -> Conditional:
        joint, given = self.joint, self.joint.given(points)
        start, slow = np.tile(self.anchor, (len(points), 1)), np.arange(len(points))
        peak = last = self._climb(given, start, *EFFORTS[0 if len(points) > 1 else -1])
        for effort in EFFORTS[1:-1] if len(points) > 1 else ():
            is_slow = (np.isfinite(last.expansion.heights) & ~last.is_reached | _is_close(last)).any(axis=1)
            if is_slow.any():
                slow = slow[is_slow]
                last = self._climb(joint.given(points[slow]), last.points[is_slow], *effort)
                peak.points[slow] = last.points
        peak = peak if last is peak else self._climb(given, peak.points, 0, 0)
        factor = peak.expansion.curvature.factor
        log_f = joint.rest(points) + peak.expansion.heights.sum(axis=1)
        log_f += (joint.size * np.log(2 * np.pi) - factor.log_determinant) / 2
        log_f[~(peak.is_reached.all(axis=1) & factor.is_positive.all(axis=1))] = np.nan
        return Conditional(given, peak, log_f)

    def _climb(self, given: Sequence[NodeValues], start: Array, steps: int, cuts: int) -> Peak[Curvature]:
        joint, known = self.joint, None

        def expand(u: Array) -> Expansion[Curvature]:
            nonlocal known
            expansion = joint.expand(given, u, known)
            known = expansion.curvature if joint.is_quadratic else None
            return expansion

        return climb(expand, start, TOLERANCE, steps, joint.blocks, lambda u: joint.heights(given, u), cuts)

    def __call__(self, points: Array) -> Array:
        return np.concatenate([np.empty(0), *self.each(points, lambda _, conditional: conditional.log_f)])

    def rounding(self, points: Array) -> Array:
        parts = self.each(points, lambda block, conditional: self._at_mode(points[block], conditional)[2])
        return np.concatenate([np.empty(0), *parts])

    def value_and_grad(self, points: Array) -> tuple[Array, Array, Array]:
        values, gradients, rounding = np.empty(len(points)), np.empty(points.shape), np.empty(len(points))

        def fill(block: slice, conditional: Conditional) -> None:
            values[block] = conditional.log_f
            gradients[block], rounding[block] = self.gradient(points[block], conditional)

        self.each(points, fill)
        return values, gradients, rounding

    @np.errstate(all="ignore")
    def gradient(self, points: Array, conditional: Conditional) -> tuple[Array, Array]:
        """∂ ln f/∂θ + ∂T/∂θ + (H⁻¹ ∂T/∂u)·∂² ln f/∂u∂θ, where T = −½ tr(H⁻¹H) with H⁻¹ held; and f̃'s rounding."""
        joint, mode, factor = self.joint, conditional.mode, conditional.peak.expansion.curvature.factor
        gradient, centres, rounding = self._at_mode(points, conditional)
        by_variable, by_level = self._log_volume_slopes(conditional, centres)
        gradient += by_variable
        if by_level.any():
            pulled = mode + PULL_STEP * factor.solve(by_level)
            for part, given, centre in zip(joint.sums, conditional.given, centres):
                gradient += (part.rows.gradients(given, part.levels(pulled))[0] - centre[0]) / PULL_STEP
        return gradient, rounding

    @np.errstate(all="ignore")
    def skew(self, point: Array, conditional: Conditional) -> Array:
        """How far the levels' true mean lies from û, to first order, in standard scores: that is H⁻¹ ∂T/∂u."""
        by_level = self._log_volume_slopes(conditional, self._at_mode(point[None], conditional)[1])[1]
        scores: Array = conditional.peak.expansion.curvature.factor.scores(by_level)[0]
        return scores

    def _log_volume_slopes(self, conditional: Conditional, centres: Sequence[Sequence[Array]]) -> tuple[Array, Array]:
        """∂T/∂θ and ∂T/∂u.

        On each row T is half the second derivative along the axes of that row's own levels' covariance. So its gradient
        is a second difference of the row's gradient, and no third derivative is needed.
        """
        joint, mode, factor = self.joint, conditional.mode, conditional.peak.expansion.curvature.factor
        by_variable = np.zeros(centres[0][0].shape)
        covariances, by_level = factor.inverse(), np.zeros(mode.shape)
        for part, given, centre in zip(joint.sums, conditional.given, centres):
            levels = part.levels(mode)
            reach = 1.0 if part.rows.is_quadratic else BEND_STEP  # on a parabola a long step is exact, and rounds less
            for axis in _axes(part, covariances):
                ahead, behind = (
                    part.rows.gradients(given, [u + side * reach * step for u, step in zip(levels, axis)])
                    for side in (1, -1)
                )
                by_variable += (ahead[0] + behind[0] - 2 * centre[0]) / (2 * reach**2)
                for places, a, b, c in (
                    () if part.rows.is_quadratic else zip(part.places, ahead[1:], behind[1:], centre[1:])
                ):
                    by_level += scatter_sum(places, a + b - 2 * c, joint.size) / (2 * reach**2)
        return by_variable, by_level

    def _at_mode(self, points: Array, conditional: Conditional) -> tuple[Array, list[list[Array]], Array]:
        """∂ ln f/∂θ, each sum's own gradients, and the rounding error of ln f̃."""
        _, gradient, rounding = self.joint.rest.value_and_grad(points)
        expansion, mode = conditional.peak.expansion, conditional.mode
        centres = [
            part.rows.gradients(given, part.levels(mode), rounding)
            for part, given in zip(self.joint.sums, conditional.given)
        ]
        # A pivot that is a small difference of large entries has lost digits.
        cancelled = np.finfo(float).eps * (abs(expansion.curvature.diagonal) / expansion.curvature.factor.pivots).sum(
            axis=1
        )
        rounding += LEAST_ROUNDING + cancelled + (0 if self.joint.is_quadratic else expansion.distances.sum(axis=1))
        is_undefined = np.isnan(expansion.heights).any(axis=1)
        rounding[np.isnan(conditional.log_f)] = np.inf
        rounding[is_undefined] = 0
        return gradient + sum(centre[0] for centre in centres), centres, rounding

    def hessian(self, point: Array, axes: Array | None = None) -> Array:
        return differenced_hessian(self, point, self.axes, axes)

    def undefined_rows(self, points: Array) -> Array:
        return np.empty(0, int)


def differenced_hessian(function: Function, point: Array, along: Array, axes: Array | None) -> Array:
    """By central differences of the gradient `along` columns that are about a standard deviation long."""
    gradients = function.value_and_grad(point + HESSIAN_STEP * np.vstack([along.T, -along.T]))[1]
    ahead, behind = np.split(gradients @ along, 2)
    change = np.linalg.inv(along) if axes is None else np.linalg.solve(along, axes)
    hessian: Array = change.T @ (ahead - behind + (ahead - behind).T) @ change / (4 * HESSIAN_STEP)
    return hessian


def _is_close(peak: Peak[Curvature]) -> Array:
    """Reached, but not yet to the tolerance."""
    is_close: Array = peak.is_reached & (peak.expansion.distances > TOLERANCE)
    return is_close


def _start(variable: Variable) -> float:
    if variable.start is not None:
        return float(variable.transform.to_u(variable.start))
    low, high = variable.transform.to_u(np.array(variable.support))
    return (
        OFF_CENTRE
        if low < OFF_CENTRE < high
        else (low + high) / 2
        if np.isfinite(high - low)
        else low + 1
        if low >= 0
        else high - 1
    )


def _axes(part: Sum, covariances: Array) -> Iterator[list[Array | float]]:
    """The columns of the Cholesky factor of each row's levels' covariance. Two takes may be the same level."""
    left = {pair: covariances.take(entries, axis=1) for pair, entries in part.entries.items()}
    for a in range(count := len(part.places)):
        sd = np.sqrt(np.maximum(left[a, a], 0))
        column = {a: sd} | {b: np.where(sd > 0, left[a, b] / sd, 0) for b in range(a + 1, count)}
        yield [column.get(b, 0.0) for b in range(count)]
        left = {(b, c): rest - column[b] * column[c] for (b, c), rest in left.items() if b > a}
