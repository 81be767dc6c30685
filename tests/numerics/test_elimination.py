"""Sparse factors, against numpy's dense algebra."""

from itertools import combinations

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from prmlfig import limits
from prmlfig.errors import InputError
from prmlfig.numerics.elimination import Factor, Pattern


def joined(size, *takes):
    """The pattern of rows that each hold one level of every take."""
    return size, *map(np.concatenate, zip(*combinations(takes, 2)))


def groups(count, size):
    return joined(count * size, *np.arange(count * size).reshape(size, count))


def nested(schools, classes):
    return joined(schools * (1 + classes), np.arange(schools).repeat(classes), schools + np.arange(schools * classes))


def crossed(first, second, rows):
    rng = np.random.default_rng(0)
    return first + second, rng.integers(first, size=rows), first + rng.integers(second, size=rows)


def chain(size):
    return size, np.arange(size - 1), np.arange(1, size)


def lattice(side):
    cells = np.arange(side**2).reshape(side, side)
    return side**2, np.append(cells[1:], cells[:, 1:]), np.append(cells[:-1], cells[:, :-1])


def scattered(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 60)
    return size, *rng.integers(size, size=(2, rng.integers(3 * size)))


SHAPES = {
    "single": (1, np.zeros(1, int), np.zeros(1, int)),
    "diagonal": (7, np.arange(7), np.arange(7)),
    "pairs": groups(9, 2),
    "triples": groups(20, 3),
    "full": groups(1, 8),
    "nested": nested(4, 6),
    "crossed": crossed(30, 12, 200),
    "inverted by halves": crossed(90, 71, 3000),
    "widely crossed": crossed(130, 110, 6000),
    "chain": chain(100),
    "lattice": lattice(12),
    **{f"random {seed}": scattered(seed) for seed in range(12)},
}


def matrices_on(size, rows, columns):
    rng = np.random.default_rng(1)
    half = np.zeros((3, size, size))
    half[:, rows, columns] = rng.normal(size=(3, len(rows)))
    matrices = half + half.mT
    matrices += np.eye(size) * (abs(matrices).sum(axis=1, keepdims=True) + 0.1)
    scales = 10 ** rng.uniform(-1, 1, size)
    return matrices * np.outer(scales, scales)


def factored(matrices, size, rows, columns):
    pattern = Pattern(size, rows, columns)
    values = np.zeros((len(matrices), pattern.count))
    values[:, :size] = np.diagonal(matrices, axis1=1, axis2=2)
    values[:, pattern.entries(rows, columns)] = matrices[:, rows, columns]
    return Factor(pattern, values)


@pytest.mark.parametrize("name", SHAPES)
def test_a_factor_agrees_with_dense_algebra(name):
    size, rows, columns = shape = SHAPES[name]
    matrices = matrices_on(*shape)
    factor, inverses = factored(matrices, *shape), np.linalg.inv(matrices)
    vectors = np.random.default_rng(2).normal(size=(3, size))
    assert factor.is_positive.all()
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(matrices)[1])
    assert np.allclose(factor.solve(vectors), np.matvec(inverses, vectors))
    selected = factor.inverse()
    assert np.allclose(selected[:, :size], np.diagonal(inverses, axis1=1, axis2=2))
    assert np.allclose(selected[:, factor.pattern.entries(columns, rows)], inverses[:, rows, columns])
    roots = np.stack([factor.coloured(np.tile(unit, (3, 1))) for unit in np.eye(size)], axis=2)
    assert np.allclose(roots @ roots.mT, inverses)


@pytest.mark.parametrize("name", SHAPES)
def test_an_indefinite_matrix_is_marked_and_leaves_the_others_alone(name):
    shape = SHAPES[name]
    matrices = matrices_on(*shape)
    matrices[1] -= 1.01 * np.linalg.eigvalsh(matrices[1])[0] * np.eye(shape[0])
    factor, slopes = factored(matrices, *shape), np.random.default_rng(2).normal(size=(3, shape[0]))
    assert factor.is_positive.all(axis=1).tolist() == [True, False, True]
    assert factor.log_determinant[::2] == pytest.approx(np.linalg.slogdet(matrices[::2])[1])
    assert factor.solve(slopes)[1] @ slopes[1] > 0  # Newton's step still rises


@pytest.mark.parametrize("name", ["chain", "crossed", "full"])
def test_an_undefined_matrix_is_marked(name):
    matrices = matrices_on(*SHAPES[name])
    matrices[2, -1, -1] = np.nan
    assert factored(matrices, *SHAPES[name]).is_positive.all(axis=1).tolist() == [True, True, False]


@pytest.mark.parametrize("name", SHAPES)
def test_blocks_share_no_entry(name):
    size, rows, columns = shape = SHAPES[name]
    blocks = Pattern(*shape).blocks
    assert (blocks[rows] == blocks[columns]).all()
    assert set(blocks) == set(range(blocks.max() + 1))
    if "random" not in name:  # whatever is left dense is one block
        assert blocks.max() + 1 == connected_components(matrices_on(size, rows, columns)[0] != 0)[0]


@pytest.mark.parametrize("shape", [chain(20_000), groups(10_000, 3), nested(10, 2_000)])
def test_chains_groups_and_nests_cost_in_proportion_to_their_size(shape):
    pattern = Pattern(*shape)
    assert len(pattern.dense) < 10
    assert len(pattern.stages) < 30
    assert pattern.cost < 7 * pattern.size


def test_only_the_smaller_of_two_crossed_factors_counts_towards_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "CROSSED_LEVELS", 40)
    assert len(Pattern(*crossed(300, 40, 4000)).dense) == 40
    with pytest.raises(InputError, match=r"crossed with each other .* the limit is 40"):
        Pattern(*crossed(300, 41, 4000))


def test_fill_that_is_bound_to_pass_the_limit_is_refused_before_it_is_made(monkeypatch):
    counts, entries = [], Pattern.entries
    monkeypatch.setattr(Pattern, "entries", lambda self, *at: counts.append(len(at[0])) or entries(self, *at))
    with pytest.raises(InputError, match="crossed with each other"):
        Pattern(*crossed(10_000, 10_000, 400_000))
    assert sum(counts) < limits.ELIMINATED_PAIRS / 5
