import json
import os
import signal
import subprocess
import sys
import time

import pytest

from prmlfig.build import Builder
from prmlfig.config import examples

MEAN = "kind: laplace\nlog_density: -sum((m - x)^2)\ndata: x.csv\nfigures: none\n"


@pytest.fixture
def configs(tmp_path):
    (folder := tmp_path / "configs").mkdir()
    (folder / "mean.yaml").write_text(MEAN)
    (folder / "x.csv").write_text("x\n1\n3\n")
    (folder / "sum.yml").write_text("kind: kernel\nfigures: none\n")
    return folder


def rebuilt(folder, code=None):
    builder = Builder(folder.parent / "figures", jobs=1)
    builder.code = code or builder.code
    return [
        config.stem for config, error, _ in builder.build(builder.stale(sorted(folder.glob("*.y*ml")))) if not error
    ]


def test_just_what_is_stale_is_rebuilt(configs):
    result = configs.parent / "figures/mean/result.json"
    assert (rebuilt(configs), rebuilt(configs)) == (["mean", "sum"], [])
    (configs / "x.csv").write_text("x\n1\n5\n")
    assert rebuilt(configs) == ["mean"]
    assert json.loads(result.read_text())["mode"] == pytest.approx([3])
    (configs / "sum.yml").write_text("kind: kernel\nfigures: none\ngrid: 5\n")
    assert rebuilt(configs) == ["sum"]
    result.write_text("{")
    assert rebuilt(configs) == ["mean"]
    result.unlink()
    assert rebuilt(configs) == ["mean"]
    assert rebuilt(configs, code="another version") == ["mean", "sum"]


def test_with_nothing_to_do_nothing_heavy_is_imported(cli, configs):
    assert "2 built" in cli("build").stdout
    done = cli("build", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "2 up to date" in done.stdout
    assert "prmlfig.build" in done.stderr
    assert not any(name in done.stderr for name in ("matplotlib", "scipy", "numpy"))
    assert "2 built" in cli("build", "--force").stdout


def test_one_bad_config_does_not_stop_the_rest(cli, configs):
    (configs / "bad.yaml").write_text("kind: kernel\ngird: 3\n")
    (configs / "hopeless.yaml").write_text("kind: laplace\nlog_density: x\nfigures: none\n")
    done = cli("build", code=1)
    assert "bad.yaml:2" in done.stderr
    assert "no_maximum" in done.stderr
    assert "2 built, 0 up to date, 2 failed" in done.stdout
    assert "0 built, 2 up to date, 2 failed" in cli("build", code=1).stdout


def test_two_configs_with_one_folder_are_refused(cli, configs):
    (configs / "Mean.yml").write_text(MEAN)
    assert "both write" in cli("build", code=2).stderr
    assert not (configs.parent / "figures").exists()


def started(folder, *arguments):
    command = [sys.executable, "-m", "prmlfig", "build", *arguments]
    return subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_watch_rebuilds_on_save(configs):
    result = configs.parent / "figures/mean/result.json"
    with started(configs.parent, "--watch") as process:
        try:
            wait_for(result.exists)
            (configs / "x.csv").write_text("x\n7\n")
            wait_for(lambda: json.loads(result.read_text())["mode"] == pytest.approx([7]))
        finally:
            process.kill()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_build_leaves_no_worker_and_nothing_half_done(configs, how):
    (configs / "long.yaml").write_text("kind: kernel\nfigures: sweep\nanimation: {frames: 3000}\n")
    out = configs.parent / "figures"
    with started(configs.parent, "--jobs", "2") as process:
        wait_for((out / "sum/result.json").exists)
        (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
        printed, _ = process.communicate(timeout=20)  # returns once every worker has let go of the pipe
    assert process.returncode != 0
    assert "Traceback" not in printed
    assert not (out / "long").exists()
    assert Builder(out, 1).stale([configs / "long.yaml"])


def test_examples_build_by_their_paths(cli, tmp_path):
    """.ci/run builds them all."""
    names = ["parameterisation", "prml-3.1", "prml-10.1"]
    assert "3 built" in cli("build", *map(examples.examples().get, names), "--set", "animation.frames=4").stdout
    for name in names:
        files = json.loads((tmp_path / "figures" / name / "result.json").read_text("utf-8"))["files"]
        assert files
        assert all((tmp_path / "figures" / name / file).stat().st_size > 5000 for file in files)
