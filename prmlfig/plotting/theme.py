"""A config's style, resolved: sizes, colours, words and matplotlib's settings."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import Colormap, LinearSegmentedColormap, is_color_like, to_hex
from matplotlib.typing import ColorType

from prmlfig.config.presets import PRESETS, Preset
from prmlfig.config.schema import APPROXIMATION_NAMES, Config
from prmlfig.errors import InputError, quoted
from prmlfig.numerics import Array
from prmlfig.plotting.fonts import families
from prmlfig.plotting.translations import JAPANESE

Size = tuple[float, float]


@dataclass(frozen=True)
class Theme:
    config: Config

    @cached_property
    def preset(self) -> Preset:
        """With the config's own colours."""
        preset, given = PRESETS[self.config.style.preset], {}
        for name, colour in self.config.style.colors.items():
            if not is_color_like(colour := colour.lower().replace(" ", "")):
                reason = f"unknown colour {quoted(colour)}; give a name such as crimson, or '#dc143c' in quotes"
                raise InputError(reason, ("style", "colors", name))
            given[name] = to_hex(colour)
        p, q = given.get("p", preset.p), given.get("q", preset.q)
        fill = to_hex(self.ramp(preset.background, p)(0.2)) if "p" in given else preset.p_fill
        others = tuple(given.get(name, colour) for name, colour in zip(APPROXIMATION_NAMES[1:], preset.others))
        return replace(preset, p=p, q=q, p_fill=fill, others=others)

    @cached_property
    def cmap(self) -> Colormap:
        name = self.config.style.cmap or self.preset.cmap
        known = {other.lower(): other for other in matplotlib.colormaps}
        if name.lower() not in known:
            reason = f"unknown colour map {quoted(name)}; try viridis, cividis, magma or another of matplotlib's"
            raise InputError(reason, ("style", "cmap"))
        return matplotlib.colormaps[name if name in matplotlib.colormaps else known[name.lower()]]

    def palette(self, count: int) -> Array:
        """Ordered colours for a family of curves. A few keep clear of the ends, which show least."""
        low, high = self.preset.curves
        return np.asarray(self.cmap(low + (high - low) * (np.arange(count) + 0.4) / count))

    def ramp(self, *colours: ColorType) -> Colormap:
        return LinearSegmentedColormap.from_list("ramp", colours)

    def translate(self, words: str, **values: object) -> str:
        if self.config.style.language == "ja":
            words = JAPANESE.get(words, words)
        if values.get("steps") == 1:
            words = words.replace("{steps} steps", "{steps} step")
        return words.format(**values)

    def size(self, own: Size) -> Size:
        """The size in inches of a figure that would be `own` on a screen."""
        width = self.preset.width
        fitted = (width, round(width * min(max(1.12 * own[1] / own[0], 0.85), 2.4), 2)) if width else own
        return self.config.style.size or self.preset.size or fitted

    @property
    def is_narrow(self) -> bool:
        width, height = self.size((16, 9))
        return bool(width < 1.05 * height or width < 4.5)

    def shape(self, panels: int) -> tuple[int, int]:
        """Rows and columns for panels that may be arranged freely."""
        size = self.config.style.size
        if self.is_narrow:
            is_squarish = size is not None and size[0] > 0.8 * size[1]
            across = 2 if panels > 3 or (panels == 3 and is_squarish) else 1
        else:
            across = 2 if panels == 4 else 4 if panels > 9 else min(panels, 3)
        return ceil(panels / across), across

    def rc(self, font: float) -> dict[Any, Any]:
        """Every setting, so that none comes from a matplotlibrc or from the caller."""
        preset, unit = self.preset, font / 11.5
        defaults = {
            key: value for key, value in dict.items(matplotlib.rcParamsDefault) if not key.startswith("backend")
        }
        ticks = {
            f"{axis}tick.{key}": value
            for axis in "xy"
            for key, value in {
                "color": preset.faint,
                "labelcolor": preset.ink,
                "labelsize": 0.88 * font,
                "direction": "in" if preset.is_boxed else "out",
                "major.size": 3.5 * unit,
                "major.pad": ((7 if axis == "x" else 5) if preset.is_boxed else 3) * unit,
                "major.width": 0.8 * unit,
            }.items()
        }
        return defaults | ticks | {
            "font.family": families(preset),
            "font.size": font,
            "mathtext.fontset": preset.math,
            "text.color": preset.ink,
            "figure.facecolor": preset.background,
            "axes.facecolor": preset.background,
            "axes.edgecolor": preset.faint,
            "axes.labelcolor": preset.ink,
            "axes.linewidth": 0.8 * unit,
            "axes.labelpad": 4 * unit,
            "axes.labelsize": 1.05 * font,
            "axes.titlesize": font,
            "axes.titlepad": 7 * unit,
            "axes.titley": 1.0,
            "axes.xmargin": 0.0,
            "axes.spines.top": preset.is_boxed,
            "axes.spines.right": preset.is_boxed,
            "lines.markersize": 6 * unit,
            "lines.markeredgewidth": unit,
            "patch.linewidth": unit,
            "legend.frameon": False,
            "legend.fontsize": 0.95 * font,
            "image.interpolation": "auto",
            "pdf.fonttype": 42,
            "svg.hashsalt": "prmlfig",
        }  # fmt: skip
