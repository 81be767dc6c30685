"""The figures by name. Their modules, and so matplotlib, load only when one is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from prmlfig.errors import InputError


@dataclass(frozen=True)
class Entry:
    """The figure is drawn by the function of its name in `module`."""

    module: str
    is_animation: bool = False
    is_default: bool = False
    variables: tuple[int, int] = (1, 50)  # the fewest and the most that it can show
    needs_basis: bool = False


LAPLACE_FIGURES = {
    "function": Entry("laplace.terrain", is_default=True, variables=(1, 2)),
    "density": Entry("laplace.terrain", is_default=True, variables=(1, 2)),
    "energy": Entry("laplace.terrain", is_default=True, variables=(1, 2)),
    "search": Entry("laplace.terrain", is_default=True),
    "approximation": Entry("laplace.overlay", is_default=True, variables=(1, 2)),
    "animation": Entry("laplace.overlay", is_default=True, is_animation=True, variables=(1, 2)),
    "comparison": Entry("laplace.comparison", variables=(1, 2)),
    "convergence": Entry("laplace.convergence"),
    "pairs": Entry("laplace.pairs", variables=(2, 50)),
}
KERNEL_FIGURES = {
    "basis": Entry("kernel.curves", is_default=True, needs_basis=True),
    "kernel": Entry("kernel.curves", is_default=True),
    "overview": Entry("kernel.curves", is_default=True, needs_basis=True),
    "gram": Entry("kernel.matrix"),
    "spectrum": Entry("kernel.curves"),
    "equivalent": Entry("kernel.matrix", needs_basis=True),
    "samples": Entry("kernel.curves"),
    "sweep": Entry("kernel.motion", is_animation=True),
    "buildup": Entry("kernel.motion", is_animation=True, needs_basis=True),
}
FIGURES = LAPLACE_FIGURES | KERNEL_FIGURES


def draw(name: str, subject: Any) -> Any:
    """The figure's Sheet, or the animation's Scene."""
    from matplotlib import rc_context

    with rc_context():
        return getattr(import_module(f"prmlfig.figures.{FIGURES[name].module}"), name)(subject)


def choose(asked: Sequence[str] | None, usual: Sequence[str], obstacles: Mapping[str, str]) -> list[str]:
    """The figures that `asked` means. `obstacles` has every figure of one kind, with why it cannot be drawn or ""."""
    if asked is None or "all" in asked:
        return [name for name in (usual if asked is None else obstacles) if not obstacles[name]]
    if "none" in asked and len(set(asked)) > 1:
        raise InputError("none cannot go with other figures", ("figures",))
    for name in asked:
        if obstacles.get(name):
            possible = ", ".join(other for other, obstacle in obstacles.items() if not obstacle)
            raise InputError(f"{name} {obstacles[name]}. Possible here: {possible}", ("figures",))
    return [name for name in dict.fromkeys(asked) if name != "none"]
