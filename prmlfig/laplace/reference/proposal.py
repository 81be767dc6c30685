"""The distribution that points are drawn from: a mixture of flows, each on a few Student t's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from prmlfig import threads
from prmlfig.laplace.modes import Mode
from prmlfig.laplace.reference.profile import Tube, pivot_of, profile
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.flow_fitting import fit_flow
from prmlfig.numerics.flows import Affine, Flow, Layer, Unbound
from prmlfig.numerics.importance import Sample, effective_size, log_sum_exp, resample, tempered
from prmlfig.numerics.student import student_log_pdf

KEPT = 0.25  # the components built from f itself keep this share, so that a bad fit cannot lose what they cover
NEGLIGIBLE = 1e-4  # a mode with less of the mass than this gets no draws of its own
FIRST_MODE_MASS = 0.2  # the first mode is sampled as if it had at least this much of the heaviest one's mass
MOST_FLOWS, MOST_TUBES = 8, 8  # every draw is evaluated under each of them
TUBE_ODDS = 6  # a tube knows more of f than a mode's Gaussians do, so it gets this many times the draws of each
LEAST_FITTED_MASS = 0.01  # a lighter mode is not worth a flow
FEWEST_EFFECTIVE, EFFECTIVE_SHARE = 300, 0.1  # weights are tempered until so many draws, and such a share, count
FEWEST_TO_FIT, FEWEST_PER_VARIABLE = 30, 3  # fewer effective draws than these add up to cannot fix a covariance
FIT_POINTS, FIT_POINTS_PER_VARIABLE = 2_000, 80  # more points would slow a fit and hardly improve it
ROUND_TRIP = 1.0  # in standard deviations: a draw that its flow takes back to further off than this is lost to rounding
BLOCK = 40_000  # so many numbers at a time stay in the processor's cache
OPERATIONS = 20  # for one number to pass through a flow


class Base(NamedTuple):
    """A standard Student t. Unless `is_joint`, each variable has its own, which reaches far along single axes."""

    share: float
    df: float
    is_joint: bool = True

    def log_pdf(self, z: Array) -> Array:
        if self.is_joint:
            return student_log_pdf(np.einsum("ij,ij->i", z, z), self.df, z.shape[1])
        return np.asarray(student_log_pdf(z * z, self.df, 1).sum(axis=1))

    def draw(self, count: int, dimensions: int, rng: np.random.Generator) -> Array:
        """A t is a Gaussian of random scale."""
        shape = (count, 1 if self.is_joint else dimensions)
        scales = 1.0 if self.df == np.inf else np.sqrt(self.df / rng.chisquare(self.df, shape))
        return scales * rng.standard_normal((count, dimensions))


@dataclass(frozen=True)
class Component:
    share: float
    flow: Layer
    bases: Sequence[Base]

    def log_terms(self, points: Array) -> Array:
        """ln(share × density), a row for each base."""
        z, log_slope = self.flow.forward(points)
        terms = np.array([np.log(self.share * base.share) + base.log_pdf(z) + log_slope for base in self.bases])
        return np.where(np.isnan(terms), -np.inf, terms)


@dataclass(frozen=True)
class Proposal:
    built: list[Component]  # from f's own curvature
    fitted: list[Component]  # to draws
    anchors: list[Component]  # one for each mode, to tell which mode a point belongs to
    dimensions: int

    @classmethod
    def around(cls, modes: Sequence[Mode]) -> Proposal:
        """Each mode's Gaussian, with heavier tails."""
        bases = [Base(0.55, np.inf), Base(0.35, 5.0), Base(0.1, 1.0)] if len(modes) <= MOST_FLOWS else [Base(1, 8.0)]
        built = [Component(share, Affine.of(mode.gaussian), bases) for share, mode in _shares(modes)]
        return cls(built, [], built, len(modes[0].gaussian.mean))

    def widened(self, target: Target, modes: Sequence[Mode], bounds: Array) -> Proposal:
        """With a tube along each heavy mode's profile, and a Gaussian on a scale that has no bounds."""
        built, anchors, unbound = [], [], Unbound(bounds)
        for index, (own, (share, mode)) in enumerate(zip(self.built, _shares(modes))):
            parts = [own]
            if index < MOST_FLOWS:
                flow = Flow((unbound, Affine.of(unbound.carry(mode.gaussian))))
                parts.append(Component(share, flow, [Base(0.6, 30.0), Base(0.2, 4.0, False), Base(0.2, 1.0, False)]))
                pivot = pivot_of(target, mode.gaussian) if index < MOST_TUBES else None
                if pivot is not None and (tube := profile(target, mode.gaussian.mean, pivot, mode.gaussian.sd[pivot])):
                    parts.append(self._along(tube, TUBE_ODDS * share))
            built += _rescaled(parts, share)
            anchors.append(built[-1])
        return Proposal(built, [], anchors, self.dimensions)

    def with_tube(self, tube: Tube) -> Proposal:
        share = 1 / (2 + len(self.tubes))
        parts = _rescaled(self.components, 1 - share)
        return replace(
            self, built=[*parts[: len(self.built)], self._along(tube, share)], fitted=parts[len(self.built) :]
        )

    def _along(self, tube: Tube, share: float) -> Component:
        return Component(share, tube, [Base(0.55, np.inf), *_defensive(8.0, self.dimensions, 0.45)])

    @property
    def tubes(self) -> list[Tube]:
        return [component.flow for component in self.built if isinstance(component.flow, Tube)]

    @property
    def components(self) -> list[Component]:
        return [*self.built, *self.fitted]

    def log_pdf(self, points: Array) -> Array:
        def of_block(block: Array) -> Array:
            return log_sum_exp(np.concatenate([component.log_terms(block) for component in self.components]))

        blocks = np.array_split(points, 1 + points.size // BLOCK)
        return np.concatenate(threads.each(of_block, blocks, points.size * OPERATIONS * len(self.components)))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Points, and the log density that they were drawn with.

        A flow can squeeze draws closer together than floats can tell apart. They cannot then be traced back, and
        `log_pdf` misses their density, which is in effect infinite. It is given as that, so they get no weight.
        """
        pairs = [(component, base) for component in self.components for base in component.bases]
        chosen = resample(np.array([component.share * base.share for component, base in pairs]), count, rng)
        parts, is_traced = [], []
        for (component, base), size in zip(pairs, np.bincount(chosen, minlength=len(pairs))):
            z = base.draw(int(size), self.dimensions, rng)
            parts.append(component.flow.inverse(z))
            is_traced.append(np.abs(component.flow.forward(parts[-1])[0] - z).max(axis=1) < ROUND_TRIP)
        points = np.concatenate(parts)
        return points, np.where(np.concatenate(is_traced), self.log_pdf(points), np.inf)

    def refitted(self, sample: Sample, bounds: Array, rng: np.random.Generator) -> Proposal:
        """With a flow fitted to the points about each heavy mode, under weights tempered until enough of them count."""
        is_live = np.isfinite(sample.log_weights)
        wanted = max(FEWEST_EFFECTIVE, EFFECTIVE_SHARE * len(is_live))
        weights = tempered(sample.log_weights, min(wanted, is_live.sum() / 3))  # asking for all would erase the weights
        weights /= weights.sum()
        owner = np.argmax([log_sum_exp(component.log_terms(sample.points)) for component in self.anchors], axis=0)
        masses = np.bincount(owner, weights, len(self.anchors))
        unbound, size = Unbound(bounds), self.dimensions
        fitted = []
        for index in np.argsort(-masses, kind="stable")[:MOST_FLOWS]:
            own = weights * (owner == index)
            if (effective := effective_size(own)) < FEWEST_TO_FIT + FEWEST_PER_VARIABLE * size or masses[
                index
            ] < LEAST_FITTED_MASS:
                continue
            count = int(min(2 * effective, max(FIT_POINTS, FIT_POINTS_PER_VARIABLE * size)))
            points = unbound.forward(sample.points[rng.permutation(resample(own, count, rng))])[0]
            effective = 1 / (1 / effective + 0.5 / count)  # resampling adds a variance of its own
            try:
                flow, df = fit_flow(points[np.isfinite(points).all(axis=1)], effective)
            except np.linalg.LinAlgError:  # the points lie in a plane, as far as rounding can tell
                continue
            bases = [Base(0.6, df), *_defensive(df, size, 0.4)]
            fitted.append(Component((1 - KEPT) * masses[index], Flow((unbound, *flow.layers)), bases))
        rest = 1 - sum(component.share for component in fitted)
        return Proposal(_rescaled(self.built, rest), fitted, self.anchors, size)


def _shares(modes: Sequence[Mode]) -> list[tuple[float, Mode]]:
    """Each mode's share of the draws, by its Laplace mass. The first, which is approximated, is always well covered."""
    masses = np.exp(np.array([mode.log_z for mode in modes]) - max(mode.log_z for mode in modes))
    masses[0] = max(masses[0], FIRST_MODE_MASS)
    masses[masses < NEGLIGIBLE] = 0
    return [(masses[i] / masses.sum(), modes[i]) for i in np.argsort(-masses, kind="stable").tolist() if masses[i]]


def _defensive(df: float, dimensions: int, share: float) -> list[Base]:
    """Tails heavier than `df` gives: in all directions at once, and in each alone."""
    return [Base(share / 2, min(df / 2, 3.0)), Base(share / 2, max(2.0, dimensions**0.5 / 1.5), is_joint=False)]


def _rescaled(components: Sequence[Component], total: float) -> list[Component]:
    factor = total / sum(component.share for component in components)
    return [replace(component, share=component.share * factor) for component in components]
