"""The table that a Laplace run ends with."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from prmlfig.errors import abridged, counted
from prmlfig.laplace.evidence import Evidence
from prmlfig.laplace.fit import Fit
from prmlfig.laplace.latent.approximate import LatentFit
from prmlfig.laplace.latent.joint import Joint
from prmlfig.laplace.model import Model
from prmlfig.laplace.reference.summary import Summary
from prmlfig.laplace.scores import grade_of
from prmlfig.laplace.search import SearchResult
from prmlfig.laplace.summaries import Quantity, reasons
from prmlfig.table import table, to_place
lazy from prmlfig.laplace.latent.report import integrated_out, verdicts

MOST_PEAKS = 3
MOST_LEVELS = 12  # of one name, in the table of a run with latent variables
HIGHER = {
    "boundary": "f is higher on the boundary",
    "kink": "f is higher at a kink",
    "flat": "f is higher where it is flat",
    "no_maximum": "f goes on rising elsewhere",
    "not_converged": "f is higher elsewhere",
    "not_a_maximum": "f is higher elsewhere",
}


def report(outcome: Fit | SearchResult, quantities: Sequence[Quantity], evidence: Evidence | None, model: Model) -> str:
    search = outcome.search if isinstance(outcome, Fit) else outcome
    searched = f"{search.trace.method}, {counted(search.trace.steps, 'step')}"
    if not isinstance(outcome, Fit):
        return f"No Laplace approximation ({searched}): {search.diagnosis.message}\nstatus: {search.diagnosis.status}"
    check, joint = outcome.laplace.check, model.joint
    quantities, left_out = _without_many_levels(quantities, model) if joint else (quantities, [])
    heading = f"Laplace approximation ({searched})"
    heading += f", with {integrated_out(joint)} integrated out" if joint else ""
    heading += "" if check.method == "none" else f", checked by {check.method.replace('_', ' ')}"
    why = [*(q.check.reasons.values() for q in outcome.approximations), _merged(quantities, outcome)]
    notes = [f"n/a: {reason}." for reason in dict.fromkeys(chain(*why))]
    if left_out:
        notes.append(f"Each level of {abridged(left_out, 6)} is in result.json, under `marginals`.")
    if evidence and evidence.log is None:
        notes.append(f"There is no evidence: {evidence.reason}.")
    if check.is_on_window:
        window = abridged([f"[{low:.6g}, {high:.6g}]" for low, high in search.window.T], 4, " × ")
        notes.append(f"f has no finite integral over its support, so p and q are both normalised on {window}.")
    notes += [f"There is no {name} approximation: {reason}." for name, reason in outcome.impossible.items()]
    tables = [
        _marginals(quantities),
        _scores(outcome, evidence),
        *([_ranking(outcome)] if len(outcome.approximations) > 1 else []),
    ]
    return "\n\n".join([heading, *tables, "\n".join([*notes, *_peaks(outcome), summary(outcome, joint)])])


def _without_many_levels(quantities: Sequence[Quantity], model: Model) -> tuple[list[Quantity], list[str]]:
    """Those to print, and the names whose levels are left out. Variables stay, and so does what `marginals` lists."""
    wanted = {*model.names, *(model.config.marginals or [])}
    owners = {own.name: own.name.partition("[")[0] for own in quantities}
    counts = Counter(owners.values())
    left_out = {
        name: owner for name, owner in owners.items() if counts[owner] > MOST_LEVELS and not wanted & {name, owner}
    }
    return [own for own in quantities if own.name not in left_out], [*dict.fromkeys(left_out.values())]


def _merged(quantities: Sequence[Quantity], fit: Fit) -> list[str]:
    """Why numbers are missing. Quantities that lack one for the same reason share a sentence."""
    sharing: dict[str, list[str]] = {}
    for quantity in quantities:
        for reason in dict.fromkeys(reasons([quantity], fit).values()):
            rest = reason.removeprefix(quantity.name)
            sharing.setdefault(rest, []).extend([quantity.name] if rest != reason else [])
    return [f"{'each of ' * (len(names) > 1)}{abridged(names, 4)}{rest}" for rest, names in sharing.items()]


def summary(fit: Fit, joint: Joint | None) -> str:
    """The verdict, with all that qualifies it."""
    sentences = [fit.laplace.check.summary, _by_variable(fit)]
    if len(fit.approximations) > 1:
        sentences[0] = sentences[0].replace("The approximation", "Laplace's approximation")
        if (distance := (best := fit.ranked[0]).check.total_variation) is not None:
            sentences.append(
                f"The best is {best.name}, which is {grade_of(distance)} (total variation {distance:.3f})."
            )
    elif fit.reference.may_diverge:
        sentences.append("f may have no finite integral; a prior or a `support` would give it one.")
    elif fit.laplace.check.grade == "poor" and not fit.impossible:
        sentences.append("For better ones, try --approximations all.")
    if isinstance(fit, LatentFit) and joint:
        sentences = [*verdicts(fit, joint), *sentences]
    if fit.reference.plateau and fit.laplace.check.total_variation is not None:
        sentences.insert(0, "f has no finite integral, so p is taken to be the mass around its peak.")
    if place := fit.higher_place:
        sentences.insert(0, f"This peak is only a local one: {HIGHER[place.status]} ({abridged(place.variables, 6)}).")
    if fit.equal_modes > 1:
        count = f"at least {fit.equal_modes}" if fit.reference.doubt else fit.equal_modes
        own = fit.distance_around_own_mode
        around = "" if own is None else f" Around its own it is {grade_of(own)} (total variation {own:.3f})."
        sentences.append(f"f has {count} equal peaks, and q covers one.{around}")
    if not fit.is_search_thorough:
        sentences.append("This describes the peaks that were found; f may have others.")
    return " ".join(filter(None, sentences))


def _by_variable(fit: Fit) -> str:
    names, off = [variable.name for variable in fit.reference.target.variables], fit.laplace.off
    if fit.laplace.marginal_distances is None or len(names) == 1:
        return ""
    if not off:
        return "Each variable on its own is fine."
    fine = [name for i, name in enumerate(names) if i not in off]
    if not fine:
        return f"Every marginal is off, {names[off[0]]} the most."
    listed = abridged([names[i] for i in off], 6)
    rest = ", ".join(fine) if len(fine) <= 6 else f"the other {len(fine)}"
    return f"The marginals are off for {listed}, and fine for {rest}."


def _marginals(quantities: Sequence[Quantity]) -> str:
    """In the user's units, to the place of the third digit of each one's spread."""
    rows: list[list[object]] = [
        ["", "mode", "q mean", "sd", "95% interval", "p mean", "sd", "95% interval", "total variation"]
    ]
    for quantity in quantities:
        spreads = [summary.sd or np.ptp(summary.quantiles[[1, 3]]) for summary in quantity.under.values()]
        spread = min((spread for spread in spreads if 0 < spread < np.inf), default=1.0)
        place = -3 if quantity.is_binary else math.floor(math.log10(spread)) - 2
        mode = (
            0.0 if abs(quantity.at_mode) < 1e-7 * spread else quantity.at_mode
        )  # rounding error would read as a result
        digits = max(6, math.floor(math.log10(abs(mode) or spread)) - place + 1) if math.isfinite(mode) else 6
        row: list[object] = [quantity.name, f"{mode:.{min(digits, 17)}g}" if math.isfinite(mode) else None]
        for summary in map(quantity.under.get, ("laplace", "p")):
            if summary is None:
                row += [None] * 3
            elif quantity.is_binary:  # its mean is a probability, and says it all
                row += [to_place(summary.mean, place), "", ""]
            else:
                row += [to_place(summary.mean, place), to_place(summary.sd, place), _interval(summary, place)]
        rows.append([*row, to_place(quantity.distances.get("laplace"), -3)])
    return table(rows)


def _interval(summary: Summary, place: int) -> str:
    """Each end stops at its own sampling error. One far smaller than the spread keeps two digits, or it would be 0."""
    ends, words = summary.quantiles[[0, -1]], []
    for end, error in zip(ends, summary.sampling_error):
        own = min(place, math.floor(math.log10(abs(end))) - 1) if 0 < ends.prod() < np.inf else place
        words.append(to_place(end, max(own, math.floor(math.log10(error))) if 0 < error < np.inf else own))
    return f"[{words[0]}, {words[1]}]"


def _scores(fit: Fit, evidence: Evidence | None) -> str:
    check = fit.laplace.check
    least = check.total_variation_at_least
    if_known: list[list[object]] = [["ln evidence", _logarithm(evidence.log)]] if evidence else []
    rows: list[list[object]] = [
        ["ln f at the mode", _logarithm(-fit.mode.energy)],
        ["ln Occam factor", _logarithm(-fit.mode.gaussian.log_peak)],
        ["ln Z by Laplace", _logarithm(fit.mode.log_z)],
        [
            "ln Z on the window" if check.is_on_window else "true ln Z",
            _logarithm(check.log_z),
            "" if check.log_z_error is None else f"± {_rounded_up(check.log_z_error)}",
        ],
        *if_known,
        ["KL(p‖q)", _rounded(check.kl)],
        ["total variation", f"≥ {math.floor(1000 * least) / 1000:.3f}" if least else _rounded(check.total_variation)],
        ["p's mass in q's 95% region", _rounded(check.mass_in_95)],
        [f"q's mass outside the {check.domain}", _rounded(check.q_mass_outside)],
    ]
    if isinstance(fit, LatentFit):
        error = f"± {_rounded_up(check.latent_gap_error)}" if check.latent_gap_error else ""
        rows[3:3] = [
            ["inner step's gap at the mode", _logarithm(check.latent_gap), error],
            ["ln Z of the nested posterior", _logarithm(fit.of_nested.laplace.check.log_z)],
        ]
    if check.effective_samples is not None:
        rows.append(["effective draws", f"{check.effective_samples:,.0f}"])
    return table(rows)


def _ranking(fit: Fit) -> str:
    rows: list[list[object]] = [["", "total variation", "grade", "KL(p‖q)", "ELBO"]]
    for approximation in fit.ranked:
        elbo = "" if approximation.elbo is None else f"{approximation.elbo:.3f}"
        rows.append(
            [
                approximation.name,
                to_place(approximation.check.total_variation, -3),
                approximation.check.grade,
                to_place(approximation.check.kl, -3),
                elbo,
            ]
        )
    return table(rows)


def _peaks(fit: Fit) -> list[str]:
    """The heaviest of those that are not equal to this one."""
    mode = fit.mode
    others = sorted(
        (peak for peak in fit.search.other_modes if not peak.is_as_high_as(mode)), key=lambda peak: -peak.log_z
    )
    notes = [
        f"Another peak, at {fit.reference.target.describe(other.gaussian.mean)}, has "
        f"{_ratio(mode.energy - other.energy)} times this one's height "
        f"and about {_ratio(other.log_z - mode.log_z)} times its mass."
        for other in others[:MOST_PEAKS]
    ]
    if len(others) > MOST_PEAKS:
        notes.append(f"result.json lists {counted(len(others) - MOST_PEAKS, 'more peak')}.")
    return notes


def _ratio(log: float) -> str:
    return f"{math.exp(log):.3g}" if abs(log) < 200 else f"exp({log:.4g})"


def _rounded_up(error: float) -> str:
    """To one digit, and never below the last that is printed of ln Z."""
    place = 10.0 ** math.floor(math.log10(error := max(error, 1e-5)))
    return f"{math.ceil(error / place - 1e-9) * place:.1g}"


def _logarithm(log_z: float | None) -> str | None:
    """To a fixed place, since it is differences in ln Z that count."""
    return None if log_z is None else f"{round(log_z, 5) + 0.0:.5f}"


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 6)
