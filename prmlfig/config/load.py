"""Find a config and read it: a YAML file, a bundled example, or the result.json of an earlier run."""

import json
import os
from pathlib import Path
from typing import Any

from prmlfig import limits
from prmlfig.config import examples
from prmlfig.config.fields import is_a_file
from prmlfig.config.settings import Settings
from prmlfig.config.stored import stored_config
from prmlfig.config.yaml_file import read_yaml
from prmlfig.errors import InputError, Key, quoted, suggestion
from prmlfig.formula.parse import normalize_text
from prmlfig.text import read_text

KINDS = ("laplace", "kernel")
RESULT_FORMAT = 1


def locate(config: str | os.PathLike[str]) -> Path:
    is_file = os.path.exists(config) and not os.path.isdir(config)
    return Path(config) if is_file or Path(config).name != str(config) else examples.find(str(config))


def load(path: Path, kind: str | None = None) -> Settings:
    """A config's settings, with `kind` checked, and the path of its data made independent of the working folder."""
    places: dict[Key, str] = {(): str(path)}
    encoding = ""
    if path.suffix.lower() == ".json":
        tree = _from_json(path)
    else:
        is_bundled = path in examples.examples().values()
        text, encoding = (path.read_text("utf-8"), "") if is_bundled else read_text(path, limits.CONFIG_BYTES)
        tree, places = read_yaml(text, str(path))
    if not isinstance(tree, dict):
        found = "it is empty" if tree is None else f"got {quoted(tree)}"
        raise InputError(f"expected lines of 'key: value', such as 'kind: laplace'; {found}", place=str(path))
    settings = Settings(tree, places, [f"{path.name} was read as {encoding}."] if encoding else [])
    with settings.locating():
        tree["kind"] = stated = normalize_text(str(tree.get("kind") or kind or "")).strip().lower()
        if stated not in KINDS:
            what = f"unknown value {quoted(stated)}" if stated else "is needed"
            raise InputError(what + suggestion(stated, KINDS), ("kind",))
        if kind not in (None, stated):
            raise InputError(f"this is a {stated} config; run it with `prmlfig {stated}`", ("kind",))
    if isinstance(tree.get("data"), str):
        tree["data"] = str(path.parent / tree["data"])
    if isinstance(predict := tree.get("predict"), dict) and is_a_file(predict.get("at")):
        predict["at"] = str(path.parent / predict["at"])
    if (
        isinstance(vary := tree.get("vary"), dict)
        and vary.get("key") == "data"
        and isinstance(vary.get("values"), list)
    ):
        vary["values"] = [str(path.parent / value) if isinstance(value, str) else value for value in vary["values"]]
    if (
        stated == "kernel"
        and not (isinstance(vary, dict) and vary.get("key") in ("kernel", "basis", "data"))
        and all(tree.get(key) is None for key in ("basis", "kernel", "data"))
    ):
        tree["basis"] = load(examples.find("kernel")).tree["basis"]
    return settings


def starting_point(kind: str, config: str | os.PathLike[str] | None, has_own_formula: bool) -> Settings:
    """The given config; else nothing for a formula of one's own; else the article's example."""
    if config is not None:
        return load(locate(config), kind)
    return Settings({"kind": kind} if has_own_formula else load(examples.find(kind)).tree)


def _from_json(path: Path) -> Any:
    try:
        tree = json.loads(read_text(path, limits.RESULT_BYTES).text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}", place=str(path)) from None
    if not (isinstance(tree, dict) and "config" in tree):
        return tree
    if tree.get("format") != RESULT_FORMAT:
        raise InputError(f"its format is {quoted(tree.get('format'))}; upgrade prmlfig to read it", place=str(path))
    return stored_config(tree)
