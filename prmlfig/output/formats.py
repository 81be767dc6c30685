"""Each format's encoder. The same figure gives the same bytes on every run."""

import csv
import hashlib
import html
import json
import logging
import re
import shutil
import subprocess
import tempfile
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO, StringIO
from pathlib import Path
from string import Template

import numpy as np
from PIL import Image

from prmlfig import limits
from prmlfig.config.schema import Animation, Config
from prmlfig.errors import InputError, PrmlfigError
from prmlfig.numerics import Array
from prmlfig.output import gif
from prmlfig.output.animation import size_of
from prmlfig.output.frames import to_png
from prmlfig.plotting.page import Page
from prmlfig.plotting.theme import Theme
lazy from prmlfig.output.plain_text import plain_text

# Embedding Computer Modern in a PDF would otherwise print warnings about the dates in its header.
logging.getLogger("fontTools.ttLib.tables._h_e_a_d").setLevel(logging.ERROR)


def _png(page: Page) -> bytes:
    page.figure.canvas.draw()
    return to_png(page.figure.canvas)


def _vector(format: str, date_key: str, page: Page) -> bytes:
    page.figure.savefig(file := BytesIO(), format=format, metadata={date_key: None}, dpi=max(page.figure.dpi, 300))
    return file.getvalue()


def _svg(page: Page) -> bytes:
    """Every id begins with a digest of the picture, so that several pictures can share a web page."""
    svg = _vector("svg", "Date", page)
    prefixed = rb"\g<0>f" + hashlib.sha256(svg).hexdigest()[:6].encode() + b"-"
    return re.sub(rb"<\w[^>]*>", lambda tag: re.sub(rb' id="|url\(#|href="#', prefixed, tag[0]), svg)


def _csv(page: Page) -> bytes:
    """One row a point. A curve's name begins with our own words, so that no spreadsheet takes it for a formula."""
    writer = csv.writer(text := StringIO(), lineterminator="\n")
    writer.writerow(["curve", "x", "y", "z"])
    for name, columns in page.curves:
        if columns[-1].ndim > columns[0].ndim:
            columns = (*np.meshgrid(*columns[:2], indexing="ij"), columns[2])
        cells = [[f"{value:.12g}" if abs(value) < np.inf else "" for value in np.ravel(c).tolist()] for c in columns]
        writer.writerows([name, *row, ""][:4] for row in zip(*cells))
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


@dataclass(frozen=True)
class Movie:
    """An animation's encoded frames, and when each is shown."""

    name: str
    title: str
    frames: Sequence[bytes]
    labels: Sequence[str]
    config: Config

    @property
    def settings(self) -> Animation:
        return self.config.animation

    @property
    def fps(self) -> float:
        """Unless it is given, a short animation is slowed to last about 4 s."""
        return self.settings.fps or 1 / float(np.clip(round(4 / len(self.frames), 1), 0.1, 0.7))

    @property
    def times(self) -> Array:
        """In seconds: 0, and then when each frame ends."""
        times = np.arange(len(self.frames) + 1) / self.fps
        times[-1] += max(0, self.settings.hold - 1 / self.fps)
        return times

    def durations(self, ticks_a_second: int) -> list[int]:
        return [int(ticks) for ticks in np.diff(np.rint(ticks_a_second * self.times))]


def _gif(movie: Movie) -> dict[str, bytes]:
    return {f"{movie.name}.gif": gif.assemble(movie.frames, movie.durations(100), movie.settings.loop)}


def _html(movie: Movie) -> dict[str, bytes]:
    """The GIF itself, which player.js takes apart. Users' text goes in escaped, as data and never as markup."""
    folder, theme = Path(__file__).parent, Theme(movie.config)
    size = size_of(movie.frames[0])
    data = {
        "size": size,
        "sizes": [len(frame) for frame in movie.frames],
        "labels": [plain_text(label) for label in movie.labels],
        "durations": movie.durations(1000),
        "loop": movie.settings.loop,
        "words": [theme.translate("Play"), theme.translate("Pause")],
    }
    page = Template((folder / "player.html").read_text("utf-8")).substitute(
        language=movie.config.style.language,
        title=html.escape(plain_text(movie.title) or movie.name),
        width=size[0],
        background=theme.preset.background,
        ink=theme.preset.ink,
        gif=b64encode(_gif(movie)[f"{movie.name}.gif"]).decode(),
        data=html.escape(json.dumps(data, ensure_ascii=False, separators=(",", ":")), quote=False),
        script=(folder / "player.js").read_text("utf-8"),
    )
    return {f"{movie.name}.html": page.encode()}


def _numbered(movie: Movie) -> dict[str, bytes]:
    return {f"{movie.name}-{index:03}.png": frame for index, frame in enumerate(movie.frames)}


def _by_pillow(format: str, movie: Movie, **options: object) -> dict[str, bytes]:
    first, *rest = (Image.open(BytesIO(frame)) for frame in movie.frames)
    options |= {"duration": movie.durations(1000), "loop": 0 if movie.settings.loop else 1}
    first.save(file := BytesIO(), format, save_all=True, append_images=rest, **options)
    return {f"{movie.name}.{movie.settings.format}": file.getvalue()}


def require_ffmpeg() -> None:
    if not shutil.which("ffmpeg"):
        raise InputError("MP4 needs ffmpeg, which is not on the PATH; install it, or use gif", ("animation", "format"))
    if b"libx264 " not in subprocess.run(["ffmpeg", "-hide_banner", "-encoders"], capture_output=True).stdout:
        raise InputError(
            "this ffmpeg has no H.264 encoder libx264; install one that has, or use gif", ("animation", "format")
        )


def _mp4(movie: Movie) -> dict[str, bytes]:
    held = [movie.frames[-1]] * round(movie.times[-1] * movie.fps - len(movie.frames))
    reading = f"ffmpeg -loglevel error -f image2pipe -framerate {movie.fps:.6f} -i -"
    even_sides = "pad=ceil(iw/2)*2:ceil(ih/2)*2,fillborders=right=1:bottom=1:mode=smear"
    bt709 = "scale=out_color_matrix=bt709:out_range=tv,format=yuv420p"
    tagged = "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv"
    repeatable = "-threads 1 -fflags +bitexact -flags +bitexact -crf 18 -preset veryfast -movflags +faststart"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "animation.mp4")
        command = [
            *f"{reading} -vf format=gbrp,{even_sides},{bt709},{tagged} -c:v libx264 {repeatable}".split(),
            str(path),
        ]
        done = subprocess.run(command, input=b"".join([*movie.frames, *held]), capture_output=True)
        if done.returncode:
            raise PrmlfigError(f"ffmpeg failed: {done.stderr.decode(errors='replace').strip()[-300:]}")
        return {f"{movie.name}.mp4": path.read_bytes()}


@dataclass(frozen=True)
class AnimationFormat:
    assemble: Callable[[Movie], dict[str, bytes]]
    is_paletted: bool = False  # its frames are GIF image blocks, not PNG files
    most_pixels: int = limits.ANIMATION_PIXELS


STILLS: dict[str, Callable[[Page], bytes]] = {
    "png": _png,
    "svg": _svg,
    "pdf": partial(_vector, "pdf", "CreationDate"),
    "csv": _csv,
}
ANIMATIONS = {
    "gif": AnimationFormat(_gif, is_paletted=True),
    "webp": AnimationFormat(
        partial(_by_pillow, "webp", lossless=True, quality=10, method=1), most_pixels=limits.BUFFERED_PIXELS
    ),
    "apng": AnimationFormat(partial(_by_pillow, "png"), most_pixels=limits.BUFFERED_PIXELS),
    "frames": AnimationFormat(_numbered),
    "mp4": AnimationFormat(_mp4),
    "html": AnimationFormat(_html, is_paletted=True, most_pixels=limits.PAGE_PIXELS),
}
