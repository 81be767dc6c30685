"""The Laplace approximation from end to end: find the modes, choose p's domain, and measure p."""

from dataclasses import replace

import numpy as np

from prmlfig import progress
from prmlfig.config.schema import Optimizer
from prmlfig.laplace import window
from prmlfig.laplace.approximations import Built
from prmlfig.laplace.diagnosis import Diagnosis
from prmlfig.laplace.domain import Domain
from prmlfig.laplace.fit import Approximation, Fit
from prmlfig.laplace.modes import MATTERS, Mode
from prmlfig.laplace.reference.base import Reference
from prmlfig.laplace.reference.quadrature import QuadratureReference
from prmlfig.laplace.reference.sampling import SamplingReference, Withheld
from prmlfig.laplace.reference.tails import falls_too_slowly, plateau
from prmlfig.laplace.search import ModeSearch, NoMode, SearchResult, multistart_in
from prmlfig.laplace.target import Target
from prmlfig.numerics.regions import inside

MOST_REVISIONS = 7  # times that p may be measured again, because a new mode turned up
MORE_PEAKS = "new peaks were still turning up when the search for them had to stop"
# A plateau with less than e⁻¹⁵ of the mode's height, even over 10¹² sd, leaves p around the mode as it is.
REMOTE = -15.0


@np.errstate(all="ignore")
def approximate(target: Target, optimizer: Optimizer) -> Fit | SearchResult:
    """A Fit, or where there is no approximation the search that says why."""
    progress.stage("finding the mode")
    try:
        return fit_around_modes(ModeSearch.begin(target, optimizer))
    except NoMode as failure:
        return failure.search


def fit_around_modes(search: ModeSearch, doubt: str = "") -> Fit:
    """With a `doubt`, p is not measured."""
    if doubt:
        target = search.multistart.target
        return _scored(Withheld(target, [search.mode()], Domain(target.support), doubt), search)
    p = _on_its_domain(search)
    return _scored(_with_every_mode(p, search), search)


def _on_its_domain(search: ModeSearch) -> Reference:
    """p on the support; or on the window, if f has no finite integral and the lack of one shows near the mode."""
    target, mode = search.multistart.target, search.mode()
    others = _others(mode, search.multistart.modes)
    if p := _on_support(target, mode, others):
        return p
    box = target.box_in_u(window.around_mode(target, mode))
    if search.confine(box, mode):
        return _on_its_domain(search)
    return _on_window(target, mode, others, Domain(box, is_window=True))


def _on_support(target: Target, mode: Mode, others: list[Mode]) -> Reference | None:
    progress.stage("integrating the true density")
    heaviest = max(other.log_z for other in [mode, *others])
    modes = [mode, *(other for other in others if other.log_z > heaviest - 2 * MATTERS)]
    support, level = Domain(target.support), plateau(target, mode)
    if level and level.height > REMOTE:
        return None
    quadrature = QuadratureReference(target, modes, support, plateau=level)
    if quadrature.is_feasible:
        return None if quadrature.diverges() else or_sampling(quadrature)
    return None if falls_too_slowly(target, mode) else by_sampling(quadrature, "")


def _on_window(target: Target, mode: Mode, others: list[Mode], domain: Domain) -> Reference:
    within = [other for other in others if inside(other.gaussian.mean, domain.box)]
    quadrature = QuadratureReference(target, [mode, *within], domain)
    if quadrature.is_feasible:
        return or_sampling(quadrature)
    multistart = multistart_in(target, domain.box)
    multistart.explore()
    modes = [mode, *_others(mode, multistart.modes)]
    return SamplingReference(target, modes, domain, "" if multistart.is_complete else MORE_PEAKS)


def _with_every_mode(p: Reference, search: ModeSearch) -> Reference:
    """Finish the search, and follow up what measuring p met on its way. A new mode means a new p."""
    multistart = search.multistart
    for _ in range(MOST_REVISIONS):
        if p.domain.is_window:
            return p
        if not (multistart.explore() or (multistart.is_complete and multistart.follow(p.suspects))):
            return p if multistart.is_complete else by_sampling(p, MORE_PEAKS)
        p = _on_its_domain(search)
    return by_sampling(p, MORE_PEAKS)


def or_sampling(quadrature: QuadratureReference) -> Reference:
    if quadrature.log_z is not None:
        return quadrature
    return by_sampling(quadrature, "f's tails are too heavy" if quadrature.has_unseen_tails else "")


def by_sampling(p: Reference, doubt: str) -> Reference:
    return SamplingReference(p.target, p.modes, p.domain, doubt, p.plateau, p.guides)


def _others(mode: Mode, modes: list[Mode]) -> list[Mode]:
    return [other for other in modes if not mode.is_at(other.gaussian.mean)]


def _scored(p: Reference, search: ModeSearch) -> Fit:
    assert search.trace
    mode, laplace = p.modes[0], Approximation.scored("laplace", Built(p.frame), p)
    if p.plateau:
        laplace = replace(laplace, check=laplace.check.without(f"{p.plateau}, so Z is infinite", "log_z"))
    if p.domain.is_window:
        shown, others = window.around_mode(p.target, mode), p.modes[1:]
    else:
        shown, others = window.around_modes(p, laplace.check), _others(mode, search.multistart.modes)
    equal = 1 + sum(map(mode.is_as_high_as, others))
    is_given_window = p.domain.is_window and all(variable.range for variable in p.target.variables)
    return Fit(
        SearchResult(search.trace, Diagnosis("ok"), others, shown),
        mode,
        p,
        [laplace],
        search.multistart.higher_place(mode),
        equal,
        p.distance_around_own_mode(p.frame) if equal > 1 else None,
        search.multistart.is_thorough or is_given_window,
    )
