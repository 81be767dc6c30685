"""Seeded models that nobody would write end in a result or in our own error."""

import json
import random

import pytest

import prmlfig

DATA = {"x": [0.5, -1, 2, 0, 3, 1.5], "k": [0, 1, 4, 2, 0, 7], "g": ["u", "v", "w", "u", "v", "u"]}
LEAVES = [
    "a",
    "b",
    "a",
    "x",
    "k",
    "d",
    "z[g]",
    'z["u"]',
    "0",
    "1",
    "2.5",
    "1e300",
    "mean(x)",
    "sd(k)",
    '(g == "u")',
    "z",
    "g",
]
FORMS = ["({} + {})", "({} - {})", "{}*{}", "{}/{}", "({})^2", "exp({})", "log({})", "({} > {})", "sum({})", "mean({})"]
FORMS += ["normal_lpdf({}, {}, {})", "poisson_lpmf(k, {})", "weibull_lccdf({}, 2, {})", "rbf({}, {})", "max({}, {})"]


def generated(rng, depth, leaves=LEAVES):
    if not depth or rng.random() < 0.15:
        return rng.choice(leaves)
    form = rng.choice(FORMS)
    return form.format(*(generated(rng, depth - 1, leaves) for _ in range(form.count("{}"))))


def run_generated(seed):
    rng = random.Random(seed)
    try:
        if seed % 4:
            formula = f"-a^2 - b^2 - sum(z^2) + sum(normal_lpdf(x, z[g], 1)) - sum(({generated(rng, 2)})^2)"
            run = prmlfig.laplace(log_density=formula, data=DATA, define={"d": generated(rng, 1)}, figures="none")
        else:
            formula = f"rbf(x - x', l)*{generated(rng, 2, ['a', 'l', '1', '2.5', '0', 'x'])}"
            run = prmlfig.kernel(kernel=formula, data=DATA, figures="none")
    except prmlfig.PrmlfigError as error:
        return str(error)
    return run.report() + json.dumps(run.result, allow_nan=False)


@pytest.mark.parametrize("seed", range(24))
def test_a_generated_model_ends_in_words(seed):
    assert "nan" not in run_generated(seed).split()
