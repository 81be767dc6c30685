"""The population that a latent variable's levels come from: its prior, where that is one named density for them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prmlfig.formula.distributions import SYMMETRIC
from prmlfig.formula.graph import columns_in, node, symbol
from prmlfig.formula.parse import Formula
from prmlfig.formula.program import Program
from prmlfig.laplace.priors import SCIPY, Priors
from prmlfig.numerics import Array


@dataclass(frozen=True)
class Population:
    """Everything is on the variables' own scales."""

    family: str
    log_density: Program  # of θ and then a level
    parameters: list[Program]  # of θ
    bounds: Array  # where a level can be

    @np.errstate(all="ignore")
    def density(self, point: Array, x: Array) -> Array:
        """At one θ. It is not raised for what the bounds cut off."""
        values = np.exp(self.log_density(np.column_stack([np.tile(point, (len(x), 1)), x])))
        return np.where((self.bounds[0] <= x) & (x <= self.bounds[1]) & np.isfinite(values), values, 0)

    @np.errstate(all="ignore")
    def medians(self, points: Array) -> Array:
        parameters = [program(points) for program in self.parameters]
        if self.family in SYMMETRIC and np.isinf(self.bounds).all():
            return parameters[-2]
        prior = SCIPY[self.family](*parameters)
        return np.asarray(prior.ppf((prior.cdf(self.bounds[0]) + prior.cdf(self.bounds[1])) / 2))


def populations_of(latent: Sequence[str], priors: Priors, names: Sequence[str]) -> dict[str, Population]:
    """Of those that have one. `names` are θ's."""
    calls, binder, found = [term.args[0] if term.op == "sum" else term for term in priors.terms], priors.binder, {}
    for owner in latent:
        own = [call for call in calls if owner in call.args[0].names]
        if len(own) != 1 or ((subject := own[0].args[0]).op == "index" and not binder.is_index(subject.args[1])):
            continue
        family, parameters = own[0].op, [binder.bind(Formula("", arg, {})) for arg in own[0].args[1:]]
        if all(part.names <= {*names} and not columns_in(part) for part in parameters):
            start = priors.starts[owner]
            found[owner] = Population(
                family,
                Program(node(family, symbol(owner), *parameters), [*names, owner]),
                [Program(part, names) for part in parameters],
                priors.bounds[:, start + priors.is_free[start:].argmax()],
            )
    return found
