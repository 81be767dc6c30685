"""Which terms of ln f are priors, and how much mass they have where their variables can be.

A prior is a term that is a named log density of a variable. Masses are worked out on the formula as parsed, where an
indexed variable is still one name, so that they cost little however many levels it has.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np
lazy from scipy import stats

from prmlfig.data.binding import Binder, element
from prmlfig.errors import abridged
from prmlfig.formula.distributions import DISTRIBUTIONS, SYMMETRIC
from prmlfig.formula.graph import Node, add, columns_in, multiply, node, postorder, symbol
from prmlfig.formula.parse import Formula
from prmlfig.numerics import Array

# Each density, from our arguments after the first.
SCIPY: dict[str, Callable[..., stats.rv_continuous]] = {
    "normal_lpdf": lambda mu, sigma: stats.norm(mu, sigma),
    "student_t_lpdf": lambda nu, mu, sigma: stats.t(nu, mu, sigma),
    "cauchy_lpdf": lambda mu, sigma: stats.cauchy(mu, sigma),
    "double_exponential_lpdf": lambda mu, sigma: stats.laplace(mu, sigma),
    "lognormal_lpdf": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "exponential_lpdf": lambda beta: stats.expon(scale=1 / beta),
    "gamma_lpdf": lambda alpha, beta: stats.gamma(alpha, scale=1 / beta),
    "inv_gamma_lpdf": lambda alpha, beta: stats.invgamma(alpha, scale=beta),
    "weibull_lpdf": lambda alpha, sigma: stats.weibull_min(alpha, scale=sigma),
    "beta_lpdf": lambda alpha, beta: stats.beta(alpha, beta),
    "uniform_lpdf": lambda lower, upper: stats.uniform(lower, upper - lower),
}


class NoEvidence(Exception):
    """Why the priors cannot be normalised, and what to write."""


class Split(NamedTuple):
    """ln f = prior + likelihood."""

    prior: Node
    likelihood: Node


def split(log_f: Node) -> Split:
    """Of a bound formula, on the variables' own scales. The priors are as written, not normalised."""
    parts: dict[bool, list[Node]] = {True: [], False: []}
    for term in terms(log_f):
        call = _summand(term)
        parts[call.op in SCIPY and call.args[0].op in ("name", "gather")].append(term)
    return Split(add(*parts[True]), add(*parts[False]))


def terms(total: Node) -> list[Node]:
    """What adds up to `total`, looking through brackets, `sum`, and the logarithm of a product of exponentials."""
    if total.op == "add":
        return [*terms(arg) for arg in total.args]
    if total.op == "neg":
        return [-term for term in terms(total.args[0])]
    if total.op == "sum":
        return [node("sum", term) for term in terms(total.args[0])]
    if total.op == "log":
        factors = _factors(total.args[0])
        if exponents := [factor.args[0] for factor in factors if factor.op == "exp"]:
            others = [factor for factor in factors if factor.op != "exp"]
            return [*terms(add(*exponents)), *([node("log", multiply(*others))] if others else [])]
    return [total]


def _factors(product: Node) -> list[Node]:
    return [*_factors(arg) for arg in product.args] if product.op == "mul" else [product]


def _summand(term: Node) -> Node:
    return term.args[0] if term.op == "sum" else term


class Priors:
    """The priors in `log_f`, which is parsed and has its definitions written out.

    `supports` has each variable's, and those of the levels that have their own. Every level of every variable has a
    place in `names`, `bounds` and `is_free`.
    """

    def __init__(self, log_f: Node, binder: Binder, supports: Mapping[str, tuple[float, float]]) -> None:
        self.binder, self.names = binder, list[str]()
        self.starts: dict[str, int] = {}
        bounds = []
        for owner in (name for name in supports if "[" not in name):
            own = [element(owner, level) for level in binder.levels[owner]] if owner in binder.levels else [owner]
            self.starts[owner] = len(self.names)
            self.names += own
            bounds += [supports.get(name, supports[owner]) for name in own]
        self.bounds = np.array(bounds).T  # where each can be
        self.is_free = np.array([name not in binder.fixed for name in self.names])
        self.terms = [term for term in terms(log_f) if self._is_prior(_summand(term))]
        for call in postorder(log_f):
            if call.op in DISTRIBUTIONS:
                self._narrow(call)

    def log_mass(self) -> float:
        """ln ∫ Π priors, over where the variables can be."""
        self._require_one_each()
        self._require_an_order()
        return sum(self._log_mass(_summand(term)) for term in self.terms)

    def _is_prior(self, call: Node) -> bool:
        return call.op in SCIPY and bool(self.is_free[self._places(call.args[0])].any())

    def _places(self, arg: Node) -> Array:
        """Of the variable that `arg` is: one, or one for each level or each row. If it is no variable, none."""
        owner = (arg.args[0] if arg.op == "index" else arg).name
        if arg.op not in ("name", "index") or owner not in self.starts:
            return np.empty(0, int)
        if arg.op == "index":
            return self.starts[owner] + self.binder.codes(owner, arg.args[1])
        return self.starts[owner] + np.arange(len(self.binder.levels.get(owner, [owner])))

    def _values(self, arg: Node) -> Array | None:
        """None if it holds a variable."""
        tree = self.binder.bind(Formula("", arg, {}))
        return None if tree.names else self.binder.on_rows(tree)

    def _narrow(self, call: Node) -> None:
        """To the domain of each argument. Data that rule a value out are likelihood, and narrow nothing."""
        for arg, (low, high) in zip(call.args, DISTRIBUTIONS[call.op].bounds):
            self._confine(arg, low, high)
        if call.op == "uniform_lpdf":
            x, lower, upper = call.args
            low, high = self._constant(lower, -np.inf), self._constant(upper, np.inf)
            for arg in (x, lower, upper):
                self._confine(arg, low, high)

    def _constant(self, arg: Node, otherwise: float) -> float:
        tree = self.binder.bind(Formula("", arg, {}))
        return otherwise if tree.names or columns_in(tree) else float(self.binder.on_rows(tree)[0])

    def _confine(self, arg: Node, low: float, high: float) -> None:
        places = self._places(arg)
        self.bounds[:, places] = np.clip(self.bounds[:, places], low, high)

    def _require_one_each(self) -> None:
        counts = np.zeros(len(self.names), int)
        for term in self.terms:
            subject = _summand(term).args[0]
            np.add.at(counts, self._places(subject), 1 if term.op != "sum" or self._runs(subject) else 2)
        if lacking := self._named(counts == 0):
            verb = "has" if len(lacking) == 1 else "have"
            raise NoEvidence(f"{abridged(lacking, 6)} {verb} no prior; add a term such as {self._example(lacking[0])}")
        if repeated := self._named(counts > 1):
            raise NoEvidence(f"{repeated[0]} has more than one prior; keep one, and count it once")

    def _runs(self, subject: Node) -> bool:
        """Whether a sum runs over it, and does not just repeat it."""
        return self.binder.is_index(subject.args[1]) if subject.op == "index" else subject.name in self.binder.levels

    def _example(self, name: str) -> str:
        """A prior that suits where a variable or a level can be."""
        low, high = self.bounds[:, self.starts[name] if name in self.starts else self.names.index(name)]
        written = name.replace("[", '["').replace("]", '"]')
        if np.isfinite([low, high]).all():
            call = f"uniform_lpdf({written}, {low:g}, {high:g})"
        else:
            call = f"exponential_lpdf({written}, 1)" if low >= 0 else f"normal_lpdf({written}, 0, 10)"
        return f"sum({call})" if name in self.binder.levels else call

    def _named(self, is_chosen: Array) -> list[str]:
        """An indexed variable goes by its own name if all its free levels are chosen."""
        found: list[str] = []
        for owner in self.starts:
            places = self._places(symbol(owner))
            places = places[self.is_free[places]]
            chosen = [self.names[place] for place in places[is_chosen[places]]]
            found += [owner] if chosen and len(chosen) == len(places) else chosen
        return found

    def _require_an_order(self) -> None:
        """p(a | b) p(b | a) is no joint density."""
        given = defaultdict(set)
        for term in self.terms:
            for child, parent in self._dependencies(_summand(term)):
                if self.is_free[child] and self.is_free[parent]:
                    given[child].add(parent)
        try:
            TopologicalSorter(given).prepare()
        except CycleError as error:
            circle = [self.names[place] for place in error.args[1]]
            raise NoEvidence(
                f"the priors depend on each other in a circle ({abridged(circle, 6, ' → ')}); "
                f"give {circle[0]} one that does not"
            ) from None

    def _dependencies(self, call: Node) -> Iterator[tuple[int, int]]:
        children = self._places(call.args[0]).tolist()
        for here in postorder(add(*call.args[1:]), closed="index"):
            parents = self._places(here).tolist()
            if len(parents) == len(children):  # level by level, or row by row
                yield from zip(children, parents)
            else:
                yield from ((child, parent) for child in children for parent in parents)

    @np.errstate(all="ignore")
    def _log_mass(self, call: Node) -> float:
        places = self._places(call.args[0])
        low, high = self.bounds[:, places]
        parameters = [self._values(arg) for arg in call.args[1:]]
        least, most = self._reach(call)
        log_mass = np.where((low <= least) & (most <= high), 0.0, np.nan)
        if call.op in SYMMETRIC and (centre := parameters[-2]) is not None:
            is_half = ((low == centre) & (high == np.inf)) | ((low == -np.inf) & (high == centre))
            log_mass[is_half] = -math.log(2)
        is_free, name = self.is_free[places], self.names[places[0]].partition("[")[0]
        if np.isnan(log_mass[is_free]).any():
            first = np.argmax(np.isnan(log_mass) & is_free)
            where = f"[{low[first]:g}, {high[first]:g}]"
            if any(values is None for values in parameters):
                raise NoEvidence(
                    f"the mass of {name}'s prior on {where} depends on other variables; "
                    f"give {name} a prior that lies wholly there, or one with fixed arguments"
                )
            log_mass = _log_probability(SCIPY[call.op](*parameters), low, high)
            if not np.isfinite(log_mass[is_free]).all():
                raise NoEvidence(f"{name}'s prior has next to no mass on {where}; give it one that lies there")
        return float(log_mass[is_free].sum())

    def _reach(self, call: Node) -> tuple[Array | float, Array | float]:
        """The least and the most that a density allows its first argument, whatever the other variables are."""
        if call.op != "uniform_lpdf":
            return DISTRIBUTIONS[call.op].bounds[0]
        return self._extremes(call.args[1])[0], self._extremes(call.args[2])[1]

    def _extremes(self, arg: Node) -> tuple[Array | float, Array | float]:
        if (values := self._values(arg)) is not None:
            return values, values
        if len(places := self._places(arg)):
            return self.bounds[0, places].min(), self.bounds[1, places].max()
        return -np.inf, np.inf


def _log_probability(density: stats.rv_continuous, low: Array, high: Array) -> Array:
    """ln P(low < x < high), from whichever tail keeps its digits."""
    is_upper = density.cdf(low) > 0.5
    larger = np.where(is_upper, density.logsf(low), density.logcdf(high))
    smaller = np.where(is_upper, density.logsf(high), density.logcdf(low))
    return np.asarray(larger + np.log(-np.expm1(smaller - larger)))
