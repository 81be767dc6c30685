"""Numbers as they are printed in a figure: true minus signs, no −0.00."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import Formatter, MaxNLocator

from prmlfig.numerics import Array

REPEATED = 1e6  # an axis this many widths from zero would have numerals of eight digits
DIGIT = 0.62  # the width of a numeral, in ems
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def to_place(value: float, place: int) -> str:
    """`value` rounded to a multiple of 10^place."""
    value = round(float(value), -place) + 0.0
    if not math.isfinite(value):
        return "∞" if value > 0 else "−∞" if value < 0 else "?"
    power = math.floor(math.log10(abs(value))) if value else place
    if (-6 < place < 5 and power < 9) or (-4 < power < 9 and power - place > 2):
        return f"{value:.{max(0, -place)}f}".replace("-", "−")
    mantissa, exponent = f"{value:.{min(15, max(0, power - place))}e}".split("e")
    return f"{mantissa}×10{str(int(exponent)).translate(_RAISED)}".replace("-", "−") if value else "0"


def beside(value: float, scale: float) -> str:
    """`value` to the place of the third digit of `scale`."""
    return to_place(value, math.floor(math.log10(scale)) - 2 if 0 < scale < math.inf else -2)


def short(value: float) -> str:
    mantissa, _, power = f"{value + 0.0:.4g}".partition("e")
    return mantissa.replace("-", "−") + (f"×10{str(int(power)).translate(_RAISED)}" if power else "")


def origin_of(low: float, high: float) -> float:
    """What to count from: 0, unless every tick would repeat the same many digits; then the roundest number near."""
    width, size = high - low, max(abs(low), abs(high))
    if not 0 < REPEATED * width < size:
        return 0.0
    rounded = (round((low + high) / 2, digits) for digits in count(-math.floor(math.log10(size))))
    return float(next(value for value in rounded if low - 5 * width <= value <= high + 5 * width))


def less(label: str, origin: float) -> str:
    """The label of an axis that counts from `origin`."""
    if not origin:
        return label
    place = Decimal(f"{origin:.15g}").normalize().as_tuple().exponent
    return f"{label} {'−' if origin > 0 else '+'} {to_place(abs(origin), int(place))}"


class Numerals(Formatter):
    def __init__(self, origin: float = 0.0, note: str = "") -> None:
        self.origin, self.note = origin, note

    def __call__(self, x: float, pos: int | None = None) -> str:
        return short(x - self.origin)

    def get_offset(self) -> str:
        return self.note

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if self.origin:  # far from zero, a tick is only near to its round number
            step = abs(values[1] - values[0]) if len(values) > 1 else 1
            values = [round(value - self.origin, 1 - math.floor(math.log10(step * 1.1))) for value in values]
        if len(values) < 2:
            return [short(value) for value in values]
        step = float(np.abs(np.diff(values)).min())
        place = math.floor(math.log10(step * 1.001))
        if any(abs(value - round(float(value), -place)) > 0.01 * step for value in values):
            place -= 1
        return [to_place(value, place) for value in values]


def _in_view(values: Sequence[float], low: float, high: float) -> Array:
    return np.array([value for value in values if low <= value <= high])


class _Outermost(MaxNLocator):
    """The first and the last round number in view: one tick alone would give no scale."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        values = _in_view(super().tick_values(vmin, vmax), vmin, vmax)
        return values[:: max(1, len(values) - 1)]


class _Furthest(MaxNLocator):
    """The round number in view that is furthest from 0, where there is room for only one."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        values = _in_view(super().tick_values(vmin, vmax), vmin, vmax)
        return values[np.argsort(np.abs(values))[-1:]]


def outermost() -> MaxNLocator:
    return _Outermost(6, steps=[1, 2, 5, 10])


def locator(low: float, high: float, room: float, is_horizontal: bool, is_count: bool = False) -> MaxNLocator:
    """As many round ticks as fit in `room`, which is measured in the font's size."""
    for kind, bins in [*((MaxNLocator, bins) for bins in range(8, 0, -1)), (_Outermost, 3), (_Outermost, 6)]:
        chosen = kind(bins, steps=[1, 2, 5, 10], integer=is_count)
        values, labels = ticks(chosen, low, high)
        needed = DIGIT * max(map(len, labels), default=0) + 1.3 if is_horizontal else 2.0
        if len(values) > 1 and room * (values[1] - values[0]) / (high - low) >= needed:
            return chosen
    return _Furthest(2, steps=[1, 2, 5, 10], integer=is_count)


def ticks(chosen: MaxNLocator, low: float, high: float) -> tuple[Array, list[str]]:
    rounding = 1e-9 * (high - low)
    values = _in_view(chosen.tick_values(low, high), low - rounding, high + rounding)
    return values, Numerals(origin_of(low, high)).format_ticks(list(values))


def fit_ticks(ax: Axes, room: tuple[float, float], is_count: bool) -> bool:
    """`room` is the panel's size in ems. Ticks that a figure has set are left alone. True if numerals grew wider."""
    grew = False
    for axis, length in zip((ax.xaxis, ax.yaxis), room):
        old, is_x = axis.get_major_locator(), axis is ax.xaxis
        if isinstance(old, MaxNLocator) and axis.get_scale() == "linear":
            low, high = sorted(axis.get_view_interval())
            new = locator(low, high, length, is_x, is_count and is_x)
            if isinstance(axis.get_major_formatter(), Numerals):
                before, after = (max(map(len, ticks(way, low, high)[1]), default=0) for way in (old, new))
                grew |= after > (before + 1 if is_x else before)
            else:
                origin, label = origin_of(low, high), axis.get_label_text()
                axis.label.set_text(label and less(label, origin))
                axis.set_major_formatter(Numerals(origin, "" if label else less("", -origin)))
            axis.set_major_locator(new)
    return grew
