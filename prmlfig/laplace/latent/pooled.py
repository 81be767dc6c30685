"""The model with every level at its population's centre. It is quick to search widely, and so gives f̃ a start."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from prmlfig.config.schema import Optimizer
from prmlfig.formula.distributions import SYMMETRIC
from prmlfig.formula.graph import Node, add, columns_in, postorder, rewrite
from prmlfig.formula.program import Program
from prmlfig.laplace.hints import read_hints
from prmlfig.laplace.priors import terms
from prmlfig.laplace.search import ModeSearch
from prmlfig.laplace.starts import first_start
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.transforms import Transform

CLEARLY_BETTER = 0.1  # in ln f. As the spreads vanish, f̃ becomes the pooled model, so its peak is at least as high.


@dataclass(frozen=True)
class Pooled:
    log_f: Node  # bound, on the variables' own scales, and with its levels still in it
    columns: Mapping[str, Array]

    def peak_below(self, energy: float, target: Target, spreads: list[int]) -> Array | None:
        """As a point of `target`, with the spreads at their usual start. None if it is no better than `energy`."""
        likelihood, start = self._likelihood(len(target.row_numbers)), first_start(target)
        places = [i for i, variable in enumerate(target.variables) if variable.name in likelihood.names]
        if not (places and likelihood.names <= {variable.name for variable in target.variables}):
            return None  # some levels have no centre
        kept = [target.variables[i] for i in places]
        variables = tuple(replace(variable, transform=Transform(*variable.support)) for variable in kept)
        names, columns = [own.name for own in variables], {name: self.columns[name] for name in columns_in(likelihood)}
        function, hints = Program(likelihood, names, columns, is_summed=True), read_hints(likelihood, names, columns)
        own = replace(target, function=function, variables=variables, hints=hints, bounds=None)
        end, x = ModeSearch.begin(own, Optimizer()).multistart.highest().trace.end, target.to_x(start)
        if not end.energy < energy - CLEARLY_BETTER:
            return None
        x[places] = end.u
        u = target.to_u(x)
        return np.where(np.isfinite(u) & ~np.isin(np.arange(len(u)), spreads), u, start)

    def _likelihood(self, rows: int) -> Node:
        priors = [here for here in postorder(self.log_f) if here.op in SYMMETRIC and here.args[0].op == "take"]
        centres = {prior.args[0].args[1]: prior.args[-2] for prior in priors if not columns_in(prior.args[-2])}
        kept = [
            term
            for term in terms(self.log_f)
            if {len(self.columns[name]) for name in columns_in(term)} == {rows} and not {*priors} & {*postorder(term)}
        ]
        return rewrite(add(*kept), lambda here: centres.get(here.args[1], here) if here.op == "take" else here)
