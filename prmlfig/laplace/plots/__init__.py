"""The figures of the Laplace approximation."""

from importlib import import_module

from prmlfig.config.figures import LAPLACE_FIGURES
from prmlfig.laplace.result import LaplaceResult
from prmlfig.plotting.page import Page


def plot(result: LaplaceResult, page: Page, name: str) -> None:
    getattr(import_module(f"{__name__}.{LAPLACE_FIGURES[name].module}"), name)(result, page)
