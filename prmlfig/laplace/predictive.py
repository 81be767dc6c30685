"""The predicted curve under p and under each q (PRML 4.5.2)."""

from dataclasses import dataclass

import numpy as np

from prmlfig.laplace.derived import Draws
from prmlfig.laplace.latent.typical import LevelCurves, TypicalLevel
from prmlfig.laplace.predictor import Curve, Predictor
from prmlfig.laplace.summaries import UNDEFINED
from prmlfig.numerics import Array
from prmlfig.numerics.importance import has_mean
from prmlfig.numerics.prediction import LEVELS, Band, Map, some_rows

DRAWS, DRAWS_ON_A_MAP = 8000, 1500  # shared out among the curves
BOUNDARIES, CURVES = 12, 6  # draws that a figure shows


@dataclass(frozen=True)
class Prediction:
    """By "p", or an approximation's name. In one input there is a band for each of the predictor's curves."""

    bands: dict[str, list[Band]]
    maps: dict[str, Map]
    at_mode: list[Array]  # the plug-in curves
    levels: LevelCurves | None  # of a latent variable, in one input


def predict(predictor: Predictor, draws: Draws) -> Prediction:
    fit, shape = draws.fit, [len(axis) for axis in predictor.axes]
    typical = TypicalLevel(predictor, draws) if predictor.levels or predictor.typical else None
    target = fit.reference.target
    count = max(2000, DRAWS // len(predictor.curves)) if len(shape) == 1 else DRAWS_ON_A_MAP
    bands, maps = {}, {}
    for name in fit.known:
        x = typical.points(name, count) if typical else target.to_x(fit.draws(name, count))
        if len(shape) == 1:
            bands[name] = [_band(curve, x) for curve in predictor.curves]
        else:
            values = predictor.curves[0].value.on_rows(x).reshape(-1, *shape)
            maps[name] = Map(values.mean(axis=0), values[:BOUNDARIES].copy())
    mode = typical.mode if typical else target.to_x(fit.mode.gaussian.mean)[None]
    levels = typical.level_curves() if typical and predictor.typical and len(shape) == 1 else None
    return Prediction(bands, maps, [curve.value.on_rows(mode).reshape(shape) for curve in predictor.curves], levels)


def _band(curve: Curve, x: Array) -> Band:
    """Where more than a few draws give the curve no value, it has none."""
    values = curve.value.on_rows(x)
    noisy = None
    if curve.noise:
        errors = np.random.default_rng(0).standard_normal((len(x), 1))
        noisy = _quantiles(values + curve.noise.on_rows(x) * errors)[[0, -1]]
    draws = values[some_rows(len(values), CURVES)]
    quantiles, weights = _quantiles(values), np.full(len(x), 1 / len(x))
    values = np.where(np.isnan(values), quantiles[2], values)
    # A curve that stays within bounds has a mean, however few draws reach them.
    is_bounded = np.nanmax(np.abs(values - quantiles[2]), initial=0) < 20 * np.nanmax(
        quantiles[-1] - quantiles[0], initial=0
    )
    probed = [np.nan_to_num(values[:, i] - quantiles[2, i]) for i in (0, values.shape[1] // 2, -1)]
    is_trusted = is_bounded or all(has_mean(weights, column) for column in probed)
    return Band(values.mean(axis=0) if is_trusted else None, quantiles, noisy, draws, curve.truth)


def _quantiles(values: Array) -> Array:
    ordered = np.sort(values.T, axis=1)
    defined = (~np.isnan(ordered)).sum(axis=1)
    places = np.minimum(np.outer(LEVELS, defined).astype(int), len(values) - 1)
    return np.where(defined > (1 - UNDEFINED) * len(values), ordered[np.arange(len(ordered)), places], np.nan)
