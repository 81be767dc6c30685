import gc
import os
import subprocess
import sys

import pytest

from prmlfig import threads

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run one to a core
# As the command does, and for the same reasons.
gc.set_threshold(400_000)
bytes(30_000_000)


def pytest_collection_finish():
    gc.freeze()  # what is loaded by now is never garbage


@pytest.fixture(autouse=True)
def one_thread():
    """The tests already run one to a core. Commands that they start still use them all."""
    threads.allowed.set(1)


@pytest.fixture
def cli(tmp_path):
    """Run the command in an empty folder. No run may end in a traceback."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "prmlfig", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=100, **({"cwd": tmp_path} | options))
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    return run
