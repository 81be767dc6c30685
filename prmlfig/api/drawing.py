"""What must hold before anything is drawn."""

from typing import Any

import numpy as np
lazy import matplotlib.artist

from prmlfig import limits
from prmlfig.config.figures import ANIMATED
from prmlfig.config.presets import PRESETS
from prmlfig.errors import blaming
from prmlfig.subject import Checked
lazy from prmlfig.output import render
lazy from prmlfig.output.formats import require_ffmpeg
lazy from prmlfig.plotting import fonts
lazy from prmlfig.plotting.theme import Theme


def require_encoder(model: Checked[Any]) -> None:
    if model.config.animation.format == "mp4" and not ANIMATED.isdisjoint(model.figures):
        require_ffmpeg()


def require_drawable(model: Checked[Any]) -> None:
    """Refuse, before the costly work, whatever would stop the figures being drawn."""
    style, texts = model.config.style, [(key, text) for key, text in model.texts() if text]
    preset = PRESETS[style.preset]
    pixels = np.prod(style.size or preset.size or (preset.width or 5,) * 2) * (style.dpi or preset.dpi) ** 2
    limits.require(pixels, limits.IMAGE_PIXELS, "the number of pixels in a picture", "style")
    if style.cmap or style.colors:
        _ = Theme(model.config).cmap, Theme(model.config).preset
    for key, text in texts:
        with blaming(*key):
            fonts.require_drawable(preset, text)


def warm_up() -> None:
    """Load what every figure needs: half a second that can pass while numbers are computed, or before workers fork."""
    _skip_docstrings()
    _ = render
    fonts.require_drawable(PRESETS["screen"], "$x$")  # builds mathtext's grammar


def _skip_docstrings() -> None:
    """matplotlib spends a third of its import listing each artist's properties for help(), which no command shows.

    The Python API never comes here. Should matplotlib rename either function, this only stops saving time.
    """
    artists: Any = matplotlib.artist
    artists.kwdoc = lambda _: ""
    artists.Artist._update_set_signature_and_docstring = classmethod(lambda _: None)
