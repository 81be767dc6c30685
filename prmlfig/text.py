"""Read a user's file as text."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

lazy from charset_normalizer import from_bytes

from prmlfig import limits
from prmlfig.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp932", "cp1252"]  # what editors and spreadsheets save


class Decoded(NamedTuple):
    text: str
    encoding: str  # "" for UTF-8


def read_text(path: Path, limit: int, encoding: str | None = None, words: Collection[str] = ()) -> Decoded:
    """Of the encodings that fit, UTF-8 comes first, and then the one in which most of `words` appear."""
    try:
        limits.require(path.stat().st_size, limit, f"the size of {path} in bytes")
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > limit:  # a pipe has no size to look up
        raise InputError(f"{path} is over the limit of {limit:,} bytes")
    allowed = [encoding] if encoding else ENCODINGS
    # Tables and formulas are no language, so neither their untidiness nor their letters' frequencies may count.
    matches = from_bytes(content, cp_isolation=allowed, threshold=10, language_threshold=2, preemptive_behaviour=False)
    if not matches:
        raise InputError(f"this is not text in {' or '.join(allowed)}; save it as UTF-8", place=str(path))
    best = max(
        matches,
        key=lambda one: (
            one.encoding == "utf_8",
            sum(word.casefold() in str(one)[:200_000].casefold() for word in words),
        ),
    )
    return Decoded(str(best), "" if best.encoding == "utf_8" else best.encoding.replace("_", "-"))
