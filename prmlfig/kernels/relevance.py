"""How much the kernel depends on each input (PRML 6.4.4), whatever its formula."""

import numpy as np

from prmlfig.kernels.designs import Covariance
from prmlfig.numerics import TINY, Array
from prmlfig.numerics.prediction import some_rows

STEPS = np.geomspace(1e-7, 1, 141)  # in sds of the input
ROWS = 12  # from which the steps are taken, since a kernel's scale may vary
ONE_LENGTH = 1 - np.exp(-0.5)  # the share of its variance by which an rbf kernel falls over its length


def inverse_lengths(covariance: Covariance, x: Array) -> Array:
    """sd/l for each input, where l is the length of the rbf kernel that falls as far: √(−2 ln(1 − fall))/step.

    The step is the one over which the kernel falls by ONE_LENGTH, or one sd if that is less.
    """
    rows, found = x[some_rows(len(x), ROWS)], []
    variance = covariance.diagonal(rows).mean() + TINY
    for unit in np.diag(x.std(axis=0)):
        falls = np.mean([_semivariances(covariance, row, unit) for row in rows], axis=0) / variance
        falls = np.maximum.accumulate(falls - falls[0])  # white noise falls at once, along any input
        fall = min(falls[-1], ONE_LENGTH)
        step = np.interp(fall, falls, STEPS) if fall == ONE_LENGTH else 1
        found.append(np.sqrt(-2 * np.log1p(-fall)) / step + 0.0)
    return np.array(found)


def _semivariances(covariance: Covariance, row: Array, unit: Array) -> Array:
    """Half the variance of the function's change over each of STEPS."""
    points = row + np.outer(STEPS, unit)
    halves: Array = (covariance.diagonal(row[None]) + covariance.diagonal(points)) / 2
    return halves - covariance(points, row[None])[:, 0]
