"""A kernel model, solved."""

import numpy as np

from prmlfig import limits
from prmlfig.config.figures import KERNEL_FIGURES
from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.kernels.hyperparameters import Optima, find_optima
from prmlfig.kernels.model import Model
from prmlfig.kernels.record import record
from prmlfig.kernels.report import report
from prmlfig.subject import Result
lazy from prmlfig.kernels.predictions import predictions_csv

RESOLVING = ("gram", "spectrum", "samples", "link")  # the figures that a very narrow kernel cannot have
MANY_ROWS = 1_000  # from which the intervals and the scores take longer than starting a worker


class KernelResult(Result[Model, list[Optima | None]]):
    """`numbers` and `kernels` have an item for each basis, and then for each kernel that is given directly."""

    @np.errstate(all="ignore")
    def __init__(self, model: Model, solution: list[Optima | None]) -> None:
        super().__init__(model, solution)
        self.config = model.config
        self.numbers = [FigureNumbers(model, index, optima) for index, optima in enumerate(solution)]
        self.kernels = [entry.kernel for entry in self.numbers]
        for entry in self.numbers[:-1] if self.config.overlay else []:
            entry.measure_against(self.numbers[-1])
        self.status = "not_a_kernel" if any(kernel.fault for kernel in self.kernels) else "ok"

    @staticmethod
    def solve(model: Model) -> list[Optima | None]:
        return [find_optima(entry.evidence) if entry.evidence else None for entry in model.entries]

    solve_ahead = solve  # nothing else is worth sending back from another process

    @property
    def has_slow_record(self) -> bool:
        return bool(self.model.data and len(self.model.data.table) >= MANY_ROWS)

    @property
    def figures(self) -> list[str]:
        """An invalid kernel has no draws, and its spectrum shows why. `all` means those that can be drawn."""
        figures = list(self.model.figures)
        is_resolved = all(kernel.points_needed <= limits.RESOLVED_POINTS for kernel in self.kernels)
        if "all" in (self.config.figures or ()) and not is_resolved:
            figures = [name for name in figures if name not in RESOLVING]
        if self.status == "ok" or not figures:
            return figures
        if self.model.inputs == 1 and is_resolved and "spectrum" not in figures:
            figures.append("spectrum")
        return [name for name in figures if name != "samples" or not all(kernel.fault for kernel in self.kernels)]

    @property
    def cover(self) -> str:
        return (
            "predictive" if self.model.data else "kernel" if self.config.kernel or self.config.overlay else "overview"
        )

    @np.errstate(all="ignore")
    def prepare(self, figure: str) -> None:
        for entry in self.numbers:
            for need in KERNEL_FIGURES[figure].needs:
                getattr(entry, need)

    def report(self) -> str:
        return report(self.numbers, self.figures)

    def tables(self) -> dict[str, bytes]:
        return (
            {"predictions.csv": predictions_csv(self.numbers)} if self.model.at and "csv" in self.config.formats else {}
        )

    def record(self) -> dict[str, object]:
        return record(self.numbers, self.status) | super().record()
