import numpy as np
import pytest
from helpers import blemishes

import prmlfig

Y = [0.1, 0.9, 0.2, -0.8, -0.1]


@pytest.mark.parametrize(
    ("start", "step", "style", "labels"),
    [
        ("1980", 10, {}, ["1980", "2020"]),
        ("2023-11", 1, {"language": "ja"}, ["11月\n2023年", "12月", "1月\n2024年"]),
        ("2023-12-30", 1, {"preset": "paper"}, ["1 Jan\n2024"]),
        ("2023-12-31T18", 3, {"preset": "slides"}, ["18:00\n31 Dec 2023", "0:00\n1 Jan 2024"]),
    ],
)
def test_an_axis_of_dates_is_labelled_with_dates(start, step, style, labels):
    dates = (np.datetime64(start).astype(int) + step * np.arange(5)).astype(np.datetime64(start).dtype)
    run = prmlfig.kernel(data={"d": dates, "y": Y}, kernel="rbf(x - x', 9)", predict={"noise": 1}, style=style)
    figure = run.figure("predictive")
    assert blemishes(figure) == []
    ticks = {label.get_text(): label.get_position()[0] for label in figure.axes[0].get_xticklabels()}
    assert set(labels) <= ticks.keys()
    assert ticks[labels[0]] in (dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def test_laplace_predicts_against_dates():
    run = prmlfig.laplace(
        log_density='sum(normal_lpdf(y, b*(d - "2024-01-01"), 1))',
        data={"d": [f"2024-01-0{day}" for day in range(1, 6)], "y": Y},
        predict={"formula": 'b*(d - "2024-01-01")', "y": "y", "range": ["2024-01", "2024-04"]},
    )
    assert run.mode == pytest.approx([np.dot(range(5), Y) / 30])
    assert run.figure("predictive").axes[0].get_xticklabels()[0].get_text().endswith("Jan\n2024")
