"""Laplace's inner step: Newton's method up to the peak of many log densities at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prmlfig.numerics import Array

# A wild step may be hundreds of halvings too long, so cuts grow; but not so far as to leave a useless step.
CUTS = 2 ** np.minimum(1 + np.arange(64) // 2, 6)
SURE = 1e-3  # in standard deviations: a step this short is taken on trust, since heights could not show its gain
STALLED = 0.5  # once steps are short, one that is not below this share of the last is rounding error


class Expansion[Curvature](NamedTuple):
    """Around points (P, K), whose coordinates fall into B blocks that are independent of each other."""

    heights: Array  # (P, B)
    step: Array  # (P, K): H⁻¹ times the gradient
    distances: Array  # (P, B): that step's length in standard deviations
    curvature: Curvature  # whatever the caller needs of H

    @staticmethod
    def single[Own](height: float, step: Array, slope: Array, curvature: Own) -> Expansion[Own]:
        """At one point, with one block."""
        distance = np.sqrt(abs(step @ slope))
        return Expansion(np.array([[height]]), step[None], np.array([[distance]]), curvature)


class Peak[Curvature](NamedTuple):
    points: Array  # where `expansion` was taken: its step from the peak
    expansion: Expansion[Curvature]
    is_reached: Array  # (P, B)


def climb[Curvature](
    expand: Callable[[Array], Expansion[Curvature]],
    start: Array,
    tolerance: float,
    most_steps: int,
    blocks: Array | None = None,
    heights: Callable[[Array], Array] | None = None,
    most_cuts: int = len(CUTS),
) -> Peak[Curvature]:
    """Until every step is below `tolerance` standard deviations. A step that does not rise is cut, block by block.

    `blocks` has each coordinate's block; by default there is one. `heights` is quicker than `expand`, if there is such.
    """
    blocks = np.zeros(start.shape[1], int) if blocks is None else blocks
    points, here = start, expand(start)
    is_done = np.zeros(here.heights.shape, bool)
    for _ in range(most_steps):
        is_done |= ~(here.distances > tolerance) | ~np.isfinite(here.heights)
        if is_done.all():
            break
        shares, is_short = np.where(is_done, 0.0, 1.0), here.distances < SURE
        step = np.where(np.isfinite(here.step), here.step, 0)
        there = expand(moved := points + shares[:, blocks] * step)
        is_worse = ~(is_done | (there.heights >= here.heights) | (is_short & np.isfinite(there.heights)))
        if is_worse.any():
            for cut in CUTS[:most_cuts]:
                shares[is_worse] /= cut
                moved = points + shares[:, blocks] * step
                is_worse &= ~((heights(moved) if heights else expand(moved).heights) >= here.heights)
                if not is_worse.any():
                    break
            shares[is_worse] = 0
            there = expand(moved := points + shares[:, blocks] * step)
        is_stuck = (moved == points).all(axis=1, keepdims=True) | is_worse
        is_done |= is_stuck | (is_short & (there.distances > STALLED * here.distances))
        points, here = moved, there
    return Peak(points, here, np.isfinite(here.heights) & (here.distances <= max(tolerance, SURE)))
