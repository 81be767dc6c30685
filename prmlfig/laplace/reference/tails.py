"""What f does far from its modes: where it ends at a wall, and where it never ends."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.modes import Mode
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array

DISTANCES = np.array([10, 30, 100, 300, 1e3, 3e3, 1e4, 1e5, 1e7, 1e9, 1e12, 1e20, 1e40, 1e80])  # standard deviations
FAR = 1e5  # from here on, f is taken to go on as it does, even if floating point can follow it no further
FAR_IN_LOGARITHMS = 25  # beyond 10¹⁰ times the mode
LOGARITHM_DISTANCES = np.array([30, 60, 150, 300])  # also probed along a logarithm, before its exponential overflows
RAYS, RAY_SCATTER = 3, 0.3  # rays along each variable, and the standard deviations by which their starts differ
VANISHED = -1e30  # ln f at the last distance, below which no power law could have fallen
HORIZON = 1e12  # standard deviations, as far as p is ever integrated
LEVEL = 0.02  # a fall in ln(f × distance) from one distance to the next, which counts as none

DECAY_DISTANCE = 1e11  # standard deviations: the power at which f falls is measured from FAR to here
RANDOM_RAYS = 16  # enough for the median of their powers
POWER_MARGIN = 0.01  # a power this close to the critical one counts as too slow
NEGLIGIBLE_MASS = -30  # ln of the mass out there, relative to the mode's
NEGLIGIBLE_HEIGHT = -60  # ln f on a single ray, relative to the mode's
BESIDE = 0.1  # standard deviations from a ray to the one beside it
OFF_THE_RIDGE = -1e4  # ln f on that ray, which shows that the first followed a narrow ridge

BEYOND_WALL = [1e-9, 1e-3, 0.3, 2.5, 70.3, 0.05]  # no whole numbers, at which a negative base has a power
WALL_MODES, WALL_DRAWS = 4, 5  # a wall is probed from so many modes, at so many draws from each


class Plateau(NamedTuple):
    """A way along one variable in which f falls too slowly to have a finite integral."""

    variable: str
    rises: bool
    height: float  # ln f out there, less ln f at the mode

    def __str__(self) -> str:
        return f"f does not die away as {self.variable} {'rises' if self.rises else 'falls'}"


def plateau(target: Target, mode: Mode) -> Plateau | None:
    """Find the highest plateau. Rays start from several points, since f must have no integral along all of them."""
    q, found = mode.gaussian, []
    starts = q.to_u(RAY_SCATTER * np.random.default_rng(0).standard_normal((RAYS, target.dimensions)))
    ways = [
        (i, side) for i in range(target.dimensions) for side in (-1, 1) if np.isinf(target.support[(side + 1) // 2, i])
    ]
    steps = np.reshape([side * q.sd[i] * np.eye(target.dimensions)[i] for i, side in ways], (-1, target.dimensions))
    # Most rays show at once that f is gone for good.
    glance = target.unchecked_log_f(starts[0] + DISTANCES[-1] * steps)
    for (i, side), step, log_f in zip(ways, steps, glance):
        if log_f + mode.energy < VANISHED and (log_f > -np.inf or i not in target.logarithms):
            continue
        variable = target.variables[i]
        is_logarithm = i in target.logarithms
        distances = np.union1d(DISTANCES, LOGARITHM_DISTANCES / q.sd[i]) if is_logarithm else DISTANCES
        far = FAR_IN_LOGARITHMS / q.sd[i] if is_logarithm else None
        heights: list[float] = []
        for start in starts:
            if (height := _endless(target, start + distances[:, None] * step, distances, far)) is None:
                break
            heights.append(height + mode.energy)
        else:
            found.append(Plateau(variable.name, side > 0, max(heights)))
    return max(found, key=lambda plateau: plateau.height, default=None)


def _endless(target: Target, ray: Array, distances: Array, far: float | None) -> float | None:
    """ln(f × distance) where it was last seen, if by then it had stopped falling."""
    energies, rounding = target.energies(ray)
    values = -energies
    last = int(np.append(np.isfinite(energies + rounding), False).argmin()) - 1
    if last < 1 or distances[last] < (far or FAR):
        return None
    for value, error in zip(values[last + 1 : last + 2], rounding[last + 1 :]):
        if value == -np.inf and error < np.inf and far is None and distances[last] < HORIZON:  # a wall
            return None
    mass = values + np.log(distances)
    return float(min(mass[last], values[last] + np.log(HORIZON))) if mass[last] > mass[last - 1] - LEVEL else None


def falls_too_slowly(target: Target, mode: Mode) -> bool:
    """Whether f, at a height that matters, falls no faster than 1/r along some ray, or than 1/r^M along most."""
    q, rng = mode.gaussian, np.random.default_rng(0)
    rays = np.concatenate([np.diag(q.sd), -np.diag(q.sd), q.draw(RANDOM_RAYS, rng) - q.mean])
    # The highest of several points, so that a periodic f is not caught in a trough.
    spread = 1 + rng.random((budgets.TAIL_PROBES.points(target.cost * len(rays)), 1, 1))
    log_volume = len(q.mean) * np.log(DECAY_DISTANCE)

    def highest(distance: float) -> Array:
        points = (q.mean + distance * spread * rays).reshape(-1, len(q.mean))
        logs = np.nan_to_num(target.log_f(points), nan=-np.inf) + mode.energy
        return np.asarray(logs.reshape(-1, len(rays)).max(axis=0))

    far = highest(DECAY_DISTANCE)
    if not (is_alive := far > NEGLIGIBLE_MASS - log_volume).any():
        return False
    decay = np.where(is_alive, (highest(FAR) - far) / np.log(DECAY_DISTANCE / FAR), np.inf)
    # One ray may follow a ridge that narrows as fast as it lengthens, so a ray beside it must agree.
    beside = target.log_f(q.to_u(np.full(len(q.mean), BESIDE)) + DECAY_DISTANCE * spread[0] * rays) + mode.energy
    is_open = (decay < 1 + POWER_MARGIN) & (far > NEGLIGIBLE_HEIGHT) & (beside > OFF_THE_RIDGE)
    return bool(is_open.any() or np.median(decay[-RANDOM_RAYS:]) < len(q.mean) + POWER_MARGIN)


def walls(target: Target, modes: Sequence[Mode], box: Array) -> Array:
    """`box`, drawn in to 0 or ±1 where the formula is undefined beyond that, as it is for a negative width."""
    rng, bounds = np.random.default_rng(0), box.copy()
    centres = np.array([mode.gaussian.mean for mode in modes])
    around = np.concatenate([centres[:1], *(mode.gaussian.draw(WALL_DRAWS, rng) for mode in modes[:WALL_MODES])])
    beyond = np.resize(BEYOND_WALL, len(around))
    for i, (row, side), edge in product(range(target.dimensions), enumerate((-1, 1)), (1, 0, -1)):
        wall, probes = side * edge, around.copy()
        probes[:, i] = wall + side * beyond
        is_nearer = (side * (wall - centres[:, i]) > 0).all() and side * (bounds[row, i] - wall) > 0
        if is_nearer and not any(np.isfinite(target.unchecked_log_f(part)).any() for part in (probes[:1], probes[1:])):
            bounds[row, i] = wall
    return bounds
