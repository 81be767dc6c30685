"""The Laplace approximation from end to end: search, verdict, Gaussian, check."""

from dataclasses import dataclass, replace

import numpy as np

from prmlfig.core import Array, window
from prmlfig.core.check import Check
from prmlfig.core.diagnosis import Verdict, method_failure
from prmlfig.core.integration import Integration
from prmlfig.core.peaks import Climb, Peak, climb, explore, first_start, highest, peaks_of
from prmlfig.core.sampling import Sampling
from prmlfig.core.search import Optimizer, Search, search
from prmlfig.core.target import Target, inside


@dataclass(frozen=True)
class Attempt:
    """A search and what it ended on."""

    target: Target
    optimizer: Optimizer
    search: Search
    verdict: Verdict
    peaks: list[Peak]  # every mode that was found; in a Fit, the approximated one comes first
    window: Array  # on the original scale


@dataclass(frozen=True)
class Fit(Attempt):
    truth: Integration | Sampling
    check: Check
    elsewhere: Verdict | None  # on a place where f is higher, but has no Gaussian

    @property
    def summary(self) -> str:
        if self.elsewhere is None:
            return self.check.summary
        why = f"{self.elsewhere.status} in {', '.join(self.elsewhere.variables)}"
        return f"This peak is only a local one: f is higher elsewhere, with no Gaussian ({why}). {self.check.summary}"


@np.errstate(all="ignore")
def approximate(target: Target, optimizer: Optimizer) -> Attempt:
    """A Fit, or where there is no approximation the Attempt that says why."""
    climbs = explore(target, climb(target, first_start(target), max(optimizer.max_iter, Optimizer.max_iter)))
    is_free = all(variable.start is None for variable in target.variables)
    attempt = _from(target, optimizer, highest(climbs) if is_free else climbs[0], climbs)
    if is_free and isinstance(attempt, Fit) and attempt.check.domain == "window":
        runaways = [one for one in climbs if one.verdict.status == "no_maximum" and one.search.end.runaway]
        is_framed = all(variable.range for variable in target.variables)  # which says that a local peak is meant
        if runaways and not is_framed:
            return _from(target, optimizer, runaways[0], climbs)
        # p lives on the window alone, so its mode must be one of those in the window.
        framed = tuple(replace(v, support=(low, high)) for v, (low, high) in zip(target.variables, attempt.window.T))
        if all(variable.transform == "none" for variable in framed):
            within = replace(target, variables=framed)
            best = highest(explore(within, climb(within, first_start(within))))
            if best.verdict.status == "ok" and not inside(attempt.search.end.u, attempt.window):
                again = climb(target, best.search.trace[0])
                again = again if inside(again.search.end.u, attempt.window) else climb(target, best.search.end.u)
                return _from(target, optimizer, again, climbs)
    return attempt


def _from(target: Target, optimizer: Optimizer, reference: Climb, climbs: list[Climb]) -> Attempt:
    """Run the chosen method from `reference`'s start. Newton's verdict tells a failed method from a hopeless f."""
    found = reference.search
    if optimizer.method != "newton" or len(found.trace) > optimizer.max_iter or found.exhausted:
        found = search(target, found.trace[0], optimizer)
    if found.end.energy == np.inf or not found.end.is_mode:
        verdict = method_failure(found) if reference.verdict.status in ("ok", "not_converged") else reference.verdict
        peaks = peaks_of(climbs)
        near = window.around_mode(target, Peak.at(reference.search.end)) if reference.verdict.status == "ok" else None
        path = found.trace[found.energies <= found.energies[0] + 1e3] if near is not None else found.trace
        return Attempt(target, optimizer, found, verdict, peaks, window.around_path(target, path, near))

    verdict = Verdict("ok")
    peaks = peaks_of([Climb(found, verdict), *climbs])
    truth = _truth(target, peaks, target.support, "support")
    if truth.diverges():
        frame = window.around_mode(target, peaks[0])
        box = target.box_in_u(frame)
        peaks = [peaks[0], *(peak for peak in peaks[1:] if inside(peak.q.mean, box))]
        truth = _truth(target, peaks, box, "window")
        check = truth.check()
    else:
        check = truth.check()
        frame = window.around_peaks(target, peaks, check, truth.bulk() if isinstance(truth, Sampling) else None)
    higher = (one.verdict for one in climbs if one.search.end.energy < found.end.energy - 1e-3)
    elsewhere = next((other for other in higher if other.status in ("boundary", "kink", "flat", "no_maximum")), None)
    return Fit(target, optimizer, found, verdict, peaks, frame, truth, check, elsewhere)


def _truth(target: Target, peaks: list[Peak], box: Array, domain: str) -> Integration | Sampling:
    integration = Integration(target, peaks, box, domain)
    return integration if integration.is_feasible else Sampling(target, peaks, box, domain)
