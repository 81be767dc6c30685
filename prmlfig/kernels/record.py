"""What result.json holds of a kernel run."""

from collections.abc import Sequence

import numpy as np

from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.kernels.posterior import probability
from prmlfig.kernels.report import faults, label_of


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
    if model.inputs == 2:
        results["x"] = np.linspace(model.box[0], model.box[1], len(numbers[0].kernel.slices[0])).T
    return results | {"predictive": list(map(_predictive, numbers))} if model.data else results


def _predictive(entry: FigureNumbers) -> dict[str, object]:
    model = entry.model
    assert entry.optima and model.dataset
    found: dict[str, object] = {
        "label": label_of(entry),
        "fitted": entry.fitted,
        "limits": entry.optima.limits,
        "log_evidence": entry.log_evidence,
    }
    found["other_optima"] = [
        {"fitted": dict(zip(entry.fitted, np.exp(other.logs))), "log_evidence": other.log_evidence}
        for other in entry.optima.found[1:]
    ]
    if model.inputs == 1:
        found["mean"], found["sd"] = mean, sd = entry.moments(model.x)
        if model.dataset.observations.classes:
            found["probability"] = probability(mean, sd)
    return found
