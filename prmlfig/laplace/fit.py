"""The Laplace approximation from end to end: the search, then p, then q and its scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from prmlfig.laplace import window
from prmlfig.laplace.approximations import APPROXIMATIONS, Built
from prmlfig.laplace.diagnosis import Diagnosis, method_failure, undefined_rows
from prmlfig.laplace.gaps import patch_gap
from prmlfig.laplace.jacobian import is_only_the_jacobian, peaks_without_jacobian
from prmlfig.laplace.modes import MATTERS, SHORT, LocalSearch, Mode, Multistart, first_search, local_search
from prmlfig.laplace.optimize import Optimizer, Trace, minimize
from prmlfig.laplace.reference.base import Reference
from prmlfig.laplace.reference.quadrature import QuadratureReference
from prmlfig.laplace.reference.sampling import SamplingReference
from prmlfig.laplace.reference.tails import Plateau, falls_too_slowly, plateau
from prmlfig.laplace.scores import FINE, Check
from prmlfig.laplace.starts import first_start
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.distribution import Distribution
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.importance import Sample, resample
from prmlfig.numerics.regions import inside

MOST_REVISIONS = 8  # times that the check may start over, because it or the search met a new mode
MORE_PEAKS = "new peaks were still turning up when the search for them had to stop"
# A plateau with less than e⁻¹⁵ of the mode's height, even over 10¹² sd, leaves p around the mode as it is.
REMOTE = -15.0


@dataclass(frozen=True)
class SearchResult:
    """The chosen method's search, and what it ended on."""

    trace: Trace
    diagnosis: Diagnosis
    other_modes: list[Mode]
    window: Array  # what pictures show, on the original scale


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
    plateau: Plateau | None  # one so low that it changes nothing but Z
    equal_modes: int  # that are as high as this one, itself included
    distance_around_own_mode: float | None  # if there are several
    impossible: dict[str, str] = field(default_factory=dict)  # approximations that do not exist here, and why

    @np.errstate(all="ignore")
    def with_approximations(self, names: Sequence[str]) -> Fit:
        """With these beside Laplace's, in the order of their table."""
        wanted = [name for name in APPROXIMATIONS if name != "laplace" and (name in names or "all" in names)]
        built = {name: APPROXIMATIONS[name](self.reference, self.laplace.check) for name in wanted}
        more = [
            Approximation.scored(name, one, self.reference) for name, one in built.items() if not isinstance(one, str)
        ]
        return replace(
            self,
            approximations=[self.laplace, *more],
            impossible={name: one for name, one in built.items() if isinstance(one, str)},
        )

    @property
    def ranked(self) -> list[Approximation]:
        """The best first; of two that chance alone could order, the simpler."""
        return sorted(
            self.approximations,
            key=lambda one: 2 if one.check.total_variation is None else round(one.check.total_variation, 3),
        )

    @property
    def laplace(self) -> Approximation:
        return self.approximations[0]

    @property
    def known(self) -> list[str]:
        """What can be drawn from: "p", if it can be trusted, and each approximation by its name."""
        is_known = self.reference.log_z is not None and self.reference.sampled.is_trusted
        return [*(["p"] if is_known else []), *(one.name for one in self.approximations)]

    def approximation(self, name: str) -> Approximation:
        return next(one for one in self.approximations if one.name == name)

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
        if name != "p" and self.reference.domain == "support":
            q = self.approximation(name).q
            if not isinstance(q, Gaussian):
                return q.draw(count, rng)
            half = q.draw((count + 1) // 2, rng)
            return rng.permutation(np.vstack([half, 2 * q.mean - half])[:count])
        sample = self.sample(name)
        return np.asarray(sample.points[rng.permutation(resample(sample.weights, count, rng))])


@np.errstate(all="ignore")
def approximate(target: Target, optimizer: Optimizer) -> Fit | SearchResult:
    """A Fit, or where there is no approximation the search that says why."""
    start, most_steps = first_start(target), max(optimizer.max_iter, Optimizer.max_iter)
    first = first_search(target, start, most_steps)
    multistart = Multistart(target, first)
    is_free = all(variable.start is None for variable in target.variables)
    if patched := patch_gap(multistart.highest() if is_free else first):
        multistart = Multistart(patched, local_search(patched, start, most_steps))

    if first.diagnosis.status == "no_maximum" and target.unbounded_logs.any():
        for peak in peaks_without_jacobian(multistart.target, start):
            multistart.try_from(peak)
    fixed = None if is_free or _is_astray(multistart) else multistart.searches[0]
    for revisions_left in reversed(range(MOST_REVISIONS)):
        newton = fixed or multistart.highest()
        trace = _by_chosen_method(newton.trace, optimizer)
        if trace.end.energy == np.inf or not trace.end.is_mode:
            return _failure(trace, newton, multistart)
        reference, plateau = _reference(Mode.at(trace.end), multistart)
        if not revisions_left:
            reference = _by_sampling(reference, MORE_PEAKS)
        elif reference.domain == "window":
            if fixed or not (fixed := _runaway(multistart) or _search_in_window(reference)):
                break
        elif multistart.explore():
            continue
        elif not multistart.is_complete:
            reference = _by_sampling(reference, MORE_PEAKS)
            break
        elif not multistart.follow(reference.suspects):
            break
    return _scored(trace, reference, plateau, multistart)


def _is_astray(multistart: Multistart) -> bool:
    """A start that leads only to level ground, well below a known peak, says nothing about which peak is meant.

    Nor does one that leads to no maximum, if we chose part of it.
    """
    first, best = multistart.searches[0], multistart.highest()
    if best.diagnosis.status != "ok":
        return False
    if first.diagnosis.status == "no_maximum" and any(one.start is None for one in multistart.target.variables):
        return True
    return first.diagnosis.status in ("no_maximum", "flat") and best.log_f_at_least > 1 - first.trace.end.energy


def _by_chosen_method(newton: Trace, optimizer: Optimizer) -> Trace:
    if optimizer.method == "newton" and newton.steps < optimizer.max_iter and not newton.exhausted:
        return newton
    return minimize(newton.end.target, newton.points[0], optimizer)


def _reference(mode: Mode, multistart: Multistart) -> tuple[Reference, Plateau | None]:
    """p on the support; or on the window, if f has no finite integral and the lack of one shows near the mode."""
    target, others = multistart.target, _others(mode, multistart.modes)
    heaviest = max(one.log_z for one in [mode, *others])
    modes = [mode, *(other for other in others if other.log_z > heaviest - 2 * MATTERS)]
    level = plateau(target, mode)
    quadrature = QuadratureReference(target, modes, target.support, "support")
    if not (level and level.height > REMOTE):
        if not quadrature.is_feasible and not falls_too_slowly(target, mode):
            return SamplingReference(target, modes, target.support, "support"), level
        if quadrature.is_feasible and not quadrature.diverges():
            return _or_sampling(quadrature), level
    box = target.box_in_u(window.around_mode(target, mode))
    quadrature = QuadratureReference(target, [mode, *_within(others, box)], box, "window")
    if quadrature.is_feasible:
        return _or_sampling(quadrature), None
    search = _multistart_in(target, box)
    search.explore()
    modes = [mode, *_others(mode, search.modes)]
    return SamplingReference(target, modes, box, "window", "" if search.is_complete else MORE_PEAKS), None


def _or_sampling(quadrature: QuadratureReference) -> Reference:
    if quadrature.log_z is not None:
        return quadrature
    return _by_sampling(quadrature, "f's tails are too heavy" if quadrature.has_unseen_tails else "")


def _by_sampling(reference: Reference, doubt: str) -> Reference:
    return SamplingReference(reference.target, reference.modes, reference.box, reference.domain, doubt)


def _others(mode: Mode, modes: list[Mode]) -> list[Mode]:
    return [other for other in modes if not mode.is_at(other.gaussian.mean)]


def _within(modes: list[Mode], box: Array) -> list[Mode]:
    return [mode for mode in modes if inside(mode.gaussian.mean, box)]


def _multistart_in(target: Target, box: Array) -> Multistart:
    within = replace(target, bounds=box)
    return Multistart(within, local_search(within, first_start(within)))


def _runaway(multistart: Multistart) -> LocalSearch | None:
    """A search on which f soon grew without bound, unless ranges for all variables say that a local peak is meant."""
    if all(variable.range for variable in multistart.target.variables):
        return None
    endless = [one for one in multistart.searches if one.diagnosis.status == "no_maximum" and one.trace.end.runaway]
    soon = [one for one in endless if one.trace.steps <= SHORT or one is multistart.searches[0]]
    return next((one for one in soon if not is_only_the_jacobian(one, multistart.modes)), None)


def _search_in_window(reference: Reference) -> LocalSearch | None:
    """Where p lives on the window alone, its mode must be one of those in the window."""
    target, box = reference.target, reference.box
    if inside(reference.frame.mean, box):
        return None
    best = _multistart_in(target, box).highest()
    if best.diagnosis.status != "ok":
        return None
    again = local_search(target, best.trace.points[0])
    return again if inside(again.trace.end.u, box) else local_search(target, best.trace.end.u)


def _scored(trace: Trace, reference: Reference, plateau: Plateau | None, multistart: Multistart) -> Fit:
    mode, q = reference.modes[0], reference.frame
    laplace = Approximation.scored("laplace", Built(q), reference)
    if plateau:
        laplace = replace(laplace, check=laplace.check.without(f"{plateau}, so Z is infinite", "log_z"))
    if reference.domain == "window":
        shown, others = window.around_mode(reference.target, mode), reference.modes[1:]
    else:
        shown, others = window.around_modes(reference, laplace.check), _others(mode, multistart.modes)
    equal = 1 + sum(map(mode.is_as_high_as, others))
    return Fit(
        SearchResult(trace, Diagnosis("ok"), others, shown),
        mode,
        reference,
        [laplace],
        multistart.higher_place(mode),
        plateau,
        equal,
        reference.distance_around_own_mode(q) if equal > 1 else None,
    )


def _failure(trace: Trace, newton: LocalSearch, multistart: Multistart) -> SearchResult:
    """How Newton's method fared tells a failed method from a hopeless f."""
    target, modes = multistart.target, multistart.modes
    if newton.diagnosis.status != "ok":
        diagnosis = method_failure(trace) if newton.diagnosis.status == "not_converged" else newton.diagnosis
        diagnosis = undefined_rows(target, trace.points[0]) or diagnosis
        if modes and diagnosis.status == "no_maximum":
            best = min(modes, key=lambda mode: mode.energy).gaussian.mean
            advice = f" It has a local peak at {target.describe(best)}; to approximate that, start there."
            diagnosis = replace(diagnosis, message=diagnosis.message + advice)
        elif diagnosis.status == "no_maximum" and all(one.start is None for one in target.variables):
            diagnosis = replace(diagnosis, message=f"{diagnosis.message} If you know of a peak, start near it.")
        return SearchResult(trace, diagnosis, modes, window.around_path(target, trace.points))
    path = trace.points[trace.energies <= trace.energies[0] + 1e3]  # up to where it diverges
    near = window.around_mode(target, Mode.at(newton.trace.end))
    return SearchResult(trace, method_failure(trace), modes, window.around_path(target, path, near))
