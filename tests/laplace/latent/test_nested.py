"""f̃ against closed forms, and its gradient against differences of its values."""

import numpy as np
import pytest
from scipy import stats

from prmlfig.config.schema import LaplaceConfig
from prmlfig.laplace.model import build_model

RNG = np.random.default_rng(0)
GROUP, OTHER = np.arange(24) % 4, np.arange(24) // 8
DATA = {
    "y": RNG.normal(size=24).tolist(),
    "k": RNG.poisson(2, 24).tolist(),
    "x": RNG.normal(size=24).tolist(),
    "g": (1 + GROUP).tolist(),
    "before": (1 + np.maximum(GROUP - 1, 0)).tolist(),
    "h": ["ABC"[level] for level in OTHER],
}
COUNTS, SPREAD = "sum(poisson_lpmf(k, exp(a + u[g])))", "sum(normal_lpdf(u, 0, s))"
MODELS = {
    "normal": (f"sum(normal_lpdf(y, a + u[g], 1)) + {SPREAD}", {}),
    "centred": (f"{COUNTS} + {SPREAD}", {}),
    "non-centred": ("sum(poisson_lpmf(k, exp(a + s*u[g]))) + sum(normal_lpdf(u, 0, 1))", {}),
    "log": (
        "sum(poisson_lpmf(k, u[g]*exp(x/3))) + sum(gamma_lpdf(u, a, s))",
        {"variables": {"u": {"transform": "log"}}},
    ),
    "logit": (
        "sum(binomial_lpmf(k, 9, u[g])) + sum(beta_lpdf(u, a, s))",
        {"variables": {"u": {"transform": "logit"}}},
    ),
    "chain": (f"{COUNTS} + sum(normal_lpdf(u[g], a*u[before]/2, s))", {}),
    "chain of counts": (f"sum(poisson_lpmf(k, exp(u[g] - a*u[before]/2))) + {SPREAD}", {}),
    "picked": ('sum(poisson_lpmf(k, exp(u[h]))) + normal_lpdf(u["A"], a, s) + normal_lpdf(u["B"], u["A"], s)', {}),
    "picked on rows": (f'sum(poisson_lpmf(k, exp(u[h] + a*x*u["A"]))) + {SPREAD}', {}),
    "fixed": (f"{COUNTS} + {SPREAD}", {"constants": {"u[1]": 0}}),
    "fixed in a chain": (f"{COUNTS} + sum(normal_lpdf(u[g], u[before], s))", {"constants": {"u[1]": 0.3}}),
    "crossed": (
        f"sum(poisson_lpmf(k, exp(u[g] + v[h]*x))) + {SPREAD} + sum(normal_lpdf(v, 0, a))",
        {"latent": ["u", "v"]},
    ),
}
POINTS = np.array([[0.6, 0.8], [1.2, 0.3], [0.2, 2.0]])


def nested(formula, settings):
    model = build_model(LaplaceConfig(**{"log_density": formula, "data": DATA, "latent": ["u"]} | settings))
    assert model.names == ["a", "s"]
    return model.latent.nested


@pytest.mark.parametrize("name", MODELS)
def test_the_gradient_is_that_of_the_values(name):
    function = nested(*MODELS[name])
    values, gradients, _ = function.value_and_grad(POINTS)
    differences = [(function(POINTS + step) - function(POINTS - step)) / 2e-4 for step in 1e-4 * np.eye(2)]
    assert values == pytest.approx([function(point[None])[0] for point in POINTS])
    assert gradients == pytest.approx(np.transpose(differences), rel=1e-5, abs=1e-4)


@pytest.mark.parametrize("fixed", [{}, {"u[1]": 0.4}])
def test_normal_levels_are_integrated_exactly(fixed):
    function = nested(MODELS["normal"][0], {"constants": fixed})
    design, known = np.eye(4)[GROUP, len(fixed) :], list(fixed.values())
    for (a, s), value in zip(POINTS, function(POINTS)):
        rows = stats.multivariate_normal(a + (GROUP == 0) * sum(known), np.eye(24) + s**2 * design @ design.T)
        assert value == pytest.approx(rows.logpdf(DATA["y"]))  # a fixed level is left out of the sum over u


def test_a_level_that_a_row_takes_twice_is_counted_twice():
    function = nested("sum(normal_lpdf(y, u[g] + a*u[before], 1)) + " + SPREAD, {})
    for (a, s), value in zip(POINTS, function(POINTS)):
        design = np.eye(4)[GROUP] + a * np.eye(4)[np.maximum(GROUP - 1, 0)]
        rows = stats.multivariate_normal(cov=np.eye(24) + s**2 * design @ design.T)
        assert value == pytest.approx(rows.logpdf(DATA["y"]))
