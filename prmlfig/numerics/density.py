"""Kernel density estimates in one or two variables, from weighted draws."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
lazy from scipy.ndimage import map_coordinates

from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.importance import effective_size, resample
from prmlfig.numerics.regions import inside
from prmlfig.numerics.student import fit_student

STRETCH = 2.0  # cells are even in t = STRETCH·asinh(z/STRETCH), with z in standard deviations
REACH = 7.0  # in t, which is 33 in z
CELLS = {1: 400, 2: 130}  # along each variable
FRAME_DRAWS = 1500  # enough to fit the frame, which need only be rough
WIDEST_KERNEL = 0.6  # in t: a wider one would blur away the shape, however few the draws
NEAR_BOUND = 3  # standard deviations, within which a bound cuts off mass that shows
LEAST_KEPT = 0.1  # of the kernel's mass inside the bounds: this limits the correction in a corner
JOINED_REACH = 5  # standard deviations, out to which each estimate adds lines to a shared grid
JOINED_LINES, FEWEST_LINES = 240, 12  # along each variable of that grid: in all, and for each estimate


class Estimate(NamedTuple):
    """A density on a square grid in the coordinates of `frame`."""

    frame: Gaussian
    density: Array

    @classmethod
    def of(cls, gaussian: Gaussian) -> Estimate:
        return cls(gaussian, np.exp(gaussian.log_pdf(gaussian.to_u(_standard(len(gaussian.mean))))))

    @property
    def grid(self) -> Array:
        return self.frame.to_u(_standard(self.density.ndim))


def estimate(points: Array, weights: Array, box: Array, control: tuple[Gaussian, Array] | None = None) -> Estimate:
    """Smooth the draws on the stretched scale t, so that the kernel widens in the tails, where they are few.

    `box` bounds the draws. `control` is a Gaussian, with the points' weights for it.
    Only the difference from that Gaussian is then estimated.
    """
    effective, size = effective_size(weights), points.shape[1]
    frame = fit_student(points[resample(weights, FRAME_DRAWS, np.random.default_rng(0))], effective).shape
    standard, centres, cell = _standard(size), _centres(size), 2 * REACH / CELLS[size]
    scott = effective ** (-1 / (4 + size))
    width = np.clip((0.7 + 0.4 * size) * scott, cell, WIDEST_KERNEL)  # wider than Scott's rule, for smooth contours
    kernel = np.exp(-0.5 * ((centres - centres[:, None]) / width) ** 2) / (np.sqrt(2 * np.pi) * width)

    def blurred(values: Array) -> Array:
        return np.asarray(kernel @ values @ kernel if size == 2 else kernel @ values)

    # The kernel spreads the draws, so they are first pulled in by as much. Next to a bound that would open a gap;
    # there the mass that the kernel carries across the bound is made up instead.
    within = inside(frame.to_u(standard), box)
    pull = np.sqrt(1 - width**2) if within[np.abs(standard).max(axis=-1) < NEAR_BOUND].all() else 1.0
    cells = np.floor((_stretched(frame.to_z(points)) * pull + REACH) / cell)
    seen = ((cells >= 0) & (cells < CELLS[size])).all(axis=1)
    flat = np.ravel_multi_index(tuple(cells[seen].astype(int).T), within.shape)
    counts = np.bincount(flat, (weights - control[1] if control else weights)[seen], within.size).reshape(within.shape)
    kept = np.maximum(blurred(within * cell**size), LEAST_KEPT)
    density = blurred(counts) / kept / _areas(size) / np.exp(frame.log_volume)
    if control:
        density += np.exp(control[0].log_pdf(frame.to_u(standard)))
    return Estimate(frame, np.maximum(density, 0) * within)


def curve(estimates: Sequence[Estimate], x: Array) -> Array:
    """The sum of estimates in one variable."""
    return np.asarray(sum(np.interp(x, part.grid[:, 0], part.density, 0, 0) for part in estimates))


def joined(estimates: Sequence[Estimate]) -> tuple[Array, Array, Array]:
    """In two variables: a grid that is fine wherever an estimate lies, their sum on it, and its cells' areas."""
    if len(estimates) == 1:
        return estimates[0].grid, estimates[0].density, _areas(2)
    steps = np.linspace(-JOINED_REACH, JOINED_REACH, max(FEWEST_LINES, JOINED_LINES // len(estimates)))
    axes = [np.unique([part.frame.mean[k] + steps * part.frame.sd[k] for part in estimates]) for k in range(2)]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    density = np.zeros(grid.shape[:2])
    for part in estimates:
        cells = (_stretched(part.frame.to_z(grid)) / REACH + 1) * CELLS[2] / 2 - 0.5
        density += map_coordinates(part.density, np.moveaxis(cells, -1, 0), order=1)
    return grid, density, np.outer(*map(np.gradient, axes))


def _stretched(z: Array) -> Array:
    return np.asarray(STRETCH * np.arcsinh(z / STRETCH))


def _centres(dimensions: int) -> Array:
    """The centres of the cells, in t."""
    return np.asarray(REACH * ((2 * np.arange(CELLS[dimensions]) + 1) / CELLS[dimensions] - 1))


def _areas(dimensions: int) -> Array:
    """|dz/dt| in each cell."""
    slopes = np.cosh(_centres(dimensions) / STRETCH)
    return slopes if dimensions == 1 else np.outer(slopes, slopes)


@cache
def _standard(dimensions: int) -> Array:
    z = STRETCH * np.sinh(_centres(dimensions) / STRETCH)
    return np.stack(np.meshgrid(*[z] * dimensions, indexing="ij"), axis=-1)
