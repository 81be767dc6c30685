"""What a run does not draw, it does not load."""

import subprocess
import sys

import pytest

RUN = "import sys; from prmlfig.cli import app; app(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
NEVER = ["scipy", "chardet", "rich", "matplotlib.pyplot", "prmlfig.data.csv_file", "prmlfig.series", "prmlfig.build"]


@pytest.mark.parametrize(
    ("arguments", "needed", "needless"),
    [
        (
            "laplace --log-density -x^2 --figures none",
            "prmlfig.laplace.approximate",
            ["matplotlib", "prmlfig.kernels", "prmlfig.laplace.latent.posterior", "prmlfig.numerics.flows"],
        ),
        (
            "kernel --basis gaussian --figures basis",
            "prmlfig.kernels.plots.curves",
            ["prmlfig.laplace.model", "prmlfig.kernels.plots.predictive", "prmlfig.plotting.views.surface"],
        ),
    ],
)
def test_a_plain_run_loads_only_what_it_needs(arguments, needed, needless, tmp_path):
    command = [sys.executable, "-c", RUN, *arguments.split(), "--quiet", "--jobs", "1", "--out", tmp_path]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert needed in loaded
    assert loaded.intersection([*NEVER, *needless]) == set()
