"""Numbers as they are printed in a figure: true minus signs, no −0.00, no offsets."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import Formatter, MaxNLocator, NullLocator

from prmlfig.numerics import Array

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
    return f"{value + 0.0:.4g}".replace("-", "−")


def log_axis(axis: Axis, low: float, high: float, most: int = 5) -> None:
    """A logarithmic axis, ticked at a few powers of ten, or at round numbers if it spans little."""
    name = "x" if isinstance(axis, XAxis) else "y"
    axis.axes.update({f"{name}scale": "log", f"{name}lim": (low, high)})
    axis.set_ticks(*log_ticks(low, high, most))
    axis.set_minor_locator(NullLocator())


def log_ticks(low: float, high: float, most: int) -> tuple[list[float], list[str]]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    if high / low < 4:
        values, labels = ticks(MaxNLocator(max(2, most - 1), steps=[1, 2, 5, 10]), low, high)
        return list(values), labels
    strides = range(2, len(powers) + 2)
    choices = [[m * 10.0**power for power in powers for m in multiples] for multiples in ((1, 2, 5), (1, 3), (1,))]
    choices += [[10.0**power for power in powers if power % stride == 0] for stride in strides]
    found = next(
        within for values in choices if len(within := [value for value in values if low <= value <= high]) <= most
    )
    if all(1e-3 <= value <= 1e4 for value in found):
        return found, list(map(short, found))
    return found, [_power_of_ten(value) for value in found]


def _power_of_ten(value: float) -> str:
    mantissa, power = f"{value:.0e}".split("e")
    times = "" if mantissa == "1" else rf"{mantissa}\times"
    return mantissa if int(power) == 0 else f"${times}10^{{{int(power)}}}$"


class Numerals(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return short(x)

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if len(values) < 2:
            return [short(value) for value in values]
        step = float(np.abs(np.diff(values)).min())
        place = math.floor(math.log10(step * 1.001))
        if any(abs(value - round(float(value), -place)) > 0.01 * step for value in values):
            place -= 1
        return [to_place(value, place) for value in values]


class _Outermost(MaxNLocator):
    """The first and the last round number in view: one tick alone would give no scale."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        values = np.asarray(super().tick_values(vmin, vmax))
        values = values[(values >= vmin) & (values <= vmax)]
        return values[:: max(1, len(values) - 1)]


def locator(low: float, high: float, room: float, is_horizontal: bool, is_count: bool = False) -> MaxNLocator:
    """As many round ticks as fit in `room`, which is measured in the font's size."""
    for kind, bins in [*((MaxNLocator, bins) for bins in range(8, 0, -1)), (_Outermost, 3), (_Outermost, 6)]:
        chosen = kind(bins, steps=[1, 2, 5, 10], integer=is_count)
        values, labels = ticks(chosen, low, high)
        needed = 0.62 * max(map(len, labels), default=0) + 1.3 if is_horizontal else 2.0
        if len(values) > 1 and room * (values[1] - values[0]) / (high - low) >= needed:
            return chosen
    return MaxNLocator(1, steps=[1, 2, 5, 10], integer=is_count, min_n_ticks=1)


def ticks(chosen: MaxNLocator, low: float, high: float) -> tuple[Array, list[str]]:
    values = np.asarray(chosen.tick_values(low, high))
    values = values[(values >= low - 1e-9 * (high - low)) & (values <= high + 1e-9 * (high - low))]
    return values, Numerals().format_ticks(list(values))


def fit_ticks(ax: Axes, room: tuple[float, float], is_count: bool) -> bool:
    """`room` is the panel's size in ems. Ticks that a figure has set are left alone. True if numerals grew wider."""
    grew = False
    for axis, length in zip((ax.xaxis, ax.yaxis), room):
        old, is_x = axis.get_major_locator(), axis is ax.xaxis
        if isinstance(old, MaxNLocator) and axis.get_scale() == "linear":
            low, high = sorted(axis.get_view_interval())
            new = locator(low, high, length, is_x, is_count and is_x)
            if isinstance(axis.get_major_formatter(), Numerals):
                before, after = (max(map(len, ticks(one, low, high)[1]), default=0) for one in (old, new))
                grew |= after > before + is_x
            axis.set(major_locator=new, major_formatter=Numerals())
    return grew
