"""Run each command in gallery.md, and keep the picture that stands beside it."""

import re
import shlex
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from PIL import Image

from prmlfig.cli import app
from prmlfig.errors import NoApproximation

DOCS = Path(__file__).resolve().parent
# The picture gallery/NAME-FIGURE.EXT is the file FIGURE.EXT of the command above it.
ENTRY = re.compile(r"```sh\n(prmlfig [^`]+)```\n\n((?:<img .*\n)+)")


def make_gallery(folder: Path) -> None:
    for command, images in ENTRY.findall((DOCS / "gallery.md").read_text("utf-8")):
        with tempfile.TemporaryDirectory() as out:
            _, *arguments = shlex.split(command.replace("\\\n", ""))
            with suppress(NoApproximation):  # a refusal has a picture too
                app([*arguments, "--out", out, "--quiet"], standalone_mode=False)
            for name in re.findall(r'src="gallery/([^"]+)"', images):
                shutil.copyfile(Path(out, name.rpartition("-")[2]), folder / name)


def compress(folder: Path) -> None:
    """A run compresses quickly. What the repository keeps is worth compressing well."""
    for path in folder.glob("*.png"):
        Image.open(path).copy().save(path, optimize=True)


if __name__ == "__main__":
    make_gallery(DOCS / "gallery")
    compress(DOCS / "gallery")
