"""Which columns are dates."""

from dataclasses import replace

import numpy as np

from prmlfig.data.column import Column
from prmlfig.dates import Dates, digits_as_days, match_date, read_dates

SAMPLE = 50  # distinct cells, which say whether a column is one of dates


def with_dates(column: Column, order: str | None = None) -> Column:
    """A column is dates if most of it looks so. What is left is then blamed for being no date."""
    if order == "none":
        return replace(column, dates=None)
    sample = column.texts[:: max(1, len(column.texts) // SAMPLE)]
    alike = [match_date(text) is not None for text in sample if any(map(str.isdigit, text))]
    if 2 * sum(alike) <= len(alike):
        return column
    dates = read_dates(column.texts, order)
    return replace(column, dates=dates) if dates.doubt or np.isfinite(dates.days).any() else column


def with_digits_as_dates(column: Column) -> Column:
    """If all of its numbers are like 20240131."""
    is_number = np.isfinite(column.numbers)
    if column.is_dates or not is_number.any():
        return column
    days = digits_as_days(column.numbers)
    return replace(column, dates=Dates(days)) if np.isfinite(days[is_number]).all() else column
