"""Starts for maximising the evidence: each hyperparameter at the scale that its units and the data give it."""

import numpy as np

from prmlfig.config.schema import Fitted
from prmlfig.formula.program import Program
from prmlfig.kernels.evidence import Evidence
from prmlfig.kernels.observations import Observations
from prmlfig.kernels.periods import TURNS, Wave, find_waves, likely_periods
from prmlfig.kernels.priors import Features, Pairwise
from prmlfig.numerics import Array

LATENT_SD = 2.0  # for two classes: probabilities from 0.12 to 0.88
STARTS = 12  # for each hyperparameter, and this many besides
NOISES = (0.02, 0.7)  # of y's spread
AMPLITUDES = (0.2, 2)  # of y's spread and of its size: the range of what has y's unit
BASIS_AMPLITUDES = (0.3, 30)  # the same for a sum of basis functions, whose terms may largely cancel
PURE_NUMBERS = (0.4, 2.5)  # the range of what has no unit
SHARP_PURE_NUMBERS = (0.1, 2.5)  # the same beside a fitted period, within which a pattern may have much detail
FINEST = 300  # the shortest scale is the rows' spacing, or the input's range divided by this
VARIANCE_ROWS = 30  # enough for the typical size of the basis functions
VARIANCES = (1e-200, 1e200)  # that size is kept in this range, so that its logarithm is finite

UNIT_POINTS = 200  # at which the equations for the units are written: far more than there are unknowns
UNIT_RANK = 1e-9  # of the largest singular value: below this, the equations do not fix a unit
SIZE_WEIGHT = 1e-3  # small, so that a basis changes size only if no hyperparameter can absorb a stretch
HIGHEST_POWER = 4  # of a unit: a higher one is an accident of the fit

PERIODIC_SHARE = 0.8  # of the starts for a period, that come from the periodogram


def starts(evidence: Evidence) -> Array:
    """Logarithms, a start in each row."""
    count = STARTS * (1 + len(evidence.hyperparameters))
    data, prior, rng = evidence.data, evidence.prior, np.random.default_rng(0)
    size = LATENT_SD if data.classes else float(np.sqrt(np.mean(data.residuals**2))) or 1.0
    spread = size if data.classes else float(data.residuals.std()) or size
    formula = prior.formula if isinstance(prior, Features) else prior

    def between(low: float, high: float) -> Array:
        """Log-uniform, with one in each stratum."""
        return np.asarray(np.log(low) + np.log(high / low) * (rng.permutation(count) + rng.random(count)) / count)

    columns, waves = [], find_waves(evidence)
    units = _units(formula, isinstance(prior, Features)) if formula else np.empty((0, 0))
    for *of_x, of_y in units:
        factors = SHARP_PURE_NUMBERS if waves and not any([*of_x, of_y]) else PURE_NUMBERS
        logs = of_y * between(AMPLITUDES[0] * spread, AMPLITUDES[1] * size) + between(*factors)
        for power, x in zip(of_x, data.x.T):
            width = float(np.ptp(x)) or 1.0
            shortest, longest = width / min(len(x), FINEST) ** (1 / len(of_x)), width * len(of_x) ** 0.5
            logs += power * between(shortest, longest if not of_y else max(width, np.abs(x).max()))
        columns.append(logs)
    if waves:
        columns = list(_with_likely_periods(np.column_stack(columns), waves, data, rng).T)
    if isinstance(prior, Features) and evidence.fits_alpha:
        some = data.x[:: 1 + len(data) // VARIANCE_ROWS]
        variances = [
            (prior(some, np.exp([logs[row] for logs in columns])) ** 2).sum(axis=1).mean()
            for row in range(count if columns else 1)
        ]
        amplitudes = between(BASIS_AMPLITUDES[0] * spread, BASIS_AMPLITUDES[1] * size)
        columns.append(np.log(np.nan_to_num(variances, nan=1).clip(*VARIANCES)) - 2 * amplitudes)
    columns += [between(*PURE_NUMBERS) for _ in evidence.hyperparameters[evidence.signed]]
    if evidence.fits_noise:
        columns.append(np.log(spread) + between(*NOISES))
    return _as_given(evidence, np.column_stack(columns), rng)


def _with_likely_periods(points: Array, waves: list[Wave], data: Observations, rng: np.random.Generator) -> Array:
    periods = likely_periods(data.x[:, 0], data.residuals)
    for index in dict.fromkeys(wave.hyperparameter for wave in waves):
        own = [wave for wave in waves if wave.hyperparameter == index]
        for row in np.flatnonzero(rng.random(len(points)) < PERIODIC_SHARE):
            points[row] = own[rng.integers(len(own))].tuned(points[row], rng.choice(TURNS) / rng.choice(periods))
    return points


def _as_given(evidence: Evidence, points: Array, rng: np.random.Generator) -> Array:
    """With the config's own starts, and within its bounds."""
    low, high = evidence.bounds
    within = np.where(np.isfinite(high - low), low + (high - low) * rng.random(points.shape), points.clip(low, high))
    points = np.where((low <= points) & (points <= high), points, within)
    for index, name in enumerate(evidence.hyperparameters):
        if (start := evidence.settings.get(name, Fitted()).start) is not None:
            points[:, index] = 0 if evidence.signed.start <= index < evidence.signed.stop else np.log(start)
    return points


def _units(formula: Pairwise, is_basis: bool) -> Array:
    """For each hyperparameter, its powers of each input's unit and of y's.

    They are what leaves k as it is when an input is stretched, and scales it with y²: linear equations in its slopes.
    """
    inputs, rng = len(formula.inputs), np.random.default_rng(0)
    points = rng.uniform(0.5, 1.5, (UNIT_POINTS, inputs + len(formula.others) + len(formula.hyperparameters)))
    values, slopes, _ = Program(
        formula.tree, [*formula.inputs, *formula.others, *formula.hyperparameters]
    ).value_and_grad(points)
    slopes, values = np.nan_to_num(slopes * points, posinf=0, neginf=0), np.nan_to_num(values, posinf=0, neginf=0)
    own, by_hyperparameter = slopes[:, :inputs], slopes[:, inputs + len(formula.others) :]
    if is_basis:  # alpha sets its size, so that may change freely
        stretch = -(own[:, 0] + slopes[:, 2])
        of_x = np.linalg.lstsq(np.column_stack([by_hyperparameter, SIZE_WEIGHT * values]), stretch, UNIT_RANK)[0][:-1]
        powers = np.column_stack([of_x, np.zeros(len(of_x))])
    else:
        changes = np.column_stack([-own - slopes[:, inputs : 2 * inputs], 2 * values])
        powers = np.linalg.lstsq(by_hyperparameter, changes, UNIT_RANK)[0]
    return np.asarray(np.clip(np.round(2 * powers) / 2, -HIGHEST_POWER, HIGHEST_POWER))
