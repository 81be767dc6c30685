"""Find a figure's plot, and draw it."""

from collections.abc import Callable
from importlib import import_module
from typing import TypeVar

from prmlfig.plotting.page import Page

Run = TypeVar("Run")


def draw(module: str, name: str, run: Run, page: Page) -> Page:
    plot: Callable[[Run, Page], None] = getattr(import_module(module), name)
    with page:
        plot(run, page)
    return page
