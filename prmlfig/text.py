"""Read a user's file as text."""

from pathlib import Path
from typing import NamedTuple

lazy import chardet

from prmlfig import limits
from prmlfig.errors import InputError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp932", "cp1252"]  # what editors and spreadsheets save


class Decoded(NamedTuple):
    text: str
    encoding: str  # "" for UTF-8


def read_text(path: Path, limit: int, encoding: str | None = None) -> Decoded:
    """In `encoding`, or else in the one of ENCODINGS that chardet finds."""
    try:
        limits.require(path.stat().st_size, limit, f"the size of {path} in bytes")
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > limit:  # a pipe has no size to look up
        raise InputError(f"{path} is over the limit of {limit:,} bytes")
    if content.startswith(b"PK\x03\x04"):
        raise InputError("this is a workbook, not text; save data as CSV", place=str(path))
    name = encoding or _detect(content)
    try:
        text = content.decode(name).removeprefix("\ufeff")
    except UnicodeError:
        allowed = encoding or "UTF-8, UTF-16, Shift-JIS or Windows-1252"
        raise InputError(f"this is not text in {allowed}; save it as UTF-8", place=str(path)) from None
    name = name.replace("_", "-")
    return Decoded(text, "" if name.startswith("utf-8") else name)


def _detect(content: bytes) -> str:
    """chardet looks only at the start of what it is given, and lines of ASCII would use that up and tell it nothing."""
    lines = dict.fromkeys(line for line in content.splitlines() if not line.isascii())
    found = chardet.detect(b"\n".join(lines), include_encodings=ENCODINGS, compat_names=False)
    return found["encoding"] or "utf-8"
