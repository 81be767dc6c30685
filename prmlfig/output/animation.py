"""An animation, as the Python API hands it over."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path

from prmlfig.errors import InputError
from prmlfig.output.files import write_all

CONTROLS_HEIGHT = 76  # pixels that the player takes under the picture, with a label of one line


def size_of(gif: bytes) -> tuple[int, int]:
    width, height = struct.unpack("<HH", gif[6:10])
    return width, height


@dataclass(frozen=True, repr=False)
class Animation:
    """A GIF, and a page with a slider, which Jupyter shows."""

    gif: bytes
    html: str

    def save(self, path: str | os.PathLike[str]) -> Path:
        content = {".gif": self.gif, ".html": self.html.encode()}.get(Path(path).suffix.lower())
        if content is None:
            raise InputError("this is a GIF or HTML; for another format set animation={'format': ...} and save the run")
        return write_all(Path(path).parent, {Path(path).name: content})[0]

    def _repr_html_(self) -> str:
        """The frame keeps the picture's shape at any width, with room for the controls."""
        width, height = size_of(self.gif)
        page = self.html.replace("&", "&amp;").replace("'", "&#39;")
        room = f"max-width:{width}px;aspect-ratio:{width}/{height};padding-bottom:{CONTROLS_HEIGHT}px"
        filling = "position:absolute;inset:0;width:100%;height:100%;border:0"
        frame = f"""<iframe sandbox="allow-scripts" style="{filling}" srcdoc='{page}'></iframe>"""
        return f'<div style="position:relative;box-sizing:content-box;width:100%;{room}">{frame}</div>'
