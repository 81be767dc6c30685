"""H = L D Lᵀ, for many sparse symmetric matrices that share one pattern.

Variables that share no entry can be eliminated at the same time, so each stage is a few operations on arrays. Groups
take one stage, nested groups one for each depth, and a chain a number that grows with the logarithm of its length.
What crossed factors leave is dense, and is factored whole.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg.lapack import dtrtri

from prmlfig import limits
from prmlfig.numerics import TINY, Array
from prmlfig.numerics.scatter import scatter_sum

SMALL_DENSE = 100  # up to this size numpy inverts a whole batch sooner than scipy loads
UNSPLIT = 32  # up to this size a triangle is inverted sooner whole than by halves
PAIR_COST = 100  # an update through index arrays takes about as long as so many in a dense factorisation
MOST_STAGES = 200


class Stage(NamedTuple):
    """`pivots` are eliminated. An edge joins one to a neighbour; a pair of one pivot's edges updates an entry."""

    pivots: Array
    owners: Array  # each edge's pivot, by its place in `pivots`
    neighbours: Array
    entries: Array
    firsts: Array  # each pair's two edges
    seconds: Array
    targets: Array  # the entries that pairs update, each once
    places: Array  # each pair's place among those


class Pattern:
    """Of a matrix with entries on its diagonal and at (rows, columns). The first `size` entries are the diagonal."""

    def __init__(self, size: int, rows: Array, columns: Array) -> None:
        self.size, self.stages = size, list[Stage]()
        self.count = size  # of entries, with those that elimination fills in
        self._keys: Array = np.empty(0, np.int64)  # low·size + high, in order
        self._ids: Array = np.empty(0, np.int64)
        self.entries(rows, columns)
        is_left, set_aside = np.ones(size, bool), []  # so that a stage works only on the entries that are left
        while is_left.any() and len(self.stages) < MOST_STAGES and (stage := self._next_stage(is_left)):
            self.stages.append(stage)
            is_left[stage.pivots] = False
            low, high = np.divmod(self._keys, size)
            is_live = is_left[low] & is_left[high]
            set_aside.append((self._keys[~is_live], self._ids[~is_live]))
            self._keys, self._ids = self._keys[is_live], self._ids[is_live]
        self.dense = np.flatnonzero(is_left)
        limits.require(len(self.dense), limits.CROSSED_LEVELS, "the number of levels that are crossed with each other")
        low, high = np.divmod(self._keys, size)
        place = np.cumsum(is_left) - 1
        self.dense_entries = np.append(self.dense, self._ids)
        self.dense_rows, self.dense_columns = (place[np.append(self.dense, side)] for side in (high, low))
        keys, ids = map(np.concatenate, zip(*set_aside, (self._keys, self._ids)))
        order = np.argsort(keys, kind="stable")
        self._keys, self._ids = keys[order], ids[order]

    @property
    def pairs(self) -> int:
        return sum(len(stage.firsts) for stage in self.stages)

    @property
    def cost(self) -> int:
        return self.count + self.pairs + len(self.dense) ** 3 // PAIR_COST

    def entries(self, rows: Array, columns: Array) -> Array:
        """Where these are kept. Any that are new are added."""
        is_off = rows != columns
        low, high = np.minimum(rows, columns)[is_off], np.maximum(rows, columns)[is_off]
        keys, places = np.unique(low.astype(np.int64) * self.size + high, return_inverse=True)
        at = np.searchsorted(self._keys, keys)
        is_new = np.append(self._keys, -1)[at] != keys
        ids = np.append(self._ids, -1)[at]
        ids[is_new] = self.count + np.arange(is_new.sum())
        self.count += int(is_new.sum())
        self._keys = np.insert(self._keys, at[is_new], keys[is_new])
        self._ids = np.insert(self._ids, at[is_new], ids[is_new])
        found = rows.astype(np.int64)
        found[is_off] = ids[places]
        return found

    @cached_property
    def blocks(self) -> Array:
        """Each variable's block, numbered from 0. Blocks share no entry."""
        labels = np.arange(self.size)
        labels[self.dense] = self.dense[:1]
        for stage in reversed(self.stages):
            labels[stage.pivots[stage.owners]] = labels[stage.neighbours]
        numbered: Array = np.unique(labels, return_inverse=True)[1]
        return numbered

    def _next_stage(self, is_left: Array) -> Stage | None:
        """Those that have fewer neighbours than any of their neighbours; None if they cost too much."""
        low, high = np.divmod(self._keys, self.size)
        ends, others, ids = np.append(low, high), np.append(high, low), np.append(self._ids, self._ids)
        degrees = np.bincount(ends, minlength=self.size)
        ranks: Array = degrees + np.random.default_rng(len(self.stages)).random(self.size)  # ties are broken at random
        is_pivot = is_left.copy()
        is_outranked: Array = ranks[ends] > ranks[others]
        is_pivot[ends[is_outranked]] = False
        pivots, left = np.flatnonzero(is_pivot), int(is_left.sum())
        pairs = int((degrees[pivots] * (degrees[pivots] + 1) // 2).sum())
        saved = (left**3 - (left - len(pivots)) ** 3) // 3
        is_clique = len(pivots) == 1 and left > 2  # a stage for each variable would cost more in calls alone
        if self.stages and (pairs * PAIR_COST > saved + 1000 or is_clique):
            return None
        # Later stages take fewer pivots. They cost a third as much each in cliques, and elsewhere more.
        stages_to_come = max(0, left - len(pivots) - limits.CROSSED_LEVELS) / len(pivots)
        least_pairs = self.pairs + pairs * (1 + stages_to_come / 3)
        if least_pairs > limits.ELIMINATED_PAIRS or len(self.stages) + stages_to_come > MOST_STAGES:
            return None
        edges = np.flatnonzero(is_pivot[ends])
        edges = edges[np.argsort(ends[edges], kind="stable")]
        owners, neighbours = np.searchsorted(pivots, ends[edges]), others[edges]
        later = np.cumsum(degrees[pivots])[owners] - np.arange(len(edges))  # each edge pairs with itself and these
        firsts = np.repeat(np.arange(len(edges)), later)
        seconds = firsts + np.arange(len(firsts)) - np.repeat(np.cumsum(later) - later, later)
        targets, places = np.unique(self.entries(neighbours[firsts], neighbours[seconds]), return_inverse=True)
        return Stage(pivots, owners, neighbours, ids[edges], firsts, seconds, targets, places)


class Factor:
    """Of matrices whose entries are the rows of `values`. A pivot that is not positive is replaced by its size."""

    def __init__(self, pattern: Pattern, values: Array) -> None:
        self.pattern, values = pattern, values.copy()
        self.pivots = np.ones((len(values), pattern.size))
        self.is_positive = np.ones(self.pivots.shape, bool)
        self.multipliers: list[Array] = []
        for stage in pattern.stages:
            pivots, edges = values.take(stage.pivots, axis=1), values.take(stage.entries, axis=1)
            self.is_positive[:, stage.pivots] = pivots > 0
            self.pivots[:, stage.pivots] = pivots = abs(pivots) + TINY
            self.multipliers.append(multipliers := edges / pivots.take(stage.owners, axis=1))
            updates = multipliers.take(stage.firsts, axis=1) * edges.take(stage.seconds, axis=1)
            values[:, stage.targets] -= scatter_sum(stage.places, updates, len(stage.targets))
        dense = np.zeros((len(values), len(pattern.dense), len(pattern.dense)))
        dense[:, pattern.dense_rows, pattern.dense_columns] = values[:, pattern.dense_entries]
        self.whitener, is_definite = _inverse_cholesky(dense)
        self.pivots[:, pattern.dense] = np.diagonal(self.whitener, axis1=1, axis2=2) ** -2
        self.is_positive[:, pattern.dense] = is_definite[:, None]

    @property
    def log_determinant(self) -> Array:
        logs: Array = np.log(self.pivots).sum(axis=1)
        return logs

    def solve(self, vectors: Array) -> Array:
        """H⁻¹b, for each row b."""
        return self.coloured(self.scores(vectors))

    def scores(self, vectors: Array) -> Array:
        """The standard scores of H⁻¹b under N(0, H⁻¹)."""
        pattern, b = self.pattern, vectors.copy()
        for stage, multipliers in zip(pattern.stages, self.multipliers):
            if len(stage.owners):
                by_edge = b.take(stage.pivots, axis=1).take(stage.owners, axis=1)
                b -= scatter_sum(stage.neighbours, multipliers * by_edge, pattern.size)
        z: Array = b / np.sqrt(self.pivots)
        z[:, pattern.dense] = np.matvec(self.whitener, b[:, pattern.dense])
        return z

    def coloured(self, z: Array) -> Array:
        """Standard normal rows become draws from N(0, H⁻¹)."""
        x = z / np.sqrt(self.pivots)
        x[:, self.pattern.dense] = np.vecmat(z[:, self.pattern.dense], self.whitener)
        return self._substituted(x)

    def inverse(self) -> Array:
        """The entries of H⁻¹ that lie on the pattern, by Takahashi's recurrence."""
        pattern = self.pattern
        inverse = np.zeros((len(self.pivots), pattern.count))
        dense = self.whitener.mT @ self.whitener
        inverse[:, pattern.dense_entries] = dense[:, pattern.dense_rows, pattern.dense_columns]
        for stage, multipliers in zip(pattern.stages[::-1], self.multipliers[::-1]):
            between, count = inverse[:, stage.targets].take(stage.places, axis=1), len(stage.owners)
            edges = -scatter_sum(stage.firsts, multipliers.take(stage.seconds, axis=1) * between, count)
            between[:, stage.firsts == stage.seconds] = 0
            edges -= scatter_sum(stage.seconds, multipliers.take(stage.firsts, axis=1) * between, count)
            inverse[:, stage.entries] = edges
            explained = scatter_sum(stage.owners, multipliers * edges, len(stage.pivots))
            inverse[:, stage.pivots] = 1 / self.pivots[:, stage.pivots] - explained
        return inverse

    def _substituted(self, x: Array) -> Array:
        """L⁻ᵀx, in place."""
        for stage, multipliers in zip(self.pattern.stages[::-1], self.multipliers[::-1]):
            if len(stage.owners):
                by_edge = x.take(stage.neighbours, axis=1)
                x[:, stage.pivots] -= scatter_sum(stage.owners, multipliers * by_edge, len(stage.pivots))
        return x


def _inverse_cholesky(lower: Array) -> tuple[Array, Array]:
    """From matrices' lower triangles. One that is not positive definite is marked, and is made diagonal."""
    size, is_definite = lower.shape[-1], np.isfinite(lower).all(axis=(1, 2))
    if not size:
        return lower, is_definite
    lower[~is_definite] = np.eye(size)
    try:
        factors = np.linalg.cholesky(lower)
    except np.linalg.LinAlgError:
        if len(lower) > 1:
            halves = [_inverse_cholesky(half) for half in np.array_split(lower, 2)]
            return np.concatenate([half[0] for half in halves]), is_definite & np.append(halves[0][1], halves[1][1])
        sizes = abs(lower).sum(axis=1) + abs(lower).sum(axis=2) + TINY
        return np.eye(size) / np.sqrt(sizes)[:, None], np.zeros(1, bool)
    if size > SMALL_DENSE:
        for factor in factors:
            factor[:] = dtrtri(factor.T, overwrite_c=True)[0].T  # transposed, it is in LAPACK's order and is not copied
        return factors, is_definite
    return _inverse_lower(factors), is_definite


def _inverse_lower(lower: Array) -> Array:
    """[A 0; B C]⁻¹ = [A⁻¹ 0; −C⁻¹BA⁻¹ C⁻¹], which is mostly products and skips the zeros."""
    if lower.shape[-1] <= UNSPLIT:
        return np.linalg.inv(lower.mT).mT  # transposed, it needs no pivoting, so its inverse stays triangular
    half, inverse = lower.shape[-1] // 2, np.zeros(lower.shape)
    inverse[:, :half, :half] = first = _inverse_lower(lower[:, :half, :half])
    inverse[:, half:, half:] = second = _inverse_lower(lower[:, half:, half:])
    inverse[:, half:, :half] = -second @ (lower[:, half:, :half] @ first)
    return inverse
