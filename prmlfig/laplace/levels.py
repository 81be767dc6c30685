"""What the figures of latent levels show: every level's interval, and the conditionals that are least Gaussian."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.interpolate import PchipInterpolator

from prmlfig.data.binding import element
from prmlfig.laplace.latent.approximate import LatentFit
from prmlfig.laplace.latent.conditionals import Conditionals
from prmlfig.laplace.latent.draws import level_quantiles
from prmlfig.laplace.latent.joint import Joint
from prmlfig.laplace.latent.model import Latent
from prmlfig.laplace.summaries import Quantity
from prmlfig.numerics import Array

SOURCES = ("p", "nested", "laplace")  # of a level's interval, the best first
MARGIN = 0.12  # of the intervals' range, on each side
SHOULDER = 0.2  # of a population's height, down to which the axis takes it in
POINTS = 401  # of a curve
VISIBLE, USUAL_REACH = 5.0, 3.6  # a conditional is drawn down to so far below its top in ln f, and over so many sd
NEGLIGIBLE = -40.0  # a log density that is drawn as 0


class Levels(NamedTuple):
    """One latent variable's, by rising median, on its own scale."""

    name: str
    levels: list[str]
    quantiles: Array  # a row for each level
    under: str  # one of SOURCES, or "" if each level is taken to be Gaussian
    x: Array
    population: Array | None  # its prior's density on x, with θ at the mode


class ConditionalCurves(NamedTuple):
    """One level's, in its transformed variable."""

    place: int
    u: Array
    true: Array
    gaussian: Array


def ordered_levels(latent: Latent, fit: LatentFit, quantities: Sequence[Quantity]) -> list[Levels]:
    reported, found = {quantity.name: quantity.under for quantity in quantities}, []
    mode, every = fit.reference.target.to_x(fit.mode.gaussian.mean), None
    for name, vector in latent.nested.joint.vectors.items():
        under = next(
            (key for key in SOURCES if all(key in reported.get(element(name, level), ()) for level in vector.levels)),
            "",
        )
        if under:
            quantiles = np.array([reported[element(name, level)][under].quantiles for level in vector.levels])
        else:
            every = level_quantiles(latent.nested, fit) if every is None else every
            quantiles = every[:, vector.places].T
        order, finite = np.argsort(quantiles[:, 2], kind="stable"), quantiles[np.isfinite(quantiles)]
        ends = np.array([finite.min(), finite.max()]) + MARGIN * np.ptp(finite) * np.array([-1, 1])
        if name in latent.populations:  # its shape should show, even if the few levels lie close together
            far = np.linspace(2 * ends[0] - ends[1], 2 * ends[1] - ends[0], POINTS)
            heights = latent.populations[name].density(mode, far)
            held = np.append(far[heights > SHOULDER * heights.max()], ends)
            ends = np.array([held.min(), held.max()])
        low, high = np.clip(ends, *vector.variable.support)
        x = np.linspace(low, high, POINTS)
        population = latent.populations[name].density(mode, x) if name in latent.populations else None
        found.append(Levels(name, [vector.levels[i] for i in order], quantiles[order], under, x, population))
    return found


def worst_conditionals(joint: Joint, conditionals: Conditionals, count: int) -> list[ConditionalCurves]:
    """Those with no end or a second peak come first. Where all are exact, they are simply the first."""
    badness = conditionals.distances + conditionals.has_second_peak + 2 * conditionals.is_endless
    places = np.arange(joint.size) if joint.is_quadratic else np.argsort(-badness, kind="stable")
    return [_curves(conditionals, int(place)) for place in places[:count]]


def _curves(conditionals: Conditionals, place: int) -> ConditionalCurves:
    """What ln f adds to its parabola is smoother than ln f, so that is what is interpolated."""
    nodes, logs = conditionals.z, np.fmax(conditionals.log_densities[:, place], NEGLIGIBLE)
    seen = nodes[logs > logs.max() - VISIBLE]
    z = np.linspace(min(1.1 * seen[0], -USUAL_REACH), max(1.1 * seen[-1], USUAL_REACH), POINTS).clip(*nodes[[0, -1]])
    near = np.exp(PchipInterpolator(nodes, logs + nodes**2 / 2)(z) - z * z / 2)
    true = np.where(abs(z) < USUAL_REACH, near, np.exp(PchipInterpolator(nodes, logs)(z)))
    sd = conditionals.sd[place]
    gaussian = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    return ConditionalCurves(place, conditionals.mode[place] + sd * z, true / sd, gaussian / sd)
