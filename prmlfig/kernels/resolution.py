"""How finely a kernel must be sampled, and whether it is a kernel at all."""

from collections.abc import Callable
from itertools import product

import numpy as np

from prmlfig.numerics import Array

type Function = Callable[[Array, Array], Array]  # the matrix of k for every pair of points

ROUNDING = 1e-10  # relative to the largest eigenvalue, or entry
DECORRELATED = 0.1  # the most by which the correlation may fall from one point of a grid to the next
SIDES = {1: 201, 2: 14}  # points along each input, in a grid on which validity is tested
SHARES = np.append(0, np.geomspace(1e-7, 0.1, 80))  # of the range: the distances at which the correlation is probed
PLACES = np.linspace(0, 1, 7)  # along the range, since a kernel's scale may vary
ZOOM = 5.3  # no whole number, so that a period which one grid falls on, the next does not


def lattice(box: Array, sides: int) -> Array:
    """Shape (points,) in one input, and (points, 2) in two."""
    axes = [np.linspace(low, high, sides) for low, high in box.T]
    return axes[0] if len(axes) == 1 else np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)


def points_needed(function: Function, box: Array) -> int:
    """The points needed along each input. The probes start very close together, so no period can hide between them."""
    changes, variances = [], []
    for axis, place in product(range(box.shape[1]), PLACES):
        points = np.tile(box[0] + place * (box[1] - box[0]), (len(SHARES), 1))
        points[:, axis] += SHARES * np.ptp(box[:, axis]) * (1 if place < 1 else -1)
        matrix = function(*[points[:, 0] if box.shape[1] == 1 else points] * 2)
        change = matrix[0, 0] + matrix.diagonal() - matrix[0] - matrix[:, 0]
        changes.append(np.abs(change[1:] - change[1]))  # white noise changes at once, and no grid can follow it
        variances.append(np.abs(matrix.diagonal()).max())
    is_coarse = np.max(changes, axis=0) > 2 * DECORRELATED * max(variances)
    return int(1 / SHARES[is_coarse.argmax()]) + 2 if is_coarse.any() else 2


def _spread_over(box: Array, sides: int) -> Array:
    """In more than two inputs, as many points as a plane would get, at random."""
    if box.shape[1] <= 2:
        return lattice(box, sides)
    return np.asarray(np.random.default_rng(0).uniform(box[0], box[1], (sides**2, box.shape[1])))


def find_fault(function: Function, box: Array, needed: int) -> str | None:
    """Why this is no valid kernel. It is tested on the box, and on ever smaller parts of it down to its own scale."""
    sides, share = SIDES[min(2, box.shape[1])], 1.0
    while True:
        for place in (0.5, 0, 1) if share < 1 else (0,):
            corner = box[0] + place * (1 - share) * (box[1] - box[0])
            part = np.array([corner, corner + share * (box[1] - box[0])])
            matrix = function(*[_spread_over(part, sides)] * 2)
            if (asymmetry := np.abs(matrix - matrix.T).max()) > ROUNDING * np.abs(matrix).max():
                return f"it is not symmetric: k(x, x′) and k(x′, x) differ by up to {asymmetry:.3g}"
            values = np.linalg.eigvalsh(matrix) * np.prod((part[1] - part[0]) / (sides - 1))
            if values[0] < -ROUNDING * np.abs(values).max():
                where = " × ".join(f"[{low:.6g}, {high:.6g}]" for low, high in part.T)
                return f"it is not positive semi-definite: on {where} it has an eigenvalue of about {values[0]:.2g}"
        if share * needed <= sides:
            return None
        share /= ZOOM
