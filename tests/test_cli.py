import json
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from prmlfig.config import examples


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
