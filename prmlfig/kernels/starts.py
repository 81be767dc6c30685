"""Where the search for the greatest evidence starts: each name at the scale that its units and the data give it."""

import numpy as np

from prmlfig.formula.graph import postorder
from prmlfig.formula.lower import lower
from prmlfig.formula.program import Program
from prmlfig.kernels.evidence import Evidence
from prmlfig.kernels.priors import Features, Pairwise
from prmlfig.numerics import Array

LATENT_SD = 2.0  # for two classes: probabilities from 0.12 to 0.88
NOISES = (0.02, 0.7)  # of y's spread
PERIODS = 4  # peaks of the periodogram
TURNS = (1, 1, 1, 1 / (2 * np.pi), 1 / np.pi, 2)  # a period in the formula may be a cycle, a radian or half a cycle


def starts(evidence: Evidence) -> Array:
    """Logarithms, a start in each row."""
    count = 12 + 12 * len(evidence.names)
    data, prior, rng = evidence.data, evidence.prior, np.random.default_rng(0)
    size = LATENT_SD if data.classes else float(np.sqrt(np.mean(data.residuals**2))) or 1.0
    spread = size if data.classes else float(data.residuals.std()) or size
    formula = prior.formula if isinstance(prior, Features) else prior

    def between(low: float, high: float) -> Array:
        """Log-uniform, with one in each stratum."""
        return np.asarray(np.log(low) + np.log(high / low) * (rng.permutation(count) + rng.random(count)) / count)

    columns = []
    for (*of_x, of_y), name in zip(_units(formula, isinstance(prior, Features)), formula.names) if formula else []:
        logs = of_y * between(0.2 * spread, 2 * size) + between(0.4, 2.5)
        for power, x in zip(of_x, data.x.T):
            width = float(np.ptp(x)) or 1.0
            logs += power * between(width / min(len(x), 300), width if not of_y else max(width, np.abs(x).max()))
        if formula and len(of_x) == 1 and abs(of_x[0]) > 0.5 and _is_in_a_sine(formula, name):
            periods = rng.choice(_periods(data.x[:, 0], data.residuals), count) * rng.choice(TURNS, count)
            logs = np.where(rng.random(count) < 0.8, of_x[0] * np.log(periods), logs)
        columns.append(logs)
    if isinstance(prior, Features) and evidence.fits_alpha:
        some = data.x[:: 1 + len(data) // 30]
        variances = [
            (prior(some, np.exp([logs[row] for logs in columns])) ** 2).sum(axis=1).mean()
            for row in range(count if columns else 1)
        ]
        columns.append(
            np.log(np.nan_to_num(variances, nan=1).clip(1e-200, 1e200)) - 2 * between(0.3 * spread, 30 * size)
        )
    if evidence.fits_noise:
        columns.append(np.log(spread) + between(*NOISES))
    return np.column_stack(columns)


def _units(formula: Pairwise, is_basis: bool) -> Array:
    """For each name, its powers of each input's unit and of y's.

    They are what leaves k as it is when an input is stretched, and scales it with y²: linear equations in its slopes.
    """
    inputs, rng = len(formula.inputs), np.random.default_rng(0)
    points = rng.uniform(0.5, 1.5, (200, inputs + len(formula.others) + len(formula.names)))
    values, slopes, _ = Program(formula.tree, [*formula.inputs, *formula.others, *formula.names]).value_and_grad(points)
    slopes, values = np.nan_to_num(slopes * points, posinf=0, neginf=0), np.nan_to_num(values, posinf=0, neginf=0)
    own, by_name = slopes[:, :inputs], slopes[:, inputs + len(formula.others) :]
    if is_basis:  # its size is alpha's affair
        stretch = -(own[:, 0] + slopes[:, 2])
        powers = np.column_stack(
            [
                np.linalg.lstsq(np.column_stack([by_name, 1e-3 * values]), stretch, 1e-9)[0][:-1],
                np.zeros(len(formula.names)),
            ]
        )
    else:
        powers = np.linalg.lstsq(by_name, np.column_stack([-own - slopes[:, inputs : 2 * inputs], 2 * values]), 1e-9)[0]
    return np.asarray(np.clip(np.round(2 * powers) / 2, -4, 4))


def _is_in_a_sine(formula: Pairwise, name: str) -> bool:
    return any(here.op in ("sin", "cos") and name in here.names for here in postorder(lower(formula.tree)))


def _periods(x: Array, y: Array) -> Array:
    """The highest peaks of y's periodogram: with a cubic trend taken out, and with all that is slow."""
    order = np.argsort(x[:3000], kind="stable")
    x, y = x[order], y[order]
    width, span = float(np.ptp(x)) or 1.0, 1 + 2 * (len(x) // 60)
    trend = np.vander((x - x.mean()) / width, min(4, max(1, len(x) // 8)))
    centres, means = (np.convolve(part, np.ones(span) / span, "valid") for part in (x, y))
    slow = np.interp(x, centres, means)
    residuals = np.column_stack([y - trend @ np.linalg.lstsq(trend, y)[0], y - slow])
    cycles = np.arange(1, min(len(x), 1000) / 2 + 2, 0.1)
    waves = (np.exp(2j * np.pi * np.outer(part, x / width)) for part in np.array_split(cycles, 20))
    powers = np.abs(np.concatenate([wave @ residuals for wave in waves]))
    best = _tops(cycles, powers[:, 0])[:PERIODS]
    fast = _tops(cycles, np.where(cycles * span > len(x), powers[:, 1], 0))[:1] if span > 1 else np.empty(0)
    return np.asarray(width / np.concatenate([best, best[:1], best[:1], fast, fast]))


def _tops(cycles: Array, power: Array) -> Array:
    """The highest first."""
    tops = np.flatnonzero((power >= np.roll(power, 1)) & (power >= np.roll(power, -1)))
    return cycles[tops[np.argsort(-power[tops])]]
