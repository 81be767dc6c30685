"""GIF with one palette throughout, each frame holding only the pixels that changed.

A frame depends on nothing but itself and the one before, so any process can encode any run of frames.
"""

import struct
from collections.abc import Sequence

import numpy as np
from matplotlib.colors import to_rgb
from PIL import GifImagePlugin, Image

from prmlfig.config.presets import Preset
from prmlfig.numerics import Array
from prmlfig.output.frames import FrameRenderer

UNCHANGED = 0  # the transparent index
EXACT, TEXT = 48, 20  # palette entries for the commonest colours, and for the edges of letters
LOOP_FOR_EVER = b"!\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
HEADER = 13 + 3 * 256  # bytes, with the palette
KEEP, SEE_THROUGH = 0b100, 0b1  # a frame stays under the next; it has a transparent index
RGB = np.uint32(0xFFFFFF)


class Encoder:
    def __init__(self, renderer: FrameRenderer) -> None:
        self.renderer = renderer
        samples = sorted({0, renderer.count // 3, renderer.count - 1})
        self.palette = _palette([renderer.frame(index) for index in samples], renderer.page.colours)
        self.table = np.zeros(1 << 24, np.uint8)  # colour → index, filled as colours turn up
        self._indices(np.pad(self.palette, [(0, 0), (0, 1)]).view(np.uint32)[:, 0])  # most pixels are among these

    def frames(self, indices: range) -> list[bytes]:
        """The image blocks of these frames; the animation's first comes after the file's header."""
        blocks = []
        before = self.renderer.frame(indices[0] - 1) if indices and indices[0] else None
        for index in indices:
            now = self.renderer.frame(index)
            blocks.append(self._block(now, before))
            before = now
        return blocks

    def _block(self, now: Array, before: Array | None) -> bytes:
        changed = np.arange(now.size) if before is None else np.flatnonzero(now != before)
        indices = np.full(now.shape, UNCHANGED, np.uint8)
        indices.ravel()[changed] = self._indices(now.take(changed) & RGB)
        picture = Image.fromarray(indices)
        box = picture.getbbox() or (0, 0, 1, 1)
        block = b"".join(GifImagePlugin.getdata(picture.crop(box), box[:2]))
        if before is not None:
            return block
        return b"GIF89a" + struct.pack("<HHBBB", *self.renderer.size, 0xF7, 1, 0) + self.palette.tobytes() + block

    def _indices(self, colours: Array) -> Array:
        indices = self.table.take(colours)
        if len(unknown := np.flatnonzero(indices == UNCHANGED)):
            new, which = np.unique(colours[unknown], return_inverse=True)
            choices = self.palette[1:].astype(np.float32)  # whole numbers this small are exact, so ties never vary
            distances = (choices * choices).sum(axis=1) - 2 * _channels(new).astype(np.float32) @ choices.T
            self.table[new] = nearest = 1 + distances.argmin(axis=1)
            indices[unknown] = nearest[which]
        return indices


def assemble(blocks: Sequence[bytes], delays: Sequence[int], loop: bool) -> bytes:
    """`delays` are in hundredths of a second."""
    header, first = blocks[0][:HEADER], blocks[0][HEADER:]
    parts = [header, LOOP_FOR_EVER if loop else b""]
    for index, (block, delay) in enumerate(zip([first, *blocks[1:]], delays)):
        flags = KEEP | SEE_THROUGH if index else KEEP
        parts += [b"!\xf9\x04" + struct.pack("<BHBB", flags, delay, UNCHANGED, 0), block]
    return b"".join([*parts, b";"])


def _channels(colours: Array) -> Array:
    return np.ascontiguousarray(colours).view(np.uint8).reshape(-1, 4)[:, :3]


def _palette(frames: Sequence[Array], style: Preset) -> Array:
    """The shades of text and the commonest colours exactly, so that white stays white; the rest by median cut."""
    runs = [_runs(frame.ravel()) for frame in frames]
    colours, which = np.unique(np.concatenate([colours for colours, _ in runs]), return_inverse=True)
    counts = np.bincount(which, np.concatenate([lengths for _, lengths in runs]))
    order = np.argsort(-counts, kind="stable")
    exact, rest = order[:EXACT], order[min(EXACT, len(order) - 1) :]
    spread = np.repeat(_channels(colours[rest]), np.ceil(counts[rest] ** 0.3).astype(int), axis=0)
    cut = Image.fromarray(spread[None]).quantize(255 - EXACT - TEXT).getpalette() or []
    text = np.rint(255 * np.linspace(to_rgb(style.background), to_rgb(style.ink), TEXT))
    entries = np.concatenate([text[:1], text, _channels(colours[exact]), np.reshape(cut, (-1, 3))])
    return np.resize(entries, (256, 3)).astype(np.uint8)


def _runs(pixels: Array) -> tuple[Array, Array]:
    """The colour and the length of each run of equal pixels."""
    starts = np.append(0, 1 + np.flatnonzero(pixels[1:] != pixels[:-1]))
    return pixels[starts] & RGB, np.diff(starts, append=len(pixels))
