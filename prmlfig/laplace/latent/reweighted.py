"""p from the draws of f̃, which saves taking a costly f̃ at as many points again."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prmlfig.laplace.reference.base import Reference
from prmlfig.laplace.reference.sampler import Sampled, standard_error
from prmlfig.laplace.reference.sampling import SamplingReference
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.importance import Sample

KEPT = 0.7  # the share of the effective draws that must stay so


@dataclass(frozen=True, kw_only=True)
class Reweighted(SamplingReference):
    draws: Sampled

    @cached_property
    def sampled(self) -> Sampled:
        return self.draws


def reweighted(like: Reference, target: Target, gap: Callable[[Array], Array]) -> Reference | None:
    """`like` is f̃ normalised. None if p lies too far from it."""
    own = like.sampled
    gaps = np.where(np.isfinite(own.sample.log_f), gap(own.sample.points), 0)
    sample = Sample(own.sample.points, own.sample.log_f + gaps, own.sample.log_weights + gaps)
    error = max(own.error, standard_error(sample.weights) + own.hidden)
    draws = own._replace(sample=sample, error=error, log_z_at_least=sample.log_z_at_least)
    if not (draws.is_trusted and sample.effective > KEPT * own.sample.effective):
        return None
    return Reweighted(target, like.modes, like.domain, "", like.plateau, draws=draws)
