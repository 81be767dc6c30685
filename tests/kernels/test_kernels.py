import mpmath
import numpy as np
import pytest
from pytest import approx

import prmlfig


def kernels(config=None, **settings):
    return prmlfig.kernel(config, figures="none", **settings).kernels


@pytest.mark.parametrize(
    ("config", "polynomial", "gaussian", "sigmoid"),
    [
        (
            None,
            [0.999999523163, 0.333333333333, -0.333333492279],
            [0.0272275673332, 14.1047395887],
            [0.963730568599, 9.50005263088, 10.4995670540],
        ),
        (
            "prml-6.1",
            [0.999511719, 0.333333254, -0.333496094],
            [0.003421278, 1.772637205],
            [0.639828957, 4.998993131, 5.499779349],
        ),
    ],
)
def test_the_articles_and_the_books_values(config, polynomial, gaussian, sigmoid):
    found = [kernel.slices[0] for kernel in kernels(config)]
    assert found[0][[0, 50, 200]] == approx(polynomial, abs=1e-9)
    assert found[1][[0, 100, 200]] == approx([*gaussian, gaussian[0]], abs=1e-9)
    assert found[2][[0, 100, 200]] == approx(sigmoid, abs=1e-9)


@pytest.mark.parametrize("n", [1, 2, 11, 200])
def test_the_polynomial_kernel_is_a_geometric_series(n):
    (kernel,) = kernels(basis="polynomial", n=n, xprime=[-0.5, 0.9])
    ratio = np.outer([-0.5, 0.9], kernel.x)
    assert kernel.slices == approx(ratio * (1 - ratio**n) / (1 - ratio))


def test_many_gaussians_sum_to_a_gaussian_kernel():
    (kernel,) = kernels(basis={"type": "gaussian", "n": 2001, "sigma": 0.1, "normalized": False}, xprime=0.1)
    assert kernel.slices[0] / 1000 == approx(0.1 * np.sqrt(np.pi) * np.exp(-((kernel.x - 0.1) ** 2) / 0.04), abs=1e-9)


def test_fourier_gives_the_dirichlet_kernel():
    (kernel,) = kernels(basis={"type": "fourier", "n": 8, "constant": True}, range=[0, 2 * np.pi], xprime=1)
    assert kernel.slices[0] == approx(0.5 + np.sin(4.5 * (kernel.x - 1)) / (2 * np.sin((kernel.x - 1) / 2)))


def test_centres_and_formulas():
    assert kernels(basis="gaussian", n=1, range=[2, 6])[0].phi.argmax() == 100
    given = {"centres": [-0.3, 0.8], "xprime": 0.5}
    built_in, own = kernels(basis=[{"type": "sigmoid", **given}, {"formula": "1/(1 + exp(-10*(x - mu)))", **given}])
    assert own.slices == approx(built_in.slices)
    assert kernels(basis={"formula": "x^i"})[0].gram == approx(kernels(basis="polynomial")[0].gram)
    assert kernels(basis="sigmoid", slope=1e9, n=2, xprime=0.5)[0].slices[0, 100] == 1


@pytest.mark.parametrize("n", [11, 300])
def test_the_equivalent_kernel_is_equation_3_62(n):
    (kernel,) = kernels(basis="gaussian", n=n)
    design = kernel.features(np.linspace(-1, 1, 200))
    expected = 25 * kernel.phi @ np.linalg.solve(2 * np.eye(n) + 25 * design.T @ design, kernel.phi.T)
    assert kernel.equivalent(2, 25, 200).gram == approx(expected, abs=1e-8)


@pytest.mark.parametrize("basis", ["polynomial", "gaussian", "sigmoid"])
def test_the_equivalent_kernel_sums_to_one(basis):
    (kernel,) = kernels(basis={"type": basis, "n": 11, "constant": True}, grid=200)
    assert kernel.equivalent(1e-12, 1, 200).gram.sum(axis=1) == approx(1, abs=1e-5)


@pytest.mark.parametrize("settings", [{"basis": "sigmoid"}, {"kernel": "exp(-abs(x - x'))"}, {"config": "prml-6.5"}])
def test_draws_have_the_kernel_as_covariance(settings):
    kernel = kernels(**settings)[-1]
    draws = kernel.draws(20_000, seed=1)
    assert np.abs(draws.T @ draws / len(draws) - kernel.gram).max() < 0.04 * kernel.gram.max()
    assert (kernel.draws(3, seed=1) != kernel.draws(3, seed=2)).any()


def test_the_spectrum_of_brownian_motion():
    (kernel,) = kernels(kernel="(x + x' - abs(x - x'))/2", range=[0, 1])
    values, functions = kernel.spectrum
    assert values[:4] == approx(1 / (np.pi * (np.arange(4) + 0.5)) ** 2, rel=1e-3)
    assert functions[:, 0] == approx(np.sqrt(2) * np.sin(np.pi * kernel.x / 2), abs=1e-4)


@pytest.mark.parametrize(
    ("formula", "why"), [("tanh(2*x*x' - 0.5)", "semi-definite"), ("exp(-(x - 2*x')^2)", "not symmetric")]
)
def test_an_invalid_kernel_is_named_shown_and_not_sampled(formula, why):
    run = prmlfig.kernel(kernel=formula, figures=["samples"])
    assert (run.status, run.figures) == ("not_a_kernel", ["spectrum"])
    assert why in run.report()


@pytest.mark.parametrize("formula", ["1e9*exp(-(x - x')^2)", "(1 + x*x')^8", "sin(9*(x - x'))/(x - x')", "0*x"])
def test_rounding_does_not_make_a_kernel_invalid(formula):
    assert kernels(kernel=formula)[0].fault is None


@pytest.mark.parametrize(("span", "n"), [((1990, 2020), 5), ((0, 100), 9), ((0, 3), 21)])
def test_the_equivalent_kernel_of_ill_conditioned_powers(span, n):
    kernel = prmlfig.kernel(basis="polynomial", n=n, range=span, grid=5).kernels[0]
    with mpmath.workdps(120):

        def powers(xs):
            return mpmath.matrix([[mpmath.mpf(x) ** i for i in range(1, n + 1)] for x in xs])

        design = powers(np.linspace(*span, 40))
        exact = 25 * powers(kernel.x) * (0.01 * mpmath.eye(n) + 25 * design.T * design) ** -1 * powers(kernel.x).T
    assert kernel.equivalent(0.01, 25, 40).gram == approx(np.array(exact.tolist(), float), abs=1e-5)


def test_an_equivalent_kernel_that_rounding_would_decide_is_refused():
    with pytest.raises(prmlfig.InputError, match="rounding"):
        prmlfig.kernel(basis="polynomial", n=40, range=[0, 100]).figure("equivalent")


def test_the_equivalent_kernel_of_more_functions_than_inputs():
    kernel = prmlfig.kernel(basis="gaussian", n=600, grid=9).kernels[0]
    design = kernel.features(np.linspace(-1, 1, 7))
    exact = 25 * kernel.phi @ np.linalg.solve(np.eye(600) + 25 * design.T @ design, kernel.phi.T)
    assert kernel.equivalent(1, 25, 7).gram == approx(exact, abs=1e-5)


def test_an_invalid_kernel_has_no_draws():
    with pytest.raises(prmlfig.InputError, match="no valid kernel"):
        prmlfig.kernel(kernel="-abs(x - x')").kernels[0].draws(2, 0)


def test_the_default_xprime_is_not_where_the_kernel_is_flat():
    kernel = prmlfig.kernel(kernel="x*x'").kernels[0]
    assert kernel.slices == approx(kernel.at(0.5))
    assert kernel.at([2]) == approx(2 * kernel.x[None])
