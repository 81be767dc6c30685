"""What a kernel takes its input columns to mean."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prmlfig.config.schema import KernelConfig
from prmlfig.data.column import Column
from prmlfig.data.columns import Data
from prmlfig.data.dated import with_digits_as_dates
from prmlfig.data.table import Table
from prmlfig.dates import USUAL_YEARS, digits_as_days
from prmlfig.errors import InputError, blaming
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


def dated_like(table: Table, known: Table, names: Sequence[str]) -> Table:
    """New rows of the inputs `names`, in the units of the `known` ones."""
    columns = dict(table.columns)
    for name in names:
        if known.columns[name].is_dates:
            columns[name] = with_digits_as_dates(columns[name])
            if not columns[name].is_dates:
                _refuse_years(columns[name].values, known.columns[name])
        elif columns[name].is_dates:
            raise InputError(f"gives dates, but '{known.columns[name].heading}' holds numbers")
    return replace(table, columns=columns)


def _refuse_years(typed: Array, column: Column) -> None:
    """As days since 1970, years would lie around 1975."""
    are_years = ((typed % 1 == 0) & (typed >= USUAL_YEARS[0]) & (typed <= USUAL_YEARS[1])).all()
    if are_years and not (column.values <= USUAL_YEARS[1]).any():
        raise InputError(f"'{column.heading}' holds dates, so write a year as a date, such as {typed[0]:.0f}-01-01")


def adapted_to_inputs(config: KernelConfig, table: Table, names: Sequence[str]) -> KernelConfig:
    """With any range in its input's own units; or if there is none, with each Fourier basis's period and origin."""
    if config.range:
        with blaming("range"):
            spans = [_span_of(table.columns[name], span) for name, span in zip(names, config.range)]
        return config.model_copy(update={"range": spans + config.range[len(spans) :]})
    x = ((table.whole if config.rows is not None else None) or table).columns[names[0]].values
    x = x[np.isfinite(x)]
    if config.defaults or not len(x) or not np.ptp(x):
        return config
    # An odd n ends on a lone cosine, whose phase must follow the data too.
    following = {"period": PERIOD * float(np.ptp(x)), "origin": float(x.min())}
    bases = [
        basis.model_copy(update=following | basis.model_dump(include={"origin"}, exclude_none=True))
        if basis.type == "fourier" and basis.period is None
        else basis
        for basis in config.basis
    ]
    return config.model_copy(update={"basis": bases})


def _span_of(column: Column, span: tuple[float, float]) -> tuple[float, float]:
    if not column.is_dates:
        return span
    _refuse_years(np.array(span), column)
    low, high = digits_as_days(np.array(span)).tolist()
    return (low, high) if low < high else span
