"""The nested approximation from end to end: f̃'s mode and q, then f̃ normalised, and then p, which judges both."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from prmlfig import progress
from prmlfig.config.schema import Optimizer
from prmlfig.laplace import window
from prmlfig.laplace.approximate import by_sampling, fit_around_modes, or_sampling
from prmlfig.laplace.approximations import Built
from prmlfig.laplace.fit import Approximation, Fit
from prmlfig.laplace.latent.conditionals import Conditionals, conditionals_at
from prmlfig.laplace.latent.gap import Measured, choose_rule
from prmlfig.laplace.latent.model import Latent
from prmlfig.laplace.latent.nested import Conditional, Nested
from prmlfig.laplace.modes import HIGHER, LocalSearch, Mode, Multistart, SingleStart
from prmlfig.laplace.reference.base import Reference
from prmlfig.laplace.reference.quadrature import QuadratureReference
from prmlfig.laplace.reference.sampling import SamplingReference, Withheld
from prmlfig.laplace.scores import Check
from prmlfig.laplace.search import ModeSearch, NoMode, SearchResult
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.importance import resample
lazy from prmlfig.laplace.latent.posterior import MOST_COST, Functions, Posterior, functions_for, has_false_mass
lazy from prmlfig.laplace.latent.reweighted import Reweighted, reweighted
lazy from prmlfig.laplace.latent.scales import Frame
lazy from prmlfig.laplace.latent.search import even_in, first_search

SEARCHABLE = 4_000  # operations at one θ, up to which other peaks are looked for
FEW_DATA = 100_000  # the same, up to which the gap's rule is tried along every axis
MOST_DRAWS = 16_000  # each takes an inner search, and these few fix ln Z to about 0.005
MOST_GAP_ERROR = 0.15


@dataclass(frozen=True)
class Normalised:
    """f̃/Z̃, as a `Distribution`."""

    reference: Reference
    log_z: float
    mean: Array
    covariance: Array
    _last: list[Array] = field(default_factory=list)  # points and their values: p's draws are asked about many times

    def log_pdf(self, points: Array) -> Array:
        if not (self._last and self._last[0] is points):
            log_f = self.reference.bounded.unchecked_log_f(points.reshape(-1, points.shape[-1]))
            self.remember(points, log_f.reshape(points.shape[:-1]))
        return self._last[1]

    def remember(self, points: Array, log_f: Array) -> None:
        self._last[:] = points, np.where(np.isfinite(log_f), log_f - self.log_z, -np.inf)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        sample = self.reference.sampled.sample
        points: Array = sample.points[rng.permutation(resample(sample.weights, count, rng))]
        return points


@dataclass(frozen=True, kw_only=True)
class LatentFit(Fit):
    """As a Fit, its reference is p and its approximations are scored against that."""

    of_nested: Fit  # the same q, with f̃ normalised in p's place
    nested: Approximation | None  # f̃ normalised, against p; None if Z̃ is not known
    conditionals: Conditionals
    level_sds: Array  # given θ at the mode, but not the other levels

    def approximation(self, name: str) -> Approximation:
        return self.nested if name == "nested" and self.nested else super().approximation(name)


@np.errstate(all="ignore")
def approximate_nested(target: Target, optimizer: Optimizer, latent: Latent) -> LatentFit | SearchResult:
    nested, spreads, target = latent.nested, latent.spreads, replace(target, most_draws=MOST_DRAWS)
    progress.stage("finding the mode, with the levels integrated out")
    first = first_search(target, latent)
    try:
        search = _searched(target, first, optimizer)
        mode = search.mode()
        nested.axes, at_mode = mode.gaussian.cholesky, nested.conditional(mode.gaussian.mean[None])
        nested.anchor = at_mode.mode[0]
        progress.stage("checking the integral over the levels")
        conditionals = conditionals_at(nested.joint, at_mode)
        measured, doubt = _gap(nested, mode, at_mode, conditionals, target.seed)
        even = even_in(target, mode.gaussian.mean, spreads)
        search.multistart.modes += [
            image
            for image in _mirrored(mode, even)
            if not any(known.is_at(image.gaussian.mean) for known in search.multistart.modes)
        ]
        rule = None if doubt or not measured else measured.rule
        exact = Posterior(nested, mode, Frame(target, mode, spreads, even), None, rule)
        for functions in functions_for(exact, target.seed):
            of_nested = _of_nested(search, replace(target, function=functions.nested), functions.nested_error)
            if has_false_mass(of_nested.reference, nested, functions.centre):
                continue
            p = _truth(of_nested, functions, even, doubt) if measured else of_nested.reference
            if not (measured and has_false_mass(p, exact, functions.centre)):
                break
    except NoMode as failure:
        return failure.search
    error = functions.true_error + (measured.error if measured else 0)
    laplace = of_nested.laplace if p is of_nested.reference else _scored("laplace", Built(p.frame), p, error)
    gap, gap_error = (measured.gap, measured.error) if measured else (0.0, 0.0)
    check = replace(laplace.check, latent_gap=gap, latent_gap_error=gap_error)
    if conditionals.is_endless.any() or not gap_error <= MOST_GAP_ERROR:
        check = check.without(doubt, "latent_gap", "latent_gap_error")
    laplace = replace(laplace, check=check)
    shown = of_nested.search.window if p.domain.is_window else window.around_modes(p, laplace.check)
    return LatentFit(
        **vars(
            replace(of_nested, reference=p, approximations=[laplace], search=replace(of_nested.search, window=shown))
        ),
        of_nested=of_nested,
        nested=_normalised(of_nested, p),
        conditionals=conditionals,
        level_sds=np.sqrt(at_mode.peak.expansion.curvature.factor.inverse()[0, : nested.joint.size]),
    )


def _searched(target: Target, first: LocalSearch, optimizer: Optimizer) -> ModeSearch:
    if first.diagnosis.status != "ok":
        shown = window.around_path(target, first.trace.points)
        raise NoMode(SearchResult(first.trace, first.diagnosis, [], shown))
    is_free = all(variable.start is None for variable in target.variables)
    multistart = (Multistart if target.cost <= SEARCHABLE else SingleStart)(target, first)
    is_bettered = multistart.highest().trace.end.energy < first.trace.end.energy - HIGHER
    return ModeSearch(multistart, optimizer, None if is_free and is_bettered else first)


def _mirrored(mode: Mode, even: list[int]) -> Iterator[Mode]:
    for flips in product((1, -1), repeat=len(even)):
        signs = np.ones(len(mode.gaussian.mean))
        signs[even] = flips
        yield Mode(
            Gaussian.from_factor(signs * mode.gaussian.mean, signs[:, None] * mode.gaussian.cholesky), mode.energy
        )


def _gap(
    nested: Nested, mode: Mode, at_mode: Conditional, conditionals: Conditionals, seed: int
) -> tuple[Measured | None, str]:
    """None if the inner step is exact. With it, why p cannot be measured, if it cannot."""
    joint, q = nested.joint, mode.gaussian
    if joint.is_quadratic:
        return None, ""
    # With few data θ ranges widely, and the rule must hold over that range.
    axes = np.eye(size := len(q.mean))
    z = 2 * np.vstack([axes, -axes]) if nested.operations <= FEW_DATA else np.ones((1, size))
    tried = [at_mode, nested.conditional(q.to_u(z))]
    measured = choose_rule(joint, tried, conditionals.gaps, lambda: nested.skew(q.mean, at_mode), seed)
    if conditionals.is_endless.any():
        return measured, f"f does not die away in {joint.listed(conditionals.is_endless)}"
    if not measured.error <= MOST_GAP_ERROR:
        return measured, "too many levels depend on each other for their true integral to be measured"
    return measured, ""


def _of_nested(search: ModeSearch, target: Target, error: float) -> Fit:
    search.multistart.target = target
    fit = fit_around_modes(search, "f̃ is too costly to take at enough points" if target.cost > MOST_COST else "")
    return replace(fit, approximations=[replace(fit.laplace, check=_widened(fit.laplace.check, error))])


def _truth(of_nested: Fit, functions: Functions, even: list[int], doubt: str) -> Reference:
    """On the same domain as f̃ normalised."""
    like = of_nested.reference
    if not doubt and functions.true.cost > MOST_COST:
        doubt = "the true integral over the levels is too costly to take at enough points"
    if doubt or like.log_z is None:
        return Withheld(like.target, like.modes, like.domain, doubt or of_nested.laplace.check.reasons["log_z"])
    target = replace(like.target, function=functions.true)
    gap = functions.true.quick_gap
    if gap and isinstance(like, SamplingReference) and (shared := reweighted(like, target, gap)):
        return shared
    guides = [*_mirrored(Mode(functions.centre, like.modes[0].energy), even)] if functions.centre else None
    p = QuadratureReference(target, like.modes, like.domain, "", like.plateau, guides)
    # In two variables, scoring f̃ against p by quadrature would take both at hundreds of thousands of points.
    return or_sampling(p) if target.dimensions == 1 else by_sampling(p, "")


def _scored(name: str, built: Built, p: Reference, error: float) -> Approximation:
    approximation = Approximation.scored(name, built, p)
    check = _widened(approximation.check, error)
    return replace(
        approximation, check=check.without(f"{p.plateau}, so Z is infinite", "log_z") if p.plateau else check
    )


def _widened(check: Check, error: float) -> Check:
    return check if check.log_z_error is None else replace(check, log_z_error=check.log_z_error + error)


def _normalised(of_nested: Fit, p: Reference) -> Approximation | None:
    like, check = of_nested.reference, of_nested.laplace.check
    if like.log_z is None:
        return None
    unknown = np.full(like.frame.covariance.shape, np.nan)
    mean, covariance = (
        unknown[0] if check.mean is None else check.mean,
        unknown if check.covariance is None else check.covariance,
    )
    q = Normalised(like, like.log_z, mean, covariance)
    if isinstance(p, Reweighted):
        q.remember(like.sampled.sample.points, like.sampled.sample.log_f)
    if p is like:
        return Approximation("nested", q, replace(check, total_variation=0.0, kl=0.0), np.zeros(len(mean)))
    return Approximation.scored("nested", Built(q), p)
