"""The rows that a prediction is asked for: `predict.at`, or what `run.predict` is given."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from prmlfig import limits
from prmlfig.config.fields import is_a_file, to_list
from prmlfig.config.schema import KernelConfig
from prmlfig.data.binding import Binder, with_pi
from prmlfig.data.columns import DROP_ADVICE, load_data
from prmlfig.data.table import Table
from prmlfig.errors import InputError, counted
from prmlfig.formula.parse import parse
from prmlfig.kernels.columns import dated_like
from prmlfig.kernels.observations import Dataset, targets_like
from prmlfig.numerics import Array


class NewRows(NamedTuple):
    table: Table
    x: Array
    columns: dict[str, Array]  # those of the mean and of the noise that it has
    y: Array | None


def read_new_rows(at: Any, config: KernelConfig, dataset: Dataset) -> NewRows:
    """`at` is a CSV file, columns by name, or inputs: a list of values, or of rows."""
    try:
        return _read(at, config, dataset)
    except InputError as error:
        if error.key[:1] == ("data",):  # these are not the config's `data`
            error.key, error.is_placed = error.key[1:], bool(error.place)
        error.reason = error.reason.replace(DROP_ADVICE, "fill it in, or remove the row")
        raise


def _read(at: Any, config: KernelConfig, dataset: Dataset) -> NewRows:
    inputs, y_names = dataset.settings.x or [], parse(dataset.settings.y or "").tree.names - with_pi({}).keys()
    source = at if is_a_file(at) or isinstance(at, Mapping) else _as_columns(at, inputs)
    missing = "error" if config.missing == "drop" else config.missing  # each row that is asked for gets its answer
    own = config.model_copy(update={"data": source, "where": None, "rows": None, "missing": missing})
    data = load_data(own, {*inputs, *y_names, *dataset.sources}, with_pi({}))
    assert data
    table = data.table
    limits.require(len(table), limits.PREDICTED_ROWS, "the number of rows to predict")
    table.require_columns([*inputs, *dataset.sources_of(dataset.mean)])
    binder = Binder(with_pi({}), {}, table)
    y = targets_like(dataset, table, binder) if y_names <= table.columns.keys() else None
    table = dated_like(table, dataset.data.table, inputs)
    return NewRows(table, np.column_stack([table.numbers(name) for name in inputs]), dataset.columns_on(table), y)


def _as_columns(at: Any, inputs: list[str]) -> dict[str, Any]:
    rows = at if isinstance(at, np.ndarray) else to_list(at)
    if not len(rows):
        raise InputError("gives no input")
    if len(inputs) == 1 and not np.ndim(rows[0]):
        return {inputs[0]: rows}
    rows = rows if np.ndim(rows[0]) else [rows]
    if any(np.size(row) != len(inputs) for row in rows):
        raise InputError(f"needs {counted(len(inputs), 'number')} a row, for {', '.join(inputs)}; or columns by name")
    return {name: [row[index] for row in rows] for index, name in enumerate(inputs)}
