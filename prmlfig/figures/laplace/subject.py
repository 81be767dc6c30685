"""What the Laplace figures are of, and the names and marks that they share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from prmlfig.config.schema import LaplaceConfig
from prmlfig.core import Array
from prmlfig.core.landscape import Landscape
from prmlfig.core.laplace import Attempt, Fit
from prmlfig.core.window import around_path
from prmlfig.figures.look import Look
from prmlfig.figures.sheet import Sheet
from prmlfig.formula.graph import Node
from prmlfig.formula.latex import name_to_latex, to_latex

DASHED = (0, (4, 1.8))


@dataclass(frozen=True)
class Subject:
    look: Look
    config: LaplaceConfig
    formula: Node
    attempt: Attempt

    @property
    def fit(self) -> Fit:
        assert isinstance(self.attempt, Fit)
        return self.attempt

    @property
    def dimensions(self) -> int:
        return len(self.config.variables)

    @cached_property
    def path(self) -> Array:
        return self.attempt.target.to_x(self.attempt.search.trace)

    @cached_property
    def land(self) -> Landscape:
        return Landscape(self.attempt, self.attempt.window, self.config.grid)

    def land_with_path(self, growth: float = np.inf) -> Landscape:
        """Widened to take in the search, unless that grows the window more than `growth` times."""
        attempt, window = self.attempt, self.attempt.window
        if not isinstance(attempt, Fit) or (self.land.is_windowed and growth < np.inf):
            return self.land
        wider = around_path(attempt.target, attempt.search.trace, window)
        if (wider == window).all() or (np.diff(wider, axis=0) > growth * np.diff(window, axis=0)).any():
            return self.land
        return Landscape(attempt, wider, self.config.grid)

    @cached_property
    def labels(self) -> list[str]:
        return [label_of(name, entry.label) for name, entry in self.config.variables.items()]

    @cached_property
    def arguments(self) -> str:
        """The variables, to go between a function's brackets."""
        symbols = [label[1:-1] if label[:1] == label[-1:] == "$" else "$" for label in self.labels]
        text = ",".join(symbols)
        return text if self.dimensions <= 2 and "$" not in text and len(text) < 30 else r"\cdot"

    def axis_label(self, axis: str) -> str:
        symbol = {"function": "f", "density": "p", "energy": "E"}[axis]
        return self.config.labels.get(axis, f"${symbol}$")

    @cached_property
    def equation(self) -> str:
        """The formula, typeset; empty if it is too long for a title."""
        body = to_latex(self.formula) if len(self.config.density or self.config.log_density or "") <= 110 else ""
        left = "f" if self.config.density else r"\ln f"
        return f"${left}({self.arguments})={body}$" if body and body.isascii() and body.count("{") < 40 else ""

    @property
    def transforms(self) -> str:
        """The approximated variables, if any is not the original."""
        variables = self.attempt.target.variables
        if all(variable.transform == "none" for variable in variables):
            return ""
        kinds = {"none": "", "log": "ln ", "logit": "logit "}
        shown = [(v, label) for v, label in zip(variables, self.labels) if v.transform != "none" or len(variables) <= 2]
        return ", ".join(kinds[variable.transform] + label for variable, label in shown[:6]) + " …" * (len(shown) > 6)

    def domain_caption(self, is_windowed: bool, share_outside: float) -> str:
        say = self.look.say
        if is_windowed:
            caption = say("$p$ and $q$ are both normalised on the window shown.")
        else:
            caption = say("$p$ and $q$ are both normalised on the whole space.")
        if share_outside > 0.1:
            caption += " " + say("{share:.0%} of $p$ lies outside the picture.", share=share_outside)
        return f"{caption} {say('$q$ is Gaussian in {names}.', names=self.transforms)}" if self.transforms else caption


def label_of(name: str, given: str | None) -> str:
    return f"${name_to_latex(name)}$" if given is None else given


def draw_p(sheet: Sheet, ax: Axes, name: str, x: Array, p: Array) -> Any:
    """p as a filled curve; returns its legend handle."""
    ax.fill_between(x, p, color=sheet.colours.p_fill, linewidth=0)
    sheet.plot(ax, name, x, p, color=sheet.colours.p)
    return Patch(facecolor=sheet.colours.p_fill, edgecolor=sheet.colours.p, linewidth=1.5 * sheet.unit)


def p_line(sheet: Sheet) -> dict[str, Any]:
    return {"color": sheet.colours.p, "linewidth": 1.6 * sheet.unit}


def q_line(sheet: Sheet) -> dict[str, Any]:
    return {"color": sheet.colours.q, "linestyle": DASHED, "linewidth": 2 * sheet.unit}


def path_line(sheet: Sheet) -> dict[str, Any]:
    return {"color": sheet.colours.ink, "linewidth": 1.3 * sheet.unit, "marker": "o", "markersize": 3.2 * sheet.unit}


def dot(sheet: Sheet, marker: str, size: float, face: str) -> dict[str, Any]:
    edge = sheet.colours.ink if face == sheet.colours.background else sheet.colours.background
    style = {"marker": marker, "markersize": size * sheet.unit, "markerfacecolor": face, "markeredgecolor": edge}
    return {**style, "linestyle": "none", "zorder": 6}


def handle(style: dict[str, Any]) -> Line2D:
    return Line2D([], [], **style)


def headroom(top: float) -> tuple[float, float]:
    return 0.0, 1.08 * top


def padded(low: float, high: float) -> tuple[float, float]:
    return low - 0.05 * (high - low), high + 0.02 * (high - low)
