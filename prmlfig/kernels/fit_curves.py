"""A fit as figures draw it: curves in one input, maps in two, and slices in more."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from prmlfig.kernels.fit import Fit
from prmlfig.kernels.likelihoods import Latent
from prmlfig.kernels.priors import Pairwise
from prmlfig.kernels.resolution import lattice, points_needed
from prmlfig.kernels.row_formulas import Columns
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import NORMAL_QUANTILES, Band, Map, data_range, some_rows
from prmlfig.numerics.regions import inside

FEWEST_POINTS, MOST_POINTS = 301, 12_000  # of a curve: from what looks smooth to several for each pixel of a page
MOST_DRAWN = 1000  # points of a posterior draw; a kernel that needs more would only give a blot
FEW_ROWS = 100  # up to here, the curve has a point at each
SIDES = (81, 201)  # of a map
CHORD_ERROR = 0.1  # of the local sd: a band that is off by this holds 94.9%
NOISE_SHARE = 0.3  # of the noise: an sd below this hardly widens a new point's band
UNSEEN = 1e-4  # of a curve's height or width


class Curve(NamedTuple):
    """A band along one input, with the rows that belong on it."""

    x: Array
    band: Band
    rows: Array  # which of the data's are drawn
    y: Array | None  # theirs; None if they have no place on this curve
    held_out: Array | None  # y on the rows of `at`, likewise


class Maps(NamedTuple):
    axes: list[Array]
    mean: Map
    sd: Array  # of the latent function


class Component(NamedTuple):
    label: str | None  # None for the prior mean
    x: Array
    band: Band


def view(fit: Fit) -> Array:
    """The range; or if that is the usual one, as far as `at` reaches too. A basis's centres stay where they were."""
    model = fit.model
    assert model.dataset
    if not model.at or not np.array_equal(fit.config.range or [], model.dataset.spans):
        return model.box
    reach = np.array([data_range(values) for values in np.vstack([model.dataset.observations.x, model.at.x]).T]).T
    is_beyond = np.array([model.at.x.min(axis=0) < model.box[0], model.at.x.max(axis=0) > model.box[1]])
    return np.where(is_beyond, reach, model.box)


def curves(fit: Fit) -> list[Curve]:
    """One along each input, with the others at their medians."""
    return [_curve(fit, axis) for axis in range(fit.model.inputs)]


def maps(fit: Fit) -> Maps:
    assert fit.posterior
    box = view(fit)
    sides = fit.config.grid or int(np.clip(2 * _points_needed(fit, box), *SIDES))
    latent = fit.latent(lattice(box, sides))
    mean = fit.posterior.evidence.data.likelihood.expected(latent).reshape(sides, sides)
    axes = [np.linspace(low, high, sides) for low, high in box.T]
    return Maps(axes, Map(mean, np.empty((0, sides, sides))), latent.sd.reshape(sides, sides))


def components(fit: Fit) -> list[Component]:
    """The prior mean, unless it is a constant, and each term of the kernel."""
    posterior, dataset, box = fit.posterior, fit.model.dataset, view(fit)
    assert posterior and dataset
    parts: list[tuple[str | None, Callable[[Array], Latent]]] = []
    if dataset.has_varying_mean:
        parts.append((None, lambda x: posterior.prior_mean(dataset.columns_at(x), len(x))))
    terms: list[tuple[int | None, str]] = list(enumerate(fit.given.terms))
    for index, label in terms or [(None, fit.settings.formula or fit.kernel.name)]:
        parts.append((label, partial(posterior.component, term=index)))
    start, found = _first_points(fit, box, 0), []
    for name, function in parts:
        x, latent = _resolved(function, start, posterior.evidence.data.x[:, 0])
        found.append(Component(name, x, Band(latent.mean, _quantiles(latent))))
    return found


def _curve(fit: Fit, axis: int) -> Curve:
    assert fit.model.dataset
    data, at, box = fit.model.dataset.observations, fit.model.at, view(fit)

    def along(values: Array) -> Latent:
        if fit.model.inputs == 1:
            return fit.latent(values)
        points = np.tile(np.median(data.x, axis=0) if len(data) else box.mean(axis=0), (len(values), 1))
        points[:, axis] = values
        return fit.latent(points)

    def placed(x: Array, y: Array, columns: Columns) -> Array | None:
        """A row keeps its distance from the fit, when what the curve holds is changed."""
        assert fit.posterior and fit.model.dataset
        if not len(x) or (fit.model.inputs == 1 and not fit.model.dataset.held):
            return y
        return None if data.is_discrete else y - fit.posterior.latent(x, columns).mean + along(x[:, axis]).mean

    x, latent = _resolved(along, _first_points(fit, box, axis), data.x[:, axis])
    likelihood, rows = data.likelihood, some_rows(len(data))
    has_noise = np.all(np.greater(latent.noise, 0)) and fit.fitted.get("noise") != 0
    noisy = likelihood.interval(latent) if has_noise or likelihood.name == "poisson" else None
    has_draws = fit.model.inputs == 1 and "draws" in (fit.model.dataset.settings.show or ())
    draws = _draws(fit, x, latent.mean) if has_draws else None
    quantiles = likelihood.response(_quantiles(latent))
    band = Band(likelihood.expected(latent), quantiles, noisy, draws, fit.model.dataset.truth_at(x))
    shown = data.take(rows)
    held_out = placed(at.x, at.y, at.columns) if at and at.y is not None else None
    return Curve(x, band, rows, placed(shown.x, shown.y, shown.columns), held_out)


def _quantiles(latent: Latent) -> Array:
    quantiles: Array = latent.mean + np.outer(NORMAL_QUANTILES, latent.sd)
    return quantiles


def _points_needed(fit: Fit, box: Array) -> int:
    """By the fastest term, however small it is: the data may pin the others down until it is all that shows."""
    assert fit.posterior
    covariance = fit.posterior.parts.covariance
    if not isinstance(covariance.prior, Pairwise):
        return fit.kernel.points_needed
    terms = [covariance.term(index) for index in range(len(fit.given.terms))]
    return max(points_needed(term, box) for term in terms or [covariance])


def _first_points(fit: Fit, box: Array, axis: int) -> Array:
    """`grid` of them, or as many as no period can hide between."""
    if fit.config.grid:
        return np.linspace(float(box[0, axis]), float(box[1, axis]), fit.config.grid)
    needed = _points_needed(fit, box) if fit.model.inputs == 1 else 0
    return _with_rows(fit, box, axis, int(np.clip(2 * needed, FEWEST_POINTS, MOST_POINTS // 2)))


def _with_rows(fit: Fit, box: Array, axis: int, count: int) -> Array:
    """Even points, and the rows' if they are few: the band narrows at each, perhaps to nothing."""
    assert fit.posterior
    even, x = np.linspace(box[0, axis], box[1, axis], count), fit.posterior.evidence.data.x
    return np.union1d(even, x[inside(x, box), axis]) if len(x) <= FEW_ROWS else even


def _resolved(function: Callable[[Array], Latent], x: Array, inputs: Array) -> tuple[Array, Latent]:
    """Add points to x wherever straight segments miss the band: first among the data's `inputs`, then by halving."""

    def evaluate(points: Array) -> Array:
        return np.array(np.broadcast_arrays(*function(points)))

    values, most = evaluate(x), max(MOST_POINTS, len(x))
    inputs = inputs[(inputs > x[0]) & (inputs < x[-1])]
    probes = np.setdiff1d(np.append(inputs[some_rows(len(inputs))], (x[1:] + x[:-1]) / 2), x)
    while len(probes) and len(x) < most:
        mean, sd, noise = found = evaluate(probes)
        misses = abs(mean - np.interp(probes, x, values[0])) + 2 * abs(sd - np.interp(probes, x, values[1]))
        allowed = CHORD_ERROR * np.fmax(sd, NOISE_SHARE * noise) + UNSEEN * (np.ptp(values[0]) + values[1].max())
        missed = np.flatnonzero(misses > allowed)
        added = missed[np.argsort(-misses[missed] / allowed[missed])][: most - len(x)]
        order = np.argsort(x := np.append(x, probes[added]))
        is_new = order >= len(x) - len(added)
        x, values = x[order], np.hstack([values, found[:, added]])[:, order]
        is_open = (is_new[1:] | is_new[:-1]) & (np.diff(x) > UNSEEN * np.ptp(x) / 2)
        probes = (x[1:] + x[:-1])[is_open] / 2
    return x, Latent(*values)


def _draws(fit: Fit, x: Array, mean: Array) -> Array | None:
    """On points of their own, which stay the same as a setting changes, and so do the draws."""
    posterior, dataset, samples, box = fit.posterior, fit.model.dataset, fit.config.samples, view(fit)
    assert posterior and dataset
    count = max(2 * _points_needed(fit, box), FEWEST_POINTS)
    if count > MOST_DRAWN:
        return None
    own = _with_rows(fit, box, 0, count)
    offsets = posterior.draws(own, dataset.columns_at(own), samples.count, samples.seed) - fit.latent(own).mean
    return dataset.observations.likelihood.response(mean + np.array([np.interp(x, own, row) for row in offsets]))
