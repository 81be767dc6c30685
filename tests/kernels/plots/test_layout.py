import numpy as np
import pytest
from helpers import lines, words
from pytest import approx

import prmlfig


def test_figure_6_1_has_the_books_layout():
    figure = prmlfig.kernel("prml-6.1").figure("overview")
    assert [ax.get_ylim() for ax in figure.axes] == [(-1, 1), (0, 1), (0, 1), (-0.4, 1), (0, 2), (0, 6)]
    assert [len(ax.collections[0].get_segments()) for ax in figure.axes[:3]] == [11] * 3
    assert [mark.get_xdata()[0] for mark in lines(figure, "xprime")] == [-0.5, 0, 0]


def test_the_heat_map_has_x_across_and_xprime_up():
    figure = prmlfig.kernel(kernel="x + 10*x'", xprime=0.3).figure("gram")
    image = figure.axes[0].images[0]
    assert (image.origin, image.get_array()[0, -1]) == ("lower", -9)
    assert "no valid kernel" in words(figure)


def test_the_buildup_ends_on_the_kernel():
    run = prmlfig.kernel(basis="gaussian", n=200, frames=7)
    assert lines(run.figure("buildup"), "sum")[0].get_ydata() == approx(run.kernels[0].slices[0])


def test_a_signed_kernel_is_centred_on_zero_and_gram_marks_no_slices():
    figure = prmlfig.kernel(kernel="0.5 + cos(5*(x - x'))").figure("gram")
    assert figure.axes[0].images[0].get_clim() == pytest.approx((-1.5, 1.5)) and not figure.axes[0].lines


def test_the_ridge_sets_the_scale_of_the_equivalent_kernel():
    image = prmlfig.kernel("prml-3.10").figure("equivalent").axes[0].images[0]
    assert np.median(np.diag(image.get_array().data)) > 0.7 * image.get_clim()[1]


def test_three_kernels_fit_half_a_page_and_their_headings_are_alike():
    assert prmlfig.kernel(style="paper").figure("kernel").get_figheight() < 5.5
    kernels = [
        {"formula": "x*x'", "label": label} for label in ("short", "a heading that is far too long for its panel " * 2)
    ]
    assert len({ax.title.get_fontsize() for ax in prmlfig.kernel(kernel=kernels).figure("kernel").axes}) == 1
