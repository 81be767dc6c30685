import json

import pytest
import yaml

import prmlfig
from prmlfig.config import examples
from prmlfig.errors import InputError


def test_variables_come_in_natural_order_and_may_have_any_name():
    run = prmlfig.laplace(log_density="-x10^2 - x2^2 - E^2 - I^2 - lambda^2 - β^2", figures="none")
    assert run.variables == ["E", "I", "lambda", "x2", "x10", "β"]


@pytest.mark.parametrize(
    ("function", "settings", "message"),
    [
        (prmlfig.laplace, {"log_density": "-sigam^2", "variables": {"sigma": {}}}, "did you mean 'sigma'"),
        (prmlfig.laplace, {"log_density": "-(m - x)^2", "data": {"x": [1]}}, "inside sum"),
        (prmlfig.laplace, {"log_density": "-a^2 - b^2 - c^2", "figures": ["animation"]}, "cannot show 3"),
        (prmlfig.laplace, {"log_density": "+".join(f"x{i}" for i in range(101))}, "limit"),
        (prmlfig.laplace, {"title": r"$\frac{1$"}, "cannot typeset"),
        (prmlfig.laplace, {"title": "안녕"}, "no bundled font"),
        (prmlfig.laplace, {"style": {"cmap": "virdis"}}, "colour map"),
        (prmlfig.laplace, {"style": {"size": [50, 50], "dpi": 600}}, "limit"),
        (prmlfig.laplace, {"grid": 1001}, "limit"),
        (prmlfig.laplace, {"start": [1, 2, 3]}, "x0, x1"),
        (prmlfig.kernel, {"basis": "polynomial", "sigma": 1}, "has no sigma"),
        (prmlfig.kernel, {"xprime": 3}, "outside the range"),
        (prmlfig.kernel, {"grid": 5000, "n": 5000}, "limit"),
        (prmlfig.kernel, {"basis": {"formula": "log(x)"}}, "undefined at x = -1"),
        (prmlfig.kernel, {"kernel": "x*y"}, "unknown name 'y'"),
    ],
)
def test_settings_that_cannot_work_are_refused(function, settings, message):
    with pytest.raises(InputError, match=message):
        function(**settings)


def test_the_json_schema_accepts_every_example_and_rejects_a_slip(cli):
    import jsonschema

    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").stdout))
    for path in examples.examples().values():
        validator.validate(yaml.safe_load(path.read_text("utf-8")))
    assert not validator.is_valid({"kind": "laplace", "density": "x", "optimizer": {"methd": "gd"}})
    assert not validator.is_valid({"kind": "kernel", "density": "x"})
