"""A bad setting of a fit is named, with advice that can be followed."""

import pytest

import prmlfig

DATA = {"t": [0, 1, 2, 3], "y": [1.0, 2.5, 2.0, 0.5], "z": [0, 2, 4, 6]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"at": ["abc"]}, "predict.at: row 1, column 't': 'abc' is not a number"),
        ({"at": {"t": [1, None]}, "missing": "drop"}, "predict.at: row 2, .* fill it in, or remove the row"),
        ({"variables": {"l": {"start": 1, "support": [0, 0.5]}}}, "variables.l: starts at 1, outside its support"),
        ({"variables": {"l": {"start": 0}}}, "variables.l: is positive"),
        ({"variables": {"l": {"support": [-2, 0]}}}, "variables.l: is positive"),
        ({"predict": {"x": ["t", "t"]}}, "predict.x: names 't' twice"),
        ({"predict": {"mean": "y"}}, "predict.mean: cannot depend on y itself"),
        ({"predict": {"mean": "c*t + d*z"}}, "predict.mean: these rows do not determine d: .* repeats the others"),
    ],
)
def test_the_message_names_the_cause_and_the_place(settings, message):
    with pytest.raises(prmlfig.InputError, match=message):
        prmlfig.kernel(data=DATA, **settings)
