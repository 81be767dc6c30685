"""The process around the command line: a quick start, errors as messages, a quick end."""

import gc
import os
import signal
import sys

from prmlfig.errors import PrmlfigError


def main() -> None:
    # Cores are shared by processes. One thread also keeps a sum's last digits the same on every machine size.
    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1", MPLBACKEND="agg")
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"  # looking for them reads every installed package's metadata
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that drafts and workers are cleared away
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    from prmlfig.cli import app

    code = 0
    try:
        app(prog_name="prmlfig")
    except SystemExit as stop:
        code = int(stop.code or 0)
    except (PrmlfigError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        code = getattr(error, "exit_code", 1)
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(code)  # every file is closed, and tearing matplotlib down takes 0.1 s


if __name__ == "__main__":
    main()
