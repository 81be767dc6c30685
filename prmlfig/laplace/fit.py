"""p, and each approximation with its scores against p."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from prmlfig.laplace.approximations import APPROXIMATIONS, Built
from prmlfig.laplace.diagnosis import Diagnosis
from prmlfig.laplace.modes import Mode
from prmlfig.laplace.reference.base import Reference
from prmlfig.laplace.scores import FINE, Check
from prmlfig.laplace.search import SearchResult
from prmlfig.numerics import Array
from prmlfig.numerics.distribution import Distribution
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.importance import Sample, resample


@dataclass(frozen=True)
class Approximation:
    name: str
    q: Distribution
    check: Check
    marginal_distances: Array | None  # each variable's own total variation
    elbo: float | None = None

    @classmethod
    def scored(cls, name: str, built: Built, p: Reference) -> Approximation:
        check = p.score(built.q)
        return cls(
            name, built.q, check, None if check.total_variation is None else p.marginal_distances(built.q), built.elbo
        )

    @property
    def off(self) -> list[int]:
        """The variables whose marginals are not fine, worst first."""
        distances = np.zeros(0) if self.marginal_distances is None else self.marginal_distances
        return [int(i) for i in np.argsort(-distances, kind="stable") if distances[i] > FINE]


@dataclass(frozen=True)
class Fit:
    search: SearchResult
    mode: Mode
    reference: Reference
    approximations: list[Approximation]  # Laplace's comes first
    higher_place: Diagnosis | None  # where f is higher, but has no Gaussian
    equal_modes: int  # that are as high as this one, itself included
    distance_around_own_mode: float | None  # if there are several
    is_search_thorough: bool
    impossible: dict[str, str] = field(default_factory=dict)  # approximations that do not exist here, and why

    @np.errstate(all="ignore")
    def with_approximations(self, names: Sequence[str]) -> Fit:
        """With these beside Laplace's, in the order of their table."""
        wanted = [name for name in APPROXIMATIONS if name != "laplace" and (name in names or "all" in names)]
        built = {name: APPROXIMATIONS[name](self.reference, self.laplace.check) for name in wanted}
        more = [
            Approximation.scored(name, approximation, self.reference)
            for name, approximation in built.items()
            if not isinstance(approximation, str)
        ]
        return replace(
            self,
            approximations=[self.laplace, *more],
            impossible={name: approximation for name, approximation in built.items() if isinstance(approximation, str)},
        )

    @property
    def ranked(self) -> list[Approximation]:
        """The best first; of two that chance alone could order, the simpler."""
        return sorted(
            self.approximations,
            key=lambda approximation: (
                2 if approximation.check.total_variation is None else round(approximation.check.total_variation, 3)
            ),
        )

    @property
    def laplace(self) -> Approximation:
        return self.approximations[0]

    @property
    def measured(self) -> list[str]:
        """What has a known density: "p", if it can be trusted, and each approximation by its name."""
        return [*(["p"] if self.reference.log_z is not None else []), *(q.name for q in self.approximations)]

    @property
    def known(self) -> list[str]:
        """Of those, what can be drawn from."""
        return [name for name in self.measured if name != "p" or self.reference.sampled.is_trusted]

    def approximation(self, name: str) -> Approximation:
        return next(approximation for approximation in self.approximations if approximation.name == name)

    def sample(self, name: str) -> Sample:
        if name not in self._samples:
            self._samples[name] = (
                self.reference.sampled.sample if name == "p" else self.reference.draws_of(self.approximation(name).q)
            )
        return self._samples[name]

    @cached_property
    def _samples(self) -> dict[str, Sample]:
        return {}

    def draws(self, name: str, count: int) -> Array:
        """Equally weighted, in random order, in the approximated variables."""
        rng = np.random.default_rng(self.reference.target.seed)
        if name != "p" and not self.reference.domain.is_window:
            q = self.approximation(name).q
            if not isinstance(q, Gaussian):
                return q.draw(count, rng)
            half = q.draw((count + 1) // 2, rng)
            return rng.permutation(np.vstack([half, 2 * q.mean - half])[:count])
        sample = self.sample(name)
        return np.asarray(sample.points[rng.permutation(resample(sample.weights, count, rng))])
