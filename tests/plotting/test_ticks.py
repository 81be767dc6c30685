from helpers import words

import prmlfig
from prmlfig.plotting.ticks import Numerals, beside, locator, ticks


def test_a_lone_tick_gives_a_scale():
    assert ticks(locator(0, 2.3e-5, 1, True), 0, 2.3e-5)[1] == ["2×10⁻⁵"]


def test_a_narrow_axis_keeps_two_ticks():
    assert ticks(locator(0.81, 1.19, 7, True), 0.81, 1.19)[1] == ["0.9", "1.1"]
    assert Numerals().format_ticks([0.75, 0.85]) == ["0.75", "0.85"]


def test_numerals():
    assert Numerals().format_ticks([-0.5, -1e-17, 0.5]) == ["−0.5", "0.0", "0.5"]
    assert Numerals().format_ticks([1e6 + 0.25, 1e6 + 0.5]) == ["1000000.25", "1000000.50"]
    assert [beside(-1e-9, 4), beside(2.5e-12, 2.5e-12)] == ["0.00", "2.50×10⁻¹²"]


def test_a_far_axis_counts_from_a_round_number():
    figure = prmlfig.kernel(basis="gaussian", sigma=20, range=[1.7e12, 1.7e12 + 100]).figure("kernel")
    assert figure.axes[0].get_xlabel() == "$x$ − 1.7×10¹²" and "100" in words(figure)
