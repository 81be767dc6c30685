import json
import os
import resource
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from prmlfig.config import examples
from prmlfig.config.schema import json_schema


def test_the_two_articles_commands(cli, tmp_path):
    done = cli("laplace", "--method", "newton")
    assert "3.23316" in done.stdout
    assert done.stderr == ""  # no progress bar in a pipe
    stills = [f"{name}.png" for name in ("function", "density", "energy", "search", "approximation")]
    assert {path.name for path in (tmp_path / "figures/laplace-newton").iterdir()} == {
        *stills,
        "animation.gif",
        "result.json",
    }
    assert cli("kernel", "--basis", "gaussian", "--xprime", "0", "--quiet").stdout == ""
    result = json.loads((tmp_path / "figures/kernel-gaussian/result.json").read_text())
    assert result["files"] == ["basis.png", "kernel.png", "overview.png"]
    assert [(kernel["basis"], kernel["xprime"], len(kernel["values"])) for kernel in result["kernels"]] == [
        ("gaussian", 0, 201)
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["laplace", "--density", "2x"], "--density: density: an operator is missing"),
        (["laplace", "--learning-rate", "nan"], "--learning-rate"),
        (["laplace", "--start", "1,x"], "--start"),
        (["laplace", "--set", "style.langauge=ja"], "did you mean 'language'"),
        (["laplace", "--config", "prml-6.1"], "prmlfig kernel"),
        (["laplace", "--config", "biassay"], "did you mean 'bioassay'"),
        (["kernel", "--basis", "sigmoid", "--sigma", "1"], "--sigma"),
        (["kernel", "--figures", "sweep", "--frames", "3000", "--format", "webp"], "limit"),
        (["build"], "no file or folder configs"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, tmp_path, arguments, message):
    assert message in cli(*arguments, code=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_no_approximation_exits_3_with_the_search(cli, tmp_path):
    assert "kink" in cli("laplace", "--density", "exp(-abs(x))", "--out", ".", code=3).stderr
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["status"], result["files"]) == ("kink", ["search.png"])


def test_a_full_disk_exits_1_and_keeps_the_earlier_files(cli, tmp_path):
    (tmp_path / "kernel.png").write_text("earlier")

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    done = cli("kernel", "--figures", "kernel", "--out", ".", code=1, preexec_fn=fill_disk)
    assert "cannot write kernel.png" in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kernel.png": "earlier"}


def test_a_paper_pdf_prints_no_warnings(cli):
    assert cli("kernel", "--figures", "kernel", "--style", "paper", "--format", "pdf").stderr == ""


def test_a_printed_example_runs_anywhere(cli, tmp_path):
    assert all(name in cli("examples").stdout for name in ["bioassay", "prml-6.5"])
    (tmp_path / "mine.yaml").write_text(cli("examples", "bioassay").stdout)
    assert "7.74882" in cli("laplace", "--config", "mine.yaml", "--figures", "none").stdout
    assert (tmp_path / "figures/mine/result.json").exists()


def test_the_wheel_runs_its_examples_outside_the_checkout(tmp_path):
    root = Path(__file__).parents[1]
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=root, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    code = "import prmlfig, prmlfig.config.examples as e; print(e.FOLDER, len(e.examples()))"
    code += "; print(prmlfig.laplace('bioassay', figures='none').status)"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.split() == [str(tmp_path / "prmlfig/configs"), str(len(examples.examples())), "ok"]


def test_repeated_kernels_and_bases_add_up_and_other_repeats_are_refused(cli, tmp_path):
    columns = ["--basis", "gaussian", "--basis", "fourier", "--phi", "x^i", "--kernel", "x*x'", "--kernel", "1"]
    cli("kernel", *columns, "--figures", "none", "--out", "a")
    assert len(json.loads((tmp_path / "a/result.json").read_text())["kernels"]) == 5
    assert "--sigma: is given more than once" in cli("kernel", "--sigma", "0.1", "--sigma", "0.2", code=2).stderr


def test_a_shorter_sequence_removes_only_its_own_old_frames(cli, tmp_path):
    run = ["kernel", "--basis", "gaussian", "--set", "style.dpi=30", "--out", "a", "--format", "frames", "--figures"]
    cli(*run, "sweep,kernel", "--frames", 6)
    (tmp_path / "a/sweep-006.png").write_text("mine")
    said = cli(*run, "sweep", "--frames", 2).stdout
    left = ["kernel.png", "result.json", "sweep-000.png", "sweep-001.png", "sweep-006.png"]
    assert sorted(path.name for path in (tmp_path / "a").iterdir()) == left
    assert "not described by result.json: kernel.png, sweep-006.png" in said
    assert "Nothing is written as frames" in cli(*run, "kernel").stdout


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(("redirection", "code"), [(">/dev/full", 1), (">&-", 0), ("| true", 0)])
@pytest.mark.parametrize("command", ["examples bioassay", "schema", "kernel --figures none"])
def test_a_full_or_closed_output_is_no_traceback(tmp_path, command, redirection, code):
    done = subprocess.run(
        f"{sys.executable} -m prmlfig {command} {redirection}", shell=True, cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (code, "error: No space left on device\n" if code else "")


def test_examples_are_ascii_and_so_survive_any_console():
    assert [name for name, path in examples.examples().items() if not examples.standalone(path).isascii()] == []


def test_the_json_schema_knows_the_bases():
    schema = jsonschema.Draft202012Validator(json_schema())
    assert [schema.is_valid({"kind": "kernel", "basis": name}) for name in ("gaussian", "gausian")] == [True, False]


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffmpeg")
def test_mp4_is_h264_whose_colours_are_as_tagged(cli, tmp_path):
    flags = ["--figures", "sweep", "--frames", 2, "--set", "style.colors.p=#00c000", "--set", "style.line_width=12"]
    cli("kernel", "--kernel", "rbf(x - x', 0.3)", *flags, "--format", "mp4", "--out", tmp_path)
    tags = subprocess.check_output(["ffprobe", "-v", "0", "-show_streams", tmp_path / "sweep.mp4"], text=True).split()
    assert {"codec_name=h264", "color_space=bt709", "color_primaries=bt709", "color_transfer=bt709"} <= set(tags)
    decode = [
        "ffmpeg",
        "-v",
        "0",
        "-i",
        tmp_path / "sweep.mp4",
        "-frames:v",
        "1",
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-",
    ]
    rgb = np.frombuffer(subprocess.check_output(decode), np.uint8).reshape(-1, 3)
    assert np.median(rgb[(rgb[:, 0] < 40) & (rgb[:, 1] > 130)], axis=0) == pytest.approx([0, 192, 0], abs=6)


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_stops_at_an_old_python_and_leaves_nothing(tmp_path):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(Path(__file__).parents[1] / name, tmp_path)
    done = subprocess.run(["make", "PYTHON=false"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "needs Python 3.15" in done.stderr and not (tmp_path / ".venv").exists()
