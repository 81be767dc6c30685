import re

import numpy as np
from matplotlib.text import Text
from PIL import Image, ImageSequence


def lines(figure, gid):
    return [line for ax in figure.axes for line in ax.lines if line.get_gid() == gid]


def drawn_texts(figure):
    """Every piece of text that a draw puts on the page, with its box in pixels and whether it is slanted."""
    found, original = [], Text.draw

    def spy(text, renderer):
        original(text, renderer)
        if text.get_visible() and text.get_text().strip():
            found.append((text.get_text(), Text.get_window_extent(text, renderer), text.get_rotation() % 90 != 0))

    Text.draw = spy
    try:
        figure.canvas.draw()
    finally:
        Text.draw = original
    return found


def words(figure):
    return " | ".join(text for text, *_ in drawn_texts(figure)).replace("\n", " ").replace("\u00a0", " ")


def blemishes(figure):
    """Text that is cut off by the page's edge, or that lies on other text."""
    texts, page = drawn_texts(figure), figure.bbox.padded(1)
    faults = [
        f"clipped: {text}" for text, box, _ in texts if not all(page.contains(*corner) for corner in box.corners())
    ]
    boxes = [box.padded(-(0.45 if is_slanted else 0.14) * min(box.size)) for _, box, is_slanted in texts]
    for i, box in enumerate(boxes):
        faults += [f"overlap: {texts[i][0]} and {texts[j][0]}" for j in range(i) if box.overlaps(boxes[j])]
    return faults


def frames_of(path):
    """Each frame as RGB, and its duration in milliseconds."""
    with Image.open(path) as image:
        pairs = [(np.array(frame.convert("RGB")), frame.info["duration"]) for frame in ImageSequence.Iterator(image)]
    return [pixels for pixels, _ in pairs], [duration for _, duration in pairs]


def frame(run, name, index):
    """An animation's figure, showing the frame `index`."""
    page = run.draw(name)
    page.scene.show(index)
    return page.figure


def points(line):
    """A line's points, without the gaps between its pieces."""
    xy = line.get_xydata()
    return xy[np.isfinite(xy).all(axis=1)]


def pixels(figure):
    """RGB, with rows running upwards as the figure's own coordinates do."""
    figure.canvas.draw()
    return np.array(figure.canvas.buffer_rgba())[::-1, :, :3].astype(int)


def colour_at(picture, ax, point):
    x, y = ax.transData.transform(point).astype(int)
    return picture[y, x]


def table_rows(report):
    """The cells of each printed line. Two spaces part them, so an empty cell is left out."""
    return [re.split(r" {2,}", line.strip()) for line in report.splitlines()]


def numbers_in(*cells):
    return [float(number) for number in re.findall(r"-?\d+\.?\d*(?:e[-+]\d+)?", " ".join(cells).replace("−", "-"))]
