"""The Laplace approximation from end to end: the search, then p, then q and its scores."""

from dataclasses import dataclass, replace

import numpy as np

from prmlfig.laplace import window
from prmlfig.laplace.diagnosis import Diagnosis, method_failure
from prmlfig.laplace.modes import LocalSearch, Mode, distinct_modes, highest, local_search, multistart
from prmlfig.laplace.optimize import Optimizer, Trace, minimize
from prmlfig.laplace.reference.base import Reference
from prmlfig.laplace.reference.quadrature import QuadratureReference
from prmlfig.laplace.reference.sampling import SamplingReference
from prmlfig.laplace.scores import Check
from prmlfig.laplace.starts import first_start
from prmlfig.laplace.target import Target
from prmlfig.laplace.transforms import Transform
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.regions import inside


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
    q: Gaussian
    check: Check


@dataclass(frozen=True)
class Fit:
    search: SearchResult
    mode: Mode
    reference: Reference
    approximations: list[Approximation]  # Laplace's comes first
    higher_place: Diagnosis | None  # where f is higher, but has no Gaussian

    @property
    def laplace(self) -> Approximation:
        return self.approximations[0]

    @property
    def summary(self) -> str:
        verdict = self.laplace.check.summary
        if self.higher_place is None:
            return verdict
        why = f"{self.higher_place.status} in {', '.join(self.higher_place.variables)}"
        return f"This peak is only a local one: f is higher elsewhere, with no Gaussian ({why}). {verdict}"


@np.errstate(all="ignore")
def approximate(target: Target, optimizer: Optimizer) -> Fit | SearchResult:
    """A Fit, or where there is no approximation the search that says why."""
    first = local_search(target, first_start(target), max(optimizer.max_iter, Optimizer.max_iter))
    searches = multistart(target, first)
    is_free = all(variable.start is None for variable in target.variables)
    fit = _follow(target, optimizer, highest(searches) if is_free else first, searches)
    if is_free and isinstance(fit, Fit) and fit.reference.domain == "window":
        better = _runaway(target, searches) or _search_in_window(target, fit)
        return _follow(target, optimizer, better, searches) if better else fit
    return fit


def _runaway(target: Target, searches: list[LocalSearch]) -> LocalSearch | None:
    """A search on which f grew without bound, unless a range for every variable says that a local peak is meant."""
    if all(variable.range for variable in target.variables):
        return None
    return next((one for one in searches if one.diagnosis.status == "no_maximum" and one.trace.end.runaway), None)


def _search_in_window(target: Target, fit: Fit) -> LocalSearch | None:
    """Where p lives on the window alone, its mode must be one of those in the window."""
    box = fit.search.window
    if target.is_transformed or inside(fit.mode.gaussian.mean, box):
        return None
    bounded = (replace(variable, transform=Transform(*bounds)) for variable, bounds in zip(target.variables, box.T))
    within = replace(target, variables=tuple(bounded))
    best = highest(multistart(within, local_search(within, first_start(within))))
    if best.diagnosis.status != "ok":
        return None
    again = local_search(target, best.trace.points[0])
    return again if inside(again.trace.end.u, box) else local_search(target, best.trace.end.u)


def _follow(
    target: Target, optimizer: Optimizer, newton: LocalSearch, searches: list[LocalSearch]
) -> Fit | SearchResult:
    """Run the chosen method from where `newton` started."""
    trace = newton.trace
    if optimizer.method != "newton" or trace.steps >= optimizer.max_iter or trace.exhausted:
        trace = minimize(target, trace.points[0], optimizer)
    if trace.end.energy == np.inf or not trace.end.is_mode:
        return _failure(target, trace, newton, searches)

    mode, *others = distinct_modes([LocalSearch(trace, Diagnosis("ok")), *searches])
    reference = _reference(target, [mode, *others], target.support, "support")
    if reference.diverges():
        shown = window.around_mode(target, mode)
        box = target.box_in_u(shown)
        others = [other for other in others if inside(other.gaussian.mean, box)]
        reference = _reference(target, [mode, *others], box, "window")
        check = reference.score(mode.gaussian)
    else:
        check = reference.score(mode.gaussian)
        shown = window.around_modes(reference, check)
    higher = (one.diagnosis for one in searches if one.trace.end.energy < trace.end.energy - 1e-3)
    higher_place = next((one for one in higher if one.status in ("boundary", "kink", "flat", "no_maximum")), None)
    search = SearchResult(trace, Diagnosis("ok"), others, shown)
    return Fit(search, mode, reference, [Approximation("laplace", mode.gaussian, check)], higher_place)


def _failure(target: Target, trace: Trace, newton: LocalSearch, searches: list[LocalSearch]) -> SearchResult:
    """How Newton's method fared tells a failed method from a hopeless f."""
    modes = distinct_modes(searches)
    if newton.diagnosis.status != "ok":
        diagnosis = method_failure(trace) if newton.diagnosis.status == "not_converged" else newton.diagnosis
        return SearchResult(trace, diagnosis, modes, window.around_path(target, trace.points))
    path = trace.points[trace.energies <= trace.energies[0] + 1e3]  # up to where it diverges
    near = window.around_mode(target, Mode.at(newton.trace.end))
    return SearchResult(trace, method_failure(trace), modes, window.around_path(target, path, near))


def _reference(target: Target, modes: list[Mode], box: Array, domain: str) -> Reference:
    quadrature = QuadratureReference(target, modes, box, domain)
    return quadrature if quadrature.is_feasible else SamplingReference(target, modes, box, domain)
