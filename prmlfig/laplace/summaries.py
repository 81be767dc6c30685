"""Each variable and definition in the user's units: its mean, sd and quantiles under p and under each q."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prmlfig.laplace.derived import Draws
from prmlfig.laplace.fit import Approximation, Fit
from prmlfig.laplace.latent.approximate import LatentFit
from prmlfig.laplace.model import Model
from prmlfig.laplace.reference.summary import Summary, from_sample, from_table
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.importance import sample_distance
from prmlfig.numerics.prediction import NORMAL_QUANTILES

UNDEFINED = 0.005  # the share of the mass on which a quantity may have no value, and still be summarised


@dataclass(frozen=True)
class Quantity:
    """`under` and `distances` go by "p" and the approximations' names, and lack what is not known."""

    name: str
    at_mode: float
    under: dict[str, Summary]
    distances: dict[str, float]  # the total variation from p

    @property
    def is_binary(self) -> bool:
        """Whether it is a comparison, whose mean is a probability."""
        return all(
            np.isin(summary.quantiles, (0, 1)).all()
            and summary.sd is not None
            and abs(summary.sd**2 - (summary.mean or 0) * (1 - (summary.mean or 0))) < 1e-9
            for summary in self.under.values()
        )


def reasons(quantities: Sequence[Quantity], fit: Fit) -> dict[str, str]:
    """Why each number of `marginals` in result.json is missing, by its path there."""
    found = {}
    for quantity in quantities:
        path = f"marginals.{quantity.name}"
        if not np.isfinite(quantity.at_mode):
            found[f"{path}.mode"] = f"{quantity.name} has no value at the mode"
        for key, name in (("p", "p"), ("q", "laplace")):
            if summary := quantity.under.get(name):
                missing = [moment for moment in ("mean", "sd") if getattr(summary, moment) is None]
                words = f"{quantity.name} has no {' or '.join(missing)} under {key}, as {summary.reason}"
                found |= {f"{path}.{key}.{moment}": words for moment in missing}
            elif name in fit.known:
                found[f"{path}.{key}"] = f"{quantity.name} is undefined on part of {key}'s mass"
            elif name in fit.measured:
                found[f"{path}.{key}"] = "a definition needs draws from p, which is too hard to sample"
    return found


def summarise(model: Model, fit: Fit, draws: Draws) -> list[Quantity]:
    mode, quantities = draws.mode, []
    nested = fit.nested if isinstance(fit, LatentFit) else None
    for i, name in enumerate(model.names):
        under = {"p": _under_p(fit, i)} if fit.reference.log_z is not None else {}
        under |= {approximation.name: _under_q(fit, approximation, i) for approximation in fit.approximations}
        under |= {"nested": _under_p(fit.of_nested, i)} if isinstance(fit, LatentFit) and nested else {}
        distances = {
            approximation.name: float(approximation.marginal_distances[i])
            for approximation in filter(None, [*fit.approximations, nested])
            if approximation.marginal_distances is not None
        }
        quantities.append(Quantity(name, float(mode[i]), under, distances))
    for name, program in model.derived.items():
        samples = {which: draws.weighted(program, which) for which in [*fit.known, *(["nested"] if nested else [])]}
        under = {
            which: from_sample(values, weights)
            for which, (values, weights) in samples.items()
            if weights @ np.isnan(values) <= UNDEFINED
        }
        distances = {
            which: sample_distance(*samples["p"], *samples[which]) for which in under if which != "p" and "p" in under
        }
        quantities.append(Quantity(name, float(program(mode[None])[0]), under, distances))
    return quantities


def _under_p(fit: Fit, i: int) -> Summary:
    reference, check = fit.reference, fit.laplace.check
    variable, summary = reference.target.variables[i], reference.summary(i)
    if variable.is_transformed or check.mean is None or check.covariance is None:
        return summary
    return summary._replace(mean=float(check.mean[i]), sd=float(np.sqrt(check.covariance[i, i])))


def _under_q(fit: Fit, approximation: Approximation, i: int) -> Summary:
    variable, q = fit.reference.target.variables[i], approximation.q
    if fit.reference.domain.is_window or not isinstance(q, Gaussian):
        sample = fit.sample(approximation.name)
        return from_sample(variable.transform.to_x(sample.points[:, i]), sample.weights)
    quantiles = variable.transform.to_x(q.mean[i] + NORMAL_QUANTILES * q.sd[i])
    if not variable.is_transformed:
        return Summary(float(q.mean[i]), float(q.sd[i]), quantiles)
    z = np.linspace(-30, 30, 1201)
    return from_table(q.mean[i] + z * q.sd[i], np.exp(-z * z / 2), variable.transform)._replace(quantiles=quantiles)
