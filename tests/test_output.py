"""The files, decoded."""

import csv
import json
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
import zlib
from pathlib import Path

import numpy as np
import pytest
from helpers import frames_of, words
from PIL import Image
from pytest import approx

import prmlfig
from prmlfig.output.frames import FrameRenderer

TINY = {"dpi": 30}


def test_the_gif_is_true_to_its_frames_and_what_is_static_stands_still(tmp_path):
    run = prmlfig.laplace(method="gd", figures="animation", frames=14)
    run.save(tmp_path)
    frames, durations = frames_of(tmp_path / "animation.gif")
    assert (len(frames), frames[0].shape, durations[-1]) == (14, (800, 800, 3), 1500)
    assert (tmp_path / "animation.gif").stat().st_size < 14 * 30_000
    page = run.draw("animation")
    renderer = FrameRenderer(page)
    with page.figure.styled():
        exact = np.array([renderer.frame(index)[..., None].view(np.uint8)[..., :3] for index in range(14)])
    errors = np.abs(exact.astype(int) - frames)
    assert errors.mean() < 0.5
    assert np.quantile(errors, 0.999) < 16
    is_static = (exact == exact[0]).all(axis=(0, 3))
    assert all((frame == frames[0])[is_static].all() for frame in frames)
    assert frames[5][0, 0].tolist() == [255, 255, 255]
    page.scene.show(0)
    assert "step 0 of 160 | no Gaussian yet" in words(page.figure)


def test_a_short_search_plays_slowly(tmp_path):
    _, durations = frames_of(prmlfig.laplace(style=TINY).animation().save(tmp_path / "a.gif"))
    assert durations == [700, 700, 700, 700, 1500]


@pytest.mark.parametrize("format", ["gif", "webp", "apng"])
@pytest.mark.parametrize("loop", [True, False])
def test_fps_hold_and_loop(tmp_path, format, loop):
    animation = {"format": format, "fps": 5, "hold": 2, "loop": loop, "frames": 4}
    path, _ = prmlfig.kernel(basis="gaussian", figures="sweep", style=TINY, animation=animation).save(tmp_path)
    assert frames_of(path)[1] == [200, 200, 200, 2000]
    with Image.open(path) as image:
        assert (image.info.get("loop") == 0) == loop


def test_numbered_frames_equal_the_lossless_formats(tmp_path):
    for format in ("frames", "webp", "apng"):
        prmlfig.kernel(basis="sigmoid", n=3, figures="buildup", style=TINY, animation={"format": format}).save(tmp_path)
    numbered = [np.array(Image.open(tmp_path / f"buildup-00{index}.png")) for index in range(3)]
    assert np.array_equal(frames_of(tmp_path / "buildup.webp")[0], numbered)
    assert np.array_equal(frames_of(tmp_path / "buildup.apng")[0], numbered)


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffmpeg")
def test_mp4(tmp_path):
    animation = {"format": "mp4", "fps": 5, "hold": 1, "frames": 6}
    path, _ = prmlfig.kernel(basis="gaussian", figures="sweep", style={"dpi": 33}, animation=animation).save(tmp_path)
    probe = subprocess.check_output(
        ["ffprobe", "-v", "error", "-show_entries", "format=duration", "-of", "csv=p=0", path]
    )
    assert float(probe) == approx(2)


def test_mp4_without_ffmpeg_is_a_clear_error(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(prmlfig.InputError, match="needs ffmpeg"):
        prmlfig.laplace(animation={"format": "mp4"})


def streams(pdf):
    for packed in re.findall(rb"stream\n(x.*?)\nendstream", pdf, re.DOTALL):
        yield zlib.decompress(packed)


def test_a_pdf_has_searchable_text_and_an_svg_escapes_markup():
    settings = {
        "figures": "approximation",
        "formats": "pdf,svg",
        "style": "paper",
        "title": "<b>ラプラス</b> --> & $q$",
    }
    files = prmlfig.laplace(**settings).files()
    assert b"/FontFile2" in files["approximation.pdf"]
    assert b"/Type3" not in files["approximation.pdf"]
    svg = files["approximation.svg"].decode()
    assert "<!-- &lt;b&gt;ラプラス&lt;/b&gt; - -&gt; &amp; $q$ -->" in svg
    assert re.search(rb"<%04X>" % ord("ラ"), b"".join(streams(files["approximation.pdf"])), re.IGNORECASE)
    tags = {element.tag.rpartition("}")[2] for element in ElementTree.fromstring(files["approximation.svg"]).iter()}
    assert "image" in tags
    assert "b" not in tags
    assert prmlfig.laplace(**settings).files() == files


def test_curves_as_csv():
    run = prmlfig.kernel(basis={"type": "gaussian", "label": "=1+1"}, figures="kernel", formats="csv")
    rows = list(csv.DictReader(run.files()["kernel.csv"].decode().splitlines()))
    assert {row["curve"] for row in rows} == {"gaussian 1 k at 0"}
    assert [float(row["y"]) for row in rows] == approx(run.kernels[0].slices[0])


@pytest.mark.parametrize(
    ("function", "config"),
    [(prmlfig.laplace, "bioassay"), (prmlfig.laplace, "proportion"), (prmlfig.kernel, "own-basis")],
)
def test_result_json_is_strict_and_makes_the_same_files_again(tmp_path, function, config):
    paths = function(config, style=TINY, frames=3).save(tmp_path)
    result = json.loads(paths[-1].read_text("utf-8"), parse_constant=pytest.fail)
    assert result["files"] == [path.name for path in paths[:-1]]
    assert result["version"] == prmlfig.__version__
    assert function(paths[-1]).files() == {path.name: path.read_bytes() for path in paths}


def holds(whole, part):
    """Whether `whole` has all of `part`, and at most some keys more."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return len(whole) == len(part) and all(map(holds, whole, part)) if isinstance(part, list) else whole == part


@pytest.mark.parametrize(("kind", "key"), [("laplace", "log_z_laplace"), ("kernel", "x")])
def test_a_result_stored_in_format_1_opens_whole(kind, key):
    path = Path(__file__).parent / "cases" / f"format-1-{kind}.json"
    stored, again = json.loads(path.read_text("utf-8")), getattr(prmlfig, kind)(path).result
    assert holds(again["config"], stored["config"])
    assert again[key] == approx(stored[key])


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
        "150",
    ]
    arguments += ["--set", "style.dpi=24", "--out"]
    cli(*arguments, tmp_path / "one", "--jobs", 1)
    cli(*arguments, tmp_path / "forked", "--jobs", 3, cwd=elsewhere)
    spawning = "import multiprocessing as m; m.set_start_method('spawn'); from prmlfig.__main__ import main; main()"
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


def test_the_api_leaves_matplotlib_and_its_arguments_alone():
    import matplotlib

    before, variables = dict(dict.items(matplotlib.rcParams)), {"z": {"start": "1"}}
    run = prmlfig.laplace(density="exp(-z^2)", variables=variables, style={"preset": "dark", "language": "ja", **TINY})
    assert isinstance(run.figure("density"), matplotlib.figure.Figure)
    assert 'src="data:image/png;base64,iVBOR' in run._repr_html_()
    assert 'src="data:image/gif;base64,R0lGOD' in run.animation()._repr_html_()
    assert dict(dict.items(matplotlib.rcParams)) == before
    assert variables == {"z": {"start": "1"}}
