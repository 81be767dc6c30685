import csv
import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree
import zlib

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
