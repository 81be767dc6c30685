"""The gap ln ∫ f du − ln f̃, which is how wrong the inner step is.

The levels that are eliminated first share no row, so given the others each has an integral of its own in one variable.
The others, if there are any, are integrated block by block: on a grid if they are few, and otherwise over fixed draws.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from prmlfig import threads
from prmlfig.laplace.latent.joint import Joint
from prmlfig.laplace.latent.nested import Conditional
from prmlfig.numerics import LOG_ZERO, Array
from prmlfig.numerics.importance import log_sum_exp
from prmlfig.numerics.scatter import scatter_sum

HERMITE_NODES = (5, 7, 11, 17)
WIDE_NODES = (21, 33, 49, 81, 161)  # out to WIDEST standard deviations, for skew, heavy tails and other peaks
WIDEST = 40.0
GRID_NODES = {1: (5, 9, 17, 33), 2: (5, 7, 11)}  # a side, by the levels that a block has beyond its first
DRAWS = (16, 48, 160, 512, 2048)
QUICK = 2e7  # operations, for a rule that is taken at every θ
PRECISE, PRECISE_DRAWS = 0.002, 0.02  # in the gap: enough for a rule, and for draws
MOST_OPERATIONS = 1e8  # at one θ: no finer rule is tried after one that takes this many
ERROR_MARGIN = 1.5  # a standard error from few uneven weights tends to be too small


class Nodes(NamedTuple):
    """∫ g(z) φ(z) dz ≈ Σ exp(log_weights)·g(z)."""

    z: Array
    log_weights: Array


def hermite(count: int) -> Nodes:
    z, weights = np.polynomial.hermite_e.hermegauss(count)
    return Nodes(z, np.log(weights / weights.sum()))


def wide(count: int) -> Nodes:
    """The trapezoid rule in t, where z = 2 sinh t."""
    t = np.linspace(-1, 1, count) * np.arcsinh(WIDEST / 2)
    z = 2 * np.sinh(t)
    return Nodes(z, np.log(2 * np.cosh(t) * (t[1] - t[0])) - (z * z + np.log(2 * np.pi)) / 2)


class Layout:
    """Which levels come first, and which of them each row holds."""

    def __init__(self, joint: Joint) -> None:
        self.joint = joint
        self.is_first = np.zeros(joint.size, bool)
        self.is_first[joint.pattern.stages[0].pivots if joint.pattern.stages else []] = True
        self.others = np.flatnonzero(~self.is_first)
        # A row goes with the first level that it holds; or if it has none, with any, all of which are in its block.
        self.holders = []
        for part in joint.sums:
            holder = part.places[0]
            for places in part.places[1:]:
                holder = np.where(self.is_first[places], places, holder)
            self.holders.append(holder)
        blocks = joint.blocks[self.others]
        order = np.argsort(blocks, kind="stable")
        self.ranks = np.empty(len(order), int)  # each of the others' place within its block
        self.ranks[order] = np.arange(len(order)) - np.searchsorted(blocks[order], blocks[order])
        self.most_others = int(self.ranks.max(initial=-1)) + 1

    def by_level(self, conditional: Conditional, u: Array) -> Array:
        """ln f's terms, summed by the level that holds them."""
        values = self.joint.on_rows(conditional.given, u)
        totals = sum(scatter_sum(*pair, self.joint.size) for pair in zip(self.holders, values))
        return np.fmax(totals, LOG_ZERO)

    def along(self, conditional: Conditional, u: Array, step: Array, ts: Array) -> Array:
        """`by_level` at u + t·step, with a first axis for t."""
        totals = np.zeros((len(ts), *u.shape))
        for part, given, holders in zip(self.joint.sums, conditional.given, self.holders):
            levels, steps = part.levels(u), part.levels(step)
            if any(own.any() for own in steps):
                for total, values in zip(totals, part.rows.along(given, levels, steps, ts)):
                    total += scatter_sum(holders, values, self.joint.size)
            else:
                totals += scatter_sum(holders, part.rows.at(given, levels), self.joint.size)
        return np.fmax(totals, LOG_ZERO)


@dataclass(frozen=True)
class Rule:
    layout: Layout
    first: Nodes
    grid: Nodes | None = None  # for each of the others
    draws: int = 0  # or so many for all of them, in opposite pairs
    seed: int = 0
    centre: Array | float = 0.0  # of the draws, in standard scores
    offset: float = 0.0  # what more draws showed these to be off by

    @property
    def cost(self) -> int:
        points = self.draws or (len(self.grid.z) ** self.layout.most_others if self.grid else 1)
        return points * len(self.first.z) * self.layout.joint.cost

    def __call__(self, conditional: Conditional) -> Array:
        return self.with_error(conditional)[0] + self.offset

    @np.errstate(all="ignore")
    def with_error(self, conditional: Conditional) -> tuple[Array, Array]:
        """The error is that of the draws, if there are any."""
        scores, log_weights = zip(*self._others())
        integrals = threads.each(lambda z: self._given(conditional, z), scores, self.cost * len(conditional.log_f))
        terms = np.array(integrals) + np.array(log_weights)[:, None, None] - conditional.peak.expansion.heights
        gaps = log_sum_exp(terms)
        if not self.draws:
            return gaps.sum(axis=1), np.zeros(len(gaps))
        shares = np.exp(terms - gaps).reshape(self.draws // 2, 2, *gaps.shape).sum(axis=1)
        variances = shares.var(axis=0, ddof=1) * len(shares)
        # The logarithm of an unbiased estimate is low by half its variance, which adds up over the blocks.
        bias = variances.sum(axis=1) / 2
        return gaps.sum(axis=1) + bias, ERROR_MARGIN * np.sqrt(2 * bias) + bias / 2

    def _others(self) -> Iterator[tuple[Array, float]]:
        """Standard scores for the other levels, each with its log weight."""
        layout, rng = self.layout, np.random.default_rng(self.seed)
        if self.grid:
            for nodes in map(list, product(range(len(self.grid.z)), repeat=layout.most_others)):
                yield self.grid.z[nodes][layout.ranks], self.grid.log_weights[nodes].sum()
        elif self.draws:
            for _ in range(self.draws // 2):
                z = rng.standard_normal(len(layout.others))
                yield from ((side * z, -np.log(self.draws)) for side in (1, -1))
        else:
            yield np.zeros(len(layout.others)), 0.0

    def _given(self, conditional: Conditional, others: Array) -> Array:
        """For each block, ln of f over the Gaussian's shape, with the first levels integrated out."""
        layout, joint, factor = self.layout, self.layout.joint, conditional.peak.expansion.curvature.factor
        z = np.zeros(joint.size)
        z[layout.others] = others
        centre = conditional.mode + (factor.coloured((z + ~layout.is_first * self.centre)[None]) if len(others) else 0)
        widths = layout.is_first / np.sqrt(factor.pivots)
        logs = layout.along(conditional, centre, widths, self.first.z)
        weights = self.first.log_weights + self.first.z**2 / 2
        by_level = np.where(layout.is_first, log_sum_exp(logs + weights[:, None, None]), logs[0] + z * z / 2)
        return scatter_sum(joint.blocks, by_level, joint.block_count)


class Measured(NamedTuple):
    rule: Rule
    gap: float
    error: float


def choose_rule(
    joint: Joint, conditionals: Sequence[Conditional], own_gaps: Array, skew: Callable[[], Array], seed: int
) -> Measured:
    """The cheapest that is precise at each θ, of which the first is the mode.

    `own_gaps` has each level's gap there with the others held, from a wide rule, which shows tails that Hermite's miss.
    """
    layout = Layout(joint)
    tolerance = PRECISE_DRAWS if layout.most_others > max(GRID_NODES) else PRECISE
    first, error = _first_nodes(layout, conditionals, float(own_gaps[layout.is_first].sum()), tolerance)
    if layout.most_others in GRID_NODES:
        rules = [Rule(layout, first, hermite(count)) for count in GRID_NODES[layout.most_others]]
        rule, more = _converged(rules, conditionals, tolerance)
    elif layout.most_others:
        rule, more = _by_draws(Rule(layout, first, None, DRAWS[0], seed, skew()), conditionals)
    else:
        rule, more = Rule(layout, first), 0.0
    return Measured(rule, float(rule(conditionals[0])[0]), float(error + more))


def _by_draws(fewest: Rule, conditionals: Sequence[Conditional]) -> tuple[Rule, float]:
    """Many draws give the gap at the mode. Fewer give how it changes with θ, since their error hardly does."""
    rules = [replace(fewest, draws=draws) for draws in DRAWS]
    for precise in rules:
        (gap,), (error,) = precise.with_error(conditionals[0])
        if error < PRECISE_DRAWS or precise.cost > MOST_OPERATIONS:
            break
    quick = [fewest, *(rule for rule in rules if rule.cost <= min(QUICK, precise.cost))][-1]
    twins = [quick, replace(quick, seed=quick.seed + 1)]
    rule, twin = (replace(own, offset=gap - own(conditionals[0])[0]) for own in twins)
    drift = np.concatenate([rule(conditional) - twin(conditional) for conditional in conditionals[1:]])
    return rule, float(error + np.sqrt(np.nanmean(drift**2)) / 2)


def _first_nodes(
    layout: Layout, conditionals: Sequence[Conditional], wide_gap: float, tolerance: float
) -> tuple[Nodes, float]:
    rules = [Rule(layout, nodes) for nodes in [*map(hermite, HERMITE_NODES), *map(wide, WIDE_NODES)]]
    agreeing = (index for index, rule in enumerate(rules) if abs(rule(conditionals[0])[0] - wide_gap) < 5 * tolerance)
    rule, error = _converged(rules[min(next(agreeing, len(rules)), len(rules) - 3) :], conditionals, tolerance)
    return rule.first, error


def _converged(rules: Sequence[Rule], conditionals: Sequence[Conditional], tolerance: float) -> tuple[Rule, float]:
    """The first that the next agrees with, and twice their difference."""
    gaps = np.concatenate([rules[0](conditional) for conditional in conditionals])
    for rule, finer in pairwise(rules):
        before, gaps = gaps, np.concatenate([finer(conditional) for conditional in conditionals])
        if (error := 2 * float(np.nanmax(abs(gaps - before)))) < tolerance:
            return rule, error
        if finer.cost > MOST_OPERATIONS:
            break
    return finer, error
