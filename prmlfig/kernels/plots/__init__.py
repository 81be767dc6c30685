"""The figures of kernels."""

from importlib import import_module

from prmlfig.config.figures import KERNEL_FIGURES
from prmlfig.kernels.result import KernelResult
from prmlfig.plotting.page import Page


def plot(result: KernelResult, page: Page, name: str) -> None:
    getattr(import_module(f"{__name__}.{KERNEL_FIGURES[name].module}"), name)(result, page)
