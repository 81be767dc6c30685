"""The bundled configs."""

import csv
import re
from pathlib import Path

from prmlfig.errors import InputError, quoted, suggestion

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the configs inside the package; a checkout keeps them beside it.
FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"), key=lambda path: path.stem)}


def find(name: str) -> Path:
    bundled = examples()
    if path := bundled.get(name.lower().removesuffix(".yaml")):
        return path
    raise InputError(f"there is no file or example {quoted(name)}{suggestion(name, bundled)}")


def description(path: Path) -> str:
    """An example's first line, which says what it teaches."""
    return path.read_text("utf-8").partition("\n")[0].removeprefix("# ")


def kind(path: Path) -> str:
    return path.read_text("utf-8").partition("\nkind: ")[2].split()[0]


def standalone(path: Path) -> str:
    """An example's text with its data inline, so that a copy of it runs anywhere."""

    def inline(match: re.Match[str]) -> str:
        rows = csv.reader((path.parent / match[1]).read_text("utf-8").splitlines())
        columns = "".join(f"\n  {name}: [{', '.join(cells)}]" for name, *cells in zip(*rows))
        return f"data:  # or a file beside this one, as in `data: {match[1]}`{columns}"

    return re.sub(r"^data: (\S+\.csv)$", inline, path.read_text("utf-8"), flags=re.MULTILINE)
