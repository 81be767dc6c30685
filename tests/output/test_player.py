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

import prmlfig

WIDTHS = {"log_density": "-x^2/(2*s^2)", "vary": {"key": "constants.s", "values": [0.5, 1, 2], "figure": "density"}}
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
