"""Numerics that either subject may use: no matplotlib, files or printing."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

TINY = 1e-300  # stands in for a divisor of zero, and is lost beside any other
LOG_ZERO = -1e300  # stands in for ln 0, since −∞ − (−∞) is undefined
