import os
import select
import signal
import subprocess
import sys
import threading
from io import StringIO

import pytest

import prmlfig
from prmlfig import parallel, progress


class Notebook(StringIO):
    __module__ = "ipykernel.iostream"

    def __init__(self):
        super().__init__()
        self.written = threading.Event()

    def flush(self):
        self.written.set()


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr(progress, "REFRESH", 0.002)


def test_a_notebook_sees_the_stage_and_the_count_and_then_a_blank_line(monkeypatch):
    monkeypatch.setattr(sys, "stdout", notebook := Notebook())
    with progress.shown():
        for _ in progress.counted("ab", 2, "fits"):
            progress.stage("thinking")
            for _ in range(2):  # the first line may have been begun already
                notebook.written.clear()
                assert notebook.written.wait(30)
    *_, last, blank, end = notebook.getvalue().split("\r")
    assert " s · 1 of 2 fits · thinking" in notebook.getvalue()
    assert (blank, end, progress.line.thread) == (" " * len(last), "", None)


def test_the_api_names_its_stages_and_still_forks(monkeypatch):
    monkeypatch.setattr(sys, "stdout", notebook := Notebook())
    prmlfig.laplace("schools", figures="none")
    assert "sampling the true density" in notebook.getvalue()
    could_fork = parallel.forks()
    with progress.shown():
        assert parallel.forks() == could_fork
        assert dict(parallel.each(abs, [-1, -2], 2)) == {-1: 1, -2: 2}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_sees_progress_and_ctrl_c_stops_cleanly(tmp_path):
    ours, theirs = os.openpty()
    long = "laplace --method gd --learning-rate 0.01 --max-iter 20000 --frames 900 --style slides"
    command = [sys.executable, "-m", "prmlfig", *long.split()]
    process = subprocess.Popen(command, cwd=tmp_path, stderr=theirs, start_new_session=True)
    seen = b""
    while b" s \xc2\xb7 " not in seen and select.select([ours], [], [], 60)[0]:
        seen += os.read(ours, 4096)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60) == 130
    while select.select([ours], [], [], 0)[0]:
        seen += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert seen.startswith(b"\r") and b"Traceback" not in seen and not list(tmp_path.iterdir())
