"""Python arguments → settings."""

import os
from collections.abc import Mapping
from typing import Any

lazy from prmlfig.data.frames import columns_of


def copied(value: Any) -> Any:
    """Plain dicts and lists of our own, since settings are changed in place. A data frame becomes its columns."""
    if (columns := columns_of(value)) is not None:
        return columns
    if isinstance(value, Mapping):
        return {name: copied(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [copied(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
