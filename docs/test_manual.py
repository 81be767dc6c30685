"""The manual runs, and lists what the code has."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from prmlfig import limits
from prmlfig.config.figures import FIGURES
from prmlfig.config.schema import json_schema
from prmlfig.formula.functions import FUNCTIONS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])
BLOCK = re.compile(r"^```(\w+) ?(.*)\n((?s:.*?))^```$", re.MULTILINE)


def text_of(name):
    return (DOCS / name).read_text("utf-8")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.stem not in ("gallery", "speed") and BLOCK.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_a_page_runs_from_top_to_bottom(page, tmp_path):
    """A block with a name is a file, and a text block is part of what the commands before it print."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    printed, script = "", ""
    for language, name, body in BLOCK.findall(page.read_text("utf-8")):
        if name:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(body, "utf-8")
        elif language == "python":
            script += body
        elif language == "text":
            assert body.strip("\n") in printed
        elif not body.startswith("make"):
            printed = run("bash", "-ec", body)
    if script:
        run(sys.executable, "-c", script)
    if configs := list(tmp_path.glob("*.yaml")) * (page.stem == "configs"):
        run("prmlfig", "build", *configs)
    assert list(tmp_path.glob("figures/*/result.json"))


def test_the_gallery_is_small_and_comes_from_its_commands(tmp_path):
    runpy.run_path(str(DOCS / "make_gallery.py"))["make_gallery"](tmp_path)

    def thumbnail(path):
        """Blurred, so that another machine's fonts do not count; of an animation, the middle frame."""
        with Image.open(path) as image:
            image.seek(getattr(image, "n_frames", 1) // 2)
            return np.array(image.convert("RGB").reduce(16), dtype=int)

    assert sorted(os.listdir(tmp_path)) == sorted(os.listdir(DOCS / "gallery"))
    for path in tmp_path.iterdir():
        gaps = np.abs(thumbnail(path) - thumbnail(DOCS / "gallery" / path.name))
        assert np.quantile(gaps, 0.995) < 16, f"{path.name} is out of date; run `make gallery`"
    assert {path.stem.rpartition("-")[2] for path in tmp_path.iterdir()} == set().union(*FIGURES.values())
    assert sum(path.stat().st_size for path in (DOCS / "gallery").iterdir()) < 6_000_000


def test_the_reference_lists_every_key_function_and_limit():
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text_of("configs.md")))))
    keys = {key for section in json_schema()["$defs"].values() for key in section["properties"]}
    assert (keys | set().union(*FIGURES.values())) - named == set()
    signatures = [
        f"`{name}({parameters})`" for name, (parameters, _) in FUNCTIONS.items() if name not in ("sum", "mean", "sd")
    ]
    assert [signature for signature in signatures if signature not in text_of("formulas.md")] == []
    stated = set(re.findall(r"\d+(?:,\d{3})*", text_of("limits.md")))
    assert [name for name, value in vars(limits).items() if name.isupper() and f"{value:,}" not in stated] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r'(?:\]\(|src=")([^#)"]*)#?([^)"]*)', page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]
