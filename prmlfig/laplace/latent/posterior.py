"""f̃ and the true ∫ f du as functions of θ. Where they are costly, polynomials stand in for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prmlfig.laplace.latent.gap import Rule
from prmlfig.laplace.latent.nested import SLOWDOWN, Nested, differenced_hessian
from prmlfig.laplace.modes import Mode
from prmlfig.laplace.target import Function
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.polynomial import Polynomial, count_terms

SLOW = 100_000  # operations at one θ, from which a polynomial is tried
PRECISE = 0.025  # in ln f, at points that the polynomial was not fitted to
OPERATIONS, MOST_POINTS = 1e10, 600  # for all its points
SPARE = 1.4  # equations for each coefficient
MOST_TERMS, HIGHEST_DEGREE = 2000, 5
SPREAD, AXIS_REACH = 1.2, 3.5  # of the points, in standard deviations: at random, and along each axis
HEAVY_TAIL = -3.0  # in ln f below the mode at that reach: higher, and there is mass beyond what the points show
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


@dataclass(frozen=True)
class Posterior:
    """ln f̃, plus the gap if it has one. `shape` stands in for what ln f̃ adds to the mode's parabola."""

    nested: Nested
    mode: Mode
    shape: Correction | None = None
    gap: Rule | Correction | None = None
    even: Sequence[int] = ()  # variables whose sign makes no difference, and which polynomials know on the mode's side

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
        points, even = points.copy(), list(self.even)
        points[:, even] = np.copysign(points[:, even], self.mode.gaussian.mean[even])
        z = self.mode.gaussian.to_z(points)
        values = self.shape(z) - self.mode.energy - (z * z).sum(axis=1) / 2 if self.shape else np.zeros(len(z))
        if isinstance(self.gap, Rule) or not self.shape:
            for block, conditional in self.nested.conditionals(points):
                values[block] += 0 if self.shape else conditional.log_f
                values[block] += self.gap(conditional) if isinstance(self.gap, Rule) else 0
        return values + self.gap(z) if isinstance(self.gap, Correction) else values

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
    true: Function
    true_error: float
    centre: Gaussian | None  # roughly, p, if that may lie off q


def functions_for(nested: Nested, mode: Mode, rule: Rule | None, even: Sequence[int], seed: int) -> Functions:
    """Without a `rule` there is no gap."""
    is_slow = np.array([nested.operations > SLOW, rule is not None and rule.cost + nested.operations > SLOW])
    if not is_slow.any():
        return Functions(nested, 0.0, Posterior(nested, mode, None, rule), 0.0, None)
    design = _Design(nested, mode, rule, seed)
    errors = design.refine(is_slow)
    is_used = is_slow & (errors < PRECISE)
    shape, errors = design.shape if is_used[0] else None, np.where(is_used, errors, 0)
    true = Posterior(nested, mode, shape, design.gap if is_used[1] else rule, even)
    centre = Gaussian.from_factor(mode.gaussian.to_u(design.centre), mode.gaussian.cholesky)
    return Functions(
        Posterior(nested, mode, shape, None, even) if shape else nested, errors[0], true, errors.sum(), centre
    )


class _Design:
    """Points around q and around p, in q's z. Each new batch first tests the polynomials, and then joins their fit."""

    def __init__(self, nested: Nested, mode: Mode, rule: Rule | None, seed: int) -> None:
        self.nested, self.mode, self.rule, self.rng = nested, mode, rule, np.random.default_rng(seed)
        size = len(mode.gaussian.mean)
        self.centre, self.z = np.zeros(size), np.empty((0, size))
        self.values, self.gradients = np.empty((0, 2)), np.empty((0, size))  # the shape's, and the gap's
        self._add(AXIS_REACH * np.vstack([np.eye(size), -np.eye(size)]))
        self.has_heavy_tail = not (self.values[:, 0] - AXIS_REACH**2 / 2 < HEAVY_TAIL).all()

    def refine(self, is_wanted: Array) -> Array:
        """The errors of the shape and of the gap, once those that are wanted are precise or cannot be made so."""
        errors, size = np.full(2, np.inf), len(self.centre)
        most = min(MOST_POINTS, OPERATIONS / (2 * self.nested.operations + (self.rule.cost if self.rule else 0)))
        is_wanted = is_wanted & [not self.has_heavy_tail, True]
        self._add(SPREAD * self.rng.standard_normal((size, size)))
        while is_wanted.any() and len(self.z) > 2 * size:
            self._fit()
            z = self._tests(max(FEWEST_TESTS, len(self.z) // 3))
            predicted, found = np.column_stack([self.shape(z), self.gap(z)]), self._add(z)
            if not (is_inside := np.isfinite(found).all(axis=1)).any():
                break
            weights = np.fmax(self._weights(z, predicted), self._weights(z, found))[is_inside] ** 2
            errors = np.sqrt(np.average((found - predicted)[is_inside] ** 2, axis=0, weights=weights))
            errors[0] += np.inf if self.has_heavy_tail or not is_inside.all() else 0
            if (errors[is_wanted] < PRECISE).all() or len(self.z) > most:
                break
            is_wanted &= np.isfinite(errors)
        return errors

    def _tests(self, count: int) -> Array:
        """Where the polynomials put their mass, rightly or not: short Metropolis chains, half on f̃ and half on p."""
        has_gap = np.arange(CHAINS) % 2
        centres = np.outer(has_gap, self.centre)

        def log_ratio(z: Array) -> Array:
            """Of the density, a little flattened, to the Gaussian that the moves keep."""
            log_f = self.shape(z) + has_gap * self.gap(z) - (z * z).sum(axis=1) / 2
            ratios: Array = (log_f + ((z - centres) ** 2).sum(axis=1) / 2) / SPREAD**2
            return ratios

        z = centres + 2 * SPREAD * self.rng.standard_normal(centres.shape)
        ratios = log_ratio(z)
        for _ in range(CHAIN_STEPS):
            moved = centres + 0.8 * (z - centres) + 0.6 * SPREAD * self.rng.standard_normal(z.shape)
            is_taken = np.log(self.rng.random(CHAINS)) < (new := log_ratio(moved)) - ratios
            z[is_taken], ratios[is_taken] = moved[is_taken], new[is_taken]
        self.centre = np.median(z[1::2], axis=0)
        farthest = np.linalg.norm(z - np.outer(has_gap, self.centre), axis=1).argmax()
        return np.asarray(z[sorted({*range(min(count, CHAINS) - 1), int(farthest)})])

    def _add(self, z: Array) -> Array:
        q, values, gradients = self.mode.gaussian, np.zeros((len(z), 2)), np.empty(z.shape)
        for block, conditional in self.nested.conditionals(points := q.to_u(z)):
            values[block, 0] = conditional.log_f + self.mode.energy + (z[block] ** 2).sum(axis=1) / 2
            values[block, 1] = self.rule(conditional) if self.rule else 0
            gradients[block] = self.nested.gradient(points[block], conditional)[0] @ q.cholesky + z[block]
        is_kept = np.isfinite(values).all(axis=1) & np.isfinite(gradients).all(axis=1)
        self.z, self.values = np.vstack([self.z, z[is_kept]]), np.vstack([self.values, values[is_kept]])
        self.gradients = np.vstack([self.gradients, gradients[is_kept]])
        return values

    def _weights(self, z: Array, values: Array) -> Array:
        """An error counts for less where both f̃ and p are low."""

        def heights(z: Array, values: Array) -> Array:
            both: Array = values.cumsum(axis=1) - (z * z).sum(axis=1, keepdims=True) / 2
            return both

        depths = (heights(self.z, self.values).max(axis=0) - heights(z, values)).min(axis=1)
        weights: Array = np.exp(-np.maximum(depths - z.shape[1] / 2, 0) / 4)
        return weights

    def _fit(self) -> None:
        count, size = self.z.shape
        self.shape = self._correction(self.values[:, 0], self.gradients, 3, count * (size + 1))
        self.gap = self._correction(self.values[:, 1], None, 0, count)

    def _correction(self, values: Array, gradients: Array | None, lowest: int, equations: int) -> Correction:
        options = [range(lowest, top) for top in range(lowest, HIGHEST_DEGREE + 2)]
        most = min(equations / SPARE, MOST_TERMS)
        degrees = [degrees for degrees in options if count_terms(len(self.centre), degrees) <= most][-1]
        polynomial = Polynomial.fit(self.z, values, gradients, degrees, self._weights(self.z, self.values))
        radius = np.linalg.norm(self.z, axis=1).max() + 1
        return Correction(polynomial, float(radius), float(values.max() + np.ptp(values) / 2))
