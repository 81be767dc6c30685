"""An animation, as the Python API hands it over."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path

from prmlfig.errors import InputError
from prmlfig.output.files import write_all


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
        width, height = struct.unpack("<HH", self.gif[6:10])
        page = self.html.replace("&", "&amp;").replace("'", "&#39;")
        style = f"border:0;width:100%;max-width:{width}px;height:{height + 70}px"
        return f"""<iframe sandbox="allow-scripts" style="{style}" srcdoc='{page}'></iframe>"""
