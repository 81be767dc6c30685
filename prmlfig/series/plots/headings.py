"""The words that say what a series shows, and which value is which."""

from prmlfig.formula.latex import as_text, column_label
from prmlfig.laplace.result import LaplaceResult
from prmlfig.plotting.page import Page
from prmlfig.plotting.theme import Theme
from prmlfig.series.result import ROWS, SeriesResult

# The figures whose own name would not say what they show.
SUBJECTS = {
    "function": "the function",
    "density": "the density",
    "energy": "the energy",
    "prior": "the prior",
    "likelihood": "the likelihood",
    "update": "the prior and the posterior",
    "search": "the search for the mode",
    "convergence": "the search for the mode",
    "levels": "the levels",
    "conditionals": "the levels",
    "predictive": "the prediction",
    "basis": "the basis",
    "kernel": "the kernel",
    "overview": "the basis and its kernel",
    "gram": "the Gram matrix",
    "spectrum": "the spectrum",
    "equivalent": "the equivalent kernel",
    "samples": "draws from the prior",
    "components": "the components",
    "residuals": "the residuals",
    "relevance": "the inputs' relevance",
    "evidence": "the evidence",
    "alpha": "the evidence",
    "weights": "the weights",
    "ensemble": "the fits",
    "tradeoff": "bias and variance",
    "link": "draws from the prior",
}


def key_name(result: SeriesResult) -> str:
    key = result.model.key
    return "N" if key == ("rows",) else str(next(step for step in reversed(key) if isinstance(step, str)))


def axis_label(result: SeriesResult, page: Page) -> str:
    key, name = result.model.key, column_label(key_name(result))
    if key == ("rows",):
        return page.translate("number of rows {name}", name=name)
    if key == ("basis", "n") and result.config.kind == "kernel":
        is_degree = result.config.basis[0].type == "polynomial"
        return page.translate("degree {name}" if is_degree else "number of basis functions {name}", name=name)
    return name


def value_heading(result: SeriesResult, index: int, name: str | None = None) -> str:
    value, label = result.model.values[index], result.model.labels[index]
    if result.model.vary.labels:
        return label
    if result.model.key == ("latent",) and isinstance(own := result.results[index], LaplaceResult):
        names, translate = ", ".join(map(column_label, own.config.latent)), Theme(result.config).translate
        return translate("latent {names}", names=names) if names else translate("joint")
    if result.model.is_numbered:
        return f"({index + 1})"
    if not isinstance(value, int | float):
        return as_text(label)
    is_spaced = result.model.vary.values is None and isinstance(value, float)
    name = column_label(key_name(result)) if name is None else name
    return f"{name} = {f'{value:.3g}' if is_spaced else label}".replace("-", "−")


def series_title(result: SeriesResult, page: Page, subject: str = "") -> str:
    """What is shown, which is the repeated figures unless it is `subject`, and what changes."""
    key = result.model.key
    if key == ("rows",):
        words = "{subject} as rows are added"
    elif key[0] in ROWS:
        words = "{subject} for each set of data"
    elif isinstance(result.model.values[0], int | float):
        words = "{subject} as {name} changes"
    else:
        words = "{subject} under each model" if result.varies_model else "{subject} for each choice of {name}"
    subject = page.translate(subject) if subject else _repeated_subjects(result, page)
    title = page.translate(words, subject=subject, name=column_label(key_name(result)))
    return title[0].upper() + title[1:] if title.startswith(subject) else title


def _repeated_subjects(result: SeriesResult, page: Page) -> str:
    subjects = SUBJECTS | ({"density": "the posterior"} if result.model.models[0].data else {})
    usual = "$p$ and its approximation" if result.config.kind == "laplace" else "the kernel"
    *others, last = dict.fromkeys(page.translate(subjects.get(name, usual)) for name in result.model.repeated)
    return (
        page.translate("{others} and {last}", others=page.translate(", ").join(others), last=last) if others else last
    )
