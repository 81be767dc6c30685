"""The rules that docs/code.md gives for the package's shape."""

import ast
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from helpers import lines, words
from matplotlib import font_manager

import prmlfig
from prmlfig.config.formats import ANIMATION_FORMATS, STILL_FORMATS
from prmlfig.formula.program import Program
from prmlfig.laplace.steps import METHODS, Method, gradient_descent
from prmlfig.output.formats import ANIMATIONS, STILLS
from prmlfig.plotting.page import Page
from prmlfig.plotting.theme import Theme

PACKAGE = Path(prmlfig.__file__).parent


def imports(pattern):
    nodes = [node for path in PACKAGE.glob(pattern) for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    names = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    names |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert names
    return names


DRAWING = ("matplotlib", "prmlfig.plotting", "prmlfig.output", "prmlfig.laplace.plots", "prmlfig.kernels.plots")
SUBJECTS = ("prmlfig.laplace", "prmlfig.kernels")


@pytest.mark.parametrize(
    ("pattern", "forbidden"),
    [
        ("numerics/*.py", (*DRAWING, *SUBJECTS, "prmlfig.config")),
        ("formula/*.py", (*DRAWING, *SUBJECTS, "prmlfig.config")),
        ("data/*.py", (*DRAWING, *SUBJECTS)),
        ("config/*.py", DRAWING),
        ("laplace/*.py", (*DRAWING, "prmlfig.kernels")),
        ("laplace/reference/*.py", DRAWING),
        ("kernels/*.py", (*DRAWING, "prmlfig.laplace")),
        ("plotting/**/*.py", (*SUBJECTS, "prmlfig.output")),
        ("output/*.py", SUBJECTS),
    ],
)
def test_who_may_import_whom(pattern, forbidden):
    assert [name for name in imports(pattern) if name.startswith(forbidden)] == []


def test_laplace_stays_a_function_once_its_folder_is_loaded():
    code = "import prmlfig.laplace.steps, prmlfig; from prmlfig import laplace; laplace(figures='none')"
    code += "; print(prmlfig.laplace('proportion', figures='none').status)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "ok\n"


@pytest.mark.parametrize(
    ("function", "config"),
    [
        (prmlfig.laplace, "bioassay"),
        (prmlfig.laplace, "proportion-logit"),
        (prmlfig.laplace, "regression"),
        (prmlfig.laplace, "dose-response"),
        (prmlfig.laplace, "category"),
        (prmlfig.kernel, "own-basis"),
        (prmlfig.kernel, "prml-6.4"),
        (prmlfig.kernel, "prml-6.8"),
        (prmlfig.kernel, "prml-6.9"),
        (prmlfig.kernel, "kernel-limit"),
    ],
)
def test_plots_evaluate_no_formula(function, config, monkeypatch):
    run = function(config, figures="all", frames=3, style={"dpi": 20})
    for name in run.figures:
        with monkeypatch.context() as patch:
            run.computed.prepare(name)
            for method in ("__call__", "value_and_grad", "hessian", "on_rows"):
                patch.setattr(Program, method, lambda *_, name=name: pytest.fail(f"{name} evaluated a formula"))
            assert run.figure(name).axes


def test_a_page_leaves_matplotlib_as_it_was_even_if_its_plot_fails():
    run = prmlfig.kernel(style={"preset": "dark", "language": "ja"})
    before = dict(dict.items(matplotlib.rcParams)), list(font_manager.fontManager.ttflist)
    run.figure("basis")
    with pytest.raises(ZeroDivisionError), Page(Theme(run.config)) as page:
        page.panels((1 / len(page.panels((4, 4))[1:]), 4))
    assert (dict(dict.items(matplotlib.rcParams)), font_manager.fontManager.ttflist) == before


def test_a_new_step_rule_needs_only_its_row(monkeypatch):
    monkeypatch.setitem(METHODS, "timid", Method(lambda here, rate: gradient_descent(here, rate / 2), "Timid", ""))
    figure = prmlfig.laplace(log_density="-x^2/2", start=8, style={"language": "ja"}).figure("convergence")
    assert lines(figure, "timid path")[0].get_ydata()[:3] == pytest.approx([8, 6, 4.5])
    assert "Timid" in words(figure)


def test_every_format_has_its_encoder():
    assert (list(STILLS), list(ANIMATIONS)) == (STILL_FORMATS, ANIMATION_FORMATS)
