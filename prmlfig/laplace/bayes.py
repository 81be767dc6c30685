"""The two factors of Bayes' theorem, f = prior × likelihood, as functions of the variables on their own scales."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prmlfig.formula.graph import Node, add, columns_in, number, postorder, rewrite
from prmlfig.formula.program import Program
from prmlfig.laplace.priors import SCIPY, split, terms
from prmlfig.numerics import Array

DRAWS = 4000  # from the priors
SAME_MASS = 1e-9  # a prior's mass within its bounds that varies by less does not depend on other variables


@dataclass(frozen=True)
class Bayes:
    log_f: Node  # bound
    names: list[str]  # without the latent variables
    columns: Mapping[str, Array]
    bounds: Array  # where each can be, shape (2, M)
    is_sequential: bool = False  # the rows arrive one by one, so the likelihood to show alone is the last one's

    def log_likelihood(self, of_last_row: bool = False) -> Node:
        """The last row's has only the sums over the rows, with that row in their place."""
        tree = split(self.log_f).likelihood
        if not of_last_row:
            return tree
        sums = [term for term in terms(tree) if columns_in(term)] if self.rows else []
        return add(*(rewrite(term, self._last_summand) for term in sums))

    @property
    def rows(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    @property
    def is_sum_over_rows(self) -> bool:
        """Whether each row has a likelihood of its own."""
        return all(_is_row_sum(term) for term in terms(self.log_likelihood()) if columns_in(term))

    def _last_summand(self, here: Node) -> Node:
        return self._on_row(here.args[0], -1) if here.op == "sum" else here

    def _on_row(self, tree: Node, row: int) -> Node:
        def rule(here: Node) -> Node:
            if here.op == "column":
                return number(float(self.columns[here.name][row]))
            return here.args[1 + int(here.args[0].number)] if here.op == "gather" else here

        return rewrite(tree, rule)

    @cached_property
    def priors(self) -> dict[str, Node]:
        """The named density of each variable that has just one, given other variables but no latent one."""
        calls = list(self._calls())
        counts = Counter(call.args[0].name for call in calls)
        return {
            name: call
            for call in calls
            if counts[name := call.args[0].name] == 1 and call.names <= {*self.names} and not _has_sum(call)
        }

    def _calls(self) -> Iterator[Node]:
        """A sum over the rows gives one for each row; or two, where that shows that a variable has too many."""
        for term in terms(split(self.log_f).prior):
            if term.op != "sum":
                yield from [term] if term.args and term.args[0].op == "name" else []
                continue
            subject = term.args[0].args[0]
            codes = self.columns[subject.args[0].name] if subject.op == "gather" else np.zeros(self.rows)
            for code in np.unique(codes):
                calls = (self._on_row(term.args[0], int(row)) for row in np.flatnonzero(codes == code)[:2])
                yield from (call for call in calls if call.args[0].op == "name")

    @cached_property
    @np.errstate(all="ignore")
    def draws(self) -> Array:
        """By ancestral sampling (PRML 8.1.2), stratified. NaN for a variable whose prior is not a proper one."""
        rng, draws = np.random.default_rng(0), np.full((DRAWS, len(self.names)), np.nan)
        drawn: set[str] = set()
        while ready := [name for name in self.priors if name not in drawn and self._parents(name) <= drawn]:
            for name in ready:
                prior = SCIPY[self.priors[name].op](*self._parameters(name, draws))
                low, high = (prior.cdf(bound) for bound in self.bounds[:, self.names.index(name)])
                if np.nanmax(high - low) - np.nanmin(high - low) < SAME_MASS:
                    shares = (rng.permutation(DRAWS) + 0.5) / DRAWS
                    draws[:, self.names.index(name)] = prior.ppf(low + shares * (high - low))
            drawn.update(ready)
        return draws

    def log_prior(self, points: Array) -> Array:
        """Normalised on where the variables can be. Each must have a prior."""
        parts = [self._log_density(name, points[:, i], points) for i, name in enumerate(self.names)]
        return np.asarray(np.sum(parts, axis=0))

    def marginal_prior(self, name: str, x: Array) -> Array | None:
        """p(x) = E p(x | its parents), which is exact if it has none. None if its prior is not a proper one."""
        if np.isnan(self.draws[:, self.names.index(name)]).all():
            return None
        given = self.draws if self._parents(name) else self.draws[:1]
        return np.asarray(np.exp(self._log_density(name, x[:, None], given)).mean(axis=1))

    @np.errstate(all="ignore")
    def _log_density(self, name: str, x: Array, given: Array) -> Array:
        prior = SCIPY[self.priors[name].op](*self._parameters(name, given))
        low, high = self.bounds[:, self.names.index(name)]
        mass = np.maximum(prior.cdf(high) - prior.cdf(low), prior.sf(low) - prior.sf(high))
        logs: Array = prior.logpdf(x) - np.log(mass)
        return np.where((low <= x) & (x <= high) & ~np.isnan(logs), logs, -np.inf)

    def _parents(self, name: str) -> set[str]:
        return {*arg.names for arg in self.priors[name].args[1:]}

    def _parameters(self, name: str, points: Array) -> list[Array]:
        return [Program(arg, self.names)(points) for arg in self.priors[name].args[1:]]


def _has_sum(tree: Node) -> bool:
    return any(here.op == "sum" for here in postorder(tree))


def _is_row_sum(term: Node) -> bool:
    """Whether it is a sum over the rows, perhaps times what holds no column, with no other sum inside."""
    if term.op == "sum":
        return not _has_sum(term.args[0])
    parts = [arg for arg in term.args if columns_in(arg)]
    return term.op in ("neg", "mul") and len(parts) == 1 and all(map(_is_row_sum, terms(parts[0])))
