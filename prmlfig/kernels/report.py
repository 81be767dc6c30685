"""The tables that a kernel run ends with."""

from collections.abc import Iterator, Sequence

import numpy as np

from prmlfig.config.figures import KERNEL_FIGURES
from prmlfig.config.schema import Basis
from prmlfig.errors import counted
from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.kernels.likelihoods import Latent
from prmlfig.kernels.scores import miscalibration
from prmlfig.table import table
lazy from prmlfig.kernels.predictions import predictions

USUAL_DIGITS, MOST_DIGITS = 4, 12
PRINTED_ROWS = 12
RIVAL = 10  # in ln evidence: an optimum further below the best is no other reading of the data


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
    if not model.dataset or not all(KERNEL_FIGURES[name].needs_data for name in figures):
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
    subjects = {"gaussian": f"Regression of {output}", "poisson": f"The rate of {output}"}
    what = f"The probability that {output} is {data.classes[1]}" if data.classes else subjects[data.likelihood.name]
    how = ", by Laplace's approximation" if data.is_discrete else ""
    listed = " and ".join(inputs) if len(inputs) <= 2 else ", ".join(inputs)
    parts = [f"{what} on {listed}, from {counted(len(data), 'row')}{how}", _scores(numbers)]
    parts += [_fitted(entry, len(numbers) > 1) for entry in numbers if entry.fitted]
    parts += [_predicted(entry, len(numbers) > 1) for entry in numbers if entry.at]
    notes = [f"{label_of(entry)}: {note}" if len(numbers) > 1 else note for entry in numbers for note in _notes(entry)]
    notes += [f"The curve holds {', '.join(dataset.held)} at the mean."] if dataset.held else []
    return "\n\n".join(filter(None, [*parts, "\n".join(notes)]))


def _scores(numbers: Sequence[FigureNumbers]) -> str:
    at = numbers[0].model.at
    kinds = {"leave_one_out": "left out", **({"held_out": "held out"} if at and at.y is not None else {})}
    rows: list[list[object]] = [
        ["", "ln evidence", *(*(f"{words}: ln density", "RMSE", "in 95%") for words in kinds.values())]
    ]
    for entry in numbers:
        rows.append([label_of(entry), None if entry.log_evidence is None else f"{entry.log_evidence:.4f}"])
        for scores in (getattr(entry, kind) for kind in kinds):
            rows[-1] += (
                [f"{scores.log_density:.2f}", f"{scores.rmse:.4g}", f"{scores.coverage:.1%}"] if scores else [None] * 3
            )
    return table(rows)


def _fitted(entry: FigureNumbers, is_named: bool) -> str:
    rows: list[list[object]] = [[label_of(entry) if is_named else "", "fitted", "95% interval"]]
    for name, value in entry.fitted.items():
        ends = entry.intervals[name]
        digits = USUAL_DIGITS
        if ends is not None and value and ends[1] > ends[0]:  # enough to tell the ends apart
            digits = int(np.clip(np.log10(abs(value) / (ends[1] - ends[0])) + 3, USUAL_DIGITS, MOST_DIGITS))
        interval = "" if ends is None else f"[{ends[0]:.{digits}g}, {ends[1]:.{digits}g}]"
        rows.append([name, fitted_value(value, digits).removeprefix("= "), interval])
    return table(rows)


def _predicted(entry: FigureNumbers, is_named: bool) -> str:
    at, dataset = entry.model.at, entry.model.dataset
    assert at and dataset and entry.at
    first = Latent(*(np.broadcast_to(values, len(at.x))[:PRINTED_ROWS] for values in entry.at))
    found, names = predictions(dataset.observations.likelihood, first), dataset.settings.x or []
    inputs = [at.table.take(slice(PRINTED_ROWS)).columns[name].stored() for name in names]
    columns = [[None] * len(first.mean) if values is None else values.tolist() for values in found.values()]
    text = table([[*names, *found], *zip(*inputs, *columns)])
    more = f"\n  … result.json has all {len(at.x):,} rows" if len(at.x) > PRINTED_ROWS else ""
    return (f"  {label_of(entry)}\n" if is_named else "") + text + more


def _notes(entry: FigureNumbers) -> Iterator[str]:
    assert entry.optima and entry.posterior
    data, at = entry.posterior.evidence.data, entry.model.at
    if entry.is_unbounded:
        yield (
            "n/a: the evidence grows without end as the noise falls, as it does when rows are repeated or lie "
            "exactly on a smooth curve. Remove the repeats, or give `noise`."
        )
    elif entry.log_evidence is None:
        yield "n/a: with no noise, some rows determine the others."
    elif others := [other for other in entry.optima.found[1:] if other.log_evidence > entry.log_evidence - RIVAL]:
        yield f"The evidence has a lower optimum too, with ln evidence {others[0].log_evidence:.4f}."
    if not entry.is_unbounded and (
        lacking := [name for name, ends in entry.intervals.items() if ends is None and name not in entry.optima.limits]
    ):
        yield f"There is no interval for {', '.join(lacking)}: the evidence has no peak there, but a ridge or a bound."
    if entry.at and np.isnan(entry.at.noise).any():
        yield "n/a: the noise needs a column that `at` lacks."
    for scores, rows, words in (
        (entry.leave_one_out, len(data), "left out in turn"),
        (entry.held_out, len(at.x) if at else 0, "held out"),
    ):
        if scores and (fault := miscalibration(data.likelihood, scores, rows)):
            held = f"the 95% band holds {scores.coverage:.0%} of the rows {words}"
            yield f"The bands are miscalibrated, and too {fault}: {held}."


def fitted_value(value: float, digits: int = 4) -> str:
    """To follow a name."""
    if np.isnan(value):
        return "undetermined"
    return {0: "→ 0", np.inf: "→ ∞"}.get(value, f"= {value:.{digits}g}")
