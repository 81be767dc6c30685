"""How good the approximation is."""

from dataclasses import dataclass, field, replace

from prmlfig.numerics import Array

SCORES = ("log_z", "kl", "total_variation", "mean", "covariance", "mass_in_95", "q_mass_outside")
GRADES = {0.02: "excellent", 0.05: "good", 0.15: "fair", 1.0: "poor"}  # by total variation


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
    pareto_k: float | None = None
    effective_samples: float | None = None
    reasons: dict[str, str] = field(default_factory=dict)

    def without(self, reason: str, *scores: str) -> "Check":
        """Withdraw `scores`, or else all that rest on ln Z."""
        scores = scores or SCORES[:-1]
        withdrawn: dict[str, None] = dict.fromkeys(scores)
        if "log_z" in scores:
            withdrawn["log_z_error"] = None
        return replace(self, **withdrawn, reasons=dict.fromkeys(scores, reason) | self.reasons)  # type: ignore[arg-type]

    @property
    def grade(self) -> str | None:
        distance = self.total_variation
        return None if distance is None else next(word for bound, word in GRADES.items() if distance <= bound)

    @property
    def summary(self) -> str:
        if self.total_variation is None:
            return f"How good the approximation is could not be measured: {self.reasons['total_variation']}."
        scope = " on the window" if self.domain == "window" else ""
        gap = f"{max(0.1, 100 * self.total_variation):.1f} percentage points"
        return f"The approximation is {self.grade}{scope}: q misjudges the probability of a region by up to {gap}."
