import random

import numpy as np
import pytest

from prmlfig.errors import InputError
from prmlfig.formula.graph import substitute
from prmlfig.formula.lower import PI
from prmlfig.formula.parse import parse
from prmlfig.formula.program import Program


def program(text, variables="xy", **columns):
    return Program(substitute(parse(text).tree, PI), list(variables), columns)


def value(text, x=0.7, y=1.3):
    return program(text)(np.array([[x, y]]))[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", -0.49),
        ("2^3^2", 512),
        ("2**-1", 0.5),
        ("1 - 2 - 3", -4),
        ("12/3/2", 2),
        ("1e-3 + -.5", -0.499),
        ("−x × ２", -1.4),
        ("（ｘ＋１）²", 2.89),
        ("x +\n  y", 2),
        ("cos(pi)", -1),
        ("(x < y) + 2*(x ≥ y) + 4*(0 < x <= 0.7) + 8*(x != y) + 16*(x + 1 == y)", 13),
    ],
)
def test_formulas_as_people_type_them(text, expected):
    assert value(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message", "column"),
    [
        ("1 + 2x", "write 2*x", 5),
        ("exp(x", "never closed", 5),
        ("ln(x)", "did you mean 'log'", 0),
        ("x + normal_lpdf(x, 1)", "normal_lpdf(x, mu, sigma)", 4),
        ("np.exp(x)", "bare", 2),
        ("2*kcal.per.g", "write kcal_per_g", 2),
        ("a[g + 1]", "an index is one column", 2),
        ("normal_lpmf(x, 0, 1)", "did you mean 'normal_lpdf'", 0),
        ("9**9**9", "limit", 1),
        ("__import__('os')", "unknown function", 0),
        ("(" * 99 + "x" + ")" * 99, "limit", 40),
    ],
)
def test_errors_point_at_the_place(text, message, column):
    with pytest.raises(InputError) as error:
        parse(text)
    reason, _, caret = str(error.value).splitlines()
    assert message in reason
    assert caret.index("^") - 2 == column


def test_token_soup_gives_a_value_or_our_own_error():
    rng, tokens = (
        random.Random(1),
        [*"xy()()+-*/^,.2 '|", "**", "1e308", "0", "exp(", "log(", "lgamma(", "β", "\\", "\0"],
    )
    outcomes = set()
    for _ in range(3000):
        try:
            tree = parse("".join(rng.choices(tokens, k=rng.randrange(9)))).tree
            outcomes.add(Program(tree, sorted(tree.names))(np.ones((1, len(tree.names)))).shape)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {(1,), "refused"}


@pytest.mark.parametrize(
    "name", ["logistic_lpdf", "neg_binomial_lpmf", "normal_lcdf", "beta_binomial_lpmf", "gamma_lccdf"]
)
def test_an_unknown_distribution_is_not_corrected_to_another(name):
    with pytest.raises(InputError) as error:
        parse(f"{name}(x, 1, 2)")
    assert "did you mean" not in str(error.value)
