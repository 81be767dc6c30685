"""Flags, printing and exit codes. Values stay text here, for the one schema to read."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from prmlfig import parallel, progress
from prmlfig.config import examples as bundled
from prmlfig.config.figures import KERNEL_FIGURES, LAPLACE_FIGURES
from prmlfig.config.formats import ANIMATION_FORMATS, STILL_FORMATS
from prmlfig.config.presets import PRESETS
from prmlfig.errors import InputError, NoApproximation
from prmlfig.version import __version__
lazy from prmlfig.api.compute import compute
lazy from prmlfig.api.drawing import warm_up
lazy from prmlfig.build import Builder, find_configs
lazy from prmlfig.config.flags import assignment, settings_from
lazy from prmlfig.config.schema import KernelConfig, LaplaceConfig, json_schema
lazy from prmlfig.output.files import write_run

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Text = str | None
Config = Annotated[Text, option("FILE|EXAMPLE", "A YAML config, an example's name, or an earlier result.json.")]
Out = Annotated[Path | None, option("DIR", "Where the files go; by default a folder under figures/.")]
Formats = Annotated[
    Text, option("A,B", f"{', '.join(STILL_FORMATS)}; for animations {', '.join(ANIMATION_FORMATS)}.", "--format")
]
Grid = Annotated[Text, option("N", "Points an axis.")]
Frames = Annotated[Text, option("N", "The most frames in an animation (60).")]
Style = Annotated[Text, option("NAME", f"{', '.join(PRESETS)}.")]
Language = Annotated[Text, option("NAME", "Of the figures: en or ja.")]
Set = Annotated[list[str] | None, option("KEY.PATH=VALUE", "Any config key, such as view.azimuth=30.", "--set")]
Vary = Annotated[Text, option("KEY.PATH=A,B", "Repeat the run for each value, as in constants.n=3,10,100.")]
Jobs = Annotated[int | None, typer.Option(min=1, max=64, metavar="N", help="Cores to use; by default all.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Print only errors.")]


class Strict(TyperCommand):
    """Refuses a repeated flag, of which all but the last would be lost. Where and how to draw may be overridden."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for flag in given:
            is_single = flag.metavar and not flag.multiple and flag.name not in ("out", "jobs", "style", "language")
            if is_single and given.count(flag) > 1:
                advice = "list its values with commas" if flag.metavar == "A,B" else "to compare values, use --vary"
                raise InputError(f"is given more than once; {advice}", place=flag.opts[0])
        return super().parse_args(ctx, args)


def _version(asked: bool) -> None:
    if asked:
        print(f"prmlfig {__version__}")
        raise typer.Exit


@app.callback()
def prmlfig(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Figures of the Laplace approximation and of kernels made from basis functions (Bishop, PRML).

    \b
    Examples:
      prmlfig laplace --method newton
      prmlfig laplace --density 'exp(-z^2/2) * sigmoid(20*z + 4)'
      prmlfig kernel --basis gaussian --xprime 0
      prmlfig examples bioassay > mine.yaml && prmlfig build mine.yaml
    """


@app.command(cls=Strict)
def laplace(
    context: typer.Context,
    config: Config = None,
    method: Annotated[Text, option("NAME", "newton (the default), gd or plain-newton.")] = None,
    density: Annotated[Text, option("F", "The density as a formula; it need not be normalised.")] = None,
    log_density: Annotated[Text, option("F", "Or its logarithm.")] = None,
    data: Annotated[Text, option("CSV", "Columns for sum(...) to run over.")] = None,
    latent: Annotated[Text, option("A,B", "Indexed variables to integrate out, such as each group's effect.")] = None,
    start: Annotated[Text, option("X,Y", "Where the search starts, one number a variable.")] = None,
    learning_rate: Annotated[Text, option("R", "The step of gd (0.5).")] = None,
    max_iter: Annotated[Text, option("N", "The most steps (1000).")] = None,
    approximations: Annotated[
        Text, option("A,B", "Beside Laplace: variational, factorized, moments, skew, mixture; or all.")
    ] = None,
    view: Annotated[Text, option("NAME", "surface (the default) or contour.")] = None,
    out: Out = None,
    figures: Annotated[
        Text, option("A,B", f"{', '.join(LAPLACE_FIGURES)}; all; none. With --vary: series, morph.")
    ] = None,
    format_: Formats = None,
    grid: Grid = None,
    frames: Frames = None,
    style: Style = None,
    language: Language = None,
    vary: Vary = None,
    set_: Set = None,
    jobs: Jobs = None,
    quiet: Quiet = False,
) -> None:
    """Fit a Gaussian at a density's mode, draw it, and say how good it is.

    \b
    Examples:
      prmlfig laplace --method gd --view contour
      prmlfig laplace --log-density '-x^2/2 - (y - x^2/2)^2' --figures comparison
      prmlfig laplace --config bioassay --style paper --format pdf
    """
    _run("laplace", context.params)


@app.command(cls=Strict)
def kernel(
    context: typer.Context,
    config: Config = None,
    basis: Annotated[
        list[str] | None, option("NAME", "Only this basis: polynomial, gaussian, sigmoid, fourier, random_fourier.")
    ] = None,
    phi: Annotated[list[str] | None, option("F", "A basis of your own, in x, the index i and the centre mu.")] = None,
    kernel: Annotated[list[str] | None, option("F", "The kernel itself, in x and x'. These three add up.")] = None,
    data: Annotated[
        Text, option("CSV", "Data to fit: x, then y. Names that the kernel leaves free are fitted.")
    ] = None,
    at: Annotated[Text, option("A,B", "Inputs to predict at, or a CSV file of them.")] = None,
    xprime: Annotated[list[str] | None, option("X", "Where the kernel is looked at from; may be repeated.")] = None,
    n: Annotated[Text, option("N", "The number of basis functions (21).", "--n")] = None,
    sigma: Annotated[Text, option("S", "The Gaussians' width (0.2).")] = None,
    slope: Annotated[Text, option("A", "The sigmoids' slope (10).")] = None,
    out: Out = None,
    figures: Annotated[
        Text, option("A,B", f"{', '.join(KERNEL_FIGURES)}; all; none. With --vary: series, morph.")
    ] = None,
    format_: Formats = None,
    grid: Grid = None,
    frames: Frames = None,
    style: Style = None,
    language: Language = None,
    vary: Vary = None,
    set_: Set = None,
    jobs: Jobs = None,
    quiet: Quiet = False,
) -> None:
    """Draw basis functions and the kernel that they sum to.

    \b
    Examples:
      prmlfig kernel --basis gaussian --xprime 0 --xprime 0.5
      prmlfig kernel --phi 'sin(i*pi*x)/i' --n 8 --figures all
      prmlfig kernel --kernel "exp(-abs(x - x'))" --figures gram,samples
      prmlfig kernel --data mine.csv --kernel "a^2*rbf(x - x', l)"
    """
    _run("kernel", context.params)


def _run(kind: str, flags: dict[str, Any]) -> None:
    jobs = parallel.use_cores(flags["jobs"])
    with progress.shown(not flags["quiet"]):
        settings = settings_from(kind, flags, [assignment(text) for text in flags["set_"] or []])
        run = compute(settings, flags.get("start"), jobs)
        if run.figures:
            warm_up()
        with settings.locating():
            files = run.files(jobs)
    folder = Path(flags["out"] or Path("figures", _folder_name(run.config, flags)))
    note = write_run(folder, files, run.computed.model.files_read)
    if not flags["quiet"]:
        names = list(files) if len(files) <= 40 else [*list(files)[:12], f"… ({len(files)} files)"]
        if not run.failure:
            print(run.report(), end="\n\n")
        print(f"Wrote to {folder}: {', '.join(names)}", *filter(None, [note]), sep="\n")
    if run.failure:
        raise NoApproximation(run.failure)


def _folder_name(config: LaplaceConfig | KernelConfig, flags: dict[str, Any]) -> str:
    if flags["config"]:
        path = Path(flags["config"])
        is_file = path.suffix.lower() in (".yaml", ".yml", ".json")
        name = path.absolute().parent.name if path.name == "result.json" else path.stem if is_file else path.name
        return name if name.strip(".") else config.kind
    if config.kind == "laplace":
        return f"laplace-{config.optimizer.method}"
    chosen = flags["basis"] or flags["phi"] or flags["kernel"]
    return f"kernel-{config.basis[0].type if config.basis else 'direct'}" if chosen else "kernel"


@app.command()
def build(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[FILE|DIR]...", help="By default configs/.")] = None,
    out: Annotated[Path, option("DIR", "Each config gets a folder in here; by default figures/.")] = Path("figures"),
    style: Style = None,
    language: Language = None,
    set_: Set = None,
    jobs: Jobs = None,
    force: Annotated[bool, typer.Option("--force", help="Rebuild what is up to date too.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep running, and rebuild on every save.")] = False,
    quiet: Quiet = False,
) -> None:
    """Make the figures of many configs, redoing only what is stale."""
    paths = paths or [Path("configs")]
    overrides = [(text, "--set") for text in set_ or []]
    if style is not None:
        overrides.append((f"style.preset={style}", "--style"))
    if language is not None:
        overrides.append((f"style.language={language}", "--language"))
    configs, builder = find_configs(paths), Builder(out, parallel.use_cores(jobs), overrides)

    def say(text: str) -> None:
        if not quiet:
            print(text, flush=True)

    def complain(text: str) -> None:
        print(f"error: {text}", file=sys.stderr, flush=True)

    def rebuild(stale: list[Path]) -> int:
        with progress.shown(not quiet):
            outcomes = list(progress.counted(builder.build(stale), len(stale), "configs"))
        for config, error, note in sorted(outcomes):
            if error:
                complain(error)
            else:
                say(". ".join(filter(None, [f"built {out / config.stem}", note])))
        return sum(bool(error) for _, error, _ in outcomes)

    stale = configs if force else builder.stale(configs)
    failed = rebuild(stale)
    say(f"{len(stale) - failed} built, {len(configs) - len(stale)} up to date, {failed} failed")
    if watch:
        say("Watching for changes; Ctrl-C stops.")
        builder.watch(paths, rebuild, complain)
    raise typer.Exit(1 if failed else 0)


@app.command()
def examples(name: Annotated[Text, typer.Argument(metavar="[NAME]")] = None) -> None:
    """List the bundled configs, or print one to start from."""
    if name:
        print(bundled.standalone(bundled.find(name)), end="")
        return
    for example, path in bundled.examples().items():
        print(f"{example:18}{bundled.kind(path):9}{bundled.description(path)}")
    print("\nRun one:  prmlfig laplace --config bioassay\nCopy one: prmlfig examples bioassay > mine.yaml")


@app.command()
def schema() -> None:
    """Print the configs' JSON Schema, for editors."""
    print(json.dumps(json_schema(), indent=2))
