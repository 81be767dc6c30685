"""What is known of p, however it was computed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.domain import Domain
from prmlfig.laplace.modes import Mode
from prmlfig.laplace.reference.sampler import Sampled, Sampler, control_weights
from prmlfig.laplace.reference.summary import Summary
from prmlfig.laplace.reference.tails import Plateau
from prmlfig.laplace.scores import Check
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.distribution import Distribution
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.importance import Sample, log_mean_exp

DRAWS_OF_Q = 1_000_000  # numbers
REUSABLE = 0.25  # the share of p's draws that must stay effective when they are weighted for q instead
FEWEST_AROUND_A_MODE = 300  # effective draws, for a total variation that is good to a few hundredths


@dataclass(frozen=True)
class Reference(ABC):
    """p = f/Z on `domain`, in the approximated variables. `modes` say where its mass is, the one approximated first."""

    target: Target
    modes: list[Mode]
    domain: Domain
    doubt: str = ""  # why there may be mass that nothing has seen
    plateau: Plateau | None = None  # where f never dies away, but is so low that it changes nothing but Z
    guides: list[Mode] | None = None  # where to draw first, if p's mass lies off the modes

    @property
    def box(self) -> Array:
        return self.domain.box

    @property
    def frame(self) -> Gaussian:
        """The coordinates that p is explored in."""
        return self.modes[0].gaussian

    @property
    @abstractmethod
    def log_z(self) -> float | None:
        """None if it cannot be trusted; nothing else about p can be then."""

    @property
    @abstractmethod
    def suspects(self) -> Array:
        """Points that were met on the way, and that may lie on a mode not yet known."""

    @abstractmethod
    def score(self, q: Distribution) -> Check:
        """How near q is to p."""

    @abstractmethod
    def marginal_distances(self, q: Distribution) -> Array:
        """For each variable, the total variation between its marginals under p and under q."""

    @abstractmethod
    def summary(self, axis: int) -> Summary:
        """Of one variable under p, on its own scale."""

    @abstractmethod
    def bulk(self) -> Array | None:
        """A box that holds nearly all of p, if one is known."""

    @abstractmethod
    def share_in(self, box: Array) -> float:
        """p's mass in a box in u."""

    @abstractmethod
    def levels(self, shares: Sequence[float], q: Distribution | None, is_in_u: bool) -> Array:
        """The values of ln f, or else of ln `q`, as a density in u or in x, whose contours enclose `shares` of it."""

    def exact_marginal(self, axis: int, u: Array, q: Distribution | None = None) -> Array | None:
        """The marginal density of p, or else of `q`; None if it can only be estimated from draws."""
        return None

    @property
    def may_diverge(self) -> bool:
        """Whether measuring p met a sign that Z is infinite."""
        return False

    @cached_property
    def bounded(self) -> Target:
        """The target whose support is the box."""
        return replace(self.target, bounds=self.box) if self.domain.is_window else self.target

    @cached_property
    def sampled(self) -> Sampled:
        return Sampler(self.bounded, self.guides or self.modes).run()

    @cached_property
    def control(self) -> Sample | None:
        """p's draws, weighted for the first mode's Gaussian, if that is near enough to p to correct them by."""
        return control_weights(self.sampled, self.modes[0])

    def sample_of(self, q: Distribution) -> Sample:
        """Draws from q, cut down to the window if p is. Where they can be, they are p's own points, weighted anew."""
        sample, log_proposal = self.sampled.sample, self.sampled.log_proposal
        log_q = self.domain.cut(sample.points, q.log_pdf(sample.points))
        reweighted = Sample(sample.points, log_q, np.nan_to_num(log_q - log_proposal, nan=-np.inf, posinf=-np.inf))
        return reweighted if reweighted.effective > REUSABLE * len(sample.points) else self.draws_of(q)

    def draws_of(self, q: Distribution) -> Sample:
        """Fresh ones, of which those outside the window have no weight."""
        count = min(100_000, DRAWS_OF_Q // self.target.dimensions)
        if not isinstance(q, Gaussian):  # its draws may take f
            count = min(count, budgets.DRAWS.points(self.target.cost))
        points = q.draw(count, np.random.default_rng(self.target.seed))
        return Sample(points, np.zeros(len(points)), self.domain.cut(points, np.zeros(len(points))))

    def nearest_modes(self, points: Array) -> Array:
        return np.asarray(np.argmax([mode.log_z + mode.gaussian.log_pdf(points) for mode in self.modes], axis=0))

    def distance_around_own_mode(self, q: Gaussian) -> float | None:
        """The total variation between q and the part of p that is nearest to the first mode."""
        sample = self.sampled.sample
        log_weights = np.where(self.nearest_modes(sample.points) == 0, sample.log_weights, -np.inf)
        own = Sample(sample.points, sample.log_f, log_weights)
        if not self.sampled.is_trusted or own.effective < FEWEST_AROUND_A_MODE:
            return None
        return total_variation(own.weights, own.log_f - log_mean_exp(log_weights), q.log_pdf(own.points))


def total_variation(weights: Array, log_p: Array, log_q: Array) -> float:
    """E_p[max(0, 1 − q/p)], from weighted draws of p."""
    live = weights > 0
    log_ratio: Array = log_q[live] - log_p[live]
    shortfall: Array = -np.expm1(log_ratio.clip(max=0))
    total = float(weights[live] @ shortfall)
    return float(np.clip(total, 0, 1))
