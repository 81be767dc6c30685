"""Figures of the Laplace approximation and of kernels made from basis functions."""

from importlib import import_module

from prmlfig.errors import InputError, NoApproximation, PrmlfigError
from prmlfig.version import __version__

# Python binds a subpackage's name as it first loads it. Doing that now leaves `prmlfig.laplace` to the function.
import_module("prmlfig.laplace")

lazy from prmlfig.api.functions import kernel, laplace  # noqa: E402
lazy from prmlfig.api.kernel import KernelRun  # noqa: E402
lazy from prmlfig.api.laplace import LaplaceRun  # noqa: E402
lazy from prmlfig.api.series import SeriesRun  # noqa: E402
lazy from prmlfig.output.animation import Animation  # noqa: E402

__all__ = [
    "Animation",
    "InputError",
    "KernelRun",
    "LaplaceRun",
    "NoApproximation",
    "PrmlfigError",
    "SeriesRun",
    "__version__",
    "kernel",
    "laplace",
]
