"""Numerics that either subject may use: no matplotlib, files or printing."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
