"""What `prmlfig.kernel` returns."""

from typing import Any

import numpy as np

from prmlfig.api.run import Run
from prmlfig.errors import InputError
from prmlfig.kernels.kernels import Kernel, PlaneKernel
from prmlfig.kernels.result import KernelResult
from prmlfig.numerics import Array
lazy from prmlfig.api.arguments import copied
lazy from prmlfig.kernels.new_rows import read_new_rows
lazy from prmlfig.kernels.plots import plot
lazy from prmlfig.kernels.predictions import predictions
lazy from prmlfig.plotting.page import Page


class KernelRun(Run[KernelResult]):
    usual_animation = "sweep"

    @property
    def x(self) -> Array:
        return self.computed.model.x

    @property
    def kernels(self) -> list[Kernel | PlaneKernel]:
        """First one for each basis, then those given directly."""
        return self.computed.kernels

    @np.errstate(all="ignore")
    def predict(self, x: Any, kernel: int = 0) -> dict[str, Array | None]:
        """At inputs given as `predict.at` takes them: the latent `mean` and `sd`, and a new y's `low` and `high`."""
        model, numbers = self.computed.model, self.computed.numbers
        if not (model.dataset and 0 <= kernel < len(numbers) and (posterior := numbers[kernel].posterior)):
            raise InputError(
                f"kernel must be from 0 to {len(numbers) - 1}" if model.dataset else "predict needs `data`"
            )
        rows = read_new_rows(copied(x), model.config, model.dataset)
        return predictions(model.dataset.observations.likelihood, posterior.latent(rows.x, rows.columns))

    def _plot(self, page: Page, name: str) -> None:
        plot(self.computed, page, name)
