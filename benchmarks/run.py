"""Time whole processes beside their baselines, and print the ratios as Markdown tables.

python benchmarks/run.py [targets] [models] [hard] [mixed] [processes] [floors] [figures] [growth]

Peers are run with the Rscript on the PATH, and with the Python that PEERS_PYTHON names, by default this one.
REPEATS caps the number of runs of each command.
"""

import compileall
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from subprocess import DEVNULL, Popen, call
from typing import Any, NamedTuple

import numpy as np

import prmlfig
from prmlfig.config import examples
from prmlfig.config.figures import FIGURES

BASELINES = Path(__file__).resolve().parent / "baselines"
PEERS_PYTHON = os.environ.get("PEERS_PYTHON", sys.executable)
MOST_REPEATS = int(os.environ.get("REPEATS", 9))
TRIVIAL_PNG = "from matplotlib.figure import Figure; f = Figure(); f.subplots().plot([0, 1]); f.savefig('trivial.png')"
MIXED = "sum(bernoulli_logit_lpmf(y,a+b*x+c*w+u[g]))+sum(normal_lpdf(u,0,s))"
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


def peer(script: str, *arguments: object) -> Command:
    return ["Rscript" if script.endswith(".R") else PEERS_PYTHON, str(BASELINES / script), *map(str, arguments)]


def python_has(*modules: str) -> bool:
    return call([PEERS_PYTHON, "-c", f"import {', '.join(modules)}"], stderr=DEVNULL) == 0


def r_has(package: str) -> bool:
    return bool(shutil.which("Rscript")) and call(["Rscript", "-e", f"library({package})"], stderr=DEVNULL) == 0


def run_once(command: Command, codes: Container[int] = (0,)) -> Cost:
    started = time.perf_counter()
    process = Popen(command, stdout=DEVNULL, stderr=DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in codes:
        sys.exit(f"failed: {' '.join(command)}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def measure(*commands: Command, repeats: int = 5, codes: Container[int] = (0,)) -> list[Cost]:
    """The median of each. They take turns, so that a machine whose speed drifts slows them all alike."""
    rounds = [[run_once(command, codes) for command in commands] for _ in range(min(repeats, MOST_REPEATS))]
    return [Cost(*map(statistics.median, zip(*costs))) for costs in zip(*rounds)]


def write_config(name: str, settings: dict[str, Any]) -> str:
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps(settings))  # JSON is YAML
    return name


def write_csv(columns: dict[str, Any]) -> None:
    np.savetxt("rows.csv", np.column_stack([*columns.values()]), "%.6g", ",", header=",".join(columns), comments="")


def row(work: str, ours: Cost, baseline: str, theirs: Cost, gifs: tuple[str, ...] = (), frames: int = 1) -> Command:
    sizes = [f", {Path(gif).stat().st_size / frames / 1000:.0f} kB a frame" for gif in gifs] or ["", ""]
    return [work, f"{ours}{sizes[0]}", baseline, f"{theirs}{sizes[1]}", f"{theirs.seconds / ours.seconds:.1f}×"]


def targets() -> Rows:
    yield ["Work", "prmlfig", "Baseline", "Its cost", "Speed-up"]

    plain = BASELINES / "laplace_plain.py"
    for frames, rate in ((47, 0.5), (300, 0.1)):
        command = cli(f"laplace --method gd --learning-rate {rate} --figures animation --frames {frames} --out a")
        work = f"GIF of `gd`, {frames} frames"
        if frames == 47:
            ours, theirs = measure(command, python(plain, "b", "--gif", "--frames", frames))
            yield row(work, ours, "pyplot", theirs, ("a/animation.gif", "b/animation.gif"), frames)
        if shutil.which("gnuplot"):
            script = ["gnuplot", "-e", f"out='b.gif'; frames={frames}", str(BASELINES / "laplace.gp")]
            ours, theirs = measure(command, script)
            yield row(work, ours, "gnuplot", theirs, ("a/animation.gif", "b.gif"), frames)
    stills = cli("laplace --figures function,density,energy,search,approximation")
    ours, theirs = measure(stills, python(plain, "b", "--stills"), repeats=9)
    yield row("Five Laplace stills", ours, "pyplot", theirs)
    stills = cli("kernel --basis gaussian --figures basis,kernel")
    ours, theirs = measure(stills, python(BASELINES / "kernel_plain.py", "b", "gaussian"), repeats=9)
    yield row("Two kernel stills", ours, "pyplot", theirs)
    each = [cli(f"{examples.kind(path)} --config {name}") for name, path in examples.examples().items()]
    build = [*cli("build"), str(examples.FOLDER)]
    ours, *in_turn = measure([*build, "--force"], *each, repeats=1)
    theirs = Cost(sum(cost.seconds for cost in in_turn), max(cost.mebibytes for cost in in_turn))
    yield row(f"`build` of the {len(each)} examples", ours, "one command each", theirs)
    ours, theirs = measure(build, python("-c", TRIVIAL_PNG))
    yield row("`build` with nothing to do", ours, "a trivial PNG", theirs)


def models() -> Rows:
    """PyMC's row appears if it is installed."""
    yield ["Work", "prmlfig", "Baseline", "Its cost", "Speed-up"]
    if python_has("pymc", "nutpie", "corner"):
        command = cli("laplace --config schools --figures pairs")
        theirs, ours = measure(peer("schools_pymc.py", "b.png"), command)
        yield row("Eight schools, with `pairs`", ours, "PyMC", theirs)
    sample = "laplace --log-density n*(0.8*log(p)+0.2*log(1-p)) --set variables.p.support=[0,1] --figures"
    values = ",".join(map(str, range(5, 205, 5)))
    ours, one = measure(
        cli(f"{sample} morph --vary constants.n={values}"), cli(f"{sample} approximation --set constants.n=50")
    )
    yield row("`morph` of 40 values", ours, "40 times one still", Cost(40 * one.seconds, one.mebibytes))

    rng = np.random.default_rng(0)
    x, k = rng.normal(size=(100_000, 24)), rng.negative_binomial(4, 0.3, 100_000)
    groups = rng.integers(50, size=10_000)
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
        (
            "50 groups, 10,000 rows",
            {"g": groups, "x": x[:10_000, 0], "y": rng.normal(rng.normal(size=50)[groups] + x[:10_000, 0])},
            "sum(normal_lpdf(y,a[g]+b*x,s))+sum(normal_lpdf(a,mu,tau))-tau"
            " --set variables.s.transform=log --set variables.tau.transform=log",
        ),
    ):
        write_csv(columns)
        command = f"laplace --data rows.csv --log-density {model}"
        ours, alone = measure(cli(command), cli(f"{command} --figures none"), repeats=3)
        yield row(f"{work}, default figures", ours, "the fit alone", alone)


def hard() -> Rows:
    """Posteriors that are far from Gaussian, or have no peak."""
    yield ["Work", "prmlfig", "In trivial PNGs"]
    rng, x = np.random.default_rng(0), np.arange(24) / 20
    herds, groups = np.repeat(np.arange(15), 4), np.repeat(np.arange(85), 5)
    cases = rng.binomial(15, 1 / (1 + np.exp(1.5 + 0.6 * rng.normal(size=15)[herds])))
    prior = "normal_lpdf(a,0,5)+exponential_lpdf(s,1)"
    for work, columns, model, code in (
        (
            "15 binomial groups, centred, until refused",
            {"g": herds, "k": cases, "x": np.tile(np.arange(4), 15)},
            f"sum(binomial_logit_lpmf(k,15,a+b*x+u[g]))+sum(normal_lpdf(u,0,s))+normal_lpdf(b,0,5)+{prior}",
            3,
        ),
        (
            "A sum of three exponentials, 24 rows",
            {"x": x, "y": (np.exp(-np.outer(x, [1, 3, 5])) @ [0.0951, 0.8607, 1.5576]).round(4)},
            "sum(normal_lpdf(y,a*exp(-b*x)+c*exp(-d*x)+f*exp(-h*x),s))",
            0,
        ),
        (
            "85 Poisson groups, non-centred",
            {"g": groups, "k": rng.poisson(np.exp(1 + 0.5 * rng.normal(size=85)[groups]))},
            f"sum(poisson_lpmf(k,exp(a+s*z[g])))+sum(normal_lpdf(z,0,1))+{prior}",
            0,
        ),
    ):
        write_csv(columns)
        command = cli(f"laplace --data rows.csv --set variables.s.transform=log --log-density {model}")
        ours, unit = measure(command, python("-c", TRIVIAL_PNG), repeats=3, codes=(0, code))
        yield [work, str(ours), f"{ours.seconds / unit.seconds:.1f}"]


def mixed() -> Rows:
    """Logistic mixed models. Beside PyMC they have its priors; beside the others, none."""
    yield ["Rows; levels", "prmlfig", "Baseline", "Its cost", "Speed-up"]
    is_installed = {
        "lme4": r_has("lme4"),
        "glmmTMB": r_has("glmmTMB"),
        "GPBoost": python_has("gpboost"),
        "PyMC": python_has("pymc", "nutpie", "corner"),
    }
    crossed = f"{MIXED.replace('u[g]', 'u[g]+v[h]')}+sum(normal_lpdf(v,0,t))"
    priors = "normal_lpdf(a,0,5)+normal_lpdf(b,0,5)+normal_lpdf(c,0,5)+exponential_lpdf(s,1)"
    for work, sizes, model, peers in (
        (
            "100,000; 10,000",
            (100_000, 10_000),
            f"{MIXED} --latent u",
            {
                "glmmTMB": peer("mixed.R", "glmmTMB", "rows.csv", "y ~ x + w + (1|g)", "binomial", "b.png"),
                "GPBoost": peer("mixed_gpboost.py", "rows.csv", 1, "b.png"),
            },
        ),
        (
            "20,000; 2,000 crossed with 100",
            (20_000, 2000, 100),
            f"{crossed} --latent u,v",
            {"lme4": peer("mixed.R", "lme4", "rows.csv", "y ~ x + w + (1|g) + (1|h)", "binomial", "b.png")},
        ),
        (
            "10,000; 1,000",
            (10_000, 1000),
            f"{MIXED}+{priors} --latent u --set variables.s.transform=log",
            {"PyMC": peer("mixed_pymc.py", "rows.csv", "b.png")},
        ),
    ):
        run_once(python(BASELINES / "mixed_data.py", "rows.csv", *sizes))
        present = {name: command for name, command in peers.items() if is_installed[name]}
        # The median of three leaves out the run in which PyMC fills its compiler's cache.
        ours, *costs = measure(cli(f"laplace --data rows.csv --log-density {model}"), *present.values(), repeats=3)
        yield from [row(work, ours, *pair) for pair in zip(present, costs)] or [[work, str(ours), "", "", ""]]


def processes() -> Rows:
    """Beside whichever peers are installed. A peer's script writes the data, and so runs first."""
    yield ["Kernel, rows", "prmlfig", "Baseline", "Its cost", "Speed-up"]
    kernels = {
        "rbf": "a^2*rbf(x - x', l)",
        "matern": "a^2*matern32(x - x', l)",
        "seasons": "a^2*rbf(x - x', l) + b^2*rbf(x - x', m)*periodic(x - x', w, 1)"
        " + c^2*rational_quadratic(x - x', r, k) + d^2*rbf(x - x', h)",
    }
    works = [("rbf", 500), ("rbf", 2000), ("seasons", 480), ("matern", 2500)] if python_has("sklearn") else []
    scripts = [(name, count, "scikit-learn", peer("regression_sklearn.py", count, "b", name)) for name, count in works]
    if python_has("celerite2"):
        scripts.append(("matern", 100_000, "celerite2", peer("regression_celerite.py", 100_000, "b")))
    for name, count, baseline, script in scripts:
        settings = {
            "kind": "kernel",
            "data": "b/data.csv",
            "kernel": {"formula": kernels[name]},
            "predict": {"mean": 0},
        }
        theirs, ours = measure(script, cli(f"kernel --config {write_config('one.yaml', settings)}"), repeats=3)
        yield row(f"`{name}`, {count:,}", ours, baseline, theirs)


def floors() -> Rows:
    """What a run costs before it draws anything, beside the least that any matplotlib figure costs."""
    yield ["Work", "Time"]
    run_once(python(BASELINES / "mixed_data.py", "rows.csv", 100_000, 10_000))
    works = {
        "Python and numpy, doing nothing": python("-c", "import numpy"),
        "A trivial PNG": python("-c", TRIVIAL_PNG),
        "The default kernel, no figures": cli("kernel --basis gaussian --figures none"),
        "The default density, no figures": cli("laplace --figures none"),
        "Eight schools, no figures": cli("laplace --config schools --figures none"),
        "100,000 rows in 10,000 levels, no figures": cli(
            f"laplace --data rows.csv --log-density {MIXED} --latent u --figures none"
        ),
    }
    yield from ([work, f"{cost.seconds:.2f} s"] for work, cost in zip(works, measure(*works.values())))


def figure_settings(kind: str, name: str, scale: int) -> dict[str, Any]:
    """A `scale` of 10 has ten times the grid points, basis functions, rows, values and frames."""
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 100 * scale)
    groups = np.arange(len(x)) // 10
    binary = rng.logistic(x + rng.normal(size=len(x))[groups]) > 0
    write_csv({"x": x, "y": rng.normal(np.sin(3 * x), 0.3), "w": rng.normal(size=len(x)), "g": groups, "k": binary})
    settings: dict[str, Any] = {"kind": kind, "figures": name, "animation": {"frames": 30 * scale}}
    if kind == "kernel" and (spec := FIGURES[kind][name]).needs_data:
        settings |= {"data": "rows.csv", "predict": {"x": "x", "y": "y", "truth": "sin(3*x)"}}
        if name == "relevance":
            kernel = "a^2*rbf(x1 - x1', l)*rbf(x2 - x2', m)"
            return settings | {"kernel": kernel, "predict": {"x": ["x", "w"], "y": "y"}}
        if name == "components":
            return settings | {"kernel": "a^2*rbf(x - x', l) + b^2*x*x'"}
        return settings | ({"basis": "gaussian"} if spec.needs_basis else {})
    if name in ("levels", "conditionals"):
        model = "sum(bernoulli_logit_lpmf(k, a + b*x + u[g])) + sum(normal_lpdf(u, 0, s)) + exponential_lpdf(s, 1)"
        variables = {"s": {"transform": "log"}}
        return settings | {"data": "rows.csv", "log_density": model, "latent": ["u"], "variables": variables}
    if kind == "kernel":
        return settings | {"basis": {"type": "gaussian", "n": 30 * scale, "sigma": 0.1}, "grid": 200 * scale}
    if name in ("predictive", "prior", "likelihood", "update"):
        model = "sum(student_t_lpdf(y, 5, a*sin(b*x), 0.3)) + normal_lpdf(a, 1, 1) + normal_lpdf(b, 2, 1)"
        return settings | {"data": "rows.csv", "log_density": model, "predict": {"formula": "a*sin(b*x)", "y": "y"}}
    if kind == "series":
        vary = {"key": "constants.n", "from": 2, "to": 50, "steps": 6 * scale}
        return settings | {"kind": "laplace", "log_density": "n*(x - exp(x))", "vary": vary}
    return settings | {
        "log_density": "-x^2/2 - 2*log1p((y - sin(x))^2) - y^2/8",
        "grid": round(70 * scale**0.5),
        "variables": {"x": {"start": -2}, "y": {"start": 1}},
        "optimizer": {"method": "gd", "learning_rate": 0.2 / scale, "max_iter": 1000 * scale},
        "approximations": "all" if name in ("comparison", "factorized") else "laplace",
    }


def figures() -> Rows:
    """In units of one trivial matplotlib PNG."""
    (unit,) = measure(python("-c", TRIVIAL_PNG))
    yield ["Figure", *(f"{way}, {size}" for size in ("small", "large") for way in ("CLI", "`build`", "API", "MiB"))]
    for kind, name in [(kind, name) for kind, names in FIGURES.items() for name in names]:
        cells = [f"{kind} `{name}`"]
        for scale in (1, 10):
            settings = figure_settings(kind, name, scale)
            config, command = write_config("one.yaml", settings), settings["kind"]
            costs = measure(
                cli(f"{command} --config {config}"),
                cli(f"build {config} --force"),
                python("-c", f"import prmlfig; prmlfig.{command}('{config}').save('api')"),
                repeats=1,
            )
            cells += [f"{cost.seconds / unit.seconds:.1f}" for cost in costs]
            cells.append(f"{max(cost.mebibytes for cost in costs):.0f}")
        yield cells


def growth() -> Rows:
    yield ["What grows", "From", "Cost", "To", "Cost", "Time ratio"]
    rng = np.random.default_rng(0)

    def rows(count: int) -> str:
        x = rng.normal(size=count)
        write_csv({"x": x, "y": rng.normal(x, 1.5) > 0.3})
        return "laplace --log-density sum(binomial_lpmf(y,1,sigmoid(a+b*x))) --data rows.csv --figures comparison"

    def variables(count: int) -> str:
        chain = "".join(f"-(x{i}-x{i + 1}/2)^2/2-x{i}^4/50" for i in range(count - 1))
        return f"laplace --log-density -x{count - 1}^2{chain}"

    def configs(count: int) -> str:
        for n in range(count):
            write_config(f"many{count}/{n}.yaml", {"kind": "kernel", "basis": {"type": "sigmoid", "n": 5 + n}})
        return f"build many{count} --force"

    sums = "kernel --basis gaussian --basis sigmoid --figures overview,gram"
    slow = "laplace --method gd --max-iter 20000 --figures"
    for what, small, arguments in (
        ("Grid points, five stills and a GIF", 10_000, lambda n: f"laplace --grid {round(n**0.5)}"),
        ("Frames", 100, lambda n: f"{slow} animation --learning-rate 0.05 --frames {n}"),
        ("Iterations", 1000, lambda n: f"{slow} search --learning-rate {84 / n}"),
        ("n and grid, `overview` and `gram`", 200, lambda n: f"{sums} --n {n} --grid {n}"),
        ("Variables", 5, variables),
        ("Data rows", 10_000, rows),
        ("Configs", 5, configs),
    ):
        (before,), (after,) = (measure(cli(arguments(size)), repeats=3) for size in (small, 10 * small))
        yield [what, f"{small:,}", str(before), f"{10 * small:,}", str(after), f"{after.seconds / before.seconds:.1f}"]


def print_table(rows: Iterable[list[str]]) -> None:
    for index, row in enumerate(rows):
        print(f"| {' | '.join(row)} |" + f"\n{'|---' * len(row)}|" * (index == 0), flush=True)
    print()


if __name__ == "__main__":
    tables = {table.__name__: table for table in (targets, models, hard, mixed, processes, floors, figures, growth)}
    if not set(sys.argv[1:]) <= tables.keys():
        sys.exit(__doc__)
    compileall.compile_dir(Path(prmlfig.__file__).parent, quiet=1)  # as installing a wheel does
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for chosen in sys.argv[1:] or tables:
            print_table(tables[chosen]())
