"""The evidence for a model (PRML 3.68): ln Z with each prior normalised on where its variable can be."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from prmlfig.errors import abridged
from prmlfig.formula.distributions import DISTRIBUTIONS, NOT_NEGATIVE
from prmlfig.formula.graph import Node, columns_in, postorder, rewrite
from prmlfig.formula.program import Program
from prmlfig.laplace.priors import NoEvidence, Priors, split
from prmlfig.laplace.scores import Check
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array

FEWEST_PROBES, MOST_PROBES = 32, 2000  # points at which f is tried
SIDE_PROBES = 4  # beyond each bound that a distribution sets
PROBE_WORK = 2 * 10**7  # operations, which set the number between those
PROBE_SPREAD = 6.0  # the sd of ln |x|, so that probes reach from about 10⁻⁸ to 10⁸
SLACK = 1e-9  # an argument that is out of its domain by less may only have been rounded
FUNCTION_DOMAINS = {
    **dict.fromkeys(["log", "sqrt", "lgamma"], (NOT_NEGATIVE.bounds,)),
    **dict.fromkeys(["asin", "acos"], ((-1.0, 1.0),)),
    "log1p": ((-1.0, np.inf),),
    "pow": (NOT_NEGATIVE.bounds,),
    "lbeta": (NOT_NEGATIVE.bounds,) * 2,
    "normal_cdf": DISTRIBUTIONS["normal_lpdf"].bounds,
}


class Evidence(NamedTuple):
    log: float | None
    reason: str = ""  # why there is none


class PriorMass(NamedTuple):
    """ln ∫ Π priors, by which ln Z exceeds ln evidence."""

    log: float | None
    reason: str = ""  # why there is none
    has_priors: bool = True

    def evidence(self, check: Check | None) -> Evidence:
        if self.log is None:
            return Evidence(None, self.reason)
        if check is None:
            return Evidence(None, "there is no approximation, so ln Z was not measured")
        if check.is_on_window:
            return Evidence(None, "f has no finite integral")
        return Evidence(None, check.reasons["log_z"]) if check.log_z is None else Evidence(check.log_z - self.log)


def prior_mass(priors: Priors, log_f: Node, columns: Mapping[str, Array], target: Target) -> PriorMass:
    """`log_f` is bound, and on the variables' own scales."""
    try:
        log_mass = priors.log_mass()
        bounds = priors.bounds[:, priors.is_free]
        _require_defined(bounds, log_f, columns, target)
        _require_confined(bounds, target)
    except NoEvidence as lack:
        return PriorMass(None, str(lack), bool(priors.terms))
    return PriorMass(log_mass)


def latent_prior_mass(priors: Priors, log_f: Node, columns: Mapping[str, Array]) -> PriorMass:
    """f̃ is too costly to probe, so each function's arguments are, with all of a vector's levels at one value."""
    log_f = rewrite(log_f, lambda here: here.args[1] if here.op == "take" else here)
    names = sorted(log_f.names)
    places = [priors.starts[name[:-2]] if name.endswith("[]") else priors.names.index(name) for name in names]
    try:
        log_mass = priors.log_mass()
        _require_in_domains(_probes(priors.bounds[:, places], FEWEST_PROBES), names, log_f, columns)
    except NoEvidence as lack:
        return PriorMass(None, str(lack), bool(priors.terms))
    return PriorMass(log_mass)


@np.errstate(all="ignore")
def _require_defined(bounds: Array, log_f: Node, columns: Mapping[str, Array], target: Target) -> None:
    """Where f is undefined it counts as zero, which would cut a prior short without normalising it.

    Overflow too can leave f undefined, so a probe counts only if some argument is out of its domain there.
    """
    names = [variable.name for variable in target.variables]
    rows = max(map(len, columns.values()), default=1)
    x = _probes(bounds, int(np.clip(PROBE_WORK // max(target.cost, rows), FEWEST_PROBES, MOST_PROBES)))
    x = x[np.isnan(target.function(target.to_u(x)))]
    if not len(x):
        return
    _require_in_domains(x[Program(split(log_f).prior, names, columns)(x) != -np.inf], names, log_f, columns)


@np.errstate(all="ignore")
def _require_in_domains(x: Array, names: Sequence[str], log_f: Node, columns: Mapping[str, Array]) -> None:
    for call, arg, (low, high) in _restricted(log_f) if len(x) else ():
        values = Program(arg, names, {name: columns[name] for name in columns_in(arg)}).on_rows(x)
        if ((values < low - SLACK) | (values > high + SLACK)).any():
            owners = abridged(sorted({name.partition("[")[0] for name in arg.names}), 6)
            what = "a power" if call.op == "pow" else f"{call.op}(...)"
            raise NoEvidence(
                f"{what} is undefined for some values of {owners} that the priors allow; "
                "rule them out with a `support`, or with another prior"
            )


@np.errstate(all="ignore")
def _require_confined(bounds: Array, target: Target) -> None:
    """A distribution that narrows a variable must make f vanish beyond, which in a sum over no rows it does not."""
    x = _probes(bounds, SIDE_PROBES)
    for index, variable in enumerate(target.variables):
        (low, high), (least, most) = bounds[:, index], variable.support
        for beyond in ([least, low], [high, most]):
            if beyond[0] < beyond[1]:
                moved = x.copy()
                moved[:, index] = _probes(np.array(beyond)[:, None], len(x))[:, 0]
                if np.isfinite(target.function(target.to_u(moved))).any():
                    raise NoEvidence(
                        f"f is not zero where {variable.name} cannot be; give it `support: [{low:g}, {high:g}]`"
                    )


def _probes(bounds: Array, count: int) -> Array:
    """Points within `bounds`, at every scale and close to each finite end."""
    (low, high), rng = bounds, np.random.default_rng(0)
    size = np.exp(PROBE_SPREAD * rng.standard_normal((count, len(low))))
    probes: Array = np.select(
        [np.isfinite(low) & np.isfinite(high), np.isfinite(low), np.isfinite(high)],
        [low + (high - low) / (1 + size), low + size, high - size],
        rng.choice([-1, 1], size.shape) * size,
    )
    return probes


def _restricted(tree: Node) -> Iterator[tuple[Node, Node, tuple[float, float]]]:
    """Each call, with an expression that varies and the bounds that the call needs it within."""
    for call in postorder(tree):
        if call.op == "pow" and call.args[1].op == "number" and call.args[1].number.is_integer():
            continue
        needs = DISTRIBUTIONS[call.op].bounds if call.op in DISTRIBUTIONS else FUNCTION_DOMAINS.get(call.op, ())
        limited = list(zip(call.args, needs))
        if call.op == "uniform_lpdf":
            limited.append((call.args[2] - call.args[1], NOT_NEGATIVE.bounds))
        if call.op.startswith("binomial"):
            limited.append((call.args[1] - call.args[0], NOT_NEGATIVE.bounds))
        yield from ((call, arg, bounds) for arg, bounds in limited if arg.names and np.isfinite(bounds).any())
