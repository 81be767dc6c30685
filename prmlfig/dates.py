"""Dates as people write them → days since 1970.

Texts are grouped by their shape, which is the text with every digit a 0. A pattern is matched once for each shape, and
the digits are then read as arrays, so a million dates take a second or two.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prmlfig.errors import quoted
from prmlfig.numerics import Array

ORDERS = ("day-first", "month-first")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
SECONDS = 86_400  # in a day
USUAL_YEARS = (1500, 2199)  # where a text could as well be a number or arithmetic, it is a date only in these

_MONTH_NUMBERS = {name.lower(): index for index, name in enumerate(MONTHS, 1)}
_YEAR, _MONTH, _DAY = "(?P<year>0000)", "(?P<month>00?)", "(?P<day>00?)(?:st|nd|rd|th)?"
_NAME = rf"(?P<name>{'|'.join(_MONTH_NUMBERS)})(?:r?uary|ch|il|[eyt]|ust|t?ember|ober)?\.?"
_WEEKDAY_BEFORE, _WEEKDAY_AFTER = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?", r"(?: ?\(\w{1,3}\))?"
_TIME = (
    r"(?:(?:t|,? |(?<=[日)]))(?P<hour>00?)[:時]"
    r"(?:(?P<minute>00?)(?:[:分](?:(?P<second>00?)(?:[.,](?P<part>0{1,9}))?秒?)?)?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|(?P<sign>[-+])(?P<zone_hour>00)(?::?(?P<zone_minute>00))?)?)?"
)
_DAYS = [
    rf"{_YEAR}(?P<mark>[-/.]) ?{_MONTH}(?P=mark) ?{_DAY}",
    rf"{_YEAR}年 ?{_MONTH}月 ?{_DAY}日",
    rf"{_YEAR}[- ]{_NAME}[- ]{_DAY}",
    rf"{_DAY}\.?[- /]?{_NAME},?[- /]?(?P<year>0000|00)",
    rf"{_NAME} {_DAY},? {_YEAR}",
    r"(?P<former>00?)(?P<mark>[-/.]) ?(?P<latter>00?)(?P=mark) ?(?P<year>0000|00)",
]
_WHOLE_MONTHS = [
    rf"{_YEAR}(?:-(?=00)|/){_MONTH}",
    rf"{_YEAR}年 ?{_MONTH}月",
    rf"{_YEAR}[- ]{_NAME}",
    rf"{_NAME}[- ]{_YEAR}",
]
_PATTERNS = [*(_WEEKDAY_BEFORE + day + _WEEKDAY_AFTER + _TIME for day in _DAYS), *_WHOLE_MONTHS]
_ZEROS = str.maketrans("123456789", "0" * 9)


class Dates(NamedTuple):
    days: Array  # of each text; NaN if it is no date, or if that is in doubt
    doubt: str = ""  # why texts that look like dates are NaN
    has_zones: bool = False  # then the days are those of UTC


def match_date(text: str) -> re.Match[str] | None:
    """Whether it is written like a date, though there may be no such day."""
    shape = text.translate(_ZEROS).lower()
    return next(filter(None, (re.fullmatch(pattern, shape) for pattern in _PATTERNS)), None) if "00" in shape else None


def read_dates(texts: Sequence[str], order: str | None = None) -> Dates:
    """The texts of one column, which settle together whether the day or the month is first, unless `order` does."""
    shapes = defaultdict(list)
    for index, shape in enumerate("\n".join(texts).translate(_ZEROS).split("\n")):
        shapes[shape].append(index)
    readings, examples = np.full((2, len(texts)), np.nan), {}
    for shape, places in shapes.items():
        if match := match_date(shape):
            readings[:, places] = _read_alike(match, [texts[place] for place in places])
            if match.groupdict().get("hour"):
                examples["zoned" if match["zone"] else "local"] = quoted(texts[places[0]])
            if len(match["year"]) < 4:
                examples["short"] = quoted(texts[places[0]])
    nothing = np.full(len(texts), np.nan)
    if "short" in examples:
        return Dates(nothing, f"{examples['short']} does not show its century; write year-month-day, as in 2024-01-31")
    if "zoned" in examples and "local" in examples:
        return Dates(nothing, f"{examples['zoned']} has a time zone, but {examples['local']} has none; write all alike")
    days, doubt = _settle_order(texts, readings, order)
    return Dates(days, doubt, "zoned" in examples)


def _settle_order(texts: Sequence[str], readings: Array, order: str | None) -> tuple[Array, str]:
    """`readings` has a row for each of ORDERS."""
    if order in ORDERS:
        return readings[ORDERS.index(order)], ""
    is_valid, nothing = np.isfinite(readings), np.full(len(texts), np.nan)
    needs = is_valid & ~is_valid[::-1]
    if needs[0].any() and needs[1].any():
        day_first, month_first = (quoted(texts[need.argmax()]) for need in needs)
        return nothing, f"{day_first} has the day first, but {month_first} has the month first; write all alike"
    differs = np.abs(readings[0] - readings[1]) > 0
    if differs.any() and not needs.any():
        either = f"dates like {quoted(texts[differs.argmax()])} may have the day or the month first; no row settles it"
        return nothing, f"{either}. Write the year first, or set `dates: day-first` or `dates: month-first`"
    return readings[int(needs[1].any())], ""


def _read_alike(match: re.Match[str], texts: Sequence[str]) -> Array:
    """Texts of one shape, read in each of ORDERS."""
    digits = np.array(texts).view(np.uint32).reshape(len(texts), -1)
    found = {name: text for name, text in match.groupdict().items() if text}

    def field(name: str, usual: int = 0) -> Array:
        if name not in found:
            return np.full(len(texts), usual)
        start, end = match.span(name)
        return np.asarray((digits[:, start:end] - ord("0")) @ 10 ** np.arange(end - start)[::-1])

    year, hour, minute, second = map(field, ("year", "hour", "minute", "second"))
    is_time = (minute < 60) & (second <= 60) & (60 * hour + minute <= 24 * 60)
    if "half" in found:
        is_time &= hour <= 12
        hour = hour % 12 + 12 * (found["half"] == "pm")
    offset = (60 * field("zone_hour") + field("zone_minute")) * (-1 if found.get("sign") == "-" else 1)
    seconds = 60 * (60 * hour + minute - offset) + second + field("part") / 10 ** len(found.get("part", ""))
    time = np.where(is_time, seconds / SECONDS, np.nan)
    if "former" in found:
        former, latter = field("former"), field("latter")
        return np.asarray(np.array([days_of(year, latter, former), days_of(year, former, latter)]) + time)
    if match.re.pattern in _WHOLE_MONTHS and "month" in found:
        time[(year < USUAL_YEARS[0]) | (year > USUAL_YEARS[1])] = np.nan
    month = field("month", _MONTH_NUMBERS.get(found.get("name", ""), 0))
    return np.asarray(days_of(year, month, field("day", 1)) + time)


def days_of(year: Array, month: Array, day: Array) -> Array:
    """NaN where there is no such day."""
    months = (12 * (year - 1970) + month - 1).astype("M8[M]")
    first, following = (start.astype("M8[D]").astype(int) for start in (months, months + np.timedelta64(1, "M")))
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    days: Array = np.where(exists, first + day - 1, np.nan)
    return days


def digits_as_days(numbers: Array) -> Array:
    """20240131 as a date; NaN for a number that is none."""
    is_near = (numbers % 1 == 0) & (numbers // 10_000 >= USUAL_YEARS[0]) & (numbers // 10_000 <= USUAL_YEARS[1])
    whole = np.where(is_near, numbers, 0).astype(int)
    return days_of(whole // 10_000, whole // 100 % 100, whole % 100)


def period_of(text: str) -> tuple[float, float] | None:
    """The start and the end of the year, month or day that `text` names. A time ends as it starts."""
    is_year = bool(re.fullmatch(r"[0-9]{4}", text))
    match = match_date(text := f"{text}-01" if is_year else text)
    if not match or np.isnan(start := float(read_dates([text]).days[0])):
        return None
    if match.re.pattern not in _WHOLE_MONTHS:
        return start, start + (not match["hour"])
    end = np.datetime64(int(start), "D").astype("M8[M]") + np.timedelta64(12 if is_year else 1, "M")
    return start, float(end.astype("M8[D]").astype(int))
