"""A figure's words where there is no mathtext to draw them."""

import re

from matplotlib.mathtext import get_unicode_index

_MATH = re.compile(r"(?<!\\)\$(.+?)(?<!\\)\$", re.DOTALL)
_GROUP = r"\{([^{}]*)\}"
_SCRIPTS = {
    "^": dict(zip("0123456789+-−=()inT′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁱⁿᵀ′")),
    "_": dict(zip("0123456789+-−=()ijknx", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ᵢⱼₖₙₓ")),
}
_ACCENTS = {"hat": "\u0302", "tilde": "\u0303", "bar": "\u0304", "dot": "\u0307"}


def plain_text(text: str) -> str:
    r"""$\sigma^2 = \frac{1}{n}$ becomes σ² = 1/n."""
    return _MATH.sub(lambda math: _unicode(math[1]), text).replace(r"\$", "$")


def _unicode(math: str) -> str:
    math = re.sub(r"\\(?:left|right|math[a-z]+|text[a-z]*|operatorname|rm)(?![A-Za-z])|\\!", "", math)
    math = re.sub(r"\\q?quad|\\[,;: ]", " ", math)
    accents = rf"\\({'|'.join(_ACCENTS)})(?![A-Za-z]) *\{{?(\\[A-Za-z]+|\w)\}}?"
    math = re.sub(accents, lambda found: found[2] + _ACCENTS[found[1]], math)
    math = re.sub(r"\\(?!d?frac)([A-Za-z]+)", _symbol, math)
    previous = None
    while math != previous:  # innermost groups first
        previous = math
        math = re.sub(rf"([_^])(?:{_GROUP}|([^{{(]))", _script, math)
        math = re.sub(rf"\\d?frac{_GROUP}{_GROUP}", lambda found: f"{_whole(found[1])}/{_whole(found[2])}", math)
        math = re.sub(rf"√{_GROUP}", lambda found: f"√{_whole(found[1])}", math)
    return re.sub(r"(?<!\\)[{}]|\\(?!\$)", "", math)


def _symbol(command: re.Match[str]) -> str:
    try:
        return "√" if command[1] == "sqrt" else chr(get_unicode_index(command[0]))
    except ValueError:  # a function's name, such as \ln
        return command[1]


def _script(found: re.Match[str]) -> str:
    letters, text = _SCRIPTS[found[1]], found[2] or found[3] or ""
    return "".join(map(letters.__getitem__, text)) if letters.keys() >= set(text) else found[1] + _whole(text)


def _whole(text: str) -> str:
    return text if re.fullmatch(r"[\w.]*", text) else f"({text})"
