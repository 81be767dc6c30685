"""An axis of days since 1970, labelled with dates."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import Formatter, Locator, NullLocator

from prmlfig.dates import MONTHS, SECONDS
from prmlfig.numerics import Array
from prmlfig.plotting.fonts import families
from prmlfig.plotting.page import Page
from prmlfig.plotting.ticks import DIGIT, short

EPOCH = datetime(1970, 1, 1)
FIRST_DAY, LAST_DAY = (datetime.min - EPOCH).days, (datetime.max - EPOCH).days
MOST_TICKS = 9
GAP = 1.1  # between labels, in ems
MONDAY = 4  # the first one, in days since 1970
# From fine to coarse: numpy's unit, its length in days, and how many of it lie between two ticks.
STEPS = [
    ("ms", 1e-3 / SECONDS, (1, 2, 5, 10, 20, 50, 100, 200, 500)),
    ("s", 1 / SECONDS, (1, 2, 5, 10, 15, 30)),
    ("m", 60 / SECONDS, (1, 2, 5, 10, 15, 30)),
    ("h", 1 / 24, (1, 2, 3, 6, 12)),
    ("D", 1, (1, 2, 7, 14)),
    ("M", 30.44, (1, 2, 3, 4, 6)),
    ("Y", 365.25, (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)),
]


def date_axis(page: Page, axis: Axis) -> None:
    axis.set_major_locator(DateTicks(page.translate, page.font))
    axis.set_major_formatter(DateLabels(page.translate))
    axis.set_minor_locator(NullLocator())
    axis.set_tick_params(labelfontfamily=families(page.colours, page.translate("{year}", year=0)))


class DateTicks(Locator):
    """As many round dates as have room for their labels. `font` is in points."""

    def __init__(self, translate: Callable[..., str], font: float) -> None:
        self.translate, self.font = translate, font

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        ax, is_x = self.axis.axes, isinstance(self.axis, XAxis)
        low, high = sorted(self.axis.get_view_interval())
        ems = (ax.bbox.width if is_x else ax.bbox.height) * 72 / ax.figure.dpi / self.font
        best: list[float] = []
        for unit, length, counts in STEPS:
            for count in counts:
                if high - low > MOST_TICKS * count * length:
                    continue
                days = list(_round_dates(max(low, FIRST_DAY), min(high, LAST_DAY), unit, count).tolist())
                if len(days) < 2:
                    return best[:: max(1, len(best) - 1)] or days or [(low + high) / 2]
                sizes = [_size(label, is_x) for label in date_labels(days, self.translate)]
                if ems * min(np.diff(days)) / (high - low) >= max(map(sum, pairwise(sizes))) / 2 + GAP:
                    return days
                best = days
        return best


class DateLabels(Formatter):
    def __init__(self, translate: Callable[..., str]) -> None:
        self.translate = translate

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        is_dated = all(FIRST_DAY <= value <= LAST_DAY for value in values)
        return date_labels(values, self.translate) if is_dated else list(map(short, values))


def date_text(day: float, translate: Callable[..., str]) -> str:
    """One date in full, to the minute."""
    if not FIRST_DAY <= day <= LAST_DAY:
        return short(day)
    time = EPOCH + timedelta(minutes=round(day * SECONDS / 60))
    text = translate("{day} {name} {year}", **_parts(time))
    return text if time.time() == EPOCH.time() else f"{text} {time.hour}:{time.minute:02}"


def _parts(time: datetime) -> dict[str, object]:
    return {"year": time.year, "month": time.month, "name": MONTHS[time.month - 1], "day": time.day}


def date_labels(days: Sequence[float], translate: Callable[..., str]) -> list[str]:
    """What tells the ticks apart; and below that the year, or the day of a time, wherever it changes."""
    times = [EPOCH + timedelta(milliseconds=round(day * SECONDS * 1000)) for day in days]
    clock = "{hour}:{minute:02}"
    if any(time.microsecond for time in times):
        clock += ":{second:06.3f}"
    elif any(time.second for time in times):
        clock += ":{second:02.0f}"
    labels, before = [], ""
    for time in times:
        parts = _parts(time)
        if any(other.time() != EPOCH.time() for other in times):
            own = clock.format(hour=time.hour, minute=time.minute, second=time.second + time.microsecond / 1e6)
            shared = translate("{day} {name} {year}", **parts)
        elif any(other.day != 1 for other in times):
            own, shared = translate("{day} {name}", **parts), translate("{year}", **parts)
        elif any(other.month != 1 for other in times):
            own, shared = translate("{name}", **parts), translate("{year}", **parts)
        else:
            own, shared = translate("{year}", **parts), ""
        labels.append(own if shared == before else f"{own}\n{shared}")
        before = shared
    return labels


def _round_dates(low: float, high: float, unit: str, count: int) -> Array:
    """Every `count`-th of the unit. Years count from 0, and weeks start on a Monday."""
    ends = np.array([math.floor(day * SECONDS * 1000) for day in (low, high)], "M8[ms]")
    first, last = ends.astype(f"M8[{unit}]").astype(int)
    origin = {"Y": -1970, "D": MONDAY}.get(unit, 0)
    marks = np.arange(first - (first - origin) % count, last + 1, count).astype(f"M8[{unit}]")
    days = marks.astype("M8[ms]").astype(int) / (SECONDS * 1000)
    return np.asarray(days[(days >= low) & (days <= high)])


def _size(label: str, is_horizontal: bool) -> float:
    """Along the axis, in ems."""
    lines = label.split("\n")
    widths = (sum(DIGIT if char.isascii() else 1 for char in line) for line in lines)
    return max(widths) if is_horizontal else 1.2 * len(lines)
