"""Each level's true density beside its Gaussian, with θ and the other levels held at the mode."""

from typing import NamedTuple

import numpy as np

from prmlfig.laplace.latent.gap import wide
from prmlfig.laplace.latent.joint import Joint
from prmlfig.laplace.latent.nested import Conditional
from prmlfig.numerics import LOG_ZERO, Array
from prmlfig.numerics.importance import log_sum_exp
from prmlfig.numerics.scatter import scatter_sum

FEWEST_NODES, MOST_NODES, OPERATIONS = 41, 401, 2e7  # the last sets the number between the others
NOTABLE = 0.01  # of a level's mass: beyond a dip that is a second peak, and at the rule's ends an endless tail
DIP = 1e-6  # in ln f, beyond rounding


class Conditionals(NamedTuple):
    """Level i is at mode[i] + z·sd[i], in the transformed variables. Arrays have a row for each z."""

    z: Array
    mode: Array
    sd: Array
    log_densities: Array  # per unit of z
    gaps: Array  # ln of each level's true integral over its Gaussian's
    distances: Array  # each level's total variation from its Gaussian
    has_second_peak: Array
    is_endless: Array


@np.errstate(all="ignore")
def conditionals_at(joint: Joint, conditional: Conditional) -> Conditionals:
    z, log_weights = wide(int(np.clip(OPERATIONS / joint.cost, FEWEST_NODES, MOST_NODES)) | 1)
    mode, sd = conditional.mode, conditional.peak.expansion.curvature.diagonal**-0.5
    logs = np.tile(-(z[:, None] ** 2) / 2, joint.size) if joint.is_quadratic else along_each(joint, conditional, z, sd)
    log_masses = logs + (log_weights + z * z / 2)[:, None]
    gaps = log_sum_exp(log_masses)
    masses = np.exp(log_masses - gaps)
    distances = 1 - np.minimum(masses, np.exp(log_weights)[:, None]).sum(axis=0)
    middle, beyond = len(z) // 2, np.zeros(joint.size)
    for side in (slice(middle, None), slice(middle, None, -1)):
        has_risen = np.logical_or.accumulate(np.diff(logs[side], axis=0) > DIP, axis=0)
        beyond += (masses[side][1:] * has_risen).sum(axis=0)
    log_densities, is_endless = logs - gaps - np.log(2 * np.pi) / 2, masses[[0, -1]].sum(axis=0) > NOTABLE
    return Conditionals(z, mode[0], sd[0], log_densities, gaps, distances.clip(0, 1), beyond > NOTABLE, is_endless)


def along_each(joint: Joint, conditional: Conditional, z: Array, sd: Array) -> Array:
    """The change in ln f as each level alone moves. Rows have their own copies of the levels, so all move at once."""
    logs = np.zeros((len(z), joint.size))
    for part, given in zip(joint.sums, conditional.given):
        levels, widths = part.levels(conditional.mode), part.levels(sd)
        centre = part.rows.at(given, levels)
        for take, places in enumerate(part.places):
            # Where two takes are the same level, they move together and count once.
            steps = [width * (other == places) for width, other in zip(widths, part.places)]
            is_counted = ~np.any([other == places for other in part.places[:take]], axis=0)
            for row, values in zip(logs, part.rows.along(given, levels, steps, z)):
                change = values - centre if is_counted.all() else np.where(is_counted, values - centre, 0)
                row += scatter_sum(places, change, joint.size)[0]
    return np.fmax(logs, LOG_ZERO)
