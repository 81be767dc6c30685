import html
import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

import prmlfig
from prmlfig.output.plain_text import plain_text

LONG = "a label that is much too long for one line of a narrow frame, " * 2
LABELS = ["first", "</pre><b>&amp; 広い", "</script>", LONG.strip(), r"$\sigma^2$", *"fghijk"]
SIZES = [(1100, 500), (300, 600), (500, 220)]
# Inside each frame: use the player, and tell the page around it what was seen.
DRIVER = """<script>
const wait = (ms) => new Promise((done) => setTimeout(done, ms)), $ = (name) => document.querySelector(name);
const press = (key) => dispatchEvent(new KeyboardEvent("keydown", { key }));
const drag = (to) => ($("input").value = to, $("input").dispatchEvent(new Event("input")));
addEventListener("load", async () => {
  while (!$("canvas")) await wait(20);
  const seen = {}, note = (name) => seen[name] = [$("output").textContent, +$("input").value, $("canvas").toDataURL()];
  ["ArrowRight", "ArrowRight", "ArrowLeft"].forEach(press);
  note("keys");
  drag(4), note("slider");
  press(" "), await wait(1500), $("button").click(), await wait(5000);
  note("played");
  drag(10);
  const context = $("canvas").getContext("2d"), draw = context.drawImage.bind(context);
  seen.painted = 0;
  context.drawImage = (...given) => (seen.painted++, draw(...given));
  drag(9), note("back");
  context.drawImage = draw;
  drag(3);
  $("input").value = 7, dispatchEvent(new Event("pageshow"));
  note("restored");
  const boxes = ["canvas", "button", "input", "output"].map((name) => $(name).getBoundingClientRect());
  seen.fits = boxes.every((box) => box.height > 15 && box.right <= innerWidth + 0.5 && box.bottom <= innerHeight + 0.5)
    && $("output").scrollHeight <= $("output").clientHeight && $("output").scrollWidth <= $("output").clientWidth;
  seen.spare = innerHeight - $("nav").getBoundingClientRect().bottom;
  seen.fetched = performance.getEntriesByType("resource").length;
  seen.title = document.title;
  parent.results.push(seen);
  if (parent.results.length == parent.length) parent.document.body.textContent = JSON.stringify(parent.results);
});
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_player_fits_its_frame_and_shows_the_gifs_frames_in_a_browser(tmp_path):
    vary = {"key": "constants.s", "values": np.linspace(0.5, 2, 11).tolist(), "labels": LABELS, "figure": "function"}
    run = prmlfig.laplace(log_density="-x^2/(2*s^2)", vary=vary, animation={"fps": 1}, style={"dpi": 70})
    animation = run.animation()
    assert len(animation.html.encode()) < 2 * len(animation.gif)
    player = html.escape(animation.html + DRIVER)
    frames = [f'<iframe width="{width}" height="{height}" srcdoc="{player}"></iframe>' for width, height in SIZES]
    notebook = replace(animation, html=animation.html + DRIVER)._repr_html_().replace('sandbox="allow-scripts"', "")
    page = (
        f'<meta charset="utf-8"><script>results = []</script>{"".join(frames)}<div style="width:320px">{notebook}</div>'
    )
    (tmp_path / "page.html").write_text(page, "utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --virtual-time-budget=30000 --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=90).stdout
    results = json.loads(html.unescape(re.search(r"<body>(\[.*\])", dom)[1]))
    assert [(seen["fits"], seen["fetched"]) for seen in results] == [(True, 0)] * 4
    assert min(seen["spare"] for seen in results) == pytest.approx(0, abs=1)
    gif, seen = Image.open(BytesIO(animation.gif)), results[0]
    for action, frame in {"keys": 1, "slider": 4, "played": 5, "back": 9, "restored": 3}.items():
        label, slider, picture = seen[action]
        gif.seek(frame)
        shown = Image.open(BytesIO(b64decode(picture.partition(",")[2])))
        assert (label, slider) == (LABELS[frame].replace(r"$\sigma^2$", "σ²"), frame)
        assert np.array_equal(shown.convert("RGB"), gif.convert("RGB"))
    assert seen["painted"] <= 4 and seen["title"] not in ("", "morph")


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        (r"$\ln \lambda = -2.4$", "ln λ = -2.4"),
        (r"$\sigma^2 = \frac{1}{n+1}$ and $x_{10}$", "σ² = 1/(n+1) and x₁₀"),
        (r"$\hat{\mu}_\mathrm{ML}$", "μ̂_ML"),
        (r"$\sqrt{2\pi}\,10^{-3}$", "√2π 10⁻³"),
        (r"costs \$5, a_b", "costs $5, a_b"),
    ],
)
def test_labels_are_plain_text(typed, shown):
    assert plain_text(typed) == shown
