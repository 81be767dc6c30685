import pytest
from helpers import blemishes

import prmlfig
from prmlfig.config.presets import PRESETS
from prmlfig.formula.program import Program

SMALL = {"size": [3, 3], "dpi": 60}


@pytest.mark.parametrize("preset", PRESETS)
def test_nothing_is_clipped_or_overlaps_in_any_style(preset):
    style = {"preset": preset, "dpi": 50, "language": "ja" if preset in ("slides", "dark") else "en"}
    one, two, kernel = (
        prmlfig.laplace("prml-4.14", style=style),
        prmlfig.laplace(style=style),
        prmlfig.kernel(style=style),
    )
    for run, name in [(one, "comparison"), (two, "animation"), (two, "search"), (kernel, "overview")]:
        assert blemishes(run.figure(name)) == [], name


@pytest.mark.parametrize(
    ("function", "config", "settings"),
    [
        (prmlfig.laplace, None, {}),
        (prmlfig.laplace, "bioassay", {"view": "contour"}),
        (
            prmlfig.laplace,
            "proportion-logit",
            {"title": "とても長い題名を折り返す $q(z)=\\mathcal{N}(z|z_0,A^{-1})$ ラプラス近似の例"},
        ),
        (prmlfig.laplace, "regression", {"max_iter": 30}),
        (prmlfig.kernel, None, {"n": 11}),
        (prmlfig.laplace, "dose-response", {}),
        (prmlfig.kernel, "prml-6.8", {}),
        (prmlfig.kernel, "prml-6.9", {}),
    ],
)
def test_every_figure_fits_three_inches_and_its_plot_evaluates_no_formula(function, config, settings, monkeypatch):
    run = function(config, figures="all", style=SMALL, frames=3, **settings)
    for name in run.figures:
        run.computed.prepare(name)
        with monkeypatch.context() as patch:
            for method in ("__call__", "value_and_grad", "hessian", "on_rows"):
                patch.setattr(Program, method, lambda *_, name=name: pytest.fail(f"{name} evaluated a formula"))
            assert blemishes(run.figure(name)) == [], name


@pytest.mark.parametrize("view", [{"azimuth": 30}, {"azimuth": 90}, {"elevation": -30}, {"elevation": 90}])
def test_long_labels_fit_from_any_angle(view):
    labels = {"x0": {"label": "the dose, in milligrams"}, "x1": {"label": "反応の強さ $\\beta$"}}
    assert blemishes(prmlfig.laplace(view=view, variables=labels, style={"dpi": 50}).figure("approximation")) == []


POSITIVE = {
    "log_density": "2*log(a) - a + 3*log(b) + log(1 - b)",
    "variables": {"a": {"transform": "log"}, "b": {"transform": "logit"}},
}
STYLES = ["paper", "slides", "paper", "dark", "book", "paper"]  # paper has the least room
AWKWARD = [
    (
        prmlfig.laplace,
        {"log_density": "-((t - 1.7e12)/1000)^2/2", "start": 1.7e12},
        ["comparison", "animation", "marginals"],
    ),
    (
        prmlfig.laplace,
        {"log_density": "-((t - 1.7e12)/1000)^2/2 - (y/1e-7)^2", "start": [1.7e12, 0]},
        ["approximation", "comparison", "pairs"],
    ),
    (prmlfig.laplace, POSITIVE, ["search", "comparison", "convergence"]),
    (prmlfig.kernel, {"kernel": [f"rbf(x - x', {k}/8)" for k in range(1, 7)]}, ["spectrum", "gram"]),
    (prmlfig.kernel, {"kernel": "1"}, ["spectrum"]),
    (prmlfig.kernel, {"basis": "gaussian", "sigma": 20, "range": [1.7e12, 1.7e12 + 100]}, ["overview", "gram"]),
]


@pytest.mark.parametrize(
    ("preset", "function", "settings", "figures"), [(preset, *case) for preset, case in zip(STYLES, AWKWARD)]
)
def test_no_text_overlaps_or_leaves_the_page(preset, function, settings, figures):
    run = function(**settings, style={"preset": preset, "dpi": 72, "language": "ja" if preset == "dark" else "en"})
    assert {name: found for name in figures if (found := blemishes(run.figure(name)))} == {}
