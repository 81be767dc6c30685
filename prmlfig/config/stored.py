"""The config in a result.json, rewritten where that is needed for it to mean the model that it ran."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from prmlfig.formula.parse import normalize_text

type Tree = dict[str, Any]


def stored_config(result: Tree) -> Any:
    config = result["config"]
    with suppress(KeyError, TypeError, AttributeError, IndexError):  # then the schema says what is wrong
        runs = result.get("series") or [result]
        if config["kind"] == "kernel":
            if result.get("version") == "0.1.0":
                _pin_xprimes(config)
            _drop_idle_kernel_constants(config)
            if any("leave_one_out" not in run["predictive"][0] for run in runs if "predictive" in run):
                _keep_kernel_defaults(config)
        elif "log_evidence" not in runs[0]:  # from 0.2.0 or before
            _drop_idle_settings(config, runs)
            if config.get("vary"):
                _keep_variables(config, runs)
    return config


def _names_in(texts: Iterable[object]) -> set[str]:
    return set(re.findall(r"\w+", normalize_text(" ".join(map(str, texts)))))


def _pin_xprimes(config: Tree) -> None:
    """A formula's default x′ was not stored, and was always mid-range."""
    for column in [*config["basis"], *config["kernel"]]:
        if "formula" in column:
            column.setdefault("xprime", [sum(config["range"]) / 2])


def _keep_kernel_defaults(config: Tree) -> None:
    """Those of 0.2.0. The columns, the likelihood and a period depend on the data, which may differ along a series."""
    config |= {"defaults": "0.2.0", "dates": "none"}
    config.setdefault("predict", {}).setdefault("mean", "0")


def _drop_idle_kernel_constants(config: Tree) -> None:
    columns = [*config["basis"], *config["kernel"]]
    used = _names_in([config.get("vary"), *(column.get(key) for column in columns for key in ("formula", "scale"))])
    for column in columns:
        if constants := column.get("constants"):
            column["constants"] = {name: value for name, value in constants.items() if _names_in([name]) <= used}


def _drop_idle_settings(config: Tree, runs: list[Tree]) -> None:
    """A constant fixed no level, a level could not undo its variable's settings, and a spare range was passed over."""
    config["constants"] = {name: value for name, value in config.get("constants", {}).items() if "[" not in name}
    for name, settings in config.get("variables", {}).items():
        for key, default in (("transform", "none"), ("support", ["-inf", "inf"])) if "[" in name else ():
            if settings.get(key) == default:
                del settings[key]
    ranges = config.get("predict", {}).get("range")
    if ranges and isinstance(ranges[0], list) and "predictive" in runs[0]:  # which is there only in one input
        config["predict"]["range"] = ranges[0]


def _keep_variables(config: Tree, runs: list[Tree]) -> None:
    """Every model of a series had every listed variable, and a count could be a variable without being listed."""
    vary, listed = config["vary"], config.setdefault("variables", {})
    key = "density" if "density" in config else "log_density"
    counts = _names_in(re.findall(r"_lpmf\(([^,|]*)", str([config[key], config.get("define"), vary])))
    for index, run in enumerate(runs):
        holder: Any
        holder, place = (vary["values"], index) if vary["key"] == key else (config, key)
        definitions = config.get("define", {}) | {vary["key"].removeprefix("define."): run["value"]}
        used = _names_in([holder[place]])
        for _ in definitions:
            used |= _names_in(text for name, text in definitions.items() if name in used)
        for name in run["variables"]:
            if name in counts:
                listed.setdefault(name, {})
            elif name in listed and "[" not in name and name not in used:
                holder[place] = (
                    f"({holder[place]})*exp(0*{name})" if key == "density" else f"{holder[place]} + 0*{name}"
                )
