import random

import mpmath
import numpy as np
import pytest
from matplotlib.mathtext import MathTextParser
from scipy import special, stats

from prmlfig.formula.functions import FUNCTIONS
from prmlfig.formula.graph import node, substitute
from prmlfig.formula.latex import to_latex
from prmlfig.formula.lower import PI
from prmlfig.formula.parse import parse
from prmlfig.formula.program import Program


def program(text, variables="xy", **columns):
    return Program(substitute(parse(text).tree, PI), list(variables), columns)


def value(text, x=0.7, y=1.3):
    return program(text)(np.array([[x, y]]))[0]


NUMPY = ["exp", "log", "log1p", "sqrt", "abs", "sin", "cos", "tan", "tanh", "sinh", "cosh"]
REFERENCES = {
    **{name: (f"{name}(x)", getattr(np, name)(0.7)) for name in NUMPY},
    **{f"a{name}": (f"a{name}(x)", getattr(np, f"arc{name}")(0.7)) for name in ("sin", "cos", "tan")},
    "hypot": ("hypot(x, y)", np.hypot(0.7, 1.3)),
    "rbf": ("rbf(x, y)", np.exp(-0.49 / 3.38)),
    "matern12": ("matern12(x, y)", np.exp(-0.7 / 1.3)),
    "matern32": ("matern32(x, y)", (1 + (r := 3**0.5 * 0.7 / 1.3)) * np.exp(-r)),
    "matern52": ("matern52(x, y)", (1 + (r := 5**0.5 * 0.7 / 1.3) + r * r / 3) * np.exp(-r)),
    "periodic": ("periodic(x, y, 3*y)", np.exp(-2 * np.sin(np.pi * 0.7 / 3.9) ** 2 / 1.69)),
    "rational_quadratic": ("rational_quadratic(x, y, y)", (1 + 0.49 / 2.6 / 1.69) ** -1.3),
    "min": ("min(x^2, y)", 0.49),
    "max": ("max(x, y^2)", 1.69),
    "sigmoid": ("sigmoid(x)", special.expit(0.7)),
    "lgamma": ("lgamma(x)", special.gammaln(0.7)),
    "erf": ("erf(x)", special.erf(0.7)),
    "lbeta": ("lbeta(x, y)", special.betaln(0.7, 1.3)),
    "logaddexp": ("logaddexp(x, y)", np.logaddexp(0.7, 1.3)),
    "normal_cdf": ("normal_cdf(x, 2, y)", stats.norm.cdf(0.7, 2, 1.3)),
    "normal_lpdf": ("normal_lpdf(x | 2, y)", stats.norm.logpdf(0.7, 2, 1.3)),
    "student_t_lpdf": ("student_t_lpdf(x, 3*y, 2, y)", stats.t.logpdf(0.7, 3.9, 2, 1.3)),
    "gamma_lpdf": ("gamma_lpdf(x, 2*y, y)", stats.gamma.logpdf(0.7, 2.6, scale=1 / 1.3)),
    "beta_lpdf": ("beta_lpdf(x, y, 4)", stats.beta.logpdf(0.7, 1.3, 4)),
    "binomial_lpmf": ("binomial_lpmf(3, 8, x)", stats.binom.logpmf(3, 8, 0.7)),
    "cauchy_lpdf": ("cauchy_lpdf(x, 2, y)", stats.cauchy.logpdf(0.7, 2, 1.3)),
    "double_exponential_lpdf": ("double_exponential_lpdf(x, 2, y)", stats.laplace.logpdf(0.7, 2, 1.3)),
    "lognormal_lpdf": ("lognormal_lpdf(x, 2, y)", stats.lognorm.logpdf(0.7, 1.3, scale=np.exp(2))),
    "lognormal_lccdf": ("lognormal_lccdf(x, 2, y)", stats.lognorm.logsf(0.7, 1.3, scale=np.exp(2))),
    "exponential_lpdf": ("exponential_lpdf(x, y)", stats.expon.logpdf(0.7, scale=1 / 1.3)),
    "exponential_lccdf": ("exponential_lccdf(x, y)", stats.expon.logsf(0.7, scale=1 / 1.3)),
    "inv_gamma_lpdf": ("inv_gamma_lpdf(x, 2*y, y)", stats.invgamma.logpdf(0.7, 2.6, scale=1.3)),
    "weibull_lpdf": ("weibull_lpdf(x, 2*y, y)", stats.weibull_min.logpdf(0.7, 2.6, scale=1.3)),
    "weibull_lccdf": ("weibull_lccdf(x, 2*y, y)", stats.weibull_min.logsf(0.7, 2.6, scale=1.3)),
    "normal_lccdf": ("normal_lccdf(x, 2, y)", stats.norm.logsf(0.7, 2, 1.3)),
    "uniform_lpdf": ("uniform_lpdf(1, x, y)", stats.uniform.logpdf(1, 0.7, 0.6)),
    "bernoulli_lpmf": ("bernoulli_lpmf(0, x)", stats.bernoulli.logpmf(0, 0.7)),
    "bernoulli_logit_lpmf": ("bernoulli_logit_lpmf(0, x)", stats.bernoulli.logpmf(0, special.expit(0.7))),
    "binomial_logit_lpmf": ("binomial_logit_lpmf(3, 8, x)", stats.binom.logpmf(3, 8, special.expit(0.7))),
    "neg_binomial_2_lpmf": ("neg_binomial_2_lpmf(3, x, y)", stats.nbinom.logpmf(3, 1.3, 1.3 / 2)),
    "poisson_lpmf": ("poisson_lpmf(3, y)", stats.poisson.logpmf(3, 1.3)),
}


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name not in ("sum", "mean", "sd")])
def test_every_function_matches_scipy_and_its_own_differences(name):
    text, expected = REFERENCES[name]
    function, at, h = program(text), np.array([0.7, 1.3]), 1e-6 * np.eye(2)
    assert function(at[None])[0] == pytest.approx(expected, rel=1e-12)
    assert function.value_and_grad(at[None])[1][0] == pytest.approx(
        (function(at + h) - function(at - h)) / 2e-6, abs=1e-7
    )
    assert function.hessian(at) == pytest.approx(
        (function.value_and_grad(at + h)[1] - function.value_and_grad(at - h)[1]) / 2e-6, abs=1e-6
    )


@pytest.mark.parametrize(
    ("text", "x", "exact"),
    [
        ("log(sigmoid(x))", -800, lambda x: -mpmath.log1p(mpmath.exp(-x))),
        ("log(1 - sigmoid(x))", 800, lambda x: -mpmath.log1p(mpmath.exp(x))),
        (
            "log(exp(-x^2/2) + exp(-(x - 1)^2/2))",
            60,
            lambda x: mpmath.log(mpmath.npdf(x) + mpmath.npdf(x, 1)) + mpmath.log(2 * mpmath.pi) / 2,
        ),
        (
            "log(normal_cdf(x + 1, 0, 1) - normal_cdf(x, 0, 1))",
            45,
            lambda x: mpmath.log(mpmath.ncdf(-x) - mpmath.ncdf(-x - 1)),
        ),
        ("log(1 - exp(-x))", 1e-12, lambda x: mpmath.log(-mpmath.expm1(-x))),
        ("log(1 - exp(-x))", 3, lambda x: mpmath.log(-mpmath.expm1(-x))),
        ("log(exp(x) - 1)", 900, lambda x: mpmath.log(mpmath.expm1(x))),
        ("lgamma(x + 3) - lgamma(x)", 1e12, lambda x: mpmath.log(x * (x + 1) * (x + 2))),
        ("log(x^3000*(1 - x)^7000)", 0.4, lambda x: 3000 * mpmath.log(x) + 7000 * mpmath.log(1 - x)),
        ("log((x - 1)*(x - 2))", -1, lambda x: mpmath.log((x - 1) * (x - 2))),
    ],
)
def test_stable_where_the_plain_formula_is_not(text, x, exact):
    function, at = program(text, "x"), np.array([float(x)])
    with mpmath.workdps(60):
        expected = [float(mpmath.diff(exact, mpmath.mpf(x), n)) for n in range(3)]
    found = [function(at[None])[0], function.value_and_grad(at[None])[1][0, 0], function.hessian(at)[0, 0]]
    assert found[0] == pytest.approx(expected[0], rel=1e-10)
    assert found[1:] == pytest.approx(expected[1:], rel=1e-6, abs=1e-15)


def test_derivatives_through_a_sum_inside_a_function():
    """ln Σ exp(xc + y c²) has the mean and the covariance of (c, c²) under its softmax."""
    c, at = np.array([-1.0, 0.5, 2.0]), np.array([0.3, -0.2])
    tree = substitute(parse("log(sum(exp(x*c + y*c^2)))").tree, {"c": node("column", name="c")})
    function, features = Program(tree, "xy", {"c": c}), np.column_stack([c, c * c])
    weights = special.softmax(features @ at)
    assert function.value_and_grad(at[None])[1][0] == pytest.approx(weights @ features)
    assert function.hessian(at) == pytest.approx(np.cov(features.T, aweights=weights, bias=True))


def grown(rng, depth):
    """A random formula, and the same as a function for mpmath."""
    if depth == 0:
        number = rng.choice([0.5, 2, 3])
        return rng.choice(
            [("x", lambda x, y: x), ("y", lambda x, y: y), (str(number), lambda x, y: mpmath.mpf(number))]
        )
    (a, f), (b, g) = grown(rng, depth - 1), grown(rng, rng.randrange(depth))
    return rng.choice(
        [
            (f"({a} + {b})", lambda x, y: f(x, y) + g(x, y)),
            (f"({a} - {b})", lambda x, y: f(x, y) - g(x, y)),
            (f"({a} * {b})", lambda x, y: f(x, y) * g(x, y)),
            (f"({a} / (1 + ({b})^2))", lambda x, y: f(x, y) / (1 + g(x, y) ** 2)),
            (f"log(exp({a}) + sigmoid({b}))", lambda x, y: mpmath.log(mpmath.exp(f(x, y)) + mpmath.sigmoid(g(x, y)))),
            (f"log(2 + tanh({a}))", lambda x, y: mpmath.log(2 + mpmath.tanh(f(x, y)))),
            (f"sin({a})", lambda x, y: mpmath.sin(f(x, y))),
        ]
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_formulas_have_the_right_derivatives_and_can_be_typeset(seed):
    text, exact = grown(random.Random(seed), 3)
    function, at = program(text), np.array([0.4, -0.9])
    with mpmath.workdps(30):
        expected = [
            float(mpmath.diff(exact, at.tolist(), order)) for order in [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
        ]
    found = [*function(at[None]), *function.value_and_grad(at[None])[1][0], *function.hessian(at)[np.triu_indices(2)]]
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-10)
    assert MathTextParser("path").parse(f"${to_latex(parse(text).tree)}$").width > 0


@pytest.mark.parametrize(
    "text",
    [
        "exponential_lpdf(-x, 1)",
        "weibull_lpdf(-x, 1, 1)",
        "weibull_lccdf(1, -x, 1)",
        "uniform_lpdf(y, 0, 1)",
        "cauchy_lpdf(0, 0, -x)",
        "bernoulli_lpmf(1, y)",
    ],
)
def test_a_variable_outside_a_distributions_domain_has_no_density(text):
    assert not np.isfinite(value(text))
