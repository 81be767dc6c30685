"""Boxes, which are arrays of shape (2, M) with the lower bounds first, and regions of given mass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prmlfig.numerics import TINY, Array

EDGE_SLACK = 1e-9  # of a box's width, so that a point which was rounded off its edge is still inside


def inside(points: Array, box: Array) -> Array:
    return np.asarray(((points >= box[0]) & (points <= box[1]) & np.isfinite(points)).all(axis=-1))


def hull(points: Array) -> Array:
    return np.array([points.min(axis=0), points.max(axis=0)])


def enclosing_levels(heights: Array, masses: Array, shares: Sequence[float]) -> Array:
    """The heights above which lie `shares` of the total mass."""
    order = np.argsort(-heights, axis=None)
    return np.interp(shares, np.cumsum(masses.ravel()[order]) / masses.sum(), heights.ravel()[order])


class Polyline(NamedTuple):
    points: Array  # with rows of NaN for gaps
    vertices: slice | None  # the rows that are corners of the uncut line; None if all are


def clip_polyline(points: Array, box: Array) -> Polyline:
    """The part of a line through `points` that lies in a box in two variables."""
    slack = EDGE_SLACK * (box[1] - box[0])
    is_inside = ((points >= box[0] - slack) & (points <= box[1] + slack)).all(axis=1)
    if is_inside.all():
        return Polyline(points, None)
    step = np.diff(points, axis=0)
    crossings = (box[:, None] - points[:-1]) / np.where(step == 0, TINY, step)
    enter, leave = crossings.min(axis=0).max(axis=1).clip(min=0), crossings.max(axis=0).min(axis=1).clip(max=1)
    pieces = np.full((len(points), 3, 2), np.nan)
    pieces[is_inside, 0] = points[is_inside]
    for column, share in ((1, enter), (2, leave)):
        pieces[:-1, column] = np.where((enter <= leave)[:, None], points[:-1] + share[:, None] * step, np.nan)
    return Polyline(pieces.reshape(-1, 2), slice(0, None, 3))
