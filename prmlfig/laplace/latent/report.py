"""The two verdicts of a run with latent variables, and what result.json holds of them."""

import numpy as np

from prmlfig.errors import counted
from prmlfig.laplace.latent.approximate import LatentFit
from prmlfig.laplace.latent.joint import Joint
from prmlfig.laplace.scores import grade_of

NOTABLE_SHIFT = 0.1  # in standard deviations


def integrated_out(joint: Joint) -> str:
    return ", ".join(f"{name} ({counted(len(vector.levels), 'level')})" for name, vector in joint.vectors.items())


def verdicts(fit: LatentFit, joint: Joint) -> list[str]:
    """On the inner step, and on the Gaussian for what is left."""
    sentences = [_inner_step(fit, joint)]
    if (peaks := fit.conditionals.has_second_peak).any():
        sentences.append(f"f has a second peak in {joint.listed(peaks)}, which the inner step misses.")
    own = fit.of_nested.laplace.check
    if own.total_variation is not None and not joint.is_quadratic:  # else it is p, whose verdict follows
        distance = f"total variation {own.total_variation:.3f}"
        sentences.append(f"Against the nested posterior, the Gaussian on what is left is {own.grade} ({distance}).")
    return sentences


def _inner_step(fit: LatentFit, joint: Joint) -> str:
    if joint.is_quadratic:
        return "The inner step is exact, since f is Gaussian in the latent variables."
    if not fit.nested or (distance := fit.nested.check.total_variation) is None:
        return f"How good the inner step is could not be measured: {fit.laplace.check.reasons['total_variation']}."
    sentence = f"The inner step is {grade_of(distance)}: the nested posterior is {distance:.3f} from the truth"
    sentence += " in total variation"
    check = fit.laplace.check
    if check.mean is not None and check.covariance is not None:
        shifts = np.nan_to_num(abs(fit.nested.q.mean - check.mean) / np.sqrt(np.diag(check.covariance)))
        if shifts.max() > NOTABLE_SHIFT:
            name = fit.reference.target.variables[shifts.argmax()].name
            return f"{sentence}, and moves {name} by {shifts.max():.1f} of its sd."
    return f"{sentence}."


def nested_record(fit: LatentFit) -> dict[str, object]:
    own, nested = fit.of_nested.laplace.check, fit.nested
    found: dict[str, object] = {
        "log_z": own.log_z,
        "log_z_error": own.log_z_error,
        "mean": own.mean,
        "covariance": own.covariance,
    }
    found |= {key: getattr(nested.check, key) if nested else None for key in ("total_variation", "kl", "grade")}
    if found["total_variation"] is None:
        found["reason"] = fit.laplace.check.reasons["total_variation"]
    return found | {"q_total_variation": own.total_variation, "q_grade": own.grade}


def levels_record(fit: LatentFit, joint: Joint) -> dict[str, object]:
    return {
        name: {
            "levels": vector.levels,
            "mode": fit.conditionals.mode[vector.places],
            "sd": fit.level_sds[vector.places],
        }
        for name, vector in joint.vectors.items()
    }
