import numpy as np
import pytest
from helpers import table_rows
from scipy import integrate, stats

import prmlfig
from prmlfig.config.schema import LaplaceConfig
from prmlfig.data.binding import Binder
from prmlfig.formula.distributions import DISTRIBUTIONS
from prmlfig.formula.graph import add
from prmlfig.formula.parse import parse
from prmlfig.formula.program import Program
from prmlfig.laplace.model import build_model
from prmlfig.laplace.priors import SCIPY, split

DATA = {"y": [0.3, 0.5, -0.2, 0.9], "g": [1, 1, 2, 3], "x": [1, 2, 3, 4], "last": [0, 1, 2, 3], "k": [0, 0, 0, 0]}
HALF = np.log(0.5)
POSITIVE = {"support": [0, "inf"]}


def mass(formula, key="log_density", **settings):
    return build_model(LaplaceConfig(**{key: formula, "data": DATA} | settings)).prior_mass


def rows(centre="m", sd="1"):
    return f"sum(normal_lpdf(y, {centre}, {sd})) + "


@pytest.mark.parametrize(
    ("formula", "settings", "expected"),
    [
        (rows() + "normal_lpdf(m, 0, 1)", {}, 0),
        (rows("0", "s") + "cauchy_lpdf(s, 0, 5)", {}, HALF),
        (rows("0", "s") + "cauchy_lpdf(s, 0, 5)", {"variables": {"s": {"transform": "log"}}}, HALF),
        (rows("0", "s") + "normal_lpdf(s, c, 2)", {"constants": {"c": 1}}, stats.norm.logsf(0, 1, 2)),
        (rows("0", "s") + "normal_lpdf(s, -40, 1)", {}, stats.norm.logsf(40)),
        (rows("0", "s") + "uniform_lpdf(s, -1, 3)", {}, np.log(0.75)),
        (rows("0", "2*s") + "uniform_lpdf(s, 0, 3)", {}, 0),
        (rows("0", "sqrt(v)") + "inv_gamma_lpdf(v, 2, 3)", {}, 0),
        (rows() + "normal_lpdf(m, mean(x), 1)", {"variables": {"m": POSITIVE}}, stats.norm.logcdf(2.5)),
        (rows() + "prior", {"define": {"prior": "normal_lpdf(t, 0, 1)", "t": "m"}, "variables": {"m": POSITIVE}}, HALF),
        ("binomial_lpmf(3, 5, p) + exponential_lpdf(p, 2) + 0*sum(y)", {}, np.log(1 - np.exp(-2))),
        ("sum(uniform_lpdf(x, 0, t)) + normal_lpdf(t, 0, 9)", {}, HALF),  # the data do not narrow t
        (rows("0", "s[g]") + "sum(cauchy_lpdf(s, 0, 1))", {}, 3 * HALF),
        (rows("0", "s[g]") + "sum(cauchy_lpdf(s, 0, 1))", {"constants": {"s[2]": 1}}, 2 * HALF),
        (rows("u[g]") + "sum(normal_lpdf(u, 0, 1))", {"variables": {"u[2]": POSITIVE}}, HALF),
        (rows("u[g]") + "sum(normal_lpdf(u, 0, s)) + cauchy_lpdf(s, 0, 1)", {}, HALF),
        (rows("u[g]") + "sum(normal_lpdf(u, 0, s)) + gamma_lpdf(s, 2, 1)", {"variables": {"u": POSITIVE}}, 3 * HALF),
        (rows("u[g] + v[g]") + "sum(normal_lpdf(u, 0, 1) + normal_lpdf(v, u, 1))", {"constants": {"u[1]": 0}}, 0),
        (rows("u[g]") + "normal_lpdf(u[1], 0, 1) + normal_lpdf(u[2], u[1], 1) + normal_lpdf(u[3], u[2], 1)", {}, 0),
        ("sum(normal_lpdf(y, z[x], 1) + normal_lpdf(z[x], z[last], 1))", {"constants": {"z[0]": 0}}, 0),
        (
            "sum(normal_lpdf(y, 0, s[row]) + normal_lpdf(s[row], x, 2))",
            {},
            stats.norm.logsf(0, DATA["x"], 2).sum(),
        ),
        (rows() + "uniform_lpdf(m, 0, b) + exponential_lpdf(b, 1)", {}, 0),
        ("sum(poisson_lpmf(k, exp(a + b*x))) + cauchy_lpdf(a, 0, 9) + cauchy_lpdf(b, 0, 9)", {}, 0),
        ("sum(bernoulli_lpmf(k, exp(a*x)/(1 + exp(a*x)))) + normal_lpdf(a, 0, 100)", {}, 0),  # it only overflows
    ],
)
def test_a_prior_has_its_mass_where_its_variable_can_be(formula, settings, expected):
    assert mass(formula, **settings).log == pytest.approx(expected, abs=1e-12)


def test_a_density_is_a_product_of_priors_and_likelihood():
    assert mass("exp(sum(normal_lpdf(y, 0, s))) * exp(cauchy_lpdf(s, 0, 1)) / 3", "density").log == HALF


@pytest.mark.parametrize(
    ("formula", "settings", "words"),
    [
        (rows("m", "s") + "normal_lpdf(m, 0, 1)", {}, "s has no prior; add a term such as exponential_lpdf(s, 1)"),
        (rows() + "2*normal_lpdf(m, 0, 1)", {}, "m has no prior"),
        (rows() + "0 - normal_lpdf(m, 0, 9)", {}, "m has no prior"),
        (rows() + "normal_lpdf(0, m, 1)", {}, "m has no prior"),
        (rows() + "normal_lccdf(m, 0, 1)", {}, "m has no prior"),
        (rows("0", "s") + "normal_lpdf(log(s), 0, 1)", {}, "s has no prior"),
        (rows("u[g]") + "0", {}, "sum(normal_lpdf(u, 0, 10))"),
        (rows("u[g]") + "normal_lpdf(u[1], 0, 1)", {}, "u[2], u[3] have no prior"),
        (rows() + "normal_lpdf(m, 0, 1) + normal_lpdf(m, 0, 1)", {}, "m has more than one"),
        (rows("u[g]") + "sum(normal_lpdf(u, 0, 1)) + normal_lpdf(u[2], 0, 1)", {}, "u[2] has more than one"),
        (rows("u[g]") + "sum(normal_lpdf(u, 0, s) + gamma_lpdf(s, 2, 1))", {}, "s has more than one"),
        (rows() + "normal_lpdf(m, b, 1) + normal_lpdf(b, m, 1)", {}, "in a circle"),
        (rows("0", "s") + "normal_lpdf(s, m, 1) + normal_lpdf(m, 0, 1)", {}, "s's prior on [0, inf] depends"),
        (rows("0", "sqrt(v)") + "normal_lpdf(v, 10, 1)", {}, "some values of v"),
        (rows("0", "s") + "cauchy_lpdf(s, 0, 1)", {"rows": 0}, "give it `support: [0, inf]`"),
        (rows("0", "2*s") + "cauchy_lpdf(s, 0, 1)", {}, "some values of s"),
        ("sum(poisson_lpmf(k, a + b*x)) + gamma_lpdf(a, 2, 1) + normal_lpdf(b, 0, 1)", {}, "some values of a, b"),
    ],
)
def test_without_one_proper_prior_each_there_is_no_evidence(formula, settings, words):
    found = mass(formula, **settings)
    assert found.log is None and words in found.reason


def test_every_density_is_the_one_that_scipy_takes_its_mass_from():
    assert list(SCIPY) == [name for name in DISTRIBUTIONS if name.endswith("_lpdf")]
    for name, density in SCIPY.items():
        arguments = [0.2, 1.5, 2.5][: DISTRIBUTIONS[name].parameters.count(",")]
        ours = Program(parse(f"{name}(x, {str(arguments)[1:-1]})").tree, ["x"])(np.array([[0.4]]))
        assert ours == pytest.approx(density(*arguments).logpdf(0.4))


def test_ln_f_splits_into_prior_and_likelihood():
    texts = ["normal_lpdf(m, 0, s)", "cauchy_lpdf(s, 0, 1)", "normal_lpdf(1, m, 1)", "2*normal_lpdf(m, 0, 1)"]
    a, b, c, d, whole = (
        Binder({}, {}, None).bind(parse(text)) for text in [*texts, "{0} + ({2} + {1}) + {3}".format(*texts)]
    )
    assert split(whole) == (add(a, b), add(c, d))


@pytest.mark.parametrize("settings", [{}, {"transform": "log"}])
def test_the_evidence_is_that_of_a_half_cauchy(settings):
    formula = rows("0", "s") + "cauchy_lpdf(s, 0, 1)"
    run = prmlfig.laplace(log_density=formula, data=DATA, variables={"s": settings}, figures="none")
    z, _ = integrate.quad(lambda s: stats.norm.pdf(DATA["y"], 0, s).prod() * stats.halfcauchy.pdf(s), 0, np.inf)
    assert run.result["log_evidence"] == run.log_evidence == pytest.approx(np.log(z), abs=1e-5)
    assert run.check.log_z == pytest.approx(np.log(z / 2), abs=1e-5)
    assert ["ln evidence", f"{np.log(z):.5f}"] in table_rows(run.report())
