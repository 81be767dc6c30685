"""Time whole processes beside their baselines, and print the ratios as Markdown tables.

python benchmarks/run.py [targets] [models] [figures] [growth]
"""

import compileall
import json
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from subprocess import DEVNULL, Popen
from typing import Any, NamedTuple

import numpy as np

import prmlfig
from prmlfig.config import examples
from prmlfig.config.figures import FIGURES

BASELINES = Path(__file__).resolve().parent / "baselines"
TRIVIAL_PNG = "from matplotlib.figure import Figure; f = Figure(); f.subplots().plot([0, 1]); f.savefig('trivial.png')"
Command = list[str]
Rows = Iterator[list[str]]


class Cost(NamedTuple):
    seconds: float
    mebibytes: float  # of the largest process

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


def cli(arguments: str) -> Command:
    return [sys.executable, "-m", "prmlfig", *arguments.split()]


def python(*arguments: object) -> Command:
    return [sys.executable, *map(str, arguments)]


def measure(*commands: Command, repeats: int = 3, code: int = 0) -> Cost:
    """The commands one after another; the median of the repeats."""
    times, peak = [], 0
    for _ in range(repeats):
        started = time.perf_counter()
        for command in commands:
            process = Popen(command, stdout=DEVNULL, stderr=DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if os.waitstatus_to_exitcode(status) != code:
                sys.exit(f"failed: {' '.join(command)}")
            peak = max(peak, usage.ru_maxrss)
        times.append(time.perf_counter() - started)
    return Cost(statistics.median(times), peak / (2**20 if sys.platform == "darwin" else 2**10))


def write_config(name: str, settings: dict[str, Any]) -> str:
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps(settings))  # JSON is YAML
    return name


def row(work: str, ours: Cost, baseline: str, theirs: Cost, gifs: tuple[str, ...] = (), frames: int = 1) -> Command:
    sizes = [f", {Path(gif).stat().st_size / frames / 1000:.0f} kB a frame" for gif in gifs] or ["", ""]
    return [work, f"{ours}{sizes[0]}", baseline, f"{theirs}{sizes[1]}", f"{theirs.seconds / ours.seconds:.1f}×"]


def targets() -> Rows:
    yield ["Work", "prmlfig", "Baseline", "Its cost", "Speed-up"]

    for frames, rate in ((47, 0.5), (300, 0.1)):
        ours = measure(cli(f"laplace --method gd --learning-rate {rate} --figures animation --frames {frames} --out a"))
        work = f"GIF of `gd`, {frames} frames"
        if frames == 47:
            theirs = measure(python(BASELINES / "laplace_plain.py", "b", "--gif", "--frames", frames))
            yield row(work, ours, "pyplot", theirs, ("a/animation.gif", "b/animation.gif"), frames)
        if shutil.which("gnuplot"):
            theirs = measure(["gnuplot", "-e", f"out='b.gif'; frames={frames}", str(BASELINES / "laplace.gp")])
            yield row(work, ours, "gnuplot", theirs, ("a/animation.gif", "b.gif"), frames)
    ours = measure(cli("laplace --figures function,density,energy,search,approximation"))
    yield row("Five Laplace stills", ours, "pyplot", measure(python(BASELINES / "laplace_plain.py", "b", "--stills")))
    ours = measure(cli("kernel --basis gaussian --figures basis,kernel"), repeats=7)
    theirs = measure(python(BASELINES / "kernel_plain.py", "b", "gaussian"), repeats=7)
    yield row("Two kernel stills", ours, "pyplot", theirs)
    each = [cli(f"{examples.kind(path)} --config {name}") for name, path in examples.examples().items()]
    build, in_turn = [*cli("build"), str(examples.FOLDER)], measure(*each, repeats=1)
    yield row(f"`build` of the {len(each)} examples", measure([*build, "--force"]), "one command each", in_turn)
    trivial = measure(python("-c", TRIVIAL_PNG))
    for work, command, code in (
        ("`build` with nothing to do", build, 0),
        ("`--help`", cli("--help"), 0),
        ("A config error", cli("laplace --config bioassay --set optimiser.method=gd"), 2),
        ("Bioassay, `--figures none`", cli("laplace --config bioassay --figures none"), 0),
    ):
        yield row(work, measure(command, code=code), "a trivial PNG", trivial)


def models() -> Rows:
    """The rows of PyMC and of scikit-learn appear if those are installed."""
    yield ["Work", "prmlfig", "Baseline", "Its cost", "Speed-up"]
    if all(map(find_spec, ("pymc", "nutpie", "corner"))):
        theirs = measure(python(BASELINES / "schools_pymc.py", "b.png"))
        yield row(
            "Eight schools, with `pairs`", measure(cli("laplace --config schools --figures pairs")), "PyMC", theirs
        )
    for count in (500, 2000) if find_spec("sklearn") else ():
        theirs = measure(python(BASELINES / "regression_sklearn.py", count, "b"), repeats=3 if count < 1000 else 1)
        yield row(f"Gaussian process, {count:,} rows", measure(cli("kernel --data b/data.csv")), "scikit-learn", theirs)
    sample = "laplace --log-density n*(0.8*log(p)+0.2*log(1-p)) --set variables.p.support=[0,1] --figures"
    one = measure(cli(f"{sample} approximation --set constants.n=50"))
    ours = measure(cli(f"{sample} morph --vary constants.n={','.join(map(str, range(5, 205, 5)))}"))
    yield row("`morph` of 40 values", ours, "40 times one still", Cost(40 * one.seconds, one.mebibytes))

    rng = np.random.default_rng(0)
    x, k = rng.normal(size=(100_000, 24)), rng.negative_binomial(4, 0.3, 100_000)
    linear = "+".join(f"b{i}*x{i}" for i in range(24))
    for work, columns, model in (
        (
            "Counts, 100,000 rows",
            {"k": k},
            "sum(lgamma(k+r)-lgamma(r)+r*log(p)+k*log(1-p))"
            " --set variables.r.transform=log --set variables.p.transform=logit",
        ),
        (
            "Logistic, 100,000 rows",
            {"x": x[:, 0], "y": rng.logistic(x[:, 0]) > 0},
            "sum(binomial_lpmf(y,1,sigmoid(a+b*x)))",
        ),
        (
            "Linear, 26 variables, 5,000 rows",
            {f"x{i}": x[:5000, i] for i in range(24)} | {"y": rng.normal(x[:5000].sum(axis=1))},
            f"sum(normal_lpdf(y,a+{linear},s)) --set variables.s.transform=log",
        ),
    ):
        np.savetxt("rows.csv", np.column_stack([*columns.values()]), "%.6g", ",", header=",".join(columns), comments="")
        command = f"laplace --data rows.csv --log-density {model}"
        yield row(
            f"{work}, default figures",
            measure(cli(command)),
            "the fit alone",
            measure(cli(f"{command} --figures none")),
        )


def figures() -> Rows:
    """In units of one trivial matplotlib PNG. Large is ten times the grid points, the basis functions and frames."""
    unit = measure(python("-c", TRIVIAL_PNG), repeats=5).seconds
    yield ["Figure", *(f"{way}, {size}" for size in ("small", "large") for way in ("CLI", "`build`", "API", "MiB"))]
    for kind, name in [(one, name) for one in ("laplace", "kernel") for name in FIGURES[one]]:
        if name in ("predictive", "evidence"):  # they need data, and `models` times those
            continue
        cells = [f"`{name}`"]
        for scale in (1, 10):
            settings: dict[str, Any] = {"kind": kind, "figures": name, "animation": {"frames": 30 * scale}}
            if kind == "laplace":
                settings |= {"log_density": "-x^2/2 - 2*log1p((y - sin(x))^2) - y^2/8", "grid": round(70 * scale**0.5)}
                settings["variables"] = {"x": {"start": -2}, "y": {"start": 1}}
                settings["optimizer"] = {"method": "gd", "learning_rate": 0.2 / scale, "max_iter": 1000 * scale}
            else:
                settings |= {"basis": {"type": "gaussian", "n": 30 * scale, "sigma": 0.1}, "grid": 200 * scale}
            config = write_config("one.yaml", settings)
            commands = [
                cli(f"{kind} --config {config}"),
                cli(f"build {config} --force"),
                python("-c", f"import prmlfig; prmlfig.{kind}('{config}').save('api')"),
            ]
            costs = [measure(command, repeats=1) for command in commands]
            cells += [*(f"{cost.seconds / unit:.1f}" for cost in costs), f"{max(c.mebibytes for c in costs):.0f}"]
        yield cells


def growth() -> Rows:
    yield ["What grows", "From", "Cost", "To", "Cost", "Time ratio"]
    rng = random.Random(0)

    def rows(count: int) -> str:
        lines = [f"{x:.4f},{int(rng.gauss(x, 1.5) > 0.3)}\n" for x in (rng.gauss(0, 1) for _ in range(count))]
        Path("rows.csv").write_text("x,y\n" + "".join(lines))
        return "laplace --log-density sum(binomial_lpmf(y,1,sigmoid(a+b*x))) --data rows.csv --figures comparison"

    def variables(count: int) -> str:
        chain = "".join(f"-(x{i}-x{i + 1}/2)^2/2-x{i}^4/50" for i in range(count - 1))
        return f"laplace --log-density -x{count - 1}^2{chain}"

    def configs(count: int) -> str:
        for n in range(count):
            write_config(f"many{count}/{n}.yaml", {"kind": "kernel", "basis": {"type": "sigmoid", "n": 5 + n}})
        return f"build many{count} --force"

    slow = "laplace --method gd --max-iter 20000 --figures"
    for what, small, arguments in (
        ("Grid points, five stills and a GIF", 10_000, lambda n: f"laplace --grid {round(n**0.5)}"),
        ("Frames", 100, lambda n: f"{slow} animation --learning-rate 0.05 --frames {n}"),
        ("Iterations", 1000, lambda n: f"{slow} search --learning-rate {84 / n}"),
        ("n and grid, `overview` and `gram`", 200, lambda n: f"kernel --n {n} --grid {n} --figures overview,gram"),
        ("Variables", 5, variables),
        ("Data rows", 10_000, rows),
        ("Configs", 5, configs),
    ):
        before, after = (measure(cli(arguments(size))) for size in (small, 10 * small))
        yield [what, f"{small:,}", str(before), f"{10 * small:,}", str(after), f"{after.seconds / before.seconds:.1f}"]


def print_table(rows: Iterable[list[str]]) -> None:
    for index, row in enumerate(rows):
        print(f"| {' | '.join(row)} |" + f"\n{'|---' * len(row)}|" * (index == 0), flush=True)
    print()


if __name__ == "__main__":
    tables = {table.__name__: table for table in (targets, models, figures, growth)}
    if not set(sys.argv[1:]) <= tables.keys():
        sys.exit(__doc__)
    compileall.compile_dir(Path(prmlfig.__file__).parent, quiet=1)  # as installing a wheel does
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for chosen in sys.argv[1:] or tables:
            print_table(tables[chosen]())
