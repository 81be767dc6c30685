import contextlib
import json
import random

import pytest

import prmlfig
from prmlfig.config import examples
from prmlfig.config.flags import assignment, settings_from
from prmlfig.config.load import load
from prmlfig.config.schema import KINDS, validate
from prmlfig.errors import InputError

CLEAN = """kind: laplace
title: ラプラス近似
density: exp(-x^2)
variables:
  x: {start: -0.5}
optimizer: {method: gd, learning_rate: 0.001}
"""


def read(tmp_path, content):
    path = tmp_path / "talk.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    settings = load(path)
    with settings.locating():
        return validate(KINDS[settings.tree["kind"]], settings.tree)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp932"),
        CLEAN.replace("0.001", "1e-3").replace("-0.5", "-.5").replace("gd", "GD"),
        CLEAN.replace("-0.5", "−０．５"),
        CLEAN.replace("-0.5", "-1/2"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("  x", "\u3000x").replace("title: ", "title：").replace("kind: ", "kind:\u3000"),
    ],
)
def test_configs_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, CLEAN)


BOMB = "kind: kernel\na: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n" for old, new in zip("abcdefgh", "bcdefghi")
)


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        (CLEAN.replace("method", "methd"), ["talk.yaml:6", "optimizer.methd", "did you mean 'method'"]),
        (CLEAN.replace("gd", "newtn"), ["talk.yaml:6", "'newtn'", "did you mean 'newton'", "plain-newton"]),
        (CLEAN.replace("-0.5", "soon"), ["talk.yaml:5", "variables.x.start", "'soon'"]),
        (CLEAN + "title: again\n", ["talk.yaml:7", "twice", "talk.yaml:2"]),
        (CLEAN + "log_density: x\n", ["talk.yaml:7", "not both"]),
        (CLEAN + "grid: 1e9\n", ["talk.yaml:7", "grid", "limit"]),
        (CLEAN.replace("近似", " $5"), ["talk.yaml:2", "title", "\\$"]),
        (CLEAN.replace("  x", "\tx"), ["talk.yaml:5", "tabs"]),
        (
            "kind: kernel\nbasis:\n  - {type: sigmoid}\n  - {type: polynomial, sigma: 1}\n",
            ["talk.yaml:4", "basis.1.sigma"],
        ),
        ("kind: !!python/object/apply:os.getcwd []\n", ["talk.yaml:1", "tags"]),
        ("kind: kernel\nbasis: &a [*a]\n", ["limit"]),
        (BOMB, ["limit"]),
        ("#" * 1_000_001, ["limit"]),
        ("", ["empty"]),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, list) else "",
)
def test_errors_name_the_place_and_the_cause(tmp_path, content, parts):
    with pytest.raises(InputError) as error:
        read(tmp_path, content)
    assert [part for part in parts if part not in str(error.value)] == []


def test_flags_override_the_config_which_overrides_the_defaults():
    sets = [assignment("style.language=ja"), assignment("variables.x0.range=[0, 2]"), assignment("title=a: b")]
    config = validate(
        KINDS["laplace"], settings_from("laplace", {"config": "laplace-gd", "learning_rate": "0.1"}, sets).tree
    )
    assert (config.optimizer.method, config.optimizer.learning_rate, config.optimizer.max_iter) == ("gd", 0.1, 1000)
    assert (config.style.language, config.title) == ("ja", "a: b")
    assert (config.variables["x0"].range, config.variables["x0"].start) == ((0, 2), -1)


def test_a_formula_of_ones_own_inherits_nothing():
    config = validate(KINDS["laplace"], settings_from("laplace", {"log_density": "-x0^2"}, []).tree)
    assert (config.variables, config.grid, config.density) == ({}, None, None)


def test_mangled_configs_give_a_result_or_our_own_error(tmp_path):
    rng, finished = random.Random(0), 0
    scraps = [*"[]{}:,-&*'\"\n #", "null", "1e999", "nan", "-1", "0", "{}", "[]", "x", "all", "inf"]
    texts = [
        examples.standalone(examples.find(name)) for name in ("proportion-logit", "prml-4.14", "prml-3.11", "own-basis")
    ]
    for _ in range(300):
        text = "\n".join(line for line in rng.choice(texts).splitlines() if not line.startswith("#"))
        at = rng.randrange(len(text))
        (path := tmp_path / "mangled.yaml").write_text(
            text[:at] + rng.choice(scraps) + text[at + rng.randrange(4) :], "utf-8"
        )
        with contextlib.suppress(prmlfig.PrmlfigError):
            finished += bool(
                (prmlfig.kernel if "kind: kernel" in text else prmlfig.laplace)(path, figures="none").files()
            )
    assert 10 < finished < 290


def test_a_result_of_the_first_release_keeps_its_slice(tmp_path):
    config = {"kind": "kernel", "range": [-1.0, 1.0], "basis": [], "kernel": [{"formula": "1 + x*x'"}]}
    (tmp_path / "result.json").write_text(json.dumps({"format": 1, "version": "0.1.0", "config": config}))
    (kernel,) = prmlfig.kernel(tmp_path / "result.json").result["kernels"]
    assert kernel["xprime"] == 0 and set(kernel["values"]) == {1}


def replayed(tmp_path, result):
    (path := tmp_path / "result.json").write_text(json.dumps(result | {"format": 1, "version": "0.2.0"}))
    return prmlfig.laplace(path, figures="none")


def test_a_stored_constant_that_fixed_no_level_still_fixes_none(tmp_path):
    config = {"kind": "laplace", "data": {"y": [1, 2], "g": [1, 2]}, "log_density": "sum(normal_lpdf(y, b[g], 1))"}
    config["constants"] = {"b[1]": 0}
    assert replayed(tmp_path, {"config": config}).variables == ["b[1]", "b[2]"]
    assert replayed(tmp_path, prmlfig.laplace(**config, figures="none").result).variables == ["b[2]"]


def test_a_stored_series_keeps_the_variables_that_each_model_had(tmp_path):
    values = ["-m^2", "-m^2 - s"]
    config = {"kind": "laplace", "log_density": values[0], "vary": {"key": "log_density", "values": values}}
    config["variables"] = {"s": {"transform": "logit"}}
    series = [{"value": value, "variables": ["m", "s"]} for value in values]
    assert [run.variables for run in replayed(tmp_path, {"config": config, "series": series}).runs] == [["m", "s"]] * 2
