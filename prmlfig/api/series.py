"""What either function returns with `vary`."""

from functools import cached_property

from prmlfig.api.kernel import KernelRun
from prmlfig.api.laplace import LaplaceRun
from prmlfig.api.run import Run
from prmlfig.laplace.result import LaplaceResult
from prmlfig.series.result import SeriesResult
lazy from prmlfig.plotting.page import Page
lazy from prmlfig.series.plots import plot


class SeriesRun(Run[SeriesResult]):
    """`runs` has a run for each of `values`."""

    usual_animation = "morph"

    @property
    def values(self) -> list[object]:
        return self.computed.model.values

    @cached_property
    def runs(self) -> list[LaplaceRun | KernelRun]:
        return [LaplaceRun(own) if isinstance(own, LaplaceResult) else KernelRun(own) for own in self.computed.results]

    def _plot(self, page: Page, name: str) -> None:
        plot(self.computed, page, name)
