"""A run of one config, of either subject. A series holds several."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, Self, TypeVar

import numpy as np

from prmlfig import parallel
from prmlfig.run import ConfigT, Run, warm_up

Solution = TypeVar("Solution")


class SingleRun(Run[ConfigT], Generic[ConfigT, Solution]):  # noqa: UP046
    is_slow = True  # to solve

    @np.errstate(all="ignore")
    def compute(self, jobs: int = 1) -> Self:
        self.accept(*solve_each([self], jobs, will_draw=bool(self.figures)))
        return self

    @abstractmethod
    def solve(self) -> Solution:
        """The costly part, which another process may do."""

    def solve_ahead(self) -> Solution:
        """In another process, which may go on to whatever else can be sent back."""
        return self.solve()

    @abstractmethod
    def accept(self, solution: Solution) -> None: ...

    @property
    def shared(self) -> list[object]:
        """What a solution refers to that a forked process has too, and need not send back."""
        return []

    @property
    @abstractmethod
    def usual_repeated(self) -> str:
        """The figure that a series repeats, unless it is told another."""

    @np.errstate(all="ignore")
    def prepare(self, name: str) -> None:
        for numbers in self._figure_numbers:
            for need in self.specs[name].needs:
                getattr(numbers, need)

    @property
    @abstractmethod
    def _figure_numbers(self) -> Sequence[object]:
        """The objects whose attributes a figure `needs`."""

    def __reduce__(self) -> tuple[Any, ...]:
        # A spawned worker computes the numbers again from the config: compiled formulas do not pickle.
        return _recomputed, (type(self), self.config)


def _recomputed(kind: Callable[[ConfigT], Run[ConfigT]], config: ConfigT) -> Run[ConfigT]:
    return kind(config).compute()


def solve_each(runs: Sequence[SingleRun[Any, Any]], jobs: int, will_draw: bool) -> list[Any]:
    """In forks where that pays, while this process loads what figures need."""
    if not (runs[0].is_slow and (will_draw or len(runs) > 1) and jobs > 1 and parallel.forks()):
        return [run.solve() for run in runs]
    shared = [part for run in runs for part in run.shared]
    chore = warm_up if will_draw else None
    return parallel.forked(lambda index: runs[index].solve_ahead(), range(len(runs)), jobs, shared, chore)
