"""What is known of p, however it was computed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from prmlfig.laplace.modes import Mode
from prmlfig.laplace.scores import Check
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian


@dataclass(frozen=True)
class Reference(ABC):
    """p = f/Z on `box`, in the approximated variables. `modes` say where its mass is, the one approximated first."""

    target: Target
    modes: list[Mode]
    box: Array
    domain: str  # what the box is: "support", or "window" where f has no finite integral over the support

    @property
    def frame(self) -> Gaussian:
        """The coordinates that p is explored in."""
        return self.modes[0].gaussian

    @abstractmethod
    def diverges(self) -> bool:
        """Whether f has no finite integral over the box."""

    @abstractmethod
    def score(self, q: Gaussian) -> Check:
        """How near q is to p."""

    def bulk(self) -> Array | None:
        """A box that holds nearly all of p, if one is known."""
        return None
