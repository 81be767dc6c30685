"""Fonts for any text that users give, and whether that text can be drawn."""

import re
from importlib.util import find_spec
from pathlib import Path

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser

from prmlfig.config.presets import Preset
from prmlfig.errors import InputError, quoted

JAPANESE = "\u3000-\u9fff\uf900-\ufaff\uff00-\uffef"
FALLBACK = "DejaVu Sans"


def _register_japanese_font() -> str:
    # Importing the package would change matplotlib's defaults for the whole process.
    spec = find_spec("matplotlib_fontja")
    assert spec and spec.origin
    font_manager.fontManager.addfont(Path(spec.origin).parent / "fonts" / "ipaexg.ttf")
    return "IPAexGothic"


JAPANESE_FONT = _register_japanese_font()


def families(preset: Preset, text: str = "") -> list[str]:
    """Mathtext knows only the first family, so that must be the one with the rarest of the text's characters."""
    latin = list(dict.fromkeys([preset.family, FALLBACK]))
    if text.isascii():
        return latin
    if not re.search(f"[{JAPANESE}]", text):
        for family in latin:
            if all(_has(family, char) for char in text):
                return list(dict.fromkeys([family, *latin]))
    return [JAPANESE_FONT, *latin]


def _has(family: str, char: str) -> bool:
    return char == "\n" or bool(font_manager.get_font(font_manager.findfont(family)).get_char_index(ord(char)))


def require_drawable(preset: Preset, text: str) -> None:
    fonts = families(preset, text)
    usable = [*fonts, "STIXGeneral"] if "$" in text else fonts  # mathtext falls back on it
    for char in text:
        if not any(_has(family, char) for family in usable):
            raise InputError(f"no bundled font has the character {quoted(char)}")
    for line in text.split("\n"):
        if re.search(r"(?<!\\)\$", line):
            try:
                MathTextParser("path").parse(line, prop=FontProperties(family=fonts, math_fontfamily=preset.math))
            except (ValueError, RecursionError) as error:
                cause = re.sub(r"^\w+: |\s*\(at char.*", "", str(error).strip().splitlines()[-1])
                raise InputError(f"cannot typeset {quoted(line)}: {cause}") from None
