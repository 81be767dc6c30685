"""The figures of a series."""

from importlib import import_module

from prmlfig.config.figures import SERIES_FIGURES
from prmlfig.plotting.page import Page
from prmlfig.series.result import SeriesResult


def plot(result: SeriesResult, page: Page, name: str) -> None:
    getattr(import_module(f"{__name__}.{SERIES_FIGURES[name].module}"), name)(result, page)
