"""Rebuild the configs whose files are stale. With nothing to do, nothing heavy is imported."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from prmlfig import parallel
from prmlfig.errors import InputError, PrmlfigError
from prmlfig.output.files import write_all, write_run
lazy from prmlfig.api.compute import compute
lazy from prmlfig.api.drawing import warm_up
lazy from prmlfig.api.series import SeriesRun
lazy from prmlfig.config.fields import is_a_file
lazy from prmlfig.config.flags import assignment
lazy from prmlfig.config.load import load

STAMPS = ".prmlfig-build.json"
Digests = dict[str, str]
Overrides = Sequence[tuple[str, str]]  # key.path=value for every config, each with the flag that gave it


@dataclass
class Outcome:
    inputs: Digests  # taken before they were read, so that a save during the build leaves it stale
    files: dict[str, bytes] = field(default_factory=dict)
    error: str = ""
    notes: list[str] = field(default_factory=list)


def find_configs(paths: Sequence[Path]) -> list[Path]:
    found: dict[str, Path] = {}
    for path in paths:
        if not os.path.exists(path):
            raise InputError(f"there is no file or folder {path}. `prmlfig examples` lists configs to start from")
        listed = (
            sorted(p for p in path.glob("[!.]*") if p.suffix.lower() in (".yaml", ".yml")) if path.is_dir() else [path]
        )
        for config in listed:
            if not config.stem.strip("."):
                raise InputError(f"{config} needs a name, since that names its folder")
            if (first := found.setdefault(config.stem.casefold(), config)).resolve() != config.resolve():
                raise InputError(f"{first} and {config} would both write to the folder {config.stem}; rename one")
    if not found:
        raise InputError(f"there is no .yaml file in {', '.join(map(str, paths))}")
    return list(found.values())


class Builder:
    def __init__(self, out: Path, jobs: int, overrides: Overrides = ()) -> None:
        self.out, self.jobs, self.overrides = out, jobs, overrides
        package = Path(__file__).parent
        self.code = _digest(
            json.dumps(list(overrides)).encode()
            + b"".join(
                path.read_bytes()
                for path in sorted(path for pattern in ("*.py", "*.js", "*.html") for path in package.rglob(pattern))
            )
        )
        self.failures: dict[Path, Digests] = {}  # what a watch need not try again until it changes

    def stale(self, configs: Sequence[Path]) -> list[Path]:
        stamps = self._stamps()
        return [config for config in configs if not self._is_fresh(config, stamps.get(config.stem))]

    def build(self, configs: Sequence[Path]) -> Iterator[tuple[Path, str, str]]:
        """Each config as it is done, with its error and a note, either of which may be empty."""
        if len(configs) > 1 and parallel.forks():
            _load_for_workers()
        jobs_each = self.jobs if len(configs) == 1 else 1
        for config, outcome in parallel.each(
            partial(_build, jobs=jobs_each, overrides=self.overrides), configs, self.jobs
        ):
            try:
                if outcome.files:
                    outcome.notes.append(
                        write_run(self.out / config.stem, outcome.files, list(map(Path, outcome.inputs)))
                    )
                if not outcome.error:
                    outputs = {name: _digest(content) for name, content in outcome.files.items()}
                    stamps = self._stamps() | {
                        config.stem: {"code": self.code, "inputs": outcome.inputs, "outputs": outputs}
                    }
                    write_all(self.out, {STAMPS: json.dumps(stamps, indent=1, sort_keys=True).encode()})
            except PrmlfigError as error:
                outcome.error = f"{config}: {error}"
            self.failures[config] = outcome.inputs if outcome.error else {}
            yield config, outcome.error, " ".join(outcome.notes).strip()

    def watch(
        self, paths: Sequence[Path], build: Callable[[list[Path]], object], complain: Callable[[str], None]
    ) -> None:
        complaint = ""
        while True:
            time.sleep(0.3)
            try:
                configs = [config for config in find_configs(paths) if not _unchanged(self.failures.get(config, {}))]
                complaint = ""
            except InputError as error:  # an editor may remove a file while it saves it
                if str(error) != complaint:
                    complain(str(error))
                complaint = str(error)
                continue
            if stale := self.stale(configs):
                build(stale)

    def _stamps(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads((self.out / STAMPS).read_bytes()))
        return {}

    def _is_fresh(self, config: Path, stamp: Any) -> bool:
        with suppress(KeyError, TypeError, AttributeError):
            outputs = {str(self.out / config.stem / name): digest for name, digest in stamp["outputs"].items()}
            is_same_job = stamp["code"] == self.code and os.path.abspath(config) in stamp["inputs"]
            return is_same_job and _unchanged(stamp["inputs"] | outputs)
        return False


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _digest_file(path: str) -> str:
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return "missing"


def _unchanged(digests: Digests) -> bool:
    return bool(digests) and all(_digest_file(path) == digest for path, digest in digests.items())


def _load_for_workers() -> None:
    _ = compute, assignment, SeriesRun  # the last brings both subjects with it
    warm_up()


def _build(path: Path, jobs: int, overrides: Overrides) -> Outcome:
    outcome = Outcome({os.path.abspath(path): _digest_file(str(path))})
    try:
        settings = load(path)
        for text, flag in overrides:
            settings.set(*assignment(text), flag)
        vary = settings.tree.get("vary")
        varied = vary.get("values") if isinstance(vary, dict) and vary.get("key") == "data" else None
        predict = settings.tree.get("predict")
        at = predict.get("at") if isinstance(predict, dict) and is_a_file(predict.get("at")) else None
        for data in [settings.tree.get("data"), at, *(varied if isinstance(varied, list) else [])]:
            if isinstance(data, str):
                outcome.inputs[os.path.abspath(data)] = _digest_file(data)
        run = compute(settings, jobs=jobs)
        with settings.locating():
            outcome.files = run.files(jobs)
        outcome.notes += run.notes
        if failure := run.failure:
            outcome.error = f"{path}: {failure}"
    except PrmlfigError as error:
        outcome.error = str(error) if str(path) in str(error) else f"{path}: {error}"
    except Exception as error:  # whatever it is, the other configs are still built
        outcome.error = f"{path}: {error!r}"
    return outcome
