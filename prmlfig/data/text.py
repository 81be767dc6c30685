"""Read a user's file as text."""

from pathlib import Path

from prmlfig import limits
from prmlfig.errors import InputError


def read_text(path: Path, limit: int) -> str:
    from bs4.dammit import UnicodeDammit

    try:
        limits.require(path.stat().st_size, limit, f"the size of {path} in bytes")
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > limit:  # a pipe has no size to look up
        raise InputError(f"{path} is over the limit of {limit:,} bytes")
    return UnicodeDammit(content, user_encodings=["utf-8", "cp932", "windows-1252"]).unicode_markup or ""
