"""Write files whole or not at all."""

import json
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from prmlfig.config.figures import FIGURES
from prmlfig.config.formats import ANIMATION_FORMATS, STILL_FORMATS
from prmlfig.errors import InputError, PrmlfigError, abridged

_NAMES = "|".join(name for figures in FIGURES.values() for name in figures)
_FIGURE = re.compile(rf"({_NAMES})(?:(-\d{{3,4}})\.png|\.(?:{'|'.join([*STILL_FORMATS, *ANIMATION_FORMATS])}))")


def write_all(folder: Path, files: Mapping[str, bytes], inputs: Collection[Path] = ()) -> list[Path]:
    """Nothing is replaced until everything is on disk, and then in the order given. `inputs` are never replaced."""
    paths = [folder / name for name in files]
    for path in paths:
        if any(os.path.exists(path) and os.path.exists(other) and path.samefile(other) for other in inputs):
            raise InputError(f"{path} is an input of this run, and would be overwritten; choose another folder")
    drafts = [path.with_name(f".{path.name}.{os.getpid()}.part") for path in paths]
    path = folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, draft, content in zip(paths, drafts, files.values()):
            if path.is_dir():
                raise IsADirectoryError(0, "a folder has that name")
            draft.write_bytes(content)
        for path, draft in zip(paths, drafts):
            draft.replace(path)
    except OSError as error:
        raise PrmlfigError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for draft in drafts:
            with suppress(OSError):
                draft.unlink()
    return paths


def write_run(folder: Path, files: Mapping[str, bytes], inputs: Collection[Path]) -> str:
    """Write a run's files, and remove the end of a longer sequence of frames that they replace.

    Returns a note that names the other figures in the folder, if there are any.
    """
    earlier: set[str] = set()
    with suppress(OSError, ValueError, TypeError, KeyError):
        earlier = set(json.loads((folder / "result.json").read_bytes())["files"])
    write_all(folder, files, inputs)
    others = []
    for name in sorted(set(os.listdir(folder)) - files.keys()):
        if not (match := _FIGURE.fullmatch(name)):
            continue
        if match[2] and name in earlier and f"{match[1]}-000.png" in files:
            with suppress(OSError):
                (folder / name).unlink()
                continue
        others.append(name)
    return f"Left from an earlier run, and not described by result.json: {abridged(others, 12)}" if others else ""
