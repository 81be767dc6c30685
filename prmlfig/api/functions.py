"""`prmlfig.laplace` and `prmlfig.kernel`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, cast, overload

from prmlfig.api.arguments import copied
from prmlfig.api.compute import compute
from prmlfig.config.flags import settings_from
from prmlfig.config.settings import Settings
lazy from prmlfig.api.kernel import KernelRun
lazy from prmlfig.api.laplace import LaplaceRun
lazy from prmlfig.api.series import SeriesRun

Source = str | os.PathLike[str] | None
SHORTCUTS = {
    "laplace": ("method", "learning_rate", "max_iter", "frames"),
    "kernel": ("xprime", "n", "sigma", "slope", "frames", "at"),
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
        raise cast("LaplaceRun", run).refusal()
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


def _settings(kind: str, config: Source, keywords: Mapping[str, Any]) -> Settings:
    flags = {
        name: [value] if name == "basis" else copied(value) if name == "at" else value
        for name, value in keywords.items()
        if name in SHORTCUTS[kind] or (name == "basis" and isinstance(value, str))
    }
    assignments = [
        ((name,), copied(value)) for name, value in keywords.items() if name not in flags and value is not None
    ]
    return settings_from(kind, {"config": config, **flags}, assignments, "argument")
