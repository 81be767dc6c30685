"""A kernel config, computed."""

from collections.abc import Iterator, Sequence

import numpy as np

from prmlfig import limits
from prmlfig.config.figures import KERNEL_FIGURES, FigureSpec
from prmlfig.config.schema import KernelConfig
from prmlfig.errors import Key
from prmlfig.formula.latex import name_to_latex
from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.kernels.hyperparameters import Optima, find_optima
from prmlfig.kernels.model import build_model
from prmlfig.kernels.posterior import probability
from prmlfig.kernels.report import faults, label_of, report
from prmlfig.single_run import SingleRun


class KernelRun(SingleRun[KernelConfig, list[Optima | None]]):
    """The config's kernels: first one for each basis, then those given directly."""

    plots = "prmlfig.kernels.plots"
    specs = KERNEL_FIGURES
    usual_animation = "sweep"

    @np.errstate(all="ignore")
    def __init__(self, config: KernelConfig) -> None:
        self.model = model = build_model(config)
        self.config, self.data, self.x = model.config, model.dataset.data if model.dataset else None, model.x
        usual = [name for name, spec in KERNEL_FIGURES.items() if spec.is_default]
        self._choose(["predictive"] if model.dataset else ["kernel"] if config.overlay else usual)
        self.is_slow = bool(model.dataset)

    def solve(self) -> list[Optima | None]:
        return [find_optima(entry.evidence) if entry.evidence else None for entry in self.model.entries]

    def accept(self, solution: list[Optima | None]) -> None:
        model, config = self.model, self.config
        self.numbers = [FigureNumbers(model, index, one) for index, one in enumerate(solution)]
        self.kernels = [one.kernel for one in self.numbers]
        for one in self.numbers[:-1] if config.overlay else []:
            one.measure_against(self.numbers[-1])
        self.status = "not_a_kernel" if any(kernel.fault for kernel in self.kernels) else "ok"
        is_resolved = all(kernel.points_needed <= limits.RESOLVED_POINTS for kernel in self.kernels)
        can_show_why = model.inputs == 1 and is_resolved
        if self.status != "ok" and can_show_why and self.figures and "spectrum" not in self.figures:
            self.figures.append("spectrum")
        if "samples" in self.figures and all(kernel.fault for kernel in self.kernels):
            self.figures.remove("samples")

    @np.errstate(all="ignore")
    def report(self) -> str:
        return self._with_notes(report(self.numbers, self.figures))

    @property
    def usual_repeated(self) -> str:
        return "predictive" if self.data else "kernel"

    @property
    def _cover(self) -> str:
        return "predictive" if self.data else "kernel" if self.config.kernel or self.config.overlay else "overview"

    @property
    def obstacles(self) -> dict[str, str]:
        def obstacle(name: str, spec: FigureSpec) -> str:
            if self.model.inputs > spec.variables[1]:
                return "needs one input"
            if spec.needs_data and not self.data:
                return "needs `data`"
            if name == "evidence" and not any(
                entry.evidence and entry.evidence.hyperparameters for entry in self.model.entries
            ):
                return "needs something to be fitted"
            return "needs a basis" if spec.needs_basis and not self.config.basis else ""

        return {name: obstacle(name, spec) for name, spec in KERNEL_FIGURES.items()}

    @property
    def _figure_numbers(self) -> Sequence[object]:
        return self.numbers

    def _texts(self) -> Iterator[tuple[Key, str | None]]:
        for entry in self.model.entries:
            names = [*entry.settings.constants, *entry.prior.hyperparameters]
            typeset = " ".join(f"${name_to_latex(name)}$" for name in names if not name.isascii())
            yield (*entry.key, "label"), typeset if entry.settings.label is None else entry.settings.label
        if dataset := self.model.dataset:
            words = " ".join([*dataset.headings, *(dataset.observations.classes or ())])
            yield ("data",), None if words.isascii() else words.replace("$", "")

    def _results(self) -> dict[str, object]:
        kernels = []
        for one in self.numbers:
            gap = {"largest_gap": one.largest_gap} if self.config.overlay else {}
            shared = {"basis": one.kernel.name, "label": label_of(one), "valid": not one.kernel.fault, **gap}
            kernels += [
                shared | {"xprime": xprime, "values": row} for xprime, row in zip(one.kernel.xprimes, one.kernel.slices)
            ]
        results: dict[str, object] = {
            "status": self.status,
            "message": faults(self.numbers),
            "x": self.x,
            "kernels": kernels,
        }
        if self.model.inputs == 2:
            results["x"] = np.linspace(self.model.box[0], self.model.box[1], len(self.kernels[0].slices[0])).T
        return results | {"predictive": list(map(self._predictive, self.numbers))} if self.data else results

    def _predictive(self, one: FigureNumbers) -> dict[str, object]:
        assert one.optima and self.model.dataset
        found: dict[str, object] = {
            "label": label_of(one),
            "fitted": one.fitted,
            "limits": one.optima.limits,
            "log_evidence": one.log_evidence,
        }
        found["other_optima"] = [
            {"fitted": dict(zip(one.fitted, np.exp(other.logs))), "log_evidence": other.log_evidence}
            for other in one.optima.found[1:]
        ]
        if self.model.inputs == 1:
            found["mean"], found["sd"] = mean, sd = one.moments(self.x)
            if self.model.dataset.observations.classes:
                found["probability"] = probability(mean, sd)
        return found
