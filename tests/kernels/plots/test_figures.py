"""Every kernel figure, against five Gaussian bumps summed without prmlfig."""

from functools import cache

import numpy as np
import pytest
from helpers import frame, lines, points, words
from pytest import approx

import prmlfig

X, XPRIME, ALPHA, BETA = np.linspace(0, 2, 201), 0.7, 0.5, 9.0


@cache
def run():
    return prmlfig.kernel(
        basis={"type": "gaussian", "n": 5, "sigma": 0.4, "normalized": False, "xprime": XPRIME},
        range=[0, 2],
        equivalent={"alpha": ALPHA, "beta": BETA, "inputs": 12},
        samples={"count": 3, "seed": 4},
        frames=5,
    )


def phi(x):
    return np.exp(-((np.reshape(x, (-1, 1)) - np.linspace(0, 2, 5)) ** 2) / 0.32)


def k(x, xprime):
    return np.squeeze(phi(x) @ phi(xprime).T)


def family(ax, index=0):
    """The heights of a collection of curves, a curve a row."""
    return np.array(ax.collections[index].get_segments())[..., 1]


@pytest.mark.parametrize("name", ["basis", "overview"])
def test_the_basis_functions(name):
    assert family(run().figure(name).axes[0]) == approx(phi(X).T)


@pytest.mark.parametrize("name", ["kernel", "overview"])
def test_the_kernel_from_xprime(name):
    figure = run().figure(name)
    assert points(lines(figure, "gaussian 1 k at 0.7")[0]) == approx(np.column_stack([X, k(X, XPRIME)]))
    assert lines(figure, "xprime")[0].get_xdata() == [XPRIME]
    assert "$x'$ = 0.7" in words(figure)


def test_the_gram_matrix_and_its_scale():
    (ax,) = run().figure("gram").axes
    assert np.asarray(ax.images[0].get_array()) == approx(k(X, X))
    assert ax.images[0].get_clim() == approx(ax.child_axes[0].get_ylim())
    assert ax.images[0].get_clim()[1] == approx(k(X, X).max())
    assert ax.images[0].get_extent() == approx([-0.005, 2.005] * 2)


def test_the_spectrum_solves_the_eigenvalue_equation():
    figure = run().figure("spectrum")
    values = figure.axes[0].lines[0].get_ydata()
    overlaps = np.trapezoid(phi(X)[:, :, None] * phi(X)[:, None], X, axis=0)
    assert values == approx(np.linalg.eigvalsh(overlaps)[::-1])
    for index, value in enumerate(values[:4]):
        psi = lines(figure, f"gaussian 1 eigenfunction {index + 1}")[0].get_ydata()
        assert np.trapezoid(k(X, X) * psi, X) == approx(value * psi, abs=1e-9)
        assert np.trapezoid(psi**2, X) == approx(1)


def test_the_equivalent_kernel_is_equation_3_62():
    figure, design = run().figure("equivalent"), phi(np.linspace(0, 2, 12))
    expected = BETA * phi(X) @ np.linalg.inv(ALPHA * np.eye(5) + BETA * design.T @ design) @ phi(X).T
    assert np.asarray(figure.axes[0].images[0].get_array()) == approx(expected)
    assert lines(figure, "gaussian 1 k at 0.7")[0].get_ydata() == approx(expected[70])
    assert r"$\alpha$ = 0.5, $\beta$ = 9, and 12 evenly" in words(figure)


def test_the_draws_are_the_basis_with_standard_normal_weights():
    weights = np.random.default_rng(4).standard_normal((3, 5))
    assert family(run().figure("samples").axes[0]) == approx(weights @ phi(X).T)


def test_the_second_of_five_sweep_frames_looks_from_a_quarter_of_the_range():
    figure = frame(run(), "sweep", 1)
    assert lines(figure, "kernel")[0].get_ydata() == approx(k(X, 0.5))
    assert [mark.get_xdata()[0] for mark in lines(figure, "xprime")] == [0.5, 0.5]
    assert "x′ = 0.50" in words(figure)
    lit = figure.axes[0].collections[1]
    brightest = lit.get_segments()[lit.get_colors()[:, 3].argmax()]
    assert brightest[brightest[:, 1].argmax(), 0] == approx(0.5, abs=0.03)


def test_the_third_buildup_frame_has_three_terms():
    figure, terms = frame(run(), "buildup", 2), phi(X) * phi(XPRIME)
    assert lines(figure, "sum")[0].get_ydata() == approx(terms[:, :3].sum(axis=1))
    assert lines(figure, "term")[0].get_ydata() == approx(terms[:, 2])
    assert "terms: 3 of 5" in words(figure)


def test_stacked_slices_are_in_the_order_of_their_lines_on_the_map():
    heat_map, *stack = prmlfig.kernel("prml-3.10").figure("equivalent").axes
    peaks = [ax.lines[1].get_xdata()[ax.lines[1].get_ydata().argmax()] for ax in stack]
    assert peaks == approx([0.6, 0, -0.6], abs=0.03)
    assert sorted(line.get_ydata()[0] for line in heat_map.lines if line.get_gid() == "slice") == [-0.6, 0, 0.6]


def test_each_xprime_has_the_colour_of_its_legend_entry():
    figure = prmlfig.kernel(basis="gaussian", xprime=[0.5, -0.25]).figure("kernel")
    (legend,) = figure.legends
    for text, mark in zip(legend.get_texts(), legend.legend_handles, strict=True):
        (curve,) = lines(figure, f"gaussian 1 k at {text.get_text().split()[-1].replace('−', '-')}")
        assert curve.get_color() == approx(mark.get_color())


def test_the_heading_gives_the_parameters():
    assert "Gaussian,  $n$ = 5,  $σ$ = 0.4" in words(run().figure("basis"))
