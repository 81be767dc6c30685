"""Predictions at new inputs, as arrays and as a file."""

import csv
import io
from collections.abc import Sequence
from itertools import repeat

import numpy as np

from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.kernels.likelihoods import Latent, Likelihood
from prmlfig.numerics import Array


def predictions(likelihood: Likelihood, latent: Latent) -> dict[str, Array | None]:
    """The latent function's mean and sd, and a new y's 95% interval if its noise is known."""
    low, high = (None, None) if np.isnan(latent.noise).any() else likelihood.interval(latent)
    found = {"mean": latent.mean, "sd": latent.sd, "low": low, "high": high}
    extra = {"bernoulli": "probability", "poisson": "rate"}.get(likelihood.name)
    return found | ({extra: likelihood.expected(latent)} if extra else {})


def predictions_csv(numbers: Sequence[FigureNumbers]) -> bytes:
    """A row for each row of `at`, for each kernel in turn. The inputs are as they were given."""
    model, file = numbers[0].model, io.StringIO()
    assert model.at and model.dataset
    names, writer = model.dataset.settings.x or [], csv.writer(file, lineterminator="\n")
    inputs = [model.at.table.columns[name].stored() for name in names]
    for index, entry in enumerate(numbers):
        assert entry.at
        found = predictions(model.dataset.observations.likelihood, entry.at)
        if not index:
            writer.writerow(["kernel", *(f"'{name}" if name[:1] in "=+-@" else name for name in names), *found])
        columns = [[""] * len(model.at.x) if values is None else values.tolist() for values in found.values()]
        writer.writerows(zip(repeat(index + 1), *inputs, *columns))
    return file.getvalue().encode()
