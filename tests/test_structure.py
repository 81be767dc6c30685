"""The rules that docs/code.md gives for the package's shape."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import matplotlib
import pytest
from matplotlib import font_manager

import prmlfig
from prmlfig.config.formats import ANIMATION_FORMATS, STILL_FORMATS
from prmlfig.config.schema import METHOD_NAMES
from prmlfig.laplace.steps import METHODS
from prmlfig.output.formats import ANIMATIONS, STILLS
from prmlfig.plotting.page import Page
from prmlfig.plotting.theme import Theme

PACKAGE = Path(prmlfig.__file__).parent


# Each may import from its own row and from those below.
LAYERS = [
    ["__init__", "__main__", "cli", "build", "api"],
    ["series"],
    ["laplace.plots", "kernels.plots", "output"],
    ["laplace", "kernels", "plotting"],
    ["subject"],
    ["config", "data"],
    ["dates", "formula", "numerics", "transforms"],
    ["errors", "limits", "parallel", "progress", "table", "text", "threads", "version"],
]
TREES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
    for path in PACKAGE.rglob("*.py")
}


def imported(module):
    """Every dotted name that it imports, wherever and however lazily."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def own_imports(module):
    names = [name.removeprefix("prmlfig.") for name in imported(module) if name.startswith("prmlfig.")]
    return {name if name in TREES else name.rpartition(".")[0] or "__init__" for name in names}


def part_of(module):
    return max((part for row in LAYERS for part in row if f"{module}.".startswith(f"{part}.")), key=len)


def test_imports_run_down_the_layers():
    depth = {part: index for index, row in enumerate(LAYERS) for part in row}
    pairs = [(module, other) for module in TREES for other in own_imports(module)]
    assert len(pairs) > 500
    assert [pair for pair in pairs if depth[part_of(pair[0])] > depth[part_of(pair[1])]] == []


def test_no_import_cycle_among_modules_or_among_parts():
    graph, parts = {module: own_imports(module) for module in TREES}, defaultdict(set)
    for module, others in graph.items():
        parts[part_of(module)] |= set(map(part_of, others)) - {part_of(module)}
    for edges in (graph, parts):
        assert len(list(TopologicalSorter(edges).static_order())) == len(edges)  # a cycle raises


def test_every_import_stands_at_the_top_of_its_file():
    statements = (ast.Import, ast.ImportFrom)
    nested = [
        f"{module}:{node.lineno}"
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, statements) and node not in tree.body
    ]
    assert nested == []


@pytest.mark.parametrize(
    ("parts", "forbidden"),
    [
        (["laplace", "laplace.plots", "plotting", "output"], ("prmlfig.kernels",)),
        (["kernels", "kernels.plots", "plotting", "output"], ("prmlfig.laplace",)),
        (
            ["laplace", "kernels", "subject", "config", "data", "formula", "numerics"],
            ("matplotlib", "prmlfig.plotting"),
        ),
    ],
)
def test_the_subjects_are_apart_and_numbers_know_no_drawing(parts, forbidden):
    names = [name for module in TREES if part_of(module) in parts for name in imported(module)]
    assert names and [name for name in names if name.startswith(forbidden)] == []


def test_laplace_stays_a_function_once_its_folder_is_loaded():
    code = "import prmlfig.laplace.steps, prmlfig; from prmlfig import laplace; laplace(figures='none')"
    code += "; print(prmlfig.laplace('proportion', figures='none').status)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "ok\n"


def test_a_page_leaves_matplotlib_as_it_was_even_if_its_plot_fails():
    run = prmlfig.kernel(style={"preset": "dark", "language": "ja"})
    before = dict(dict.items(matplotlib.rcParams)), list(font_manager.fontManager.ttflist)
    run.figure("basis")
    with pytest.raises(ZeroDivisionError), Page(Theme(run.config)) as page:
        page.panels((1 / len(page.panels((4, 4))[1:]), 4))
    assert (dict(dict.items(matplotlib.rcParams)), font_manager.fontManager.ttflist) == before


def test_every_method_has_its_step_rule():
    assert list(METHODS) == METHOD_NAMES


def test_every_format_has_its_encoder():
    assert (list(STILLS), list(ANIMATIONS)) == (STILL_FORMATS, ANIMATION_FORMATS)
