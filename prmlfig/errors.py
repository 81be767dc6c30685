"""The errors that users see, each with its exit code."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

Key = tuple[str | int, ...]


class PrmlfigError(Exception):
    """A failure with a message for the user; as itself, a file that could not be written."""

    exit_code = 1


class InputError(PrmlfigError):
    """A bad flag, config, formula or data file. `key` is the setting at fault, `place` where it was given."""

    exit_code = 2

    def __init__(self, reason: str, key: Key = (), place: str = "", is_placed: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.key, self.place = reason, key, place
        self.is_placed = is_placed or bool(place)  # so that `blaming` leaves it alone

    def __str__(self) -> str:
        return ": ".join(part for part in (self.place, ".".join(map(str, self.key)), self.reason) if part)


class LimitError(InputError):
    """Input that is larger than a stated limit."""


class NoApproximation(PrmlfigError):
    """The density has no Laplace approximation, or the chosen method did not find it.

    `status` names the cause as result.json does, and `run.figure("search")` shows it.
    """

    exit_code = 3

    def __init__(self, message: str, status: str = "", run: Any = None) -> None:
        super().__init__(message)
        self.status, self.run = status, run


@contextmanager
def blaming(*key: str | int) -> Iterator[None]:
    """Attribute input errors raised inside to the setting `key`."""
    try:
        yield
    except InputError as error:
        if not error.is_placed:
            error.key = (*key, *error.key)
        raise


def suggestion(given: object, allowed: Iterable[str]) -> str:
    """The end of a message: the nearest allowed name, if one is near, and all of them."""
    names = {name.lower(): name for name in allowed}
    near = get_close_matches(str(given).lower()[:100], names, n=1)
    meant = f"; did you mean '{names[near[0]]}'?" if near else "."
    return f"{meant} Allowed: {', '.join(names.values())}"


def quoted(value: object) -> str:
    """A user's value, short and with control characters made visible."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def abridged(items: Sequence[str], most: int, separator: str = ", ") -> str:
    return separator.join([*items[:most], "…"] if len(items) > most else items)
