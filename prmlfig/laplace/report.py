"""The table that a Laplace run ends with."""

import numpy as np

from prmlfig.errors import abridged, counted
from prmlfig.laplace.fit import Fit, SearchResult
from prmlfig.table import table

MOST_PEAKS = 3


def report(outcome: Fit | SearchResult) -> str:
    search = outcome.search if isinstance(outcome, Fit) else outcome
    searched = f"{search.trace.method}, {counted(search.trace.steps, 'step')}"
    if not isinstance(outcome, Fit):
        return f"No Laplace approximation ({search.diagnosis.status}; {searched}): {search.diagnosis.message}"
    check, peak, others = outcome.laplace.check, outcome.mode, search.other_modes
    variables = outcome.reference.target.variables
    unknown = [None] * len(variables)
    true_sd = unknown if check.covariance is None else np.sqrt(np.diag(check.covariance))
    # Rounding noise around zero would read as a result.
    mode, true_mean = (
        unknown if values is None else np.where(np.abs(values) < 1e-7 * peak.gaussian.sd, 0.0, values)
        for values in (peak.gaussian.mean, check.mean)
    )
    rows = zip([variable.u_name for variable in variables], mode, peak.gaussian.sd, true_mean, true_sd)
    error = f"± {check.log_z_error:.1g}" if check.log_z is not None else ""
    scores: list[list[object]] = [
        ["ln Z by Laplace", _logarithm(peak.log_z)],
        ["true ln Z", _logarithm(check.log_z), error],
        ["KL(p‖q)", _rounded(check.kl)],
        ["total variation", _rounded(check.total_variation)],
        ["p's mass in q's 95% region", _rounded(check.mass_in_95)],
        [f"q's mass outside the {check.domain}", _rounded(check.q_mass_outside)],
    ]
    if check.pareto_k is not None:
        scores.append(["Pareto k (reliable below 0.7)", round(check.pareto_k, 2)])
    notes = [f"n/a: {reason}." for reason in dict.fromkeys(check.reasons.values()) if check.total_variation is not None]
    if check.domain == "window":
        window = abridged([f"[{low:.6g}, {high:.6g}]" for low, high in search.window.T], 4, " × ")
        notes.append(f"f has no finite integral over its support, so p and q are both normalised on {window}.")
    for other in sorted(others, key=lambda other: -other.log_z)[:MOST_PEAKS]:
        where = abridged([f"{round(value, 7) + 0.0:.4g}" for value in other.gaussian.mean], 6)
        ratio = np.exp(np.clip([peak.energy - other.energy, other.log_z - peak.log_z], -700, 700))
        notes.append(
            f"Another peak, at ({where}), has {ratio[0]:.3g} times this one's height "
            f"and about {ratio[1]:.3g} times its mass."
        )
    if len(others) > MOST_PEAKS:
        notes.append(f"{len(others) - MOST_PEAKS} more peaks are listed in result.json.")
    heading = f"Laplace approximation ({searched}), checked by {check.method.replace('_', ' ')}"
    moments = table([["", "mode", "sd", "true mean", "true sd"], *rows])
    return "\n\n".join([heading, moments, table(scores), "\n".join([*notes, outcome.summary])])


def _logarithm(log_z: float | None) -> str | None:
    """To a fixed place, since it is differences in ln Z that count."""
    return None if log_z is None else f"{round(log_z, 5) + 0.0:.5f}"


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 6)
