import subprocess
import sys

import pytest

import prmlfig


def test_panels_stand_in_exactly_the_same_places_every_time():
    run = prmlfig.laplace(log_density="-x^2 - y^2 - z^2 - x^4/9")
    figures = [run.figure("pairs") for _ in range(5)]  # kept, so that the solver's variables get new addresses
    assert len({tuple(ax.get_position().bounds for ax in figure.axes) for figure in figures}) == 1


def test_the_same_bytes_whatever_the_folder_its_matplotlibrc_or_the_workers(cli, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "matplotlibrc").write_text(
        "font.size: 30\nsavefig.dpi: 20\nlines.antialiased: False\ntext.usetex: True\n"
    )
    arguments = [
        "laplace",
        "--method",
        "gd",
        "--learning-rate",
        "0.3",
        "--figures",
        "search,animation",
        "--frames",
        "48",
    ]
    arguments += ["--set", "style.dpi=24", "--out"]
    cli(*arguments, tmp_path / "one", "--jobs", 1)
    cli(*arguments, tmp_path / "forked", "--jobs", 3, cwd=elsewhere)
    spawning = "from prmlfig import parallel, __main__; from prmlfig.output import render; render.WORTH_SPAWNING = 0"
    spawning += "; parallel.forks = lambda: False; __main__.main()"
    done = subprocess.run(
        [sys.executable, "-c", spawning, *arguments, tmp_path / "spawned", "--jobs", "2"], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    one, forked, spawned = (
        {p.name: p.read_bytes() for p in (tmp_path / name).iterdir()} for name in ("one", "forked", "spawned")
    )
    assert len(one) == 3
    assert one == forked == spawned


def test_an_input_is_never_overwritten(tmp_path):
    (data := tmp_path / "density.csv").write_text("x\n1\n2\n")
    run = prmlfig.laplace(log_density="-sum((m - x)^2)", data=data, figures="density", formats="csv")
    with pytest.raises(prmlfig.InputError, match="overwritten"):
        run.save(tmp_path)
    assert data.read_text() == "x\n1\n2\n"
