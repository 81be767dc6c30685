"""What result.json holds of a Laplace run."""

from dataclasses import asdict

from prmlfig.laplace.evidence import Evidence
from prmlfig.laplace.figure_numbers import FigureNumbers
from prmlfig.laplace.fit import Fit
from prmlfig.laplace.latent.approximate import LatentFit
from prmlfig.laplace.predictor import Predictor
from prmlfig.laplace.report import summary
from prmlfig.laplace.summaries import Quantity
lazy from prmlfig.laplace.latent.report import levels_record, nested_record
lazy from prmlfig.laplace.predictive import Prediction


def record(numbers: FigureNumbers, evidence: Evidence) -> dict[str, object]:
    search, diagnosis = numbers.search, numbers.search.diagnosis
    found: dict[str, object] = {
        "status": diagnosis.status,
        "message": diagnosis.message,
        "variables": numbers.model.names,
    }
    found |= dict.fromkeys(["mode", "precision", "covariance", "log_z_laplace", "check"])
    found |= _of_fit(numbers) if isinstance(numbers.outcome, Fit) else {"involved": diagnosis.variables}
    return found | {
        "log_evidence": evidence.log,
        "log_evidence_reason": evidence.reason or None,
        "other_peaks": [
            {"mode": peak.gaussian.mean, "log_f": -peak.energy, "log_z_laplace": peak.log_z}
            for peak in search.other_modes
        ],
        "window": search.window.T,
        "method": search.trace.method,
        "trace": search.trace.points,
    }


def _of_fit(numbers: FigureNumbers) -> dict[str, object]:
    fit, model = numbers.fit, numbers.model
    q, check = fit.mode.gaussian, numbers.check
    found: dict[str, object] = {
        "message": summary(fit, model.joint),
        "mode": q.mean,
        "precision": fit.search.trace.end.hessian,
        "covariance": q.covariance,
        "log_z_laplace": fit.mode.log_z,
        "check": asdict(check) | {"grade": check.grade},
        "log_f_mode": -fit.mode.energy,
        "log_occam_factor": -q.log_peak,
        "marginals": {quantity.name: _marginal(quantity, bool(model.latent)) for quantity in numbers.quantities},
    }
    if model.predictor and numbers.prediction and numbers.prediction.bands:
        found["predictive"] = _predictive(model.predictor, numbers.prediction)
    if model.config.approximations != ["laplace"]:
        found["approximations"] = _approximations(fit)
    if isinstance(fit, LatentFit) and model.joint:
        found["approximations"] = _approximations(fit) | {"nested": nested_record(fit)}
        found["latent"] = levels_record(fit, model.joint)
    return found | {"equal_peaks": {"count": fit.equal_modes, "total_variation": fit.distance_around_own_mode}}


def _approximations(fit: Fit) -> dict[str, object]:
    found: dict[str, object] = {}
    for scored in fit.approximations:
        scores = {
            key: getattr(scored.check, key) for key in ("total_variation", "total_variation_at_least", "kl", "grade")
        }
        found[scored.name] = {"mean": scored.q.mean, "covariance": scored.q.covariance, "elbo": scored.elbo, **scores}
    unknown = dict.fromkeys(["mean", "covariance", "elbo", "total_variation", "kl", "grade"])
    return found | {name: unknown | {"reason": reason} for name, reason in fit.impossible.items()}


def _marginal(quantity: Quantity, is_nested: bool) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, name in [("p", "p"), ("q", "laplace"), *([("nested", "nested")] if is_nested else [])]:
        own = quantity.under.get(name)
        found[key] = own and {field: value for field, value in own._asdict().items() if field != "reason"}
    return found | {"total_variation": quantity.distances.get("laplace")}


def _predictive(predictor: Predictor, prediction: Prediction) -> dict[str, object]:
    def bands(index: int) -> dict[str, object]:
        found = {
            key: prediction.bands[name][index] if name in prediction.bands else None
            for key, name in (("p", "p"), ("q", "laplace"))
        }
        return {
            key: band and {"mean": band.mean, "low": band.quantiles[0], "high": band.quantiles[-1]}
            for key, band in found.items()
        }

    by_level = {curve.level: bands(index) for index, curve in enumerate(predictor.curves)}
    held = {"held_levels": predictor.held_levels} if predictor.held_levels else {}
    return {"x": predictor.x, **by_level.get("", {"levels": by_level}), **held}
