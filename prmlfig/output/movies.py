"""Encoded frames → the files of an animation."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from prmlfig.config.schema import Animation
from prmlfig.errors import InputError, PrmlfigError
from prmlfig.output import gif


def require_ffmpeg() -> None:
    if not shutil.which("ffmpeg"):
        raise InputError("MP4 needs ffmpeg, which is not on the PATH; install it, or use gif", ("animation", "format"))


def assemble(name: str, frames: Sequence[bytes], settings: Animation) -> dict[str, bytes]:
    """`frames` are GIF image blocks for a GIF, and PNG files for any other format."""
    fps = settings.fps or 1 / float(np.clip(round(4 / len(frames), 1), 0.1, 0.7))  # a short one lasts about 4 s
    ends = np.arange(len(frames) + 1) / fps
    ends[-1] += max(0, settings.hold - 1 / fps)
    if settings.format == "frames":
        return {f"{name}-{index:03}.png": frame for index, frame in enumerate(frames)}
    if settings.format == "gif":
        content = gif.assemble(frames, np.diff(np.rint(100 * ends)).astype(int).tolist(), settings.loop)
    elif settings.format == "mp4":
        content = _mp4([*frames, *[frames[-1]] * round(ends[-1] * fps - len(frames))], fps)
    else:
        first, *rest = (Image.open(BytesIO(frame)) for frame in frames)
        options = (
            {"format": "webp", "lossless": True, "quality": 10, "method": 1}
            if settings.format == "webp"
            else {"format": "png"}
        )
        durations = np.diff(np.rint(1000 * ends)).astype(int).tolist()
        first.save(
            file := BytesIO(),
            save_all=True,
            append_images=rest,
            duration=durations,
            loop=int(not settings.loop),
            **options,
        )
        content = file.getvalue()
    return {f"{name}.{settings.format}": content}


def _mp4(frames: Sequence[bytes], fps: float) -> bytes:
    reading = f"ffmpeg -loglevel error -f image2pipe -framerate {fps:.6f} -i -"
    even_sides = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2,fillborders=right=1:bottom=1:mode=smear -pix_fmt yuv420p"
    repeatable = "-threads 1 -fflags +bitexact -flags +bitexact -crf 18 -preset veryfast -movflags +faststart"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "animation.mp4")
        command = [*f"{reading} {even_sides} {repeatable}".split(), str(path)]
        done = subprocess.run(command, input=b"".join(frames), capture_output=True)
        if done.returncode:
            raise PrmlfigError(f"ffmpeg failed: {done.stderr.decode(errors='replace').strip()[-300:]}")
        return path.read_bytes()
