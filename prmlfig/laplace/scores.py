"""How good the approximation is."""

import math
from dataclasses import dataclass, field, replace

from prmlfig.numerics import Array

SCORES = ("log_z", "kl", "total_variation", "mean", "covariance", "mass_in_95", "q_mass_outside")
GRADES = {0.02: "excellent", 0.05: "good", 0.15: "fair", 1.0: "poor"}  # by total variation
FINE = 0.05  # a marginal that is good or better


@dataclass(frozen=True)
class Check:
    """p against q, in the approximated variables. A score that cannot be trusted is None, and `reasons` says why."""

    method: str  # "quadrature" or "importance_sampling"
    domain: str  # "support", or "window" where f has no finite integral over the support
    log_z: float | None = None
    log_z_error: float | None = None  # the quadrature's error estimate, or the standard error
    kl: float | None = None  # KL(p‖q)
    total_variation: float | None = None
    mean: Array | None = None
    covariance: Array | None = None
    mass_in_95: float | None = None  # p's mass in q's 95% region
    q_mass_outside: float | None = None  # q's mass outside the domain
    total_variation_at_least: float | None = None  # where it could not itself be measured
    pareto_k: float | None = None
    effective_samples: float | None = None
    latent_gap: float | None = None  # ln ∫ f du − ln f̃ at the mode, if there are latent variables
    latent_gap_error: float | None = None
    reasons: dict[str, str] = field(default_factory=dict)

    def without(self, reason: str, *scores: str) -> Check:
        """Withdraw `scores`, or else all that rest on ln Z."""
        scores = scores or SCORES[:-1]
        withdrawn: dict[str, None] = dict.fromkeys(scores)
        if "log_z" in scores:
            withdrawn["log_z_error"] = None
        return replace(self, **withdrawn, reasons=dict.fromkeys(scores, reason) | self.reasons)  # type: ignore[arg-type]

    @property
    def is_on_window(self) -> bool:
        return self.domain == "window"

    @property
    def grade(self) -> str | None:
        """A lower bound is enough to prove the worst grade."""
        if self.total_variation is not None:
            return grade_of(self.total_variation)
        return "poor" if grade_of(self.total_variation_at_least or 0) == "poor" else None

    @property
    def summary(self) -> str:
        scope = " on the window" if self.is_on_window else ""
        if self.total_variation is not None:
            grade, gap = self.grade, f"up to {max(0.1, 100 * self.total_variation):.1f}"
        elif (least := self.total_variation_at_least or 0) >= 0.001:
            grade, gap = self.grade or f"{grade_of(least)} at best", f"at least {math.floor(1000 * least) / 10:.1f}"
        else:
            return f"How good the approximation is could not be measured: {self.reasons['total_variation']}."
        return (
            f"The approximation is {grade}{scope}: q misjudges the probability of a region by {gap} percentage points."
        )


def grade_of(distance: float) -> str:
    return next(word for bound, word in GRADES.items() if distance <= bound)
