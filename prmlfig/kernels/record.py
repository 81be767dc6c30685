"""What result.json holds of a kernel run."""

from collections.abc import Sequence

import numpy as np

from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.kernels.intervals import fitted_values
from prmlfig.kernels.report import faults, label_of
lazy from prmlfig.kernels.predictions import predictions


def record(numbers: Sequence[FigureNumbers], status: str) -> dict[str, object]:
    model, kernels = numbers[0].model, []
    for entry in numbers:
        gap = {"largest_gap": entry.largest_gap} if model.config.overlay else {}
        shared = {"basis": entry.kernel.name, "label": label_of(entry), "valid": not entry.kernel.fault, **gap}
        kernels += [
            shared | {"xprime": xprime, "values": row} for xprime, row in zip(entry.kernel.xprimes, entry.kernel.slices)
        ]
    results: dict[str, object] = {
        "status": status,
        "message": faults(numbers),
        "x": model.x,
        "kernels": kernels,
    }
    if model.inputs > 1:
        results["x"] = np.linspace(model.box[0], model.box[1], len(numbers[0].kernel.slices[0]) or 2).T
    return results | {"predictive": list(map(_predictive, numbers))} if model.data else results


def _predictive(entry: FigureNumbers) -> dict[str, object]:
    model = entry.model
    assert entry.optima and entry.posterior and model.dataset
    found: dict[str, object] = {
        "label": label_of(entry),
        "fitted": entry.fitted,
        "limits": entry.optima.limits,
        "log_evidence": entry.log_evidence,
        "intervals": entry.intervals,
        "leave_one_out": entry.leave_one_out and entry.leave_one_out._asdict(),
    }
    found["other_optima"] = [
        {"fitted": fitted_values(entry.posterior.evidence, other.logs), "log_evidence": other.log_evidence}
        for other in entry.optima.found[1:]
    ]
    data = model.dataset.observations
    if model.inputs == 1:
        found["mean"], found["sd"], _ = latent = entry.latent(model.x)
        found |= {"probability": data.likelihood.expected(latent)} if data.classes else {}
        if components := entry.components(model.x):
            found["components"] = [{"label": label, "mean": own.mean, "sd": own.sd} for label, own in components]
    if entry.at and model.at:
        found["at"] = predictions(data.likelihood, entry.at)
        found |= {} if model.at.y is None else {"held_out": entry.held_out and entry.held_out._asdict()}
    return found
