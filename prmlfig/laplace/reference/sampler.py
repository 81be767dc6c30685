"""Weighted draws from f that do not depend on q being good.

1. Draw from the Gaussians on the modes. If they fit p, nothing more is needed.
2. Otherwise add a tube along f's profile, which follows a ridge or a funnel.
3. Then fit a flow to the draws, draw from that, and so on for as long as the fit improves.
4. If a final draw weighs far more than the rest, add a tube through it, and draw again.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from prmlfig import progress
from prmlfig.laplace import budgets
from prmlfig.laplace.modes import Mode
from prmlfig.laplace.reference.tails import walls
from prmlfig.laplace.target import LARGEST_LOG, Target
from prmlfig.numerics import Array
from prmlfig.numerics.importance import (
    COMFORTABLE_K,
    SLIGHT,
    Sample,
    has_mean,
    log_mean_exp,
    resample,
    trusted_k,
)
lazy from prmlfig.laplace.reference.profile import Tube, profile_through
lazy from prmlfig.laplace.reference.proposal import Proposal

TRUSTED_ERROR = 0.05  # in ln Z
ERROR_MARGIN = 1.2  # a standard error that is estimated from uneven weights tends to be too small
AMPLE = 0.5  # once this share of the draws is effective, a better proposal would gain little
ENOUGH = 4_000  # so many effective draws fix the ends of a 95% interval
CLOSE = 0.1  # the total variation below which q's own sampling error is taken off p's
PROGRESS = 0.08  # in nats: less of a gain from a round is put down to chance
PATIENCE = 2  # rounds without progress
MOST_ROUNDS, MOST_REDRAWS = 40, 4
ROUND_DRAWS_PER_VARIABLE, ROUND_DRAWS = 300, (4_000, 24_000)  # enough to fit a flow to, and the limits on that
REFIT_COST = 30_000  # fitting a flow takes about as long as so many draws
MORE_DRAWS = 4  # a last try takes this many times the draws, which halves the error
FEW = 12  # with more variables, weights are uneven even where no ridge has been missed
OUTLYING = 75  # times the mean weight: a draw that weighs more lies where the proposal lacks something
VERY_SLIGHT = SLIGHT / 3  # redrawing is cheaper than withholding, so less is let pass
MOST_HIDDEN = 0.003  # of the mass next to where f is unknown: several times as much could lie beyond
NOTICEABLE = 0.01  # as a share of the mass


class Sampled(NamedTuple):
    sample: Sample
    log_proposal: Array  # at its points
    error: float  # of ln Z
    hidden: float  # the part of that which comes of rounding
    log_z_at_least: float  # the best lower bound from any round
    highest: Array  # the point at which f was highest, in any round
    doubt: str = ""  # a sign that Z is infinite

    @property
    def is_trusted(self) -> bool:
        is_precise = self.error <= TRUSTED_ERROR and self.hidden <= MOST_HIDDEN
        return is_precise and not self.doubt and _has_light_tail(self.sample, trusted_k(len(self.log_proposal)), SLIGHT)


class Sampler:
    def __init__(self, target: Target, modes: list[Mode]) -> None:
        self.target, self.modes = target, modes
        self.rng = np.random.default_rng(target.seed)
        size = target.dimensions
        self.cost = target.cost + 100 * size + size * size  # of f and of the proposal, at one point
        self.allowance = budgets.SAMPLING
        self.count = (budgets.DRAWS if size <= FEW else budgets.DRAWS_IN_MANY_VARIABLES).points(target.cost)
        self.count = min(self.count, target.most_draws)
        self.doubt, self.drawn, self.is_worth_refitting = "", 0, True
        self.log_z_at_least = -np.inf
        self.highest_log_f, self.highest = -np.inf, modes[0].gaussian.mean

    def run(self) -> Sampled:
        proposal = Proposal.around(self.modes)
        count = min(max(self.count // 10, budgets.PILOT.fewest), budgets.PILOT.points(self.target.cost))
        pilot = self._importance(proposal, count)
        if not _is_ample(pilot.sample):
            return self._settled(self._adapted(proposal.widened(self.target, self.modes, self.bounds)))
        is_enough = self.count <= 2 * len(pilot.sample.points) or self._suffices(pilot)
        return pilot if is_enough else self._settled(proposal)

    def _suffices(self, pilot: Sampled) -> bool:
        """Where f is costly and q is so near to p that it can serve as a control, a few draws are enough."""
        is_costly = budgets.PILOT.points(self.target.cost) < self.count / 2
        return is_costly and control_weights(pilot, self.modes[0]) is not None

    @cached_property
    def bounds(self) -> Array:
        return walls(self.target, self.modes, self.target.support)

    def _refitted(self, proposal: Proposal, sample: Sample) -> Proposal:
        self.allowance -= REFIT_COST * self.cost
        return proposal.refitted(sample, self.bounds, self.rng)

    def _adapted(self, proposal: Proposal) -> Proposal:
        """The best of a series of proposals, each fitted to the draws from the one before."""
        count = min(self.count, int(np.clip(ROUND_DRAWS_PER_VARIABLE * self.target.dimensions, *ROUND_DRAWS)))
        sample = self._importance(proposal, count).sample
        if _is_ample(sample) or sample.log_z == -np.inf:
            return proposal
        needed = int(2 * ENOUGH * count / sample.effective)
        is_affordable = needed <= min(MORE_DRAWS * self.count // 2, self.target.most_draws)
        if self.target.dimensions > FEW and is_affordable and self._has_settled(sample):
            self.count = max(self.count, needed)  # in many variables, more draws cost less than fitting a flow
            return proposal
        best, best_merit, idle = proposal, _merit(sample), 0
        for _ in range(MOST_ROUNDS):
            proposal = self._refitted(proposal, sample)
            sample = self._importance(proposal, count).sample
            idle = 0 if _merit(sample) > best_merit + PROGRESS else idle + 1
            if _merit(sample) > best_merit:
                best, best_merit = proposal, _merit(sample)
            if _is_ample(sample):
                return proposal
            if idle >= PATIENCE or self.allowance < budgets.SAMPLING / 2:
                break
        self.is_worth_refitting = bool(best.fitted) or _merit(sample) > best_merit - PROGRESS
        return best

    def _settled(self, proposal: Proposal) -> Sampled:
        """The final draws. If they show a tail that the proposal lacks, it is given that tail and they are redrawn."""
        result = self._importance(proposal, self.count)
        for _ in range(MOST_REDRAWS):
            if self.allowance < 0:
                break
            sample, better = result.sample, proposal
            if self.is_worth_refitting and not self._has_settled(sample):
                better = self._refitted(proposal, sample)
            if tube := self._missing_branch(sample):
                better = better.with_tube(tube)
            if better is proposal:
                break
            again = self._importance(better, self.count)
            if self._has_settled(again.sample) or _merit(again.sample) > _merit(sample) - PROGRESS:
                proposal, result = better, again
        self.doubt = next((tube.endless for tube in proposal.tubes if tube.endless), self.doubt)
        is_nearly_trusted = TRUSTED_ERROR < result.error < MORE_DRAWS**0.5 * TRUSTED_ERROR
        is_rough = result.is_trusted and result.sample.effective < ENOUGH and not _is_ample(result.sample)
        if (is_nearly_trusted or is_rough) and self.allowance > MORE_DRAWS * self.count * self.cost:
            result = self._importance(proposal, MORE_DRAWS * self.count)
        return self._judged(result.sample, result.log_proposal, result.hidden)

    def _missing_branch(self, sample: Sample) -> Tube | None:
        """In few variables, a draw that weighs far more than the rest may be where a ridge turns out of sight."""
        if not (1 < self.target.dimensions <= FEW and sample.weights.max() > OUTLYING / len(sample.points)):
            return None
        spread = np.ptp(np.quantile(sample.points[resample(sample.weights, 200, self.rng)], [0.1, 0.9], axis=0), axis=0)
        return profile_through(self.target, sample.points[sample.weights.argmax()], spread) if spread.all() else None

    def _has_settled(self, sample: Sample) -> bool:
        """Whether the draws give both Z and the second moments, which depend more on the far tails."""
        if sample.log_z == -np.inf:
            return True
        radii = self.modes[0].gaussian.radius_squared(sample.points)
        return _has_light_tail(sample, COMFORTABLE_K, VERY_SLIGHT) and has_mean(sample.weights, radii)

    def _importance(self, proposal: Proposal, count: int) -> Sampled:
        """One round of weighted draws, with a note kept of what it shows about f."""
        self.allowance -= count * self.cost
        self.drawn += count
        progress.stage(f"sampling the true density, {self.drawn:,} draws")
        points, log_proposal = proposal.draw(count, self.rng)
        log_f, hidden = self.target.log_f_and_hidden(points)
        sample = Sample(points, np.where(np.isfinite(log_f), log_f, -np.inf), _log_ratio(log_f, log_proposal))
        is_extreme = (np.abs(points[:, self.target.logarithms]) > LARGEST_LOG).any(axis=1)
        if sample.weights @ is_extreme > NOTICEABLE:
            self.doubt = "f's mass goes on as far as floating point can follow it"
        self.log_z_at_least = max(self.log_z_at_least, sample.log_z_at_least)
        if sample.log_f.max() > self.highest_log_f:
            self.highest_log_f, self.highest = sample.log_f.max(), points[sample.log_f.argmax()]
        return self._judged(sample, log_proposal, float(sample.weights @ hidden))

    def _judged(self, sample: Sample, log_proposal: Array, hidden: float) -> Sampled:
        """Mass that any round has proved to be there, and that this sample misses, counts as its error."""
        error = max(standard_error(sample.weights), self.log_z_at_least - sample.log_z)
        return Sampled(sample, log_proposal, error + hidden, hidden, self.log_z_at_least, self.highest, self.doubt)


def standard_error(weights: Array, control: Array | None = None) -> float:
    """The error of ln Z. The largest weights are the least well sampled, so the largest is added to it."""
    deviations = weights - (1 / len(weights) if control is None else control)
    return float(ERROR_MARGIN * np.linalg.norm(deviations) + np.abs(deviations).max())


def control_weights(result: Sampled, mode: Mode) -> Sample | None:
    """The same points weighted for the mode's Gaussian, if that is so near to p that they miss both in the same way."""
    log_q = mode.gaussian.log_pdf(result.sample.points)
    control = Sample(result.sample.points, log_q, _log_ratio(log_q, result.log_proposal))
    return control if np.abs(result.sample.weights - control.weights).sum() / 2 < CLOSE else None


def _log_ratio(log_f: Array, log_proposal: Array) -> Array:
    return np.where(np.isfinite(log_f) & np.isfinite(log_proposal), log_f - log_proposal, -np.inf)


def _has_light_tail(sample: Sample, most_k: float, harmless_weight: float) -> bool:
    return sample.log_z > -np.inf and (sample.pareto_k <= most_k or sample.weights.max() < harmless_weight)


def _is_ample(sample: Sample) -> bool:
    return sample.effective > AMPLE * len(sample.points)


def _merit(sample: Sample) -> float:
    """2 ln E√w = ln Z less a divergence of the proposal from p: it rises as mass is found, and as it is fitted."""
    return 2 * log_mean_exp(sample.log_weights / 2)
