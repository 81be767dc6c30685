"""A config's `vary` → one config for each value."""

from copy import copy, deepcopy
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prmlfig.config.fields import to_number
from prmlfig.config.flags import key_path
from prmlfig.config.schema import USUAL_STEPS, Vary, validate
from prmlfig.config.settings import Settings
from prmlfig.errors import InputError, Key, blaming

FIXED = ("kind", "vary", "figures", "formats", "animation", "style", "title", "caption")
WHOLE = ("rows", "n", "grid", "seed", "max_iter", "inputs", "count")


class Value(NamedTuple):
    given: object  # a number, if it is one
    label: str  # as plain text
    settings: Settings


def expand(settings: Settings) -> tuple[Vary, list[Value]]:
    with settings.locating(), blaming("vary"):
        vary = validate(Vary, settings.tree["vary"])
        key = key_path(vary.key)
        if key[0] in FIXED or key == ("view", "scale"):
            raise InputError(f"{vary.key} holds for the whole page, so it cannot vary", ("key",))
    values = []
    rest = {name: value for name, value in settings.tree.items() if name not in ("vary", "data")} | {"figures": "none"}
    for index, given in enumerate(vary.values or _spaced(vary, key)):
        own = Settings(deepcopy(rest) | {"data": copy(settings.tree.get("data"))}, dict(settings.places))
        own.set(key, given, settings.places.get(("vary", "values", index)) or settings.places.get(("vary",), ""))
        if key[0] == "variables" and key[-1] in ("transform", "support"):  # the only axes that all values share
            own.set(("view", "scale"), "original", "")
        given = _as_number(given)
        text = f"{given:.4g}" if isinstance(given, float) else " ".join(str(given).split())
        text = Path(text).name if key == ("data",) and isinstance(given, str) else text
        text = ", ".join(map(str, given)) or "none" if key == ("latent",) and isinstance(given, list) else text
        values.append(Value(given, vary.labels[index] if vary.labels else text, own))
    return vary, values


def _spaced(vary: Vary, key: Key) -> list[float]:
    spacing = vary.from_ or 0, vary.to or 0, vary.steps or USUAL_STEPS
    values = np.geomspace(*spacing) if vary.scale == "log" else np.linspace(*spacing)
    is_whole = key[-1] in WHOLE and "constants" not in key
    return list(dict.fromkeys(map(round, values))) if is_whole else [float(f"{value:.12g}") for value in values]


def _as_number(given: object) -> object:
    try:
        number = float(to_number(given))
    except TypeError, ValueError:
        return given
    return int(number) if number.is_integer() and abs(number) < 1e15 else number if np.isfinite(number) else given
