"""One line that says what a long run is doing, on a terminal and in Jupyter.

The work only names its stage, which costs next to nothing. A thread writes the line.
"""

import mmap
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

DELAY = 1.0  # seconds: a shorter run shows nothing
REFRESH = 0.2  # seconds
WIDTH = 72  # characters, so that the line never wraps

_stage = mmap.mmap(-1, WIDTH)  # memory that forked workers share, so that their stages show too


def stage(text: str) -> None:
    _stage[:] = text.encode()[:WIDTH].ljust(WIDTH)


class Line:
    def __init__(self) -> None:
        self.stream: TextIO | None = None
        self.thread: threading.Thread | None = None
        self.stopping = threading.Event()
        self.started, self.count, self.is_held = 0.0, "", False

    def start(self) -> None:
        if self.stream:
            self.stopping.clear()
            self.thread = threading.Thread(target=self._keep_writing, args=(self.stream,), daemon=True)
            self.thread.start()

    def stop(self) -> None:
        if self.thread:
            self.stopping.set()
            self.thread.join()
            self.thread = None

    def _keep_writing(self, stream: TextIO) -> None:
        text = ""
        with suppress(OSError):  # the terminal has gone, and the work goes on
            while not self.stopping.wait(REFRESH):
                if (elapsed := time.monotonic() - self.started) > DELAY:
                    parts = [f"{elapsed:.0f} s", self.count, _stage[:].decode(errors="ignore").rstrip()]
                    text = " · ".join(filter(None, parts))[:WIDTH].ljust(len(text))
                    print(f"\r{text}", end="", file=stream, flush=True)
            if text:
                print(f"\r{' ' * len(text)}\r", end="", file=stream, flush=True)


line = Line()


@contextmanager
def shown(is_wanted: bool = True) -> Iterator[None]:
    """The outermost block decides, and rubs the line out when it ends."""
    if line.is_held:
        yield
        return
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    # Jupyter would leave a red box for anything on stderr.
    stream = sys.stderr if is_terminal else sys.stdout if type(sys.stdout).__module__.startswith("ipykernel") else None
    line.stream, line.started, line.count, line.is_held = stream if is_wanted else None, time.monotonic(), "", True
    try:
        line.start()
        yield
    finally:
        line.stop()
        line.stream, line.is_held = None, False


def leave_to_parent() -> None:
    line.stream, line.is_held = None, True


@contextmanager
def paused() -> Iterator[None]:
    """A process must not fork while the line's thread runs."""
    line.stop()
    try:
        yield
    finally:
        line.start()


def counted[Item](items: Iterable[Item], total: int, what: str) -> Iterator[Item]:
    """Pass the items through, showing how many are done. Of nested counts, the outermost shows."""
    if line.count or total < 2:
        yield from items
        return
    try:
        line.count = f"0 of {total} {what}"
        for done, item in enumerate(items, 1):
            line.count = f"{done} of {total} {what}"
            yield item
    finally:
        line.count = ""
