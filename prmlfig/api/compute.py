"""Check the settings, solve the model, and wrap the result. Each subject's code loads only once it is needed."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from prmlfig import parallel, progress
from prmlfig.api.drawing import require_drawable, require_encoder, warm_up
from prmlfig.config.fields import to_numbers
from prmlfig.config.figures import ANIMATED
from prmlfig.config.schema import KINDS, LaplaceConfig, validate
from prmlfig.config.settings import Settings
from prmlfig.subject import Checked
lazy from prmlfig.api.kernel import KernelRun
lazy from prmlfig.api.laplace import LaplaceRun
lazy from prmlfig.api.series import SeriesRun
lazy from prmlfig.kernels.model import build_model as kernel_model
lazy from prmlfig.kernels.result import KernelResult
lazy from prmlfig.laplace.model import build_model as laplace_model
lazy from prmlfig.laplace.result import LaplaceResult
lazy from prmlfig.series.model import SeriesModel
lazy from prmlfig.series.result import SeriesResult


@progress.shown()
@np.errstate(all="ignore")
def compute(settings: Settings, start: object = None, jobs: int = 1) -> LaplaceRun | KernelRun | SeriesRun:
    progress.stage("reading the model and its data")
    with settings.locating():
        model = _model(settings, None if start is None else to_numbers(start, "--start"))
        if will_draw := bool(model.figures):
            require_encoder(model)
            require_drawable(model)
        notes = [*settings.notes, *model.idle, *_unused_formats(model, settings)]
        kind: Any = LaplaceResult if model.config.kind == "laplace" else KernelResult
        if not model.config.vary:
            result = kind(model, *_solutions(kind, [model], jobs, will_draw))
            return LaplaceRun(result, notes) if model.config.kind == "laplace" else KernelRun(result, notes)
        assert isinstance(model, SeriesModel)
        solutions = _solutions(kind, model.models if model.changes_numbers else model.models[:1], jobs, will_draw)
        results = [kind(own, solutions[index % len(solutions)]) for index, own in enumerate(model.models)]
        return SeriesRun(SeriesResult.on_shared_axes(model, results), notes)


def _model(settings: Settings, start: Sequence[float] | None) -> Checked[Any]:
    if settings.tree.get("vary") is not None:
        return SeriesModel(settings, start)
    config = validate(KINDS[settings.tree["kind"]], settings.tree)
    return laplace_model(config, start) if isinstance(config, LaplaceConfig) else kernel_model(config)


def _solutions(kind: Any, models: Sequence[Checked[Any]], jobs: int, will_draw: bool) -> list[Any]:
    """In forks where that pays, while this process loads what figures need."""
    is_slow = models[0].config.kind == "laplace" or models[0].data is not None
    if not (is_slow and (will_draw or len(models) > 1) and jobs > 1 and parallel.forks()):
        return list(progress.counted(map(kind.solve, models), len(models), "fits"))
    if models[0].config.kind == "kernel":
        import_module("scipy.linalg")  # once, since this process needs it after the workers have
    shared = [*model.shared for model in models]
    chore = warm_up if will_draw else None
    return parallel.forked(lambda index: kind.solve_ahead(models[index]), range(len(models)), jobs, shared, chore)


def _unused_formats(model: Checked[Any], settings: Settings) -> list[str]:
    notes, kinds = [], {name in ANIMATED for name in model.figures}
    if "csv" in model.config.formats and getattr(model, "at", None):  # for predictions.csv
        kinds.add(False)
    for is_animated, key, formats in (
        (False, ("formats",), model.config.formats),
        (True, ("animation", "format"), [model.config.animation.format]),
    ):
        is_chosen = formats not in (["png"], ["gif"]) or settings.places.get(key) == "--format"
        if is_chosen and is_animated not in kinds:
            what = "animations" if is_animated else "stills"
            notes.append(f"Nothing is written as {' or '.join(formats)}, which is for {what}: no chosen figure is one.")
    return notes
