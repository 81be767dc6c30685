"""Write files whole or not at all."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from prmlfig.errors import InputError, PrmlfigError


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
