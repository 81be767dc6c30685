import pytest

import prmlfig
from prmlfig.formula.parse import parse
from prmlfig.laplace.hierarchy import latent_advice

ROWS = "sum(normal_lpdf(y, a + u[g], sigma))"
STANDARD = "sum(normal_lpdf(u, 0, 1))"


def flag(text, **definitions):
    parsed = {name: parse(body) for name, body in definitions.items()}
    return latent_advice(parse(text), parsed, ["k"], ["x", "y", "g", "h"]).partition("--latent ")[2]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (f"{ROWS} + sum(normal_lpdf(u, m, s))", "u"),
        (f"{ROWS} + sum(student_t_lpdf(u, 4, 0, exp(t)))", "u"),
        (f"{ROWS} - sum(u^2)/(2*s^2) - 8*log(s)", "u"),
        (f"{ROWS} - sum(((u - m)/s)^2/2 + log(s))", "u"),
        ("sum(poisson_lpmf(y, rate[row]*x)) + sum(gamma_lpdf(rate, a, b))", "rate"),
        (f"sum(bernoulli_logit_lpmf(y, b[h] + s*u[g])) + {STANDARD} + sum(normal_lpdf(b, 0, 5))", "u"),
        ("sum(normal_lpdf(y, x*u[g]/sqrt(t), 1)) - sum(u^2)/2", "u"),
        ("sum(normal_lpdf(y, u[g], 1) + (g > 1)*normal_lpdf(u[g], u[h], s))", "u"),
        ("sum(normal_lpdf(y, u[g] + v[h], 1)) + sum(normal_lpdf(u, 0, s)) + sum(normal_lpdf(v, 0, t))", "u,v"),
        (ROWS, ""),
        (f"{ROWS} + sum(normal_lpdf(u, 0, k))", ""),
        (f"{ROWS} + sum(normal_lpdf(u, m, 5))", ""),
        (f"sum(normal_lpdf(y - u[g], 0, s)) + {STANDARD}", ""),
        (f"-sum(((y - u[g])/s)^2/2 + log(s)) + {STANDARD}", ""),
        (f"sum(normal_lpdf(y, u[g]*x/(c + x), s)) + {STANDARD}", ""),
        (f"sum(poisson_lpmf(y, a*exp(u[g]))) + {STANDARD}", ""),
        ("sum(normal_lpdf(y, a*u[g], s))", ""),
    ],
)
def test_only_levels_whose_spread_is_a_variable_are_named(text, names):
    assert flag(text) == names


def test_definitions_are_read_through():
    text = f"sum(normal_lpdf(y, slope*x, 1)) + {STANDARD} + sum(normal_lpdf(v, 0, 1))"
    assert flag(text, slope="b + s*mixed", mixed="r*u[g] + sqrt(1 - r^2)*v[g]") == "u,v"
    assert flag(f"{ROWS} + {STANDARD}", unused="s*u[g]") == ""
    assert flag(f"{ROWS} + p", p="q + 1", q="p*p") == ""


def test_a_poor_fit_gives_the_flag():
    assert "--latent z" in prmlfig.laplace("schools", figures="none").report()


@pytest.mark.parametrize(
    ("levels", "error"), [(4, prmlfig.NoApproximation), (99, prmlfig.InputError), (300, prmlfig.InputError)]
)
def test_a_refusal_gives_the_flag(levels, error):
    """f is zero everywhere, which is the quickest to refuse."""
    with pytest.raises(error, match=r"--latent u$"):
        prmlfig.laplace(
            log_density="sum(normal_lpdf(y, u[g], 1)) + sum(normal_lpdf(u, 0, s)) + log(m < 0) + log(m > 0)",
            data={"g": list(range(levels)), "y": [level % 3 / 10 for level in range(levels)]},
        )
