"""What `prmlfig.kernel` returns."""

from prmlfig.api.run import Run
from prmlfig.kernels.kernels import Kernel, PlaneKernel
from prmlfig.kernels.result import KernelResult
from prmlfig.numerics import Array
lazy from prmlfig.kernels.plots import plot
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

    def _plot(self, page: Page, name: str) -> None:
        plot(self.computed, page, name)
