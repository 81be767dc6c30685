"""Each fitted value, and its 95% interval by Laplace's approximation of the evidence."""

import numpy as np

from prmlfig.kernels.evidence import Evidence
from prmlfig.kernels.hyperparameters import Optima
from prmlfig.kernels.posterior import Posterior
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import NORMAL_QUANTILES

STEP = 1e-3  # in the search's coordinates, for the Hessian
LEAST_CURVATURE = 1e-6  # of a matrix with a unit diagonal: below this the evidence has a ridge
ON_A_RIDGE = 1e-3  # the share of a coordinate's axis that lies along a ridge, from which it has no interval


def fitted_values(evidence: Evidence, point: Array, mean: Array | None = None) -> dict[str, float]:
    """Of the point's names; and given a linear `mean`'s coordinates, of its names too."""
    values = _on_line(evidence, point)
    values = np.where(_is_positive(evidence), np.exp(values), values)
    found = dict(zip(evidence.hyperparameters, values.tolist()))
    found |= {name: abs(found[name]) for name in _unsigned(evidence)}
    is_solved = mean is not None and evidence.solves_mean
    return found | (
        dict(zip(evidence.mean.names, evidence.mean.values(mean).tolist())) if is_solved and mean is not None else {}
    )


def intervals(optima: Optima, posterior: Posterior) -> dict[str, Array | None]:
    """None for a name that has no best value, is on a bound, or trades off exactly with another."""
    evidence, point = posterior.evidence, optima.found[0].logs
    names, (low, high) = evidence.hyperparameters, evidence.bounds
    is_free = (
        np.array([name not in optima.limits for name in names], bool) & (low + STEP < point) & (point < high - STEP)
    )
    factor, is_known = _factor(evidence, point, is_free)
    lines = np.array([_on_line(evidence, point + axis) for axis in np.eye(len(point))]).reshape(len(point), len(point))
    centres = _on_line(evidence, point)
    sds = np.linalg.norm((lines - centres).T @ factor, axis=1)
    reach: Array = sds * float(NORMAL_QUANTILES[-1])
    ends: Array = np.column_stack([centres - reach, centres + reach])
    ends[_is_positive(evidence)] = np.exp(ends[_is_positive(evidence)])
    for i in map(names.index, _unsigned(evidence)):
        ends[i] = np.sort(np.sign(centres[i]) * ends[i]).clip(min=0)
    found = {name: pair if known else None for name, pair, known in zip(names, ends, is_known)}
    if evidence.solves_mean:
        sds = np.linalg.norm(evidence.mean.axes @ posterior.mean_factor, axis=1)
        centres = evidence.mean.values(posterior.mean_coordinates)
        found |= dict(zip(evidence.mean.names, centres[:, None] + np.outer(sds, NORMAL_QUANTILES[[0, -1]])))
    return found


def _factor(evidence: Evidence, point: Array, is_free: Array) -> tuple[Array, Array]:
    """Of the covariance of the point, with what is not free held; and which coordinates it says anything about."""
    steps, unknown = STEP * np.eye(len(point))[is_free], (np.zeros((len(point), 0)), np.zeros(len(point), bool))
    pairs = [(evidence(point - step), evidence(point + step)) for step in steps]
    if not pairs or any(value == -np.inf for pair in pairs for value, _ in pair):
        return unknown
    hessian = np.array([behind[1] - ahead[1] for behind, ahead in pairs])[:, is_free] / (2 * STEP)
    scale = np.sqrt(abs(hessian.diagonal())) + np.finfo(float).tiny ** 0.25
    curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2 / np.outer(scale, scale))
    is_curved, is_known = curvatures > LEAST_CURVATURE, is_free.copy()
    is_known[is_free] = (axes[:, ~is_curved] ** 2).sum(axis=1) < ON_A_RIDGE
    factor = np.zeros((len(point), is_curved.sum()))
    factor[is_free] = axes[:, is_curved] / np.sqrt(curvatures[is_curved]) / scale[:, None]
    return factor, is_known


def _unsigned(evidence: Evidence) -> tuple[str, ...]:
    return evidence.mean.even + (evidence.noise.even if evidence.noise else ())


def _is_positive(evidence: Evidence) -> Array:
    is_positive = np.ones(len(evidence.hyperparameters), bool)
    is_positive[evidence.signed] = False
    return is_positive


def _on_line(evidence: Evidence, point: Array) -> Array:
    """Each name's value, or its logarithm if it is positive."""
    parts, values = evidence.split(point), point.copy()
    mean = np.empty(0) if evidence.solves_mean else evidence.mean.values(parts.mean)
    values[evidence.signed] = [*mean, *(evidence.noise.values(parts.noise) if evidence.noise else [])]
    return values
