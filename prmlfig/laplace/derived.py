"""Draws of what is not a variable of q: definitions, and latent levels."""

from dataclasses import dataclass, field

import numpy as np

from prmlfig.formula.program import Program
from prmlfig.laplace.fit import Fit
from prmlfig.laplace.latent.approximate import LatentFit
from prmlfig.laplace.model import Model
from prmlfig.numerics import Array
lazy from prmlfig.laplace.latent.draws import draw_levels

MOST_DRAWS, FEWEST_DRAWS, OPERATIONS = 10_000, 300, 3e7  # of the levels; the last sets the number between the others


@dataclass(frozen=True)
class Draws:
    """Points have the variables and then the model's `reported_levels`, all on their own scales."""

    model: Model
    fit: Fit
    _with_levels: dict[str, Array] = field(default_factory=dict)

    @property
    def mode(self) -> Array:
        x = self.model.target.to_x(self.fit.mode.gaussian.mean)
        if not (self.model.latent and isinstance(self.fit, LatentFit)):
            return x
        levels = self.model.latent.nested.joint.to_x(self.fit.conditionals.mode[None])[0]
        return np.append(x, levels[list(self.model.latent.reported.values())])

    @property
    def affordable(self) -> int:
        """How many draws to take, if they hold levels."""
        assert self.model.joint
        return int(np.clip(OPERATIONS / self.model.joint.cost, FEWEST_DRAWS, MOST_DRAWS))

    def points(self, name: str, count: int, places: Array | None = None) -> Array:
        """Equally weighted. With `places`, the levels are those."""
        latent, target = self.model.latent, self.model.target
        if not (latent and isinstance(self.fit, LatentFit)):
            return target.to_x(self.fit.draws(name, count))
        places = np.array(list(latent.reported.values()), int) if places is None else places
        points, levels = draw_levels(latent.nested, self.fit, name, count, places)
        return np.hstack([target.to_x(points), levels])

    def holds_levels(self, program: Program) -> bool:
        return len(program.index) > len(self.model.names)

    def weighted(self, program: Program, name: str) -> tuple[Array, Array]:
        """A definition's values under p or an approximation, and their weights."""
        if not (self.model.latent and self.holds_levels(program)):
            sample = self.fit.sample(name)
            return program(self.model.target.to_x(sample.points)), sample.weights
        if name not in self._with_levels:
            # q may spill over a bound of the variables, where the levels have no density.
            points, target = self.points(name, self.affordable), self.model.target
            self._with_levels[name] = points[target.contains(target.to_u(points[:, : target.dimensions]))]
        points = self._with_levels[name]
        return program(points), np.full(len(points), 1 / len(points))
