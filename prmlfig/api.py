"""Settings → a run. The command line, `build` and Python callers all come through here."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast, overload

from prmlfig.config.fields import to_numbers
from prmlfig.config.figures import ANIMATED
from prmlfig.config.flags import settings_from
from prmlfig.config.schema import KINDS, LaplaceConfig, validate
from prmlfig.config.settings import Settings

if TYPE_CHECKING:
    from prmlfig.kernels.run import KernelRun
    from prmlfig.laplace.run import LaplaceRun
    from prmlfig.run import Run
    from prmlfig.series.run import SeriesRun

Source = str | os.PathLike[str] | None
SHORTCUTS = {
    "laplace": ("method", "learning_rate", "max_iter", "frames"),
    "kernel": ("xprime", "n", "sigma", "slope", "frames"),
}


@overload
def laplace(config: Source = None, *, vary: Mapping[str, object], **settings: Any) -> SeriesRun: ...
@overload
def laplace(config: Source = None, **settings: Any) -> LaplaceRun: ...
def laplace(
    config: Source = None, *, start: Sequence[float] | float | None = None, **settings: Any
) -> LaplaceRun | SeriesRun:
    """Fit a Gaussian at the mode of a density, as in `laplace(density="exp(-x^4 - x^2)")`.

    `config` is a file or an example's name. Keywords are config keys, or `method`, `learning_rate`, `max_iter` and
    `frames`. Raises `InputError` for bad settings, and `NoApproximation` where there is no Gaussian to find.
    """
    run = cast("LaplaceRun | SeriesRun", compute(_settings("laplace", config, settings), start))
    if run.failure:
        cast("LaplaceRun", run).require_approximation()
    return run


@overload
def kernel(config: Source = None, *, vary: Mapping[str, object], **settings: Any) -> SeriesRun: ...
@overload
def kernel(config: Source = None, **settings: Any) -> KernelRun: ...
def kernel(config: Source = None, **settings: Any) -> KernelRun | SeriesRun:
    """Make kernels from bases or formulas, as in `kernel(basis="gaussian", xprime=0)`.

    `config` is a file or an example's name. Keywords are config keys, or `xprime`, `n`, `sigma`, `slope` and `frames`.
    """
    return cast("KernelRun | SeriesRun", compute(_settings("kernel", config, settings)))


def compute(settings: Settings, start: object = None, jobs: int = 1) -> LaplaceRun | KernelRun | SeriesRun:
    """Each subject's code loads only once its config has passed."""
    with settings.locating():
        numbers = None if start is None else to_numbers(start, "--start")
        if settings.tree.get("vary") is not None:
            from prmlfig.series.run import SeriesRun

            run: Run[Any] = SeriesRun(settings, numbers)
        elif isinstance(config := validate(KINDS[settings.tree["kind"]], settings.tree), LaplaceConfig):
            from prmlfig.laplace.run import LaplaceRun

            run = LaplaceRun(config, numbers)
        else:
            from prmlfig.kernels.run import KernelRun

            run = KernelRun(config)
        run.notes = [*settings.notes, *_unused_formats(run, settings)]
        return cast("LaplaceRun | KernelRun | SeriesRun", run.compute(jobs))


def _unused_formats(run: Run[Any], settings: Settings) -> list[str]:
    notes, kinds = [], {name in ANIMATED for name in run.figures}
    for is_animated, key, formats in (
        (False, ("formats",), run.config.formats),
        (True, ("animation", "format"), [run.config.animation.format]),
    ):
        is_chosen = formats not in (["png"], ["gif"]) or settings.places.get(key) == "--format"
        if is_chosen and is_animated not in kinds:
            what = "animations" if is_animated else "stills"
            notes.append(f"Nothing is written as {' or '.join(formats)}, which is for {what}: no chosen figure is one.")
    return notes


def _settings(kind: str, config: Source, keywords: Mapping[str, Any]) -> Settings:
    flags = {
        name: [value] if name == "basis" else value
        for name, value in keywords.items()
        if name in SHORTCUTS[kind] or (name == "basis" and isinstance(value, str))
    }
    assignments = [
        ((name,), _copied(value)) for name, value in keywords.items() if name not in flags and value is not None
    ]
    return settings_from(kind, {"config": config, **flags}, assignments, "argument")


def _copied(value: Any) -> Any:
    """Plain dicts and lists of our own, since settings are changed in place. A data frame becomes its columns."""
    if isinstance(value, Mapping) or hasattr(value, "columns"):
        return {name: _copied(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_copied(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
