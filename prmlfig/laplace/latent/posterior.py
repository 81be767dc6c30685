"""f̃ and the true ∫ f du as functions of θ. Where they are costly, polynomials stand in for them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.latent.gap import Rule
from prmlfig.laplace.latent.nested import SLOWDOWN, Conditional, Nested, differenced_hessian
from prmlfig.laplace.latent.scales import Frame
from prmlfig.laplace.modes import Mode
from prmlfig.laplace.reference.base import Reference
from prmlfig.laplace.reference.sampling import Withheld
from prmlfig.laplace.target import Function
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.importance import resample
from prmlfig.numerics.polynomial import Polynomial, by_importance

SLOW = 30_000  # operations at one θ, from which a polynomial is tried
PRECISE = 0.025  # in ln f, at points that the polynomial was not fitted to
TOLERABLE = 0.05  # the same, where there is no other way; the stated error grows by as much
MOST_COST = budgets.SAMPLING / 4_000  # operations at one θ: sampling takes some thousands of points, however costly
OPERATIONS, MOST_POINTS = 2e9, 600  # for all of a polynomial's points
SPARE = 2.0  # equations for each coefficient
MOST_TERMS, HIGHEST_DEGREE = 1500, 7
RATES = (0.01, 0.5)  # the least and the most that a derivative is taken to change by, in a standard deviation
SPREAD, AXIS_REACH = 1.2, 3.5  # of the points, in standard deviations: at random, and along each axis
HEAVY_TAIL = -3.0  # in ln f below the mode at that reach: higher, and there is mass beyond what the points show
OUTLYING = 3.0  # in standard deviations beyond √M: a Gaussian has under 10⁻⁴ of its mass there, and few points test it
MOST_FALSE = 0.005  # the share of the draws that a polynomial may put out there wrongly
FEWEST_TESTS = 6
CHAINS, CHAIN_STEPS = 200, 30
GAP_STEP = 1e-4  # in standard deviations, for the gap's gradient


@dataclass(frozen=True)
class Correction:
    """A polynomial in the frame's z. Beyond the points that it was fitted to, it stays as it was at their edge."""

    polynomial: Polynomial
    radius: float
    ceiling: float

    def __call__(self, z: Array) -> Array:
        shrink = np.minimum(1, self.radius / np.linalg.norm(z, axis=1, keepdims=True))
        values: Array = np.minimum(self.polynomial(z * shrink), self.ceiling)
        return values


class Shape(Correction):
    """What ln f̃ adds to −|z|²/2. A polynomial may turn up between its outermost points, and make a false peak there.

    So far out ln f̃ is taken to be concave along each ray from the mode: at t·z it has fallen at least t times as far.
    """

    def __call__(self, z: Array) -> Array:
        values, lengths, reach = super().__call__(z), np.linalg.norm(z, axis=1), _bulk_radius(z)
        is_far = lengths > reach
        t = lengths[is_far] / reach
        at_edge = super().__call__(z[is_far] / t[:, None]) - reach**2 / 2
        values[is_far] = np.minimum(values[is_far], t * at_edge + lengths[is_far] ** 2 / 2)
        return values


def _bulk_radius(z: Array) -> float:
    return float(np.sqrt(z.shape[1]) + OUTLYING)


@dataclass(frozen=True)
class Posterior:
    """ln f̃, plus the gap if it has one. `shape` stands in for what ln f̃ adds to the frame's parabola."""

    nested: Nested
    mode: Mode
    frame: Frame
    shape: Correction | None = None
    gap: Rule | Correction | None = None

    @property
    def cost(self) -> int:
        polynomials = [part.polynomial for part in (self.shape, self.gap) if isinstance(part, Correction)]
        exact = (
            self.nested.cost + SLOWDOWN * self.gap.cost
            if isinstance(self.gap, Rule)
            else 0
            if self.shape
            else self.nested.cost
        )
        return 1 + exact + sum(polynomial.factors.size for polynomial in polynomials)

    @np.errstate(all="ignore")
    def __call__(self, points: Array) -> Array:
        z = self.frame.to_z(points)
        values = self.shape(z) - self.mode.energy - (z * z).sum(axis=1) / 2 if self.shape else np.zeros(len(z))

        def add_exact_parts(block: slice, conditional: Conditional) -> None:
            values[block] += 0 if self.shape else conditional.log_f
            values[block] += self.gap(conditional) if isinstance(self.gap, Rule) else 0

        if isinstance(self.gap, Rule) or not self.shape:
            self.nested.each(points, add_exact_parts)
        return values + self.gap(z) if isinstance(self.gap, Correction) else values

    @property
    def quick_gap(self) -> Callable[[Array], Array] | None:
        """As a function of θ, if a polynomial stands in for the gap but none does for f̃."""
        gap = self.gap
        return None if self.shape or not isinstance(gap, Correction) else lambda points: gap(self.frame.to_z(points))

    def rounding(self, points: Array) -> Array:
        return np.full(len(points), 1e-12 * abs(self.mode.energy)) if self.shape else self.nested.rounding(points)

    def value_and_grad(self, points: Array) -> tuple[Array, Array, Array]:
        q = self.mode.gaussian
        steps = GAP_STEP * np.vstack([0 * q.mean, q.cholesky.T, -q.cholesky.T])
        values = self((points[:, None] + steps).reshape(-1, len(q.mean))).reshape(len(points), len(steps))
        ahead, behind = np.split(values[:, 1:], 2, axis=1)
        return values[:, 0], (ahead - behind) @ q.whitener / (2 * GAP_STEP), self.rounding(points)

    def hessian(self, point: Array, axes: Array | None = None) -> Array:
        return differenced_hessian(self, point, self.mode.gaussian.cholesky, axes)

    def undefined_rows(self, points: Array) -> Array:
        return np.empty(0, int)


class Functions(NamedTuple):
    """Each with the error in ln f that a polynomial adds."""

    nested: Function
    nested_error: float
    true: Posterior
    true_error: float
    centre: Gaussian | None  # roughly, p, if that may lie off q


def functions_for(exact: Posterior, seed: int) -> Iterator[Functions]:
    """With polynomials where they pay and pass their tests; and then without, in case their draws belie them."""
    nested, rule = exact.nested, exact.gap
    assert not isinstance(rule, Correction)
    is_slow = np.array([nested.operations > SLOW, rule is not None and rule.cost + nested.operations > SLOW])
    if is_slow.any():
        design = _Design(nested, exact.mode, exact.frame, rule, seed)
        errors = design.refine(is_slow)
        is_used = is_slow & (errors < np.where(np.array([nested.cost, exact.cost]) > MOST_COST, TOLERABLE, PRECISE))
        shape, errors = design.shape if is_used[0] else None, np.where(is_used, errors, 0)
        true = replace(exact, shape=shape, gap=design.gap if is_used[1] else rule)
        centre = Gaussian.from_factor(exact.frame.to_u(design.centre), exact.mode.gaussian.cholesky)
        yield Functions(replace(true, gap=None) if shape else nested, errors[0], true, errors.sum(), centre)
    yield Functions(nested, 0.0, exact, 0.0, None)


def has_false_mass(reference: Reference, exact: Function, centre: Gaussian | None) -> bool:
    """A sampler may find a false peak that a polynomial's tests missed. So the outlying draws are tests too."""
    function = reference.target.function
    if not (centre and isinstance(function, Posterior)) or isinstance(reference, Withheld):
        return False
    sample, frame = reference.sampled.sample, function.frame
    z = frame.to_z(sample.points)
    distances = np.minimum(np.linalg.norm(z, axis=1), np.linalg.norm(z - frame.to_z(centre.mean), axis=1))
    weights = sample.weights * (distances > _bulk_radius(z))
    if not (share := weights.sum()) > MOST_FALSE:
        return False
    points = sample.points[resample(weights / share, FEWEST_TESTS, np.random.default_rng(0))]
    true_shares = np.nan_to_num(np.exp(exact(points) - function(points))).clip(max=1)
    return bool(share * (1 - true_shares.mean()) > MOST_FALSE)


class _Design:
    """Points around q and around p, in z. Each new batch first tests the polynomials, and then joins their fit."""

    def __init__(self, nested: Nested, mode: Mode, frame: Frame, rule: Rule | None, seed: int) -> None:
        self.nested, self.mode, self.frame, self.rule = nested, mode, frame, rule
        self.rng, size = np.random.default_rng(seed), len(mode.gaussian.mean)
        self.centre, self.z, self.gradients = np.zeros(size), np.empty((0, size)), np.empty((0, size))
        self.values = np.empty((0, 2))  # the shape's, and the gap's
        self.has_gap = np.empty(0, bool)  # where it was measured; elsewhere it is the polynomial's
        self.spent = 0.0  # operations
        z = AXIS_REACH * np.vstack([np.eye(size), -np.eye(size)])
        found = self._add(frame.clipped(z), rule)
        self.has_heavy_tail = not (self._heights(z, found)[frame.contains(z), 0] < HEAVY_TAIL).all()
        # Most variables hardly bend f̃, so the monomials go to the few that do.
        self.shape_rates = np.clip(abs(self.gradients).max(axis=0, initial=0) / (AXIS_REACH**2 / 2), *RATES)
        gaps = np.nan_to_num(found[:, 1]).reshape(2, size)
        changes = abs(gaps - np.median(gaps)).max(axis=0)
        self.gap_rates = np.clip(RATES[1] * changes / (changes.max() or 1), *RATES)

    def refine(self, is_wanted: Array) -> Array:
        """The errors of the shape and of the gap, once those that are wanted are precise or cannot be made so."""
        errors, size = np.full(2, np.inf), len(self.centre)
        if self.has_heavy_tail and self.nested.cost > MOST_COST:
            return errors
        is_wanted = is_wanted & [not self.has_heavy_tail, True]
        self._add(self.frame.clipped(SPREAD * self.rng.standard_normal((size, size))), self.rule)
        while is_wanted.any() and len(self.z) > 2 * size:
            self._fit()
            z = self._tests(max(FEWEST_TESTS, len(self.z) // 3))
            # The gap is the costlier, and the smoother. While it stays precise, the fewest tests are enough for it.
            gaps = FEWEST_TESTS if errors[1] < PRECISE else len(z)
            predicted = np.column_stack([self.shape(z), self.gap(z)])
            found = np.vstack([self._add(z[:gaps], self.rule), self._add(z[gaps:], None)])
            is_inside = np.isfinite(found).all(axis=1)
            is_test = is_inside[:, None] & (np.arange(len(z))[:, None] < [len(z), gaps])
            if not is_test.any(axis=0).all():
                return np.full(2, np.inf)
            weights = np.fmax(self._weights(z, predicted), self._weights(z, found))[:, None] ** 2 * is_test
            errors = np.sqrt(np.average((found - predicted)[is_inside] ** 2, axis=0, weights=weights[is_inside]))
            errors[0] += np.inf if self.has_heavy_tail or not is_inside.all() else 0
            if (errors[is_wanted] < PRECISE).all() or len(self.z) > MOST_POINTS or self.spent > OPERATIONS:
                break
            is_wanted &= np.isfinite(errors)
        return errors

    def _tests(self, count: int) -> Array:
        """Where the polynomials put their mass, rightly or not: short Metropolis chains, half on f̃ and half on p.

        The first is the one that ended farthest out.
        """
        has_gap = np.arange(CHAINS) % 2
        centres = np.outer(has_gap, self.centre)

        def log_ratio(z: Array) -> Array:
            """Of the density, a little flattened, to the Gaussian that the moves keep."""
            log_f = self.shape(z) + has_gap * self.gap(z) + self.frame.log_volume(z) - (z * z).sum(axis=1) / 2
            ratios: Array = (log_f + ((z - centres) ** 2).sum(axis=1) / 2) / SPREAD**2
            return ratios

        z = self.frame.clipped(centres + 2 * SPREAD * self.rng.standard_normal(centres.shape))
        ratios = log_ratio(z)
        for _ in range(CHAIN_STEPS):
            moved = centres + 0.8 * (z - centres) + 0.6 * SPREAD * self.rng.standard_normal(z.shape)
            is_taken = np.log(self.rng.random(CHAINS)) < (new := log_ratio(moved)) - ratios
            is_taken &= self.frame.contains(moved)
            z[is_taken], ratios[is_taken] = moved[is_taken], new[is_taken]
        self.centre = np.median(z[1::2], axis=0)
        farthest = np.linalg.norm(z - np.outer(has_gap, self.centre), axis=1).argmax()
        return np.vstack([z[farthest], np.delete(z, farthest, axis=0)[: count - 1]])

    def _add(self, z: Array, rule: Rule | None) -> Array:
        """Without a `rule` to measure it, the gap is the polynomial's."""
        values, gradients = np.zeros((len(z), 2)), np.empty(z.shape)
        points = self.frame.to_u(z)

        def fill(block: slice, conditional: Conditional) -> None:
            values[block, 0] = conditional.log_f + self.mode.energy + (z[block] ** 2).sum(axis=1) / 2
            values[block, 1] = rule(conditional) if rule else self.gap(z[block]) if self.rule else 0
            gradients[block] = self.nested.gradient(points[block], conditional)[0]

        self.nested.each(points, fill)
        gradients = self.frame.slopes(points, gradients) + z
        self.spent += len(z) * (2 * self.nested.operations + (rule.cost if rule else 0))
        is_kept = np.isfinite(values).all(axis=1) & np.isfinite(gradients).all(axis=1)
        self.z, self.values = np.vstack([self.z, z[is_kept]]), np.vstack([self.values, values[is_kept]])
        self.gradients = np.vstack([self.gradients, gradients[is_kept]])
        self.has_gap = np.append(self.has_gap, np.full(is_kept.sum(), rule is self.rule))
        return values

    def _heights(self, z: Array, values: Array) -> Array:
        """ln f̃ and ln p, as densities in z."""
        heights: Array = values.cumsum(axis=1) + (self.frame.log_volume(z) - (z * z).sum(axis=1) / 2)[:, None]
        return heights

    def _weights(self, z: Array, values: Array) -> Array:
        """An error counts for less where both f̃ and p are low."""
        depths = (self._heights(self.z, self.values).max(axis=0) - self._heights(z, values)).min(axis=1)
        weights: Array = np.exp(-np.maximum(depths - z.shape[1] / 2, 0) / 4)
        return weights

    def _fit(self) -> None:
        (count, size), weights, has_gap = self.z.shape, self._weights(self.z, self.values), self.has_gap
        radius = float(np.linalg.norm(self.z, axis=1).max() + 1)
        ceilings = self.values.max(axis=0) + np.ptp(self.values, axis=0) / 2
        beyond_parabola = (term for term in by_importance(self.shape_rates, 2, HIGHEST_DEGREE) if len(term) > 2)
        terms = [*islice(beyond_parabola, min(int(count * (size + 1) / SPARE), MOST_TERMS))]
        shape = Polynomial.fit(self.z, self.values[:, 0], self.gradients, terms, weights)
        terms = [(), *islice(by_importance(self.gap_rates, 1, HIGHEST_DEGREE), int(has_gap.sum() / SPARE) - 1)]
        gap = Polynomial.fit(self.z[has_gap], self.values[has_gap, 1], None, terms, weights[has_gap])
        self.shape, self.gap = Shape(shape, radius, ceilings[0]), Correction(gap, radius, ceilings[1])
