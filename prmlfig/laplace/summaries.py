"""Each variable and definition in the user's units: its mean, sd and quantiles under p and under each q."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prmlfig.laplace.fit import Approximation, Fit
from prmlfig.laplace.model import Model
from prmlfig.laplace.reference.quadrature import QuadratureReference
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.importance import has_mean, sample_distance
from prmlfig.numerics.prediction import LEVELS, NORMAL_QUANTILES
from prmlfig.transforms import Transform

UNDEFINED = 0.005  # the share of the mass on which a quantity may have no value, and still be summarised
REMOTE, TAIL = 1e4, 2e-3  # a moment exists if at most this share of it lies so many interquartile ranges out


class Summary(NamedTuple):
    """What does not exist, or cannot be trusted, is None."""

    mean: float | None
    sd: float | None
    quantiles: Array  # at LEVELS
    sampling_error: tuple[float, float] = (0.0, 0.0)  # of the first and the last of those: two standard errors


@dataclass(frozen=True)
class Quantity:
    """`under` and `distances` go by "p" and the approximations' names, and lack what is not known."""

    name: str
    at_mode: float
    under: dict[str, Summary]
    distances: dict[str, float]  # the total variation from p

    @property
    def is_binary(self) -> bool:
        """Whether it is a comparison, whose mean is a probability."""
        return all(
            np.isin(one.quantiles, (0, 1)).all()
            and one.sd is not None
            and abs(one.sd**2 - (one.mean or 0) * (1 - (one.mean or 0))) < 1e-9
            for one in self.under.values()
        )


def summarise(model: Model, fit: Fit) -> list[Quantity]:
    mode = model.target.to_x(fit.mode.gaussian.mean)
    quantities = []
    for i, name in enumerate(model.names):
        under = {"p": _under_p(fit, i)} if fit.reference.log_z is not None else {}
        under |= {one.name: _under_q(fit, one, i) for one in fit.approximations}
        distances = {
            one.name: float(one.marginal_distances[i])
            for one in fit.approximations
            if one.marginal_distances is not None
        }
        quantities.append(Quantity(name, float(mode[i]), under, distances))
    samples = {name: fit.sample(name) for name in fit.known} if model.derived else {}
    points = {name: model.target.to_x(sample.points) for name, sample in samples.items()}
    for name, program in model.derived.items():
        values = {which: program(x) for which, x in points.items()}
        found = {which: from_sample(values[which], sample.weights) for which, sample in samples.items()}
        under = {which: summary for which, summary in found.items() if summary}
        distances = {
            which: sample_distance(values["p"], samples["p"].weights, values[which], samples[which].weights)
            for which in under
            if which != "p" and "p" in under
        }
        quantities.append(Quantity(name, float(program(mode[None])[0]), under, distances))
    return quantities


def _under_p(fit: Fit, i: int) -> Summary:
    reference, check = fit.reference, fit.laplace.check
    variable = reference.target.variables[i]
    if isinstance(reference, QuadratureReference):
        summary = _from_table(*reference.marginal(i), variable.transform)
    else:
        sample = reference.sampled.sample
        u, control = sample.points[:, i], reference.control
        summary = _summary(variable.transform.to_x(u), sample.weights)
        if control and reference.domain == "support":  # the draws miss q's quantiles by as much as they miss p's
            missed = weighted_quantiles(u, control.weights) - (
                reference.frame.mean[i] + NORMAL_QUANTILES * reference.frame.sd[i]
            )
            quantiles = weighted_quantiles(u, sample.weights) - missed
            summary = summary._replace(
                quantiles=variable.transform.to_x(np.clip(np.sort(quantiles), *reference.box[:, i]))
            )
    if variable.is_transformed or check.mean is None or check.covariance is None:
        return summary
    return summary._replace(mean=float(check.mean[i]), sd=float(np.sqrt(check.covariance[i, i])))


def _under_q(fit: Fit, approximation: Approximation, i: int) -> Summary:
    variable, q = fit.reference.target.variables[i], approximation.q
    if fit.reference.domain == "window" or not isinstance(q, Gaussian):
        sample = fit.sample(approximation.name)
        return _summary(variable.transform.to_x(sample.points[:, i]), sample.weights)
    quantiles = variable.transform.to_x(q.mean[i] + NORMAL_QUANTILES * q.sd[i])
    if not variable.is_transformed:
        return Summary(float(q.mean[i]), float(q.sd[i]), quantiles)
    z = np.linspace(-30, 30, 1201)
    return _from_table(q.mean[i] + z * q.sd[i], np.exp(-z * z / 2), variable.transform)._replace(quantiles=quantiles)


def _from_table(u: Array, density: Array, transform: Transform) -> Summary:
    masses = (density[1:] + density[:-1]) * np.diff(u) / 2
    quantiles = transform.to_x(np.interp(LEVELS, np.append(0, np.cumsum(masses)) / masses.sum(), u))
    weights = density * (np.append(np.diff(u), 0) + np.append(0, np.diff(u))) / 2 / masses.sum()
    offsets = np.where(weights > 0, transform.to_x(u) - quantiles[2], 0)
    is_remote = np.abs(u - transform.to_u(quantiles[2])) > REMOTE * np.ptp(transform.to_u(quantiles[[1, 3]]))
    first, second = weights * np.abs(offsets), weights * offsets**2
    mean = float(weights @ offsets)
    has_first, has_second = (
        np.isfinite(terms.sum()) and terms[is_remote].sum() <= TAIL * terms.sum() for terms in (first, second)
    )
    return Summary(
        quantiles[2] + mean if has_first else None,
        float(np.sqrt(second.sum() - mean**2)) if has_second else None,
        quantiles,
    )


def from_sample(values: Array, weights: Array) -> Summary | None:
    """None if the quantity is undefined on a share of the mass that matters."""
    return None if weights @ np.isnan(values) > UNDEFINED else _summary(values, weights)


def _summary(values: Array, weights: Array) -> Summary:
    live = np.flatnonzero((weights > 0) & ~np.isnan(values))
    live = live[np.argsort(values[live])]
    values, weights = values[live], weights[live] / weights[live].sum()
    quantiles = weighted_quantiles(values, weights)
    offsets = values - quantiles[2]
    mean = float(weights @ offsets)
    is_bounded = np.abs(offsets).max() <= 10 * (quantiles[-1] - quantiles[0]) or np.isin(values, (0, 1)).all()
    has_first, has_second = (is_bounded or has_mean(weights, offsets**power) for power in (1, 2))
    sd = float(np.sqrt(weights @ (offsets - mean) ** 2))
    low, high = (_quantile_error(values, weights, LEVELS[i], quantiles[i]) for i in (0, -1))
    known = quantiles[2] + mean if has_first else None, sd if has_first and has_second else None
    return Summary(*known, quantiles, (low, high))


def _quantile_error(values: Array, weights: Array, level: float, quantile: float) -> float:
    """How far a quantile of sorted values moves if the mass below it is off by two of its standard errors."""
    slip = 2 * np.linalg.norm(weights * ((values <= quantile) - level))
    low, high = np.interp([level - slip, level + slip], np.cumsum(weights), values)
    return float(high - low) / 2


def weighted_quantiles(values: Array, weights: Array) -> Array:
    order = np.argsort(values)
    return np.asarray(values[order[np.searchsorted(np.cumsum(weights[order]), LEVELS)]])
