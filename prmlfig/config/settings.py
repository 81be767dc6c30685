"""Settings before validation: a plain tree, and where each part of it was given."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from prmlfig.errors import InputError, Key

SHORTHANDS = {
    "style": "preset",
    "view": "type",
    "basis": "type",
    "kernel": "formula",
    "predict": "formula",
}  # `style: paper`
LISTS = ("basis", "kernel")
RIVALS: dict[Key, str] = {("density",): "log_density", ("log_density",): "density"}


@dataclass
class Settings:
    tree: dict[str, Any] = field(default_factory=dict)
    places: dict[Key, str] = field(default_factory=dict)  # "talk.yaml:12" or "--sigma"
    notes: list[str] = field(default_factory=list)  # for the run to pass on

    def __post_init__(self) -> None:
        self._spell_out()

    def set(self, key: Key, value: Any, place: str) -> None:
        """Override one setting. A mapping is merged; a name applied to a list applies to each of its items."""
        if self.places.get((RIVALS.get(key, ""),)) != place:
            self.tree.pop(RIVALS.get(key, ""), None)
        self._set(self.tree, (), key, value, place)
        self._spell_out()

    def _set(self, parent: Any, above: Key, rest: Key, value: Any, place: str) -> None:
        step = rest[0]
        if isinstance(parent, list) and isinstance(step, str):
            for index in range(len(parent)):
                self._set(parent, above, (index, *rest), value, place)
            return
        if not isinstance(parent, dict | list) or (isinstance(parent, list) and int(step) >= len(parent)):
            raise InputError("there is no such setting", (*above, step), place)
        key = (*above, step)
        old = parent[step] if isinstance(parent, list) else parent.get(step)  # type: ignore[index]
        if len(rest) > 1:
            if old is None:
                old = parent[step] = [{}] if step in LISTS else {}  # type: ignore[index]
                self.places[key] = place
            self._set(old, key, rest[1:], value, place)
        elif isinstance(old, dict) and isinstance(value, str) and step in SHORTHANDS:
            self._set(old, key, (SHORTHANDS[str(step)],), value, place)
        elif isinstance(old, dict) and isinstance(value, Mapping) and key not in (("data",), ("predict", "at")):
            for name, inner in value.items():
                self._set(old, key, (name,), inner, place)
        else:
            parent[step] = value  # type: ignore[index]
            self.places = {known: where for known, where in self.places.items() if known[: len(key)] != key}
            self.places[key] = place

    def _spell_out(self) -> None:
        for name, inner in SHORTHANDS.items():
            value = self.tree.get(name)
            if name in LISTS and isinstance(value, list | tuple):
                self.tree[name] = [{inner: item} if isinstance(item, str) else item for item in value]
            elif name in LISTS and value is not None:
                self.tree[name] = [{inner: value} if isinstance(value, str) else value]
                self.places |= {(name, 0, *key[1:]): where for key, where in self.places.items() if key[:1] == (name,)}
            elif isinstance(value, str):
                self.tree[name] = {inner: value}

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Add to input errors raised inside where their setting was given."""
        try:
            yield
        except InputError as error:
            known = (error.key[:length] for length in range(len(error.key), -1, -1))
            error.place = error.place or next((self.places[key] for key in known if key in self.places), "")
            raise
