"""Weighted draws from f that do not depend on q being good.

1. Draw from the Gaussians on the modes. If they fit p, that is all.
2. Otherwise add a tube along f's profile, which follows a ridge or a funnel.
3. Then fit a flow to the draws, draw from that, and so on for as long as the fit improves.
4. If the weights are still too uneven, carry each draw from the flow to p by annealing (Neal, 2001).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.modes import Mode
from prmlfig.laplace.reference.profile import Tube, profile_through
from prmlfig.laplace.reference.proposal import Proposal
from prmlfig.laplace.reference.tails import walls
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.importance import (
    COMFORTABLE_K,
    SLIGHT,
    TRUSTED_K,
    Sample,
    has_mean,
    log_mean_exp,
    log_sum_exp,
    resample,
)

TRUSTED_ERROR = 0.05  # in ln Z
AMPLE = 0.5  # the share of draws that are effective, from which a better proposal would gain little
ENOUGH = 4_000  # effective draws, for the ends of a 95% interval
CLOSE = 0.1  # the total variation below which q's own sampling error is taken off p's
PROGRESS = 0.08  # in nats: less of a gain from a round is put down to chance
PATIENCE, MOST_ROUNDS, MOST_REDRAWS = 2, 40, 4
FEW = 12  # variables
ANNEALING_STEPS = (12, 40, 130, 400)


class Sampled(NamedTuple):
    sample: Sample
    log_proposal: Array | None  # at its points; None after annealing, which moves them
    error: float  # of ln Z
    log_z_at_least: float
    highest: Array  # the point at which f was highest, in any round
    doubt: str = ""  # a sign that Z is infinite

    @property
    def is_trusted(self) -> bool:
        return not self.doubt and self.error <= TRUSTED_ERROR and _has_light_tail(self.sample, TRUSTED_K)


class Sampler:
    def __init__(self, target: Target, modes: list[Mode]) -> None:
        self.target, self.modes = target, modes
        self.rng = np.random.default_rng(target.seed)
        size = target.dimensions
        self.cost = target.cost + 100 * size + size * size  # of f and of the proposal, at one point
        self.allowance = budgets.SAMPLING
        self.count = (budgets.DRAWS if size <= FEW else budgets.DRAWS_IN_MANY_VARIABLES).points(target.cost)
        self.doubt = ""
        self.log_z_at_least, self.highest = -np.inf, (-np.inf, modes[0].gaussian.mean)

    def run(self) -> Sampled:
        proposal = Proposal.around(self.modes)
        pilot = self._importance(proposal, max(1000, min(self.count // 10, budgets.PILOT.points(self.target.cost))))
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
        self.allowance -= 3e4 * self.cost
        return proposal.refitted(sample, self.bounds, self.rng)

    def _adapted(self, proposal: Proposal) -> Proposal:
        count = min(self.count, int(np.clip(300 * self.target.dimensions, 4000, 24_000)))
        sample = self._importance(proposal, count).sample
        if _is_ample(sample) or sample.log_z == -np.inf:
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
        return best

    def _settled(self, proposal: Proposal) -> Sampled:
        """The final draws. Those that show a tail that the proposal lacks teach it that tail, and are drawn again."""
        result = self._importance(proposal, self.count)
        for _ in range(MOST_REDRAWS):
            if self.allowance < 0:
                break
            sample, better = result.sample, proposal
            if not self._has_settled(sample):
                better = self._refitted(proposal, sample)
            if tube := self._missing_branch(sample):
                better = better.with_tube(tube)
            if better is proposal:
                break
            again = self._importance(better, self.count)
            if self._has_settled(again.sample) or _merit(again.sample) > _merit(sample) - PROGRESS:
                proposal, result = better, again
        self.doubt = next((tube.endless for tube in proposal.tubes if tube.endless), self.doubt)
        is_nearly_trusted = TRUSTED_ERROR < result.error < 2 * TRUSTED_ERROR
        is_rough = result.is_trusted and result.sample.effective < ENOUGH and not _is_ample(result.sample)
        if (is_nearly_trusted or is_rough) and self.allowance > 4 * self.count * self.cost:
            result = self._importance(proposal, 4 * self.count)
        return self._finished(result if result.is_trusted or self.doubt else self._annealed(proposal) or result)

    def _missing_branch(self, sample: Sample) -> Tube | None:
        """In few variables, a draw that weighs far more than the rest may be where a ridge turns out of sight."""
        if not (1 < self.target.dimensions <= FEW and sample.weights.max() > max(1.5e-3, 50 / len(sample.points))):
            return None
        spread = np.ptp(np.quantile(sample.points[resample(sample.weights, 200, self.rng)], [0.1, 0.9], axis=0), axis=0)
        return profile_through(self.target, sample.points[sample.weights.argmax()], spread) if spread.all() else None

    def _has_settled(self, sample: Sample) -> bool:
        """For Z, and for the second moments, which the far tails count for more in."""
        if sample.log_z == -np.inf:
            return True
        radii = self.modes[0].gaussian.radius_squared(sample.points)
        return _has_light_tail(sample, COMFORTABLE_K) and has_mean(sample.weights, radii)

    def _annealed(self, proposal: Proposal) -> Sampled | None:
        """Moves can all miss the same region, so a result counts only if a run from a refitted proposal agrees."""
        count, level, before = min(self.count, 3000), 0, None
        while level < len(ANNEALING_STEPS) and self.allowance > ANNEALING_STEPS[level] * count * self.cost / 2:
            result = self._anneal(proposal, count, ANNEALING_STEPS[level])
            if result.is_trusted and before:
                gap = abs(result.sample.log_z - before.sample.log_z)
                if gap < 2.5 * np.hypot(result.error, before.error):
                    return result._replace(error=max(result.error, gap / 2))
            before = result if result.error < 2 * TRUSTED_ERROR else None
            if not result.is_trusted:
                level += 1
            if result.sample.effective > 50 * self.target.dimensions:
                proposal = self._refitted(proposal, result.sample)
        return None

    def _importance(self, proposal: Proposal, count: int) -> Sampled:
        points = proposal.draw(count, self.rng)
        log_f, log_proposal = self._log_f(points), proposal.log_pdf(points)
        return self._noted(Sample(points, log_f, _log_ratio(log_f, log_proposal)), log_proposal)

    def _anneal(self, proposal: Proposal, count: int, steps: int) -> Sampled:
        """Through proposal^(1 − β)·f^β, with a Metropolis move at each β."""
        points = proposal.draw(count, self.rng)
        log_f, terms = self._log_f(points), proposal.log_terms(points)
        ratios = _log_ratio(log_f, log_sum_exp(terms))
        log_weights, stride, betas = np.zeros(count), 0.5, np.linspace(0, 1, steps + 1) ** 1.5
        for beta, rise in zip(betas[1:], np.diff(betas)):
            log_weights += rise * ratios
            strides = np.minimum(stride * np.exp(0.7 * self.rng.standard_normal(count)), 1)
            moved = proposal.jitter(points, terms, strides, self.rng)
            new_f, new_terms = self._log_f(moved), proposal.log_terms(moved)
            new_ratios = _log_ratio(new_f, log_sum_exp(new_terms))
            taken = np.log(self.rng.random(count)) < beta * (new_ratios - ratios)
            points[taken], log_f[taken], ratios[taken] = moved[taken], new_f[taken], new_ratios[taken]
            terms[:, taken] = new_terms[:, taken]
            stride = min(2.0, stride * np.exp(2 * (taken.mean() - 0.35)))
        return self._noted(Sample(points, log_f, log_weights), None)

    def _log_f(self, points: Array) -> Array:
        self.allowance -= len(points) * self.cost
        return self.target.log_f_in(self.target.support, points)

    def _noted(self, sample: Sample, log_proposal: Array | None) -> Sampled:
        """Far out, rounding can make f up; so the points that weigh most are looked at again with care."""
        top = np.argsort(-sample.log_weights, kind="stable")[: budgets.TAIL_PROBES.points(self.target.cost)]
        false = top[self.target.sure_log_f(sample.points[top]) == -np.inf]
        sample.log_f[false] = sample.log_weights[false] = -np.inf
        if sample.weights @ (np.abs(sample.points[:, self.target.logarithms]) > 300).any(axis=1) > 0.01:
            self.doubt = "f's mass goes on as far as floating point can follow it"
        self.log_z_at_least = max(self.log_z_at_least, sample.log_z_at_least)
        if sample.log_f.max() > self.highest[0]:
            self.highest = sample.log_f.max(), sample.points[sample.log_f.argmax()]
        return self._finished(Sampled(sample, log_proposal, standard_error(sample.weights), 0.0, sample.points[0]))

    def _finished(self, result: Sampled) -> Sampled:
        """With all that the rounds so far have shown. Mass that an earlier one proved to be there counts as error."""
        error = max(result.error, self.log_z_at_least - result.sample.log_z)
        return result._replace(
            error=error, log_z_at_least=self.log_z_at_least, highest=self.highest[1], doubt=self.doubt
        )


def standard_error(weights: Array, control: Array | None = None) -> float:
    """Of ln Z. The largest weights are the least well sampled, so a few more like the largest are allowed for."""
    deviations = weights - (1 / len(weights) if control is None else control)
    return float(1.2 * np.linalg.norm(deviations) + np.abs(deviations).max())


def control_weights(result: Sampled, mode: Mode) -> Sample | None:
    """The same points weighted for the mode's Gaussian, if that is so near to p that they miss both in the same way."""
    if result.log_proposal is None:
        return None
    log_q = mode.gaussian.log_pdf(result.sample.points)
    control = Sample(result.sample.points, log_q, _log_ratio(log_q, result.log_proposal))
    return control if np.abs(result.sample.weights - control.weights).sum() / 2 < CLOSE else None


def _log_ratio(log_f: Array, log_proposal: Array) -> Array:
    return np.where(np.isfinite(log_f) & np.isfinite(log_proposal), log_f - log_proposal, -np.inf)


def _has_light_tail(sample: Sample, most_k: float) -> bool:
    return sample.log_z > -np.inf and (
        sample.pareto_k <= most_k or sample.weights.max() < SLIGHT * (most_k / TRUSTED_K) ** 3
    )


def _is_ample(sample: Sample) -> bool:
    return sample.effective > AMPLE * len(sample.points)


def _merit(sample: Sample) -> float:
    """2 ln E√w = ln Z less a divergence of the proposal from p: it rises as mass is found, and as it is fitted."""
    return 2 * log_mean_exp(sample.log_weights / 2)
