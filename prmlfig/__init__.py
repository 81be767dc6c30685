"""Figures of the Laplace approximation and of kernels made from basis functions."""

from importlib import import_module
from typing import TYPE_CHECKING

from prmlfig.errors import InputError, NoApproximation, PrmlfigError

if TYPE_CHECKING:
    from prmlfig.api import Animation, KernelRun, LaplaceRun, kernel, laplace

__version__ = "0.1.0"
__all__ = ["Animation", "InputError", "KernelRun", "LaplaceRun", "NoApproximation", "PrmlfigError", "kernel", "laplace"]


def __getattr__(name: str) -> object:
    # The API loads on first use, so that `--help` and an up-to-date `build` do not pay for it.
    if name in __all__:
        return getattr(import_module("prmlfig.api"), name)
    raise AttributeError(f"module 'prmlfig' has no attribute {name!r}")
