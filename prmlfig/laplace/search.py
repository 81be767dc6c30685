"""Which mode is approximated, and what to say where there is none."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prmlfig.config.schema import USUAL_ITERATIONS, Optimizer
from prmlfig.laplace import window
from prmlfig.laplace.diagnosis import Diagnosis, method_failure, undefined_rows
from prmlfig.laplace.gaps import patch_gap
from prmlfig.laplace.jacobian import is_only_the_jacobian, peaks_without_jacobian
from prmlfig.laplace.modes import SHORT, LocalSearch, Mode, Multistart, first_search, local_search
from prmlfig.laplace.optimize import Trace, minimize
from prmlfig.laplace.starts import first_start
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.regions import inside

RISEN = 10.0  # in a logarithm: a search that rose so far may have followed the Jacobian alone
DIVERGED = 1e3  # in E above the start: a picture of a path ends there


@dataclass(frozen=True)
class SearchResult:
    """The chosen method's search, and what it ended on."""

    trace: Trace
    diagnosis: Diagnosis
    other_modes: list[Mode]
    window: Array  # what pictures show, on the original scale


class NoMode(Exception):
    def __init__(self, search: SearchResult) -> None:
        self.search = search


@dataclass
class ModeSearch:
    """All the searches so far. The mode is the highest that they reach, unless the end of one of them is `meant`."""

    multistart: Multistart
    optimizer: Optimizer
    meant: LocalSearch | None
    trace: Trace | None = None  # the chosen method's way to the mode, once that has been asked for

    @classmethod
    def begin(cls, target: Target, optimizer: Optimizer) -> Self:
        """A first look, from the start and from a few other points. A start that the user gave picks the peak."""
        start, most_steps = first_start(target), max(optimizer.max_iter, USUAL_ITERATIONS)
        first = first_search(target, start, most_steps)
        multistart = Multistart(target, first)
        is_free = all(variable.start is None for variable in target.variables)
        if patched := patch_gap(multistart.highest() if is_free else first):
            multistart = Multistart(patched, local_search(patched, start, most_steps))
        has_risen = (first.trace.end.u > start + RISEN)[target.unbounded_logs].any()
        if first.diagnosis.status == "no_maximum" and has_risen:
            for peak in peaks_without_jacobian(multistart.target, start):
                multistart.try_from(peak)
        return cls(multistart, optimizer, None if is_free or _is_astray(multistart) else multistart.searches[0])

    def mode(self) -> Mode:
        """As the chosen method finds it. Raises `NoMode` if it does not."""
        newton = self.meant or self.multistart.highest()
        self.trace = trace = _by_chosen_method(newton.trace, self.optimizer)
        if trace.end.energy == np.inf or not trace.end.is_mode:
            raise NoMode(_failure(trace, newton, self.multistart))
        return Mode.at(trace.end)

    def confine(self, box: Array, mode: Mode) -> bool:
        """Where f has no finite integral, its highest peak may not be the one to take. True if the choice changed."""
        if self.meant:
            return False
        self.meant = _runaway(self.multistart) or _search_in_window(self.multistart.target, box, mode)
        return self.meant is not None


def multistart_in(target: Target, box: Array) -> Multistart:
    within = replace(target, bounds=box)
    return Multistart(within, local_search(within, first_start(within)))


def _is_astray(multistart: Multistart) -> bool:
    """A start that leads only to level ground, well below a known peak, says nothing about which peak is meant.

    Nor does one that leads to no maximum, if we chose part of it.
    """
    first, best = multistart.searches[0], multistart.highest()
    if best.diagnosis.status != "ok":
        return False
    if first.diagnosis.status == "no_maximum" and any(
        variable.start is None for variable in multistart.target.variables
    ):
        return True
    return first.diagnosis.status in ("no_maximum", "flat") and best.log_f_at_least > 1 - first.trace.end.energy


def _by_chosen_method(newton: Trace, optimizer: Optimizer) -> Trace:
    if optimizer.method == "newton" and newton.steps < optimizer.max_iter and not newton.exhausted:
        return newton
    return minimize(newton.end.target, newton.points[0], optimizer)


def _runaway(multistart: Multistart) -> LocalSearch | None:
    """A search on which f soon grew without bound, unless ranges for all variables say that a local peak is meant."""
    if all(variable.range for variable in multistart.target.variables):
        return None
    endless = [
        found for found in multistart.searches if found.diagnosis.status == "no_maximum" and found.trace.end.runaway
    ]
    soon = [found for found in endless if found.trace.steps <= SHORT or found is multistart.searches[0]]
    return next((found for found in soon if not is_only_the_jacobian(found, multistart.modes)), None)


def _search_in_window(target: Target, box: Array, mode: Mode) -> LocalSearch | None:
    """Where p lives on the window alone, its mode must be one of those in the window."""
    if inside(mode.gaussian.mean, box):
        return None
    best = multistart_in(target, box).highest()
    if best.diagnosis.status != "ok":
        return None
    again = local_search(target, best.trace.points[0])
    return again if inside(again.trace.end.u, box) else local_search(target, best.trace.end.u)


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
        elif diagnosis.status == "no_maximum" and all(variable.start is None for variable in target.variables):
            diagnosis = replace(diagnosis, message=f"{diagnosis.message} If you know of a peak, start near it.")
        return SearchResult(trace, diagnosis, modes, window.around_path(target, trace.points))
    path = trace.points[trace.energies <= trace.energies[0] + DIVERGED]
    near = window.around_mode(target, Mode.at(newton.trace.end))
    return SearchResult(trace, method_failure(trace), modes, window.around_path(target, path, near))
