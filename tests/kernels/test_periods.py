"""On evenly spaced rows: periods and their aliases, and kernels that are filled from a table of lags."""

import numpy as np
import pytest

import prmlfig
from prmlfig.kernels.hyperparameters import _brought_back
from prmlfig.kernels.lags import Lags, Tabulated
from prmlfig.kernels.periods import Aliases
from prmlfig.numerics.bfgs import maximize

MONTHS = np.delete(np.arange(40), [5, 17, 18]) / 12
Y = np.sin(2 * np.pi * MONTHS) + 0.1 * np.random.default_rng(0).standard_normal(len(MONTHS))


def fit(formula, x=1950 + MONTHS, **settings):
    predict = {"mean": 0, "noise": 0.1}
    return prmlfig.kernel(data={"x": x, "y": Y}, kernel={"formula": formula}, predict=predict, **settings)


@pytest.mark.parametrize(
    ("formula", "alias", "longest"),
    [
        ("periodic(x - x', 2, p)", 1 / 23, 1),
        ("cos(2*pi*(x - x')/p) + cos(4*pi*(x - x')/p)/9", 1 / 13, 1),
        ("sin(p*x)*sin(p*x') + cos(p*x)*cos(p*x')", 22 * np.pi, 2 * np.pi),
        ("exp(-sin((x - x')/p^2)^2)", (11 * np.pi) ** -0.5, np.pi**-0.5),
    ],
)
def test_a_search_that_starts_at_an_alias_ends_at_the_longest_period(formula, alias, longest):
    run = fit(formula, x=MONTHS.round(5), variables={"p": {"start": alias}})
    assert run.result["predictive"][0]["fitted"]["p"] == pytest.approx(longest, rel=0.02)


def test_a_short_period_stays_if_the_support_asks_for_it_or_the_rows_are_uneven():
    formula, alias = "periodic(x - x', 2, p)", np.log([1 / 13])
    bounded = fit(formula, variables={"p": {"start": 1 / 13, "support": [0.07, 0.08]}})
    assert bounded.result["predictive"][0]["fitted"]["p"] == pytest.approx(1 / 13, rel=0.01)
    uneven = fit(formula, x=MONTHS + np.random.default_rng(0).uniform(0, 1 / 12, len(MONTHS)))
    assert Aliases(uneven.computed.model.entries[0].evidence).longest(alias) == alias


@pytest.mark.parametrize("formula", ["a^2*rbf(x' - x, 2)*periodic(x - x', 1, 1)", "a*sin(x - x')/(x - x')"])
def test_a_table_of_lags_gives_the_kernel_and_its_gradient(formula):
    evidence = fit(formula, x=MONTHS[::-1]).computed.model.entries[0].evidence
    x, plain = evidence.data.x, evidence.split(np.array([0.3])).covariance
    lags, weights = Lags.of(evidence.prior, x), np.triu(np.outer(Y, Y))
    table = Tabulated(plain.prior, plain.values, lags=lags)
    assert lags.program.rows == 40
    assert np.triu(table.upper_triangle(x)) == pytest.approx(np.triu(plain(x, x)), abs=1e-12)
    assert table.gradient(x, weights) == pytest.approx(plain.gradient(x, weights))


def test_a_length_that_ran_off_to_where_the_evidence_is_level_is_brought_back():
    run = fit("rbf(x - x', l)*cos(2*pi*(x - x')/0.97)")
    evidence, far, box = run.computed.model.entries[0].evidence, np.array([16.0]), np.array([[-9.0], [17.0]])
    best = _brought_back(evidence, maximize(evidence, far, box), np.array([[-2.0], [1.0]]), box)
    assert best.value == pytest.approx(run.result["predictive"][0]["log_evidence"], abs=1e-4)
    assert best.value > evidence.value(far) + 1
