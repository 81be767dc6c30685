import os
import pickle
import subprocess
import sys
import threading

import pytest

import prmlfig
from prmlfig import parallel

SMALL = {"style": {"dpi": 20}, "frames": 3}


def python(tmp_path, code):
    (tmp_path / "script.py").write_text(code)
    done = subprocess.run([sys.executable, "-Werror", "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_workers_fork_whatever_the_default_start_method_and_again_after_a_pool(tmp_path):
    code = """
import multiprocessing
from prmlfig import parallel
multiprocessing.get_start_method()
print(parallel.forks(), sorted(parallel.each(lambda x: x * x, [2, 3], 2)), parallel.forks())
"""
    assert python(tmp_path, code) == "True [(2, 4), (3, 9)] True\n"


def test_a_live_thread_stops_forking():
    done = threading.Event()
    (thread := threading.Thread(target=done.wait)).start()
    try:
        assert not parallel.forks()
    finally:
        done.set()
        thread.join()


def test_spawned_workers_neither_read_the_data_again_nor_run_the_script_again(tmp_path):
    code = """
import pathlib, threading, prmlfig
from prmlfig.output import render
print("started")
render.WORTH_SPAWNING = 0
data = pathlib.Path("rows.csv")
data.write_text("y\\n1\\n2\\n4\\n")
run = prmlfig.laplace(log_density="-sum((y - m)^2)", data=data, figures=["density", "energy"], style={"dpi": 20})
alone = run.files()
data.write_text("y\\n100\\n")
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(run.files(jobs=2) == alone)
"""
    assert python(tmp_path, code) == "started\nTrue\n"


@pytest.mark.parametrize(
    ("function", "config"),
    [(prmlfig.laplace, "dose-response"), (prmlfig.kernel, "prml-6.9"), (prmlfig.kernel, "prml-3.8")],
)
def test_a_run_is_the_same_once_it_has_been_sent_to_a_worker(function, config):
    run = function(config, **SMALL)
    files = run.files()
    del run.result
    assert pickle.loads(pickle.dumps(run)).files() == files


def test_a_killed_worker_is_a_short_error():
    with pytest.raises(prmlfig.PrmlfigError, match="was killed"):
        list(parallel.each(os._exit, [1, 1], 2))


def test_a_lone_task_goes_to_a_worker_if_there_is_a_chore_to_do_meanwhile():
    done = []
    assert list(parallel.each(abs, [-3], 2, lambda: done.append("chore"))) == [(-3, 3)]
    assert done == ["chore"]
