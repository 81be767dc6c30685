import numpy as np
import pytest

import prmlfig
from prmlfig.formula.graph import node, substitute
from prmlfig.formula.lower import internal
from prmlfig.formula.program import Program

RNG = np.random.default_rng(0)
COLUMNS = {
    "k": 1.0 * RNG.poisson(3, 600),
    "g": 1.0 * RNG.integers(2, size=600),
    "x": RNG.normal(size=600),
    "y": RNG.normal(5, 2, 600),
}


@pytest.mark.parametrize(
    ("formula", "rows"),
    [
        ("sum(normal_lpdf(y, a + b*x - 2*c*x^2, exp(c)))", 4),
        ("-sum((y - a - b*x)^2/(2*c^2)) - sum((x - c)^2) + sum(a*k + 1)", 3),
        ("-sum((y - a*sum(x)/600 - b*(x - sum(x)/600))^2)/sum(c + 0*x)", 3),
        ("sum(lgamma(k + a) - lgamma(a) + k*log(b) + c*g)", 24),
        ("sum(log(sigmoid(a*x + b*y + c*k + a*b*g + 1)))", 600),
        ("-sum((y - a*x^2 - b*(2*x^2 + 1) - c)^2)", 600),
    ],
)
def test_condensed_rows_give_the_same_values_and_derivatives(formula, rows):
    tree = internal(formula)
    columns = {name: COLUMNS[name] for name in tree.names & COLUMNS.keys()}
    tree = substitute(tree, {name: node("column", name=name) for name in columns})
    plain, short = (Program(tree, "abc", columns, is_summed=flag) for flag in (False, True))
    points = np.random.default_rng(1).uniform(0.2, 2, (5, 3))
    values, gradients, _ = plain.value_and_grad(points)
    assert (short.rows == rows or short.rows < rows < 600) and short(points) == pytest.approx(values, rel=1e-11)
    assert short.value_and_grad(points)[1] == pytest.approx(gradients, rel=1e-9)
    assert short.hessian(points[0]) == pytest.approx(plain.hessian(points[0]), rel=1e-9, abs=1e-8)


def test_a_perfect_fit_still_has_no_maximum():
    x = np.arange(300.0)
    with pytest.raises(prmlfig.NoApproximation):
        prmlfig.laplace(
            log_density="sum(normal_lpdf(y, a*x, s))", data={"x": x, "y": 2 * x}, variables={"s": {"transform": "log"}}
        )


def test_an_undefined_row_keeps_its_own_number():
    k = np.ones(400)
    k[250] = -1
    with pytest.raises(prmlfig.PrmlfigError, match="251"):
        prmlfig.laplace(log_density="sum(log(k*exp(a)) - a^2)", data={"k": k})
