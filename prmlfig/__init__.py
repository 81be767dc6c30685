"""Figures of the Laplace approximation and of kernels made from basis functions."""

from importlib import import_module
from typing import TYPE_CHECKING

from prmlfig.errors import InputError, NoApproximation, PrmlfigError

if TYPE_CHECKING:
    from prmlfig.api import kernel, laplace
    from prmlfig.kernels.run import KernelRun
    from prmlfig.laplace.run import LaplaceRun
    from prmlfig.output.animation import Animation
    from prmlfig.series.run import SeriesRun

__version__ = "0.2.0"
__all__ = [
    "Animation",
    "InputError",
    "KernelRun",
    "LaplaceRun",
    "NoApproximation",
    "PrmlfigError",
    "SeriesRun",
    "kernel",
    "laplace",
]


def __getattr__(name: str) -> object:
    # The API loads on first use, so that `--help` and an up-to-date `build` do not pay for it.
    if name in __all__:
        module = {
            "Animation": "output.animation",
            "KernelRun": "kernels.run",
            "LaplaceRun": "laplace.run",
            "SeriesRun": "series.run",
        }.get(name, "api")
        return getattr(import_module(f"prmlfig.{module}"), name)
    raise AttributeError(f"module 'prmlfig' has no attribute {name!r}")


# `prmlfig.laplace` is the function. Python binds a subpackage's name only as it first loads it, so that is done here.
import_module("prmlfig.laplace")
del globals()["laplace"]
