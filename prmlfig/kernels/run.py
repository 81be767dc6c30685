"""A kernel config, computed."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from prmlfig.config.figures import KERNEL_FIGURES
from prmlfig.config.schema import Basis, DirectKernel, KernelConfig
from prmlfig.errors import Key
from prmlfig.formula.latex import name_to_latex
from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.kernels.model import build_kernels
from prmlfig.numerics import Array
from prmlfig.run import Run
from prmlfig.table import table


class KernelRun(Run[KernelConfig]):
    """The config's kernels: first one for each basis, then those given directly."""

    plots = "prmlfig.kernels.plots"
    usual_animation = "sweep"

    @np.errstate(all="ignore")
    def __init__(self, config: KernelConfig) -> None:
        self.config = config
        self._choose([name for name, entry in KERNEL_FIGURES.items() if entry.is_default])
        self.kernels = build_kernels(config)
        entries: list[Basis | DirectKernel] = [*config.basis, *config.kernel]
        self.numbers = [
            FigureNumbers(config, settings, kernel, f"{kernel.name} {index + 1}")
            for index, (settings, kernel) in enumerate(zip(entries, self.kernels))
        ]
        self.x: Array = self.kernels[0].x
        self.status = "not_a_kernel" if any(kernel.fault for kernel in self.kernels) else "ok"
        if self.status != "ok" and self.figures and "spectrum" not in self.figures:
            self.figures.append("spectrum")
        if "samples" in self.figures and all(kernel.fault for kernel in self.kernels):
            self.figures.remove("samples")

    def report(self) -> str:
        rows: list[list[object]] = [["", "x′", "k(x′, x′)", "least k", "greatest k"]]
        for kernel in self.kernels:
            own = np.diag(kernel.function(kernel.xprimes, kernel.xprimes))
            rows += [
                [kernel.name, *row] for row in zip(kernel.xprimes, own, kernel.slices.min(1), kernel.slices.max(1))
            ]
        heading = f"k(x, x′) on {len(self.x)} points of [{self.x[0]:g}, {self.x[-1]:g}]"
        return self._with_notes("\n\n".join(filter(None, [heading, table(rows), self._faults])))

    @property
    def _faults(self) -> str:
        return "\n".join(
            f"{' '.join(str(one.settings.formula).split())} is no valid kernel: {one.kernel.fault}."
            for one in self.numbers
            if one.kernel.fault
        )

    @property
    def _cover(self) -> str:
        return "kernel" if self.config.kernel else "overview"

    @property
    def _obstacles(self) -> dict[str, str]:
        return {
            name: "needs a basis" if entry.needs_basis and not self.config.basis else ""
            for name, entry in KERNEL_FIGURES.items()
        }

    @property
    def _figure_numbers(self) -> Sequence[object]:
        return self.numbers

    def _texts(self) -> Iterator[tuple[Key, str | None]]:
        for group in ("basis", "kernel"):
            for index, entry in enumerate(getattr(self.config, group)):
                names = " ".join(f"${name_to_latex(name)}$" for name in entry.constants if not name.isascii())
                yield (group, index, "label"), names if entry.label is None else entry.label

    def _results(self) -> dict[str, Any]:
        kernels = [
            {"basis": kernel.name, "xprime": xprime, "valid": not kernel.fault, "values": values}
            for kernel in self.kernels
            for xprime, values in zip(kernel.xprimes, kernel.slices)
        ]
        return {"status": self.status, "message": self._faults, "x": self.x, "kernels": kernels}
