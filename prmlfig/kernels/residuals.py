"""Leave-one-out residuals as normal scores, and how often each central interval holds them."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from prmlfig.kernels.fit import Fit
from prmlfig.kernels.scores import miscalibration
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import NORMAL_QUANTILES

SHARES = np.linspace(0, 1, 101)


class Residuals(NamedTuple):
    x: Array  # the input; or in several, the prediction of y
    scores: Array
    held: Array  # the share of the rows within the interval of each of SHARES
    chance: Array  # the two ends of the range that holds that 95% of the time, if the model is right
    coverage: float
    fault: str  # "narrow", "wide" or ""


def residuals(fit: Fit) -> Residuals | None:
    """None where rows with no noise determine each other."""
    assert fit.posterior
    data, latent, found = fit.posterior.evidence.data, fit.posterior.left_out, fit.leave_one_out
    if not (latent and found):
        return None
    scores = data.likelihood.standardised(data.y, latent)
    reaches = [*(NormalDist().inv_cdf((1 + share) / 2) for share in SHARES[:-1]), np.inf]
    held = np.searchsorted(np.sort(abs(scores)), reaches) / len(data)
    sd: Array = np.sqrt(SHARES * (1 - SHARES) / len(data))
    chance: Array = SHARES + np.outer(NORMAL_QUANTILES[[0, -1]], sd)
    x = data.x[:, 0] if fit.model.inputs == 1 else data.likelihood.expected(latent)
    fault = miscalibration(data.likelihood, found, len(data))
    return Residuals(x, scores, held, chance.clip(0, 1), found.coverage, fault)
