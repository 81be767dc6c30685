"""What a kernel takes its input columns to mean."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prmlfig.config.schema import Basis, KernelConfig
from prmlfig.data.column import Column
from prmlfig.data.columns import Data
from prmlfig.data.dated import with_digits_as_dates
from prmlfig.data.table import Table
from prmlfig.dates import digits_as_days
from prmlfig.numerics import Array

PERIOD = 1.2  # of the data's span: longer than it, so that a Fourier basis does not tie the two ends together


def with_dated_inputs(data: Data, names: Sequence[str], config: KernelConfig) -> Data:
    """With each input that is all like 20240131 as dates. As a number, it would leap by 8,870 at each new year."""
    if config.dates == "none":
        return data
    columns = data.table.columns
    dated = [name for name in names if with_digits_as_dates(columns[name]) is not columns[name]]

    def converted(table: Table) -> Table:
        changed = {name: with_digits_as_dates(table.columns[name]) for name in dated}
        return replace(table, columns={**table.columns, **changed}, whole=table.whole and converted(table.whole))

    advice = "if they are plain numbers, set `dates: none`"
    notes = [f"The eight-digit numbers of '{columns[name].heading}' were read as dates; {advice}." for name in dated]
    return Data(converted(data.table), [*data.notes, *notes])


def along(column: Column, numbers: Array) -> Array:
    """Numbers that were typed for this input, in its own units: beside dates, 20240131 is a date too."""
    days = digits_as_days(numbers)
    return np.where(np.isfinite(days) & column.is_dates, days, numbers)


def with_periods(config: KernelConfig, table: Table, name: str) -> list[Basis]:
    """The bases, each Fourier one with its period. Unlike the range's length, it ignores x's origin."""
    x = ((table.whole if config.rows is not None else None) or table).columns[name].values
    x = x[np.isfinite(x)]
    if config.range or config.defaults or not len(x) or not np.ptp(x):
        return config.basis
    period = {"period": PERIOD * float(np.ptp(x))}
    return [
        basis.model_copy(update=period) if basis.type == "fourier" and basis.period is None else basis
        for basis in config.basis
    ]
