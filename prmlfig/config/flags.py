"""Lay command-line flags over a config's settings."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from prmlfig.config.formats import ANIMATION_FORMATS
from prmlfig.config.load import starting_point
from prmlfig.config.schema import takes
from prmlfig.config.settings import LISTS, Settings
from prmlfig.config.yaml_file import read_yaml
from prmlfig.errors import InputError, Key, quoted
from prmlfig.formula.parse import normalize_text

KEYS: dict[str, Key] = {
    "method": ("optimizer", "method"),
    "learning_rate": ("optimizer", "learning_rate"),
    "max_iter": ("optimizer", "max_iter"),
    "view": ("view", "type"),
    "data": ("data",),
    "latent": ("latent",),
    "at": ("predict", "at"),
    "figures": ("figures",),
    "approximations": ("approximations",),
    "grid": ("grid",),
    "frames": ("animation", "frames"),
    "style": ("style", "preset"),
    "language": ("style", "language"),
}
FORMULAS = ("density", "log_density", "kernel")


def settings_from(
    kind: str, flags: Mapping[str, Any], assignments: Sequence[tuple[Key, Any]], place: str = ""
) -> Settings:
    """The config, then the flags that choose what to draw, then `assignments`, then the other flags.

    Errors name the flag, or `place` if that is given.
    """
    given = {
        name: value
        for name, value in flags.items()
        if value is not None and not (isinstance(value, tuple | list) and not value)
    }
    own = (*FORMULAS, "data") if kind == "kernel" else FORMULAS  # an example's range and widths would not suit data
    has_own_formula = _varied(given, assignments) in own or any(
        name in given or any(key == (name,) for key, _ in assignments) for name in own
    )
    settings = starting_point(kind, given.get("config"), has_own_formula)
    if "density" in given and "log_density" in given:
        raise InputError("give --density or --log-density, not both")
    if given.keys() & {"basis", "phi", "kernel"}:
        _keep_only(settings, given.get("basis", []), given.get("phi", []))
    for name in given.keys() & FORMULAS:
        settings.set((name,), list(given[name]) if name == "kernel" else given[name], _flag(name))
    for key, value in assignments:
        settings.set(key, value, place or "--set")
    for name, value in given.items():
        if name in KEYS:
            settings.set(KEYS[name], value, place or _flag(name))
        elif name in ("xprime", "n", "sigma", "slope"):
            _set_on_columns(
                settings, name, ",".join(value) if name == "xprime" and not place else value, place or _flag(name)
            )
        elif name == "vary":
            _set_vary(settings, value)
        elif name == "format_":
            _set_formats(settings, _word(value).split(","))
    return settings


def _varied(flags: Mapping[str, Any], assignments: Sequence[tuple[Key, Any]]) -> object:
    """The key that is varied, if any, however that was said."""
    if "vary" in flags:
        return normalize_text(flags["vary"]).partition("=")[0].strip()
    given = dict(assignments)
    whole = given.get(("vary",))
    return given.get(("vary", "key"), whole.get("key") if isinstance(whole, Mapping) else None)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _word(value: Any) -> str:
    return normalize_text(str(value)).replace(" ", "").lower()


def assignment(text: str) -> tuple[Key, Any]:
    path, equals, value = (part.strip() for part in text.partition("=" if "=" in text else "＝"))
    if not (equals and path) or len(path) > 200:
        raise InputError(f"expected key.path=value, such as style.language=ja; got {quoted(text)}", place="--set")
    # Bare text is taken as it stands, so that a title or a formula needs no second layer of quotes.
    is_yaml = value in ("null", "~") or value[:1] + value[-1:] in ("[]", "{}", "''", '""')
    return key_path(path), read_yaml(value, f"--set {path}", numbered=False)[0] if is_yaml else value


def key_path(path: str) -> Key:
    steps = re.split(r"\.(?![^\[]*\])", normalize_text(path).strip())  # a level, as in b[0.5], may hold a dot
    return tuple(int(step) if step.isdecimal() else step for step in steps)


def _set_vary(settings: Settings, text: str) -> None:
    """Commas part the values, but for those within brackets."""
    key, equals, listed = normalize_text(text).partition("=")
    if not equals:
        raise InputError(f"expected key.path=a,b,c, such as constants.n=3,10,100; got {quoted(text)}", place="--vary")
    values, depth = [""], 0
    for char in listed:
        if char in "([":
            depth += 1
        elif char in ")]":
            depth -= 1
        if char == "," and not depth:
            values.append("")
        else:
            values[-1] += char
    # A config's labels were for its own values.
    names = ("figure", "labels") if settings.places.get(("vary", "labels")) == "--set" else ("figure",)
    kept = {name: value for name, value in (settings.tree.pop("vary", None) or {}).items() if name in names}
    settings.set(("vary",), kept | {"key": key.strip(), "values": [value.strip() for value in values]}, "--vary")


def _keep_only(settings: Settings, types: Sequence[str], formulas: Sequence[str]) -> None:
    """The config's bases of these types, or else a new one of each; then one for each formula."""
    own, places = settings.tree.get("basis") or [], settings.places
    kept: list[tuple[int | None, Any]] = []
    for wanted in dict.fromkeys(_word(name).replace("-", "_") for name in types):
        found = [
            (index, item)
            for index, item in enumerate(own)
            if isinstance(item, dict) and _word(item.get("type", "formula")) == wanted
        ]
        kept += found
        if not found and not (wanted == "formula" and formulas):
            kept.append((None, {"type": wanted}))
    settings.set(("kernel",), [], "--basis")
    settings.set(("basis",), [item for _, item in kept] + [{"type": "formula"} for _ in formulas], "--basis")
    for new, (old, _) in enumerate(kept):
        settings.places |= {("basis", new, *key[2:]): at for key, at in places.items() if key[:2] == ("basis", old)}
    for index, formula in enumerate(formulas, len(kept)):
        settings.set(("basis", index, "formula"), formula, "--phi")


def _set_on_columns(settings: Settings, name: str, value: Any, place: str) -> None:
    """Set it wherever it has a meaning. If that is nowhere, set it everywhere, for the schema to say why not."""
    columns = [(group, index, item) for group in LISTS for index, item in enumerate(settings.tree.get(group) or [])]
    fitting = [
        (group, index, item)
        for group, index, item in columns
        if name == "xprime" or (group == "basis" and isinstance(item, dict) and takes(_word(item.get("type")), name))
    ]
    for group, index, _ in fitting or columns:
        settings.set((group, index, name), value, place)


def _set_formats(settings: Settings, names: Sequence[str]) -> None:
    moving = [name for name in names if name in ANIMATION_FORMATS]
    if len(moving) > 1:
        raise InputError(f"choose one format for animations; got {', '.join(moving)}", place="--format")
    if moving:
        settings.set(("animation", "format"), moving[0], "--format")
    if stills := [name for name in names if name not in moving]:
        settings.set(("formats",), stills, "--format")
