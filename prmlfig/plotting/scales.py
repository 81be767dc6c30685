"""Logarithmic and logit axes, with ticks in the user's own units."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import FixedFormatter, FixedLocator, NullLocator

from prmlfig.numerics import Array
from prmlfig.plotting.ticks import DIGIT, locator, outermost, ticks
from prmlfig.transforms import Log, Transform

NEARLY_LINEAR = 1.4  # in u; over less, evenly spaced numbers make better ticks
MOST_TICKS = 7


class ScaleTicks(FixedLocator):
    """Marks an axis whose ticks `fit_scale_ticks` chooses."""

    def __init__(self, scale: Transform, values: Array) -> None:
        super().__init__(list(values))
        self.scale = scale


def set_axis(axis: Axis, scale: Transform, low: float, high: float) -> None:
    ax, name = axis.axes, "x" if isinstance(axis, XAxis) else "y"
    if scale.symbol:
        set_scale = ax.set_xscale if name == "x" else ax.set_yscale
        if scale.low == 0 and (scale.name == "log" or scale.high == 1):
            set_scale(scale.name)
        else:
            set_scale("function", functions=(scale.to_u, scale.to_x))
        axis.set(major_locator=ScaleTicks(scale, np.empty(0)), minor_locator=NullLocator())
    ax.update({f"{name}lim": (low, high)})


def log_axis(axis: Axis, low: float, high: float) -> None:
    set_axis(axis, Log(0.0), low, high)


def fit_scale_ticks(ax: Axes, room: tuple[float, float]) -> bool:
    """`room` is the panel's size in ems. True if there are new ticks."""
    changed = False
    for axis, length in zip((ax.xaxis, ax.yaxis), room):
        if isinstance(old := axis.get_major_locator(), ScaleTicks):
            low, high = axis.get_view_interval()
            values, labels = scale_ticks(old.scale, low, high, length, axis is ax.xaxis)
            changed |= not set(values) <= set(old())
            axis.set_major_locator(ScaleTicks(old.scale, values))
            axis.set_major_formatter(FixedFormatter(labels))
    return changed


def scale_ticks(scale: Transform, low: float, high: float, room: float, is_horizontal: bool) -> tuple[Array, list[str]]:
    """As many round numbers as fit in `room`, which is measured in the font's size."""
    width = float(np.ptp(scale.to_u([low, high])))
    if not scale.symbol:
        return ticks(locator(low, high, room, is_horizontal), low, high)
    best = ticks(outermost(), low, high)  # however little room there is: one tick would not show the scale
    if width < NEARLY_LINEAR:
        crowding = 1 + width / 2  # at the end where even steps look shortest
        even = ticks(locator(low, high, room / crowding, is_horizontal), low, high)
        return even if len(even[0]) > 1 else best
    for every in _round_numbers(scale, low, high):
        values = every[(every >= low) & (every <= high)]
        if len(values) < 2:
            continue
        best = values, _numerals(values)
        needed = DIGIT * max(5 if "$" in label else len(label) for label in best[1]) + 1 if is_horizontal else 1.8
        if len(values) <= MOST_TICKS and room * np.diff(scale.to_u(values)).min() / width >= needed:
            break
    return best


def _round_numbers(scale: Transform, low: float, high: float) -> Iterator[Array]:
    """Ever fewer, at round distances from the bounds."""
    is_bounded = scale.name == "logit"
    half = (scale.high - scale.low) / 2 if is_bounded else np.inf
    nearest = max(min(low - scale.low, scale.high - high), 1e-300)
    powers = np.arange(math.floor(math.log10(nearest)), math.ceil(math.log10(min(2 * half, high - scale.low))) + 1)
    choices = [np.outer(10.0**powers, multiples).ravel() for multiples in ((1, 2, 5), (1, 3), (1,))]
    choices += [10.0 ** powers[powers % stride == 0] for stride in range(2, len(powers))]
    for distances in choices:
        distances = distances[distances < 0.7 * half]
        yield np.sort(
            [*(scale.low + distances), *([scale.low + half, *(scale.high - distances)] if is_bounded else [])]
        )


def _numerals(values: Array) -> list[str]:
    is_plain = all(1e-3 <= abs(value) <= 1e4 for value in values)
    labels = []
    for value in values:
        mantissa, power = f"{value:.0e}".split("e")
        if is_plain or not int(power) or value == 0.5 or not math.isclose(float(f"{value:.0e}"), value, rel_tol=1e-14):
            labels.append(f"{value:.14g}".replace("-", "−"))
        else:
            times = "" if mantissa == "1" else rf"{mantissa}\times"
            labels.append(f"${times}10^{{{int(power)}}}$")
    return labels
