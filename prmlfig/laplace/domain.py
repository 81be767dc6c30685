"""Where p lives."""

from dataclasses import dataclass

import numpy as np

from prmlfig.numerics import Array
from prmlfig.numerics.regions import inside


@dataclass(frozen=True)
class Domain:
    """f's support, on which q is left whole; or, if f has no finite integral there, a window that q is cut to too."""

    box: Array  # in the approximated variables
    is_window: bool = False

    @property
    def name(self) -> str:
        return "window" if self.is_window else "support"

    def cut(self, points: Array, log_q: Array) -> Array:
        return np.where(inside(points, self.box), log_q, -np.inf) if self.is_window else log_q
