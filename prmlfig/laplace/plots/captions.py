"""What the Laplace figures say in words: the verdict, the scores and the small print."""

from prmlfig.errors import abridged
from prmlfig.laplace.latent.approximate import LatentFit
from prmlfig.laplace.plots.common import labels, symbol_of, tilded
from prmlfig.laplace.result import LaplaceResult
from prmlfig.laplace.scores import grade_of
from prmlfig.plotting.page import Page
from prmlfig.plotting.ticks import beside, to_place

MOST_NAMED = 4  # variables in a title


def verdict(result: LaplaceResult, page: Page) -> str:
    """The grade; in many variables, with which of them are off."""
    translate, grade, laplace = page.translate, result.check.grade, result.fit.laplace
    if len(result.fit.approximations) > 1 and (best := result.fit.ranked[0]).check.total_variation is not None:
        return translate(
            "The best approximation is {name}: {grade}",
            name=symbol_of(result, page, best.name),
            grade=translate(best.check.grade or ""),
        )
    if isinstance(result.fit, LatentFit):
        outer = translate(result.fit.of_nested.laplace.check.grade or "not measured")
        return translate(
            "Inner step: {inner}; Gaussian on what is left: {outer}", inner=inner_grade(result, page), outer=outer
        )
    if not grade:
        return translate("The Laplace approximation")
    if result.check.is_on_window:
        title = translate("On this window, the Laplace approximation is {grade}", grade=translate(grade))
    else:
        title = translate("The Laplace approximation is {grade}", grade=translate(grade))
    if laplace.marginal_distances is None or result.target.dimensions == 1:
        return title
    if not laplace.off:
        return title if grade in ("excellent", "good") else translate("{title}, but each marginal is fine", title=title)
    if len(laplace.off) == result.target.dimensions:
        return translate("{title}; every marginal is off", title=title)
    if len(laplace.off) > MOST_NAMED:
        words = "{title}; {off} of {count} marginals are off"
        return translate(words, title=title, off=len(laplace.off), count=result.target.dimensions)
    names = ", ".join(labels(result)[i] for i in laplace.off)
    return translate("{title}; marginals: {names} off, the rest fine", title=title, names=names)


def inner_grade(result: LaplaceResult, page: Page) -> str:
    """Of the nested posterior against p."""
    assert isinstance(result.fit, LatentFit) and result.model.joint
    if result.model.joint.is_quadratic:
        return page.translate("exact")
    distance = result.fit.nested.check.total_variation if result.fit.nested else None
    return page.translate("not measured" if distance is None else grade_of(distance))


def scores(result: LaplaceResult, page: Page) -> str:
    translate, check = page.translate, result.check
    numbers = [
        (translate("ln $Z$ by Laplace"), result.fit.mode.log_z),
        (translate("ln $Z$ on the window" if check.is_on_window else "true ln $Z$"), check.log_z),
        (r"KL($p\,\Vert\,q$)", check.kl),
        (translate("total variation"), check.total_variation),
    ]
    if result.numbers.is_p_withheld:
        numbers.append(
            (
                tilded(result, translate("total variation from $p$")),
                result.numbers.pictured.laplace.check.total_variation,
            )
        )
    numbers = numbers if len(result.fit.approximations) == 1 else numbers[:2]  # the rest are Laplace's alone
    parts = [
        f"{name} = {to_place(value, -3) if abs(value) < 1e8 else beside(value, abs(value))}"
        for name, value in numbers
        if value is not None
    ]
    if check.total_variation_at_least:
        parts.append(f"{translate('total variation')} ≥ {to_place(check.total_variation_at_least - 0.0005, -3)}")
    elif check.total_variation is None and not result.numbers.is_p_withheld:
        parts.append(translate("the true values could not be trusted"))
    return ",   ".join(part.replace(" ", "\u00a0") for part in parts)


def transformed_names(result: LaplaceResult) -> str:
    """The approximated variables, if any is not the original."""
    if not result.target.is_transformed:
        return ""
    names = [
        f"{variable.transform.symbol} {label}".lstrip()
        for variable, label in zip(result.target.variables, labels(result))
        if variable.is_transformed or result.target.dimensions <= 2
    ]
    return abridged(names, 6)


def domain_caption(
    result: LaplaceResult,
    page: Page,
    is_windowed: bool,
    share_outside: float,
    with_others: bool = True,
    is_on_axes: bool = True,
) -> str:
    if is_windowed:
        notes = [page.translate("$p$ and $q$ are both normalised on the window shown.")]
    else:
        notes = [page.translate("$p$ and $q$ are both normalised on the whole space.")]
    if share_outside > 0.1:
        notes.append(page.translate("{share:.0%} of $p$ lies outside the picture.", share=share_outside))
    notes = [tilded(result, note) for note in notes]
    if result.numbers.is_p_withheld:
        notes.insert(0, page.translate(r"The true $p$ could not be measured; $\tilde p$ is the nested posterior."))
    if names := transformed_names(result):
        notes.append(page.translate("$q$ is Gaussian in {names}.", names=names))
    if is_on_axes and result.numbers.scales:
        notes.append(page.translate("Densities are per unit of the scales drawn."))
    if with_others and len(result.fit.approximations) > 1:
        notes.append(page.translate("In brackets: total variation."))
    return " ".join(notes)
