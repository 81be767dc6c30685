import html
import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import prmlfig
from prmlfig.api import compute
from prmlfig.config.flags import settings_from

WIDTHS = {"log_density": "-x^2/(2*s^2)", "vary": {"key": "constants.s", "values": [0.5, 1, 2], "figure": "density"}}


def test_overlaid_curves_are_each_values_own():
    lines = prmlfig.laplace(**WIDTHS).figure("series").axes[0].lines
    assert len(lines) == 3
    for line, s in zip(lines, [0.5, 1, 2]):
        assert line.get_ydata() == pytest.approx(stats.norm(0, s).pdf(line.get_xdata()), abs=1e-6)


def test_a_morph_typesets_its_name_and_counts_beside_it():
    page = prmlfig.laplace(**WIDTHS).draw("morph")
    page.figure.canvas.draw()
    name, counter = page.figure.artists[0].get_child().get_children()
    assert (name.get_text(), counter.get_text().split()[:2]) == ("$s$", ["=", "2"])
    assert counter.get_window_extent().x0 == pytest.approx(name.get_window_extent().x1, abs=1)


def test_the_score_fills_what_is_left_of_its_row():
    axes = prmlfig.laplace("prml-3.7", style={"dpi": 20}).figure("series").axes
    assert axes[-1].get_position().x1 == pytest.approx(max(ax.get_position().x1 for ax in axes), abs=0.01)


def test_a_morph_shows_one_value_a_frame_on_axes_that_stand_still():
    page = prmlfig.laplace(**WIDTHS).draw("morph")
    ax, limits = page.figure.axes[0], set()
    for frame, s in enumerate([0.5, 1, 2]):
        page.scene.show(frame)
        (line,) = (line for line in ax.lines if line.get_visible())
        assert max(line.get_ydata()) == pytest.approx(stats.norm(0, s).pdf(0))
        limits.add((ax.get_xlim(), ax.get_ylim()))
    assert len(limits) == 1 and ax.get_ylim()[1] > stats.norm(0, 0.5).pdf(0)


def test_panels_share_their_axes_and_a_value_without_an_approximation_says_so():
    figure = prmlfig.laplace(log_density="-a*x^2 - x^4", vary={"key": "constants.a", "values": [2, 0, 1]}).figure(
        "series"
    )
    first, failed, last, score = figure.axes
    assert (first.get_xlim(), first.get_ylim()) == (last.get_xlim(), last.get_ylim())
    assert "no approximation" in failed.texts[0].get_text()
    assert np.isnan(score.lines[0].get_ydata()).tolist() == [True, False, False]


def test_models_get_their_posterior_probabilities():
    models = [f"normal_lpdf(1.5, m, 1) + normal_lpdf(m, 0, {s})" for s in (1, 3)]
    run = prmlfig.laplace(vary={"key": "log_density", "values": models}, figures="none")
    evidence = stats.norm(0, np.sqrt([2, 10])).pdf(1.5)
    assert [one["probability"] for one in run.result["series"]] == pytest.approx(evidence / evidence.sum())


@pytest.mark.parametrize(
    ("vary", "words"),
    [("basis.n=3,-1", "basis"), ("style.dpi=50,60", "cannot vary"), ("basis.n=" + "3," * 400 + "3", "limit")],
)
def test_bad_values_are_refused_before_anything_is_written(cli, tmp_path, vary, words):
    assert words in cli("kernel", "--vary", vary, code=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_stored_series_runs_again(cli, tmp_path):
    cli("kernel", "--config", "prml-3.8", "--figures", "none", "--out", "a")
    cli("kernel", "--config", "a/result.json", "--out", "b")
    first, second = (json.loads((tmp_path / name / "result.json").read_text())["series"] for name in "ab")
    assert first == second and [one["rows_used"] for one in first] == [1, 2, 4, 25]


def test_a_turning_surface_changes_from_frame_to_frame():
    run = prmlfig.laplace(style={"dpi": 30}, vary={"key": "view.azimuth", "values": [0, 40, 80], "figure": "density"})
    floors = [floor.get_xy() for floor in run.figure("morph").axes[0].patches]
    assert [np.ptp(floor[:, 0]) for floor in floors] == pytest.approx(
        [np.cos(a) + np.sin(a) for a in np.radians([0, 40, 80])]
    )


DRIVER = """<script>
const wait = (ms) => new Promise((done) => setTimeout(done, ms)), $ = (name) => document.querySelector(name);
addEventListener("load", async () => {
  while (!$("canvas")) await wait(20);
  const seen = {}, note = (name) => seen[name] = [$("output").textContent, $("canvas").toDataURL()];
  for (const key of ["ArrowRight", "ArrowRight", "ArrowLeft"]) dispatchEvent(new KeyboardEvent("keydown", { key }));
  note("keys");
  $("input").value = 2, $("input").dispatchEvent(new Event("input"));
  note("slider");
  $("button").click();
  await wait(1000);
  $("button").click();
  await wait(5000);
  note("played");
  seen.overflow = document.documentElement.scrollWidth > innerWidth;
  seen.fetched = performance.getEntriesByType("resource").length;
  document.body.textContent = JSON.stringify(seen);
});
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_player_shows_the_gifs_frames_in_a_browser(tmp_path):
    labels = ["first", "</pre><b>&amp; 広い", "</script>"]
    animation = prmlfig.laplace(**WIDTHS | {"vary": WIDTHS["vary"] | {"labels": labels}}).animation()
    assert len(animation.html.encode()) < 2 * len(animation.gif)
    (tmp_path / "page.html").write_text(animation.html + DRIVER, "utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --window-size=500,700 --virtual-time-budget=30000 --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=90).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(\{.*\})", dom)[1]))
    gif = Image.open(BytesIO(animation.gif))
    for action, frame in {"keys": 1, "slider": 2, "played": 1}.items():
        label, picture = seen[action]
        gif.seek(frame)
        shown = Image.open(BytesIO(b64decode(picture.partition(",")[2])))
        assert label == labels[frame] and np.array_equal(shown.convert("RGB"), gif.convert("RGB"))
    assert not seen["overflow"] and not seen["fetched"]


def test_varying_the_data_starts_from_no_example(tmp_path):
    paths = []
    for seed in (0, 1):
        x = np.linspace(1900, 2000, 20)
        y = np.sin(x / 15) + np.random.default_rng(seed).normal(0, 0.2, 20)
        paths.append(tmp_path / f"{seed}.csv")
        np.savetxt(paths[-1], np.column_stack([x, y]), delimiter=",", header="x,y", comments="")
    flags = {"vary": f"data={paths[0]},{paths[1]}"}
    for run in (prmlfig.kernel(vary={"key": "data", "values": paths}), compute(settings_from("kernel", flags, []))):
        assert run.scores[0].values == [prmlfig.kernel(data=path).numbers[0].log_evidence for path in paths]


def test_nested_models_are_numbered_and_a_hopeless_one_is_marked_on_the_score():
    x = np.linspace(-1, 1, 200)
    terms = ["a", "a + b*x", "a + b*x + c*x^2"]
    priors = ["", " - b^2/200", " - b^2/200 - c^2/200"]
    models = [f"sum(normal_lpdf(y, {mean}, 0.5)) + normal_lpdf(a, 0, 10){more}" for mean, more in zip(terms, priors)]
    run = prmlfig.laplace(data={"x": x, "y": 3 * x}, vary={"key": "log_density", "values": models}, style={"dpi": 30})
    *panels, score = run.figure("series").axes
    assert [ax.get_title() for ax in panels] == ["(1)", "(2)", "(2)", "(3)", "(3)", "(3)"]
    assert "3. sum(" in run.report()
    assert [list(line.get_xdata()) for line in score.lines if line.get_gid() == "below"] == [[0]]
    with pytest.raises(prmlfig.InputError, match="as many variables"):
        run.animation()


def test_panels_above_the_score_keep_their_width():
    run = prmlfig.laplace("prml-3.7", vary={"values": [3, 10, 20], "figure": "predictive"}, style={"dpi": 30})
    widths = [ax.get_position().width for ax in run.figure("series").axes[:-1]]
    assert min(widths) > 0.7 * max(widths)


def test_labels_that_are_set_beside_the_flag_are_kept_and_numbered_if_they_are_long():
    labels = ["The first pilot study", "A later extension", "All of the districts"]
    flags = {"log_density": "n*(x - exp(x))", "vary": "constants.n=2,6,12"}
    run = compute(settings_from("laplace", flags, [(("vary", "labels"), labels), (("style", "dpi"), 20)]))
    *panels, score = run.figure("series").axes
    assert [ax.get_title() for ax in panels] == [f"({i + 1}) {label}" for i, label in enumerate(labels)]
    assert [tick.get_text() for tick in score.get_xticklabels()] == ["(1)", "(2)", "(3)"]


@pytest.mark.parametrize(("widths", "is_shared"), [([0.1, 0.2], True), ([0.02, 0.8], False)])
def test_curves_share_their_heights_unless_some_would_be_flat(widths, is_shared):
    vary = {"key": "basis.sigma", "values": widths, "figure": "basis"}
    first, second = prmlfig.kernel(basis="gaussian", vary=vary, style={"dpi": 20}).figure("series").axes
    assert (first.get_ylim() == second.get_ylim()) == is_shared
