"""Numbers as cells spell them, and as levels are named by them."""

import math
import re
from collections.abc import Collection

from prmlfig.config.fields import to_number

# Digits may be grouped in threes, by the mark that is not the decimal one.
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?=\{mark}?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+)(?:\{mark}\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_TRUTHS = {"true": 1.0, "false": 0.0}
_ARITHMETIC = re.compile(r"(?:[-+*/^(),. \d]|(?<=[\d.])[eE]|pi|[a-z][a-z\d_]*\()++")
_RANGE_OR_DATE = re.compile(r"[(]?-?[\d.]+( ?- ?[\d.]+)+[)]?|\d+(/\d+){2,}")
EXACT_INTEGERS = 2**53  # from here on, neighbouring integers may be the same float


def read_number(text: str, mark: str = ".") -> float:
    """The number that `text` is if `mark` is the decimal mark, else NaN."""
    if not _SPELLINGS[mark].fullmatch(text):
        return _TRUTHS.get(text.lower(), math.nan)
    digits = text.replace(" ", "").replace("'", "").replace("," if mark == "." else ".", "")
    value = float(digits.replace(",", "."))
    return value if math.isfinite(value) else math.nan


def work_out(text: str) -> float:
    """Arithmetic as in settings, such as pi/2; else NaN. 18-25 and 2024/5/1 are no difference and no quotient."""
    if not _ARITHMETIC.fullmatch(text) or _RANGE_OR_DATE.fullmatch(text):
        return math.nan
    try:
        value = float(to_number(text))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def level_name(value: float) -> str:
    """Whole numbers in full; others to 15 digits, so that 0.1 + 0.2 is the level 0.3."""
    return str(int(value)) if value % 1 == 0 and abs(value) < EXACT_INTEGERS else f"{value:.15g}"


def find_level(text: str, levels: Collection[str]) -> str | None:
    """The level that a formula means by `text`: that of this name, or else the only one that is the same number."""
    if text in levels:
        return text
    number = read_number(text)
    number = read_number(text, ",") if math.isnan(number) else number
    same = [level for level in levels if read_number(level) == number and abs(number) < EXACT_INTEGERS]
    return same[0] if len(same) == 1 else None
