import numpy as np
import pytest
from pytest import approx

import prmlfig
from prmlfig.config.schema import LaplaceConfig
from prmlfig.errors import InputError
from prmlfig.laplace.model import build_model

GROUPS = {
    "g": ["b", "a", "b", "c", "a", "b"],
    "k": [10, 2, 2, 10, 1.5, 2],
    "x": [0, 1, 2, 3, 4, 5],
    "y": [1, 3, 2, 7, 6, 4],
}


def fit(formula, data=GROUPS, **settings):
    return prmlfig.laplace(log_density=formula, data=data, **{"figures": "none"} | settings)


def test_indices_are_least_squares_with_dummy_columns():
    run = fit("sum(normal_lpdf(y, a[g] + s[k]*x, 1)) + sum(normal_lpdf(s, 0, 1))")
    assert run.variables == ["a[b]", "a[a]", "a[c]", "s[1.5]", "s[2]", "s[10]"]
    g, k, x, y = map(np.array, GROUPS.values())
    design = np.hstack([g[:, None] == ["b", "a", "c"], (k[:, None] == [1.5, 2, 10]) * x[:, None]])
    precision = design.T @ design + np.diag([0, 0, 0, 1, 1, 1])
    assert (run.precision, run.mode) == (approx(precision), approx(np.linalg.solve(precision, design.T @ y)))


@pytest.mark.parametrize("seed", range(3))
def test_derivatives_through_indices_match_the_model_written_out(seed):
    template = "log(sum(exp({a}*x/9 - {s})))  - sum(({a}*{s} - y + m)^2)"
    written = {
        "a": "(" + " + ".join(f'a{i}*(g == "{level}")' for i, level in enumerate("bac")) + ")",
        "s": "(" + " + ".join(f"s{i}*(k == {level})" for i, level in enumerate([1.5, 2, 10])) + ")",
    }
    log = {"transform": "log"}
    indexed, plain = (
        build_model(
            LaplaceConfig(log_density=template.format(**parts), data=GROUPS, variables=variables)
        ).target.function
        for parts, variables in (({"a": "a[g]", "s": "s[k]"}, {"s": log}), (written, {f"s{i}": log for i in range(3)}))
    )
    rng = np.random.default_rng(seed)
    at, axes = rng.normal(size=(2, 7)), rng.normal(size=(7, 7))
    assert indexed.value_and_grad(at)[1] == approx(plain.value_and_grad(at)[1])
    assert indexed.hessian(at[0]) == approx(plain.hessian(at[0]))
    assert indexed.hessian(at[0], axes) == approx(axes.T @ plain.hessian(at[0]) @ axes)


def test_an_index_costs_rows_plus_levels():
    def cost(levels):
        data = {"g": np.arange(20_000) % levels, "y": np.arange(20_000)}
        return build_model(LaplaceConfig(log_density="sum(cauchy_lpdf(y, a[g], 1))", data=data)).target.cost

    assert cost(100) < cost(2) + 200


def test_one_variable_indexed_by_two_columns_and_one_for_each_row():
    data = {"home": ["A", "B"], "away": ["C", "A"], "lead": [2, 1]}
    run = fit('sum(normal_lpdf(lead, t[home] - t[away], 1)) + normal_lpdf(t["C"], 0, 1) - sum((e[row] - lead)^2)', data)
    assert dict(zip(run.variables, run.mode)) == approx(
        {"e[1]": 2, "e[2]": 1, "t[A]": 2, "t[B]": 3, "t[C]": 0}, abs=1e-9
    )


def test_mean_and_sd_are_of_the_rows_in_use():
    run = fit("-(m - mean(2*y))^2 - (s - sd(y))^2 - (mean - 1)^2", where="x > 1")
    assert run.mode == approx([9.5, 1, np.std([2, 7, 6, 4], ddof=1)])


def test_a_level_may_override_its_variables_settings_and_both_are_stored(tmp_path):
    variables = {"a": {"transform": "log", "label": r"$\rho$"}, "a[c]": {"start": 9}}
    run = fit("sum(poisson_lpmf(y, a[g]))", variables=variables)
    assert (np.exp(run.mode), run.trace[0, 2]) == (approx([8 / 3, 5, 8]), np.log(9))
    assert run.computed.model.labels["a[c]"] == r"${\rho}_{\mathrm{c}}$"
    assert prmlfig.laplace(run.save(tmp_path)[-1]).result == run.result


@pytest.mark.parametrize(
    ("formula", "settings", "message"),
    [
        (
            "sum(binomial_lpmf(k, 20, p))",
            {},
            "row 5, column 'k': binomial_lpmf.* needs k to be a whole number.*got 1.5",
        ),
        ("sum(binomial_logit_lpmf(y, 6, p))", {}, "row 4, column 'y'.* needs k <= n; got 7 and 6"),
        ("sum(lognormal_lpdf(x, m, 1))", {}, "row 1, column 'x'.*positive"),
        ("sum(bernoulli_lpmf(y, p))", {}, "row 2, column 'y'.*0 or 1"),
        ("sum(normal_lpdf(y, m, -2))", {}, "sigma to be positive"),
        ("sum(normal_lpdf(y, m, 1) + normal_lpdf(m, 0, 2))", {}, "is a prior"),
        ("sum(normal_lpdf(y, a[g], 1) + normal_lpdf(a[g], 0, 2))", {}, "is a prior"),
        ("sum(normal_lpdf(y, a[g], 1) + normal_lpdf(a, 0, 2))", {}, "is a prior"),
        ("sum(normal_lpdf(y, a[g], 1)) - a^2", {}, "needs an index"),
        ('sum(normal_lpdf(y, a[g], 1)) - a["z"]^2', {}, "no level 'z'; its levels are: b, a, c"),
        ("sum(normal_lpdf(y, a[group], 1))", {}, "'group' is none"),
        ("-a[g]^2", {}, "inside sum"),
        ("sum(normal_lpdf(y, m*g, 1))", {}, "row 1, column 'g': 'b' is not a number. Use text as an index"),
        ("sum(normal_lpdf(y, mean(m), 1))", {}, "takes columns"),
        ("sum(normal_lpdf(y, u, 1))", {"define": {"u": "v + m", "v": "2*u"}}, "itself: u → v → u"),
        ("sum(normal_lpdf(y, m, 1))", {"define": {"d": "2*n"}}, "define.d: 'n' is not a variable"),
        ("sum(y*d0)", {"define": {f"d{i}": f"d{i + 1} + d{i + 1}*d{i + 1}" for i in range(18)}}, "limit"),
        ("sum(normal_lpdf(y, m, 1))", {"predict": {"formula": "m*z", "x": "x"}}, "predict.formula: 'z' is not"),
        ("sum(normal_lpdf(y, m, 1))", {"figures": "predictive"}, "needs `predict`"),
    ],
)
def test_a_model_that_cannot_be_meant_is_refused(formula, settings, message):
    with pytest.raises(InputError, match=message):
        fit(formula, **settings)


def test_truncation_and_zero_inflation_are_not_misplaced_priors():
    assert fit("sum(normal_lpdf(y, m, 1) - normal_lccdf(0, m, 1))").status == "ok"
    assert (
        fit("sum(log(0.3*(x == 0) + 0.7*exp(poisson_lpmf(x, r))) - log(1 - 0*exp(poisson_lpmf(0, r))))").status == "ok"
    )


def test_two_spellings_of_a_level_are_refused_but_short_codes_are_not():
    with pytest.raises(InputError, match=r"row 3, column 'g': 'Clay' and 'clay'"):
        fit("-sum((y - a[g])^2)", {"g": ["clay", "sand", "Clay"], "y": [1, 2, 3]})
    assert len(fit("-sum((y - a[g])^2)", {"g": ["AA", "Aa", "aa"], "y": [1, 2, 3]}).variables) == 3
