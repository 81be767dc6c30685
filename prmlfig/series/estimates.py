"""What each value of a setting makes of the unknowns: an estimate of each, with its 95% interval."""

import math
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from prmlfig.kernels.result import KernelResult
from prmlfig.laplace.result import LaplaceResult
from prmlfig.table import table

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
    """The median; of a yes or no, its probability."""
    found = {}
    for quantity in [] if result.has_failed else result.numbers.chosen_quantities:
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
        table([[key, *names], *zip(labels, *(map(_words, estimates[name]) for name in names))])
        for names in batched(printed, ACROSS, strict=False)
    ]
    sources = {estimate.source for name in printed for estimate in estimates[name] if estimate}
    notes = ["Each fitted value" if "fitted" in sources else "Each median", "has its 95% interval in brackets."]
    notes += ["A * marks one under q, since p is not known."] if "laplace" in sources else []
    notes += [f"result.json has all {len(estimates)}."] if len(estimates) > len(printed) else []
    return [*parts, " ".join(notes)] if parts else []


def _words(estimate: Estimate | None) -> str | None:
    """To the place of the second digit of the interval's width, which sampling error leaves alone."""
    if estimate is None or math.isnan(estimate.value):
        return None
    value, low, high, source = estimate
    mark = "*" if source == "laplace" else ""
    if not 0 < high - low < math.inf:
        return {0: "→ 0", math.inf: "→ ∞"}.get(value if source == "fitted" else -1, f"{value:.3g}{mark}")
    place = math.floor(math.log10(high - low)) - 1
    if low * high > 0:  # an end that is far nearer to 0 than the other would read as 0
        place = min(place, math.floor(math.log10(min(abs(low), abs(high)))))
    value_text, low_text, high_text = (_to_place(number, place) for number in (value, low, high))
    return f"{value_text} [{low_text}, {high_text}]{mark}"


def _to_place(number: float, place: int) -> str:
    rounded = round(number, -place) + 0.0
    return f"{rounded:.{max(0, -place)}f}" if abs(place) < 8 else np.format_float_scientific(rounded, 8, trim="-")
