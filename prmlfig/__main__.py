"""The process around the command line: a quick start, errors as messages, a quick end."""

import gc
import os
import signal
import sys
from contextlib import suppress

from prmlfig.errors import PrmlfigError
lazy from prmlfig.cli import app  # numpy must load after its threads are set


def main() -> None:
    # Cores are shared by processes. One thread also keeps a sum's last digits the same on every machine size.
    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1", MPLBACKEND="agg")
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"  # looking for them reads every installed package's metadata
    gc.set_threshold(400_000)  # imports make many objects and no garbage
    bytes(30_000_000)  # once glibc has freed a block this large, it reuses arrays' memory and maps none afresh
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that drafts and workers are cleared away
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="replace", line_buffering=True)
    os._exit(_run())  # every file is closed, and tearing matplotlib down takes 0.1 s


def _run() -> int:
    try:
        app(prog_name="prmlfig", windows_expand_args=False)  # a * is a product, not a pattern of file names
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:  # before Typer is there to catch it
        return 130
    except (PrmlfigError, MemoryError, OSError) as error:
        with suppress(OSError):
            print(f"error: {_cause(error)}", file=sys.stderr)
        return getattr(error, "exit_code", 1)
    return 0


def _cause(error: Exception) -> str:
    if isinstance(error, OSError):  # ours name their files; this is the system's, as when a disk or a pipe is full
        return ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    return str(error) or "out of memory"


if __name__ == "__main__":
    main()
