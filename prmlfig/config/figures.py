"""The figures that a config may ask for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from prmlfig import limits
from prmlfig.errors import InputError


@dataclass(frozen=True)
class FigureSpec:
    """A figure is drawn by the function of its name in `module`, in its subject's plots/, which loads only then."""

    module: str
    needs: tuple[str, ...]  # the attributes of its subject's numbers that are computed before it is drawn
    is_animation: bool = False
    is_default: bool = False
    variables: tuple[int, int] = (1, limits.VARIABLES)  # the fewest and the most variables, or inputs, that it can show
    overlays: bool = False  # in a series, its curves can share one panel
    needs_basis: bool = False
    needs_data: bool = False
    varies_alpha: bool = False  # it fits a basis again at other values of α, which takes Gaussian noise
    needs_truth: bool = False


LAPLACE_FIGURES = {
    "function": FigureSpec("target", ("grid",), overlays=True, is_default=True, variables=(1, 2)),
    "density": FigureSpec("target", ("grid",), overlays=True, is_default=True, variables=(1, 2)),
    "energy": FigureSpec("target", ("grid",), overlays=True, is_default=True, variables=(1, 2)),
    "search": FigureSpec("search", ("route",), is_default=True),
    "approximation": FigureSpec("approximation", ("log_densities", "last_iterate"), is_default=True, variables=(1, 2)),
    "animation": FigureSpec("approximation", ("iterates",), is_default=True, is_animation=True, variables=(1, 2)),
    "comparison": FigureSpec("comparison", ("log_densities", "regions"), variables=(1, 2)),
    "convergence": FigureSpec("convergence", ("convergence",)),
    "pairs": FigureSpec("pairs", ("pairs",), variables=(2, limits.VARIABLES)),
    "marginals": FigureSpec("marginals", ("marginals",)),
    "prior": FigureSpec("update", ("prior",), overlays=True, variables=(1, 2)),
    "likelihood": FigureSpec("update", ("likelihood",), overlays=True, variables=(1, 2)),
    "update": FigureSpec("update", ("update", "priors_and_marginals")),
    "factorized": FigureSpec("factorized", ("regions_of_factorized",), variables=(2, 2)),
    "levels": FigureSpec("levels", ("levels",)),
    "conditionals": FigureSpec("levels", ("conditionals",)),
    "predictive": FigureSpec("predictive", ("prediction",), is_default=True),
}
_ridge_figure = partial(FigureSpec, variables=(1, 1), needs_basis=True, needs_data=True, varies_alpha=True)
KERNEL_FIGURES = {
    "basis": FigureSpec("curves", ("curves",), is_default=True, variables=(1, 1), needs_basis=True),
    "kernel": FigureSpec("curves", ("curves",), overlays=True, is_default=True, variables=(1, 2)),
    "overview": FigureSpec("curves", ("curves",), is_default=True, variables=(1, 1), needs_basis=True),
    "gram": FigureSpec("matrix", ("gram",), variables=(1, 1)),
    "spectrum": FigureSpec("spectrum", ("spectrum",), variables=(1, 1)),
    "equivalent": FigureSpec("matrix", ("equivalent",), variables=(1, 1), needs_basis=True),
    "samples": FigureSpec("curves", ("draws",), variables=(1, 2)),
    "link": FigureSpec("link", ("linked_draws",), variables=(1, 1)),
    "sweep": FigureSpec("animations", ("curves", "sweep"), is_animation=True, variables=(1, 1)),
    "buildup": FigureSpec("animations", ("curves", "buildup"), is_animation=True, variables=(1, 1), needs_basis=True),
    "predictive": FigureSpec("predictive", ("prediction",), needs_data=True),
    "components": FigureSpec("components", ("component_curves",), needs_data=True, variables=(1, 1)),
    "residuals": FigureSpec("residuals", ("residuals",), needs_data=True),
    "relevance": FigureSpec("relevance", ("relevance",), needs_data=True, variables=(2, limits.VARIABLES)),
    "evidence": FigureSpec("evidence", ("evidence",), needs_data=True),
    "alpha": _ridge_figure("regularisation", ("regularisation",)),
    "weights": _ridge_figure("regularisation", ("regularisation",)),
    "ensemble": _ridge_figure("bias_variance", ("ensembles",), needs_truth=True),
    "tradeoff": _ridge_figure("bias_variance", ("tradeoff",), needs_truth=True),
}
SERIES_FIGURES = {
    "series": FigureSpec("series", (), is_default=True),
    "morph": FigureSpec("morph", (), is_animation=True),
}
FIGURES = {"laplace": LAPLACE_FIGURES, "kernel": KERNEL_FIGURES, "series": SERIES_FIGURES}
ANIMATED = {name for figures in FIGURES.values() for name, spec in figures.items() if spec.is_animation}


def choose(asked: Sequence[str] | None, usual: Sequence[str], obstacles: Mapping[str, str]) -> list[str]:
    """The figures that `asked` means. `obstacles` has every figure of one kind, with why it cannot be drawn or ""."""
    if asked is None or "all" in asked:
        return [name for name in (usual if asked is None else obstacles) if not obstacles[name]]
    if "none" in asked and len(set(asked)) > 1:
        raise InputError("none cannot go with other figures", ("figures",))
    for name in asked:
        if name != "none" and name not in obstacles:
            advice = (
                "needs `vary`"
                if name in SERIES_FIGURES
                else "goes under `vary.figure`; the figures are then series and morph"
            )
            raise InputError(f"{name} {advice}", ("figures",))
        if obstacles.get(name):
            possible = ", ".join(other for other, obstacle in obstacles.items() if not obstacle)
            raise InputError(f"{name} {obstacles[name]}. Possible here: {possible}", ("figures",))
    return [name for name in dict.fromkeys(asked) if name != "none"]
