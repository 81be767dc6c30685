import json
from pathlib import Path

import pytest
from pytest import approx

import prmlfig

TINY = {"dpi": 30}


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
    path = Path(__file__).parents[1] / "cases" / f"format-1-{kind}.json"
    stored, again = json.loads(path.read_text("utf-8")), getattr(prmlfig, kind)(path).result
    assert holds(again["config"], stored["config"])
    assert again[key] == approx(stored[key])
