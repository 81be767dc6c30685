"""The tables that a kernel run ends with."""

from collections.abc import Sequence

import numpy as np

from prmlfig.config.schema import Basis
from prmlfig.errors import counted
from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.table import table


def label_of(entry: FigureNumbers) -> str:
    """As plain text. What tells two entries of a config apart is in it."""
    settings = entry.settings
    if settings.label is not None:
        return settings.label
    text = " ".join((settings.formula or entry.kernel.name).split())
    parts = [
        text if len(text) <= 60 else text[:59] + "…",
        *(f"{name} = {value:g}" for name, value in settings.constants.items()),
    ]
    twins = [other for other in entry.config.basis if isinstance(settings, Basis) and other.type == settings.type]
    for key in ("n", "sigma", "slope", "period", "seed"):
        if len({getattr(twin, key) for twin in twins}) > 1 and getattr(settings, key) is not None:
            parts.append(f"{key} = {getattr(settings, key):g}")
    return ", ".join(parts)


def faults(numbers: Sequence[FigureNumbers]) -> str:
    return "\n".join(
        f"{label_of(entry)} is no valid kernel: {entry.kernel.fault}." for entry in numbers if entry.kernel.fault
    )


def report(numbers: Sequence[FigureNumbers], figures: Sequence[str]) -> str:
    model = numbers[0].model
    span = " × ".join(f"[{low:g}, {high:g}]" for low, high in model.box.T)
    parts = [_fits(numbers)] if model.dataset else []
    if not model.dataset or set(figures) - {"predictive", "evidence"}:
        parts += [f"k(x, x′) on {span}", _values(numbers, figures)]
    return "\n\n".join(filter(None, [*parts, faults(numbers)]))


def _values(numbers: Sequence[FigureNumbers], figures: Sequence[str]) -> str:
    is_overlaid = numbers[0].config.overlay and len(numbers) > 1
    rows: list[list[object]] = [
        ["", "x′", "k(x′, x′)", "least k", "greatest k", *(["largest gap from the last"] if is_overlaid else [])]
    ]
    for entry in numbers:
        kernel, equivalent = entry.kernel, entry.equivalent if "equivalent" in figures else None
        own, slices = (
            np.diag(kernel.function(kernel.xprimes, kernel.xprimes)),
            kernel.function(entry.fine_points, kernel.xprimes).T,
        )
        gap = [entry.largest_gap] if is_overlaid and entry is not numbers[-1] else []
        places = [", ".join(f"{value:g}" for value in np.ravel(xprime)) for xprime in kernel.xprimes]
        if list(figures) != ["equivalent"] or not equivalent:
            rows += [[label_of(entry), *row, *gap] for row in zip(places, own, slices.min(1), slices.max(1))]
        if equivalent:
            x, xprimes, slices, _ = equivalent.curves
            own = np.array([np.interp(xprime, x, row) for xprime, row in zip(xprimes, slices)])
            rows += [[f"{label_of(entry)}, equivalent", *row] for row in zip(places, own, slices.min(1), slices.max(1))]
    return table(rows)


def _fits(numbers: Sequence[FigureNumbers]) -> str:
    dataset = numbers[0].model.dataset
    assert dataset
    (*inputs, output), data = dataset.headings, dataset.observations
    what = f"The probability that {output} is {data.classes[1]}" if data.classes else f"Regression of {output}"
    how = ", by Laplace's approximation" if data.classes else ""
    rows: list[list[object]] = [["", "ln evidence"]]
    notes = []
    for entry in numbers:
        fitted = [f"{name} {fitted_value(value)}" for name, value in entry.fitted.items()]
        rows.append(
            [label_of(entry), None if entry.log_evidence is None else f"{entry.log_evidence:.4f}", ",  ".join(fitted)]
        )
        if entry.optima and len(others := entry.optima.found[1:]):
            notes.append(f"{label_of(entry)} has a lower optimum too, with ln evidence {others[0].log_evidence:.4f}.")
    return "\n\n".join(
        [f"{what} on {' and '.join(inputs)}, from {counted(len(data), 'row')}{how}", table(rows), *notes]
    )


def fitted_value(value: float, digits: int = 4) -> str:
    """To follow a name."""
    if np.isnan(value):
        return "undetermined"
    return {0: "→ 0", np.inf: "→ ∞"}.get(value, f"= {value:.{digits}g}")
