"""What each value of a setting makes of the unknowns: an estimate of each, with its 95% interval."""

import math
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

from prmlfig.kernels.report import fitted_value
from prmlfig.kernels.result import KernelResult
from prmlfig.laplace.result import LaplaceResult
from prmlfig.table import table, to_place

ACROSS, MOST_PRINTED = 3, 12  # unknowns in one table, which then fits a terminal; and in all


class Estimate(NamedTuple):
    value: float
    low: float  # both ends are NaN if there is no interval
    high: float
    source: str  # "p", "laplace" where p is not known, or "fitted"


type Estimates = dict[str, list[Estimate | None]]  # by unknown, with an item for each value


def shared_estimates(results: Sequence[LaplaceResult | KernelResult]) -> Estimates:
    """Of the unknowns that at least two values have. Levels come last."""
    found = [_of_posterior(own) if isinstance(own, LaplaceResult) else _of_fit(own) for own in results]
    names = sorted(dict.fromkeys(name for own in found for name in own), key=lambda name: "[" in name)
    return {name: [own.get(name) for own in found] for name in names if sum(name in own for own in found) > 1}


def _of_posterior(result: LaplaceResult) -> dict[str, Estimate]:
    """The median; of a yes or no, its probability. A p that lives on a window has none of its own."""
    found = {}
    for quantity in [] if result.has_failed or result.check.is_on_window else result.numbers.chosen_quantities:
        source = "p" if "p" in quantity.under else "laplace"
        if summary := quantity.under.get(source):
            low, _, median, _, high = map(float, summary.quantiles)
            numbers = (summary.mean or 0, math.nan, math.nan) if quantity.is_binary else (median, low, high)
            found[quantity.name] = Estimate(*numbers, source)
    return found


def _of_fit(result: KernelResult) -> dict[str, Estimate]:
    entry, found = result.numbers[0], {}
    for name, value in entry.fitted.items() if entry.given.evidence else ():
        ends = entry.intervals[name]
        low, high = (math.nan, math.nan) if ends is None else map(float, ends)
        found[name] = Estimate(value, low, high, "fitted")
    return found


def tables(estimates: Estimates, key: str, labels: Sequence[str]) -> list[str]:
    """A row for each value, and then what the numbers are."""
    printed = list(estimates)[:MOST_PRINTED]
    parts = [
        table([[key, *names], *zip(labels, *(_column(estimates[name]) for name in names))])
        for names in batched(printed, ACROSS, strict=False)
    ]
    sources = {estimate.source for name in printed for estimate in estimates[name] if estimate}
    notes = ["Each fitted value" if "fitted" in sources else "Each median", "has its 95% interval in brackets."]
    notes += ["A * marks one under q, since p is not known."] if "laplace" in sources else []
    notes += [f"result.json has all {len(estimates)}."] if len(estimates) > len(printed) else []
    return [*parts, " ".join(notes)] if parts else []


def _column(estimates: Sequence[Estimate | None]) -> list[str | None]:
    """To the second digit of the least sd, about a quarter of its interval; never past the third of a value's own."""
    places = {
        own: math.floor(math.log10((own.high - own.low) / 4)) - 1
        for own in estimates
        if own and 0 < own.high - own.low < math.inf
    }
    finest = min(places.values(), default=0)
    return [_words(own, max(finest, places[own] - 1) if own in places else None) if own else None for own in estimates]


def _words(estimate: Estimate, place: int | None) -> str | None:
    value, low, high, source = estimate
    mark = "*" if source == "laplace" else ""
    if math.isnan(value):
        return None
    if place is None:
        return fitted_value(value).removeprefix("= ") if source == "fitted" else f"{value:.3g}{mark}"
    value_text, low_text, high_text = (
        # Away from 0, a number that is small beside the width must not read as 0.
        f"{number:.2g}" if low * high > 0 and abs(number) < 10.0**place else to_place(number, place)
        for number in (value, low, high)
    )
    return f"{value_text} [{low_text}, {high_text}]{mark}"
