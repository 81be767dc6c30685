"""What every approximation can do."""

from typing import Protocol

import numpy as np

from prmlfig.numerics import Array


class Distribution(Protocol):
    @property
    def mean(self) -> Array: ...
    @property
    def covariance(self) -> Array: ...
    def log_pdf(self, points: Array) -> Array: ...
    def draw(self, count: int, rng: np.random.Generator) -> Array: ...
