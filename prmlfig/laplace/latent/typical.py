"""The values that a predicted curve takes for its latent variables: a typical level's, or each real level's."""

from typing import NamedTuple

import numpy as np

from prmlfig.laplace.derived import Draws
from prmlfig.laplace.latent.approximate import LatentFit
from prmlfig.laplace.latent.model import places_of
from prmlfig.laplace.predictor import Predictor
from prmlfig.numerics import Array

MOST_CURVES = 30


class LevelCurves(NamedTuple):
    """At the mode, for some of the `total` levels of `column`."""

    column: str
    total: int
    curves: dict[str, Array]


class TypicalLevel:
    """A typical value is the prior's median. Without a prior that all levels share, it is the median level's."""

    def __init__(self, predictor: Predictor, draws: Draws) -> None:
        latent, fit = draws.model.latent, draws.fit
        assert latent and isinstance(fit, LatentFit)
        self.predictor, self.draws, self.populations = predictor, draws, latent.populations
        self.vectors, self.modes = latent.nested.joint.vectors, latent.nested.joint.to_x(fit.conditionals.mode[None])[0]
        picked = places_of(predictor.levels, latent.nested)
        middles = [self._middle(own.owner) for own in predictor.typical if own.owner not in self.populations]
        self.places = np.array([*(picked[name] for name in predictor.levels), *middles], int)
        theta = draws.model.target.to_x(fit.mode.gaussian.mean)
        self.mode = self._completed(np.append(theta, self.modes[self.places])[None])

    def points(self, name: str, count: int) -> Array:
        """Draws of all that the curves take."""
        if len(self.places):
            return self._completed(self.draws.points(name, min(count, self.draws.affordable), self.places))
        return self._completed(self.draws.model.target.to_x(self.draws.fit.draws(name, count)))

    def level_curves(self) -> LevelCurves:
        """Of the index with the most levels, spread evenly over their order. Any other index stays typical."""
        typical, group = self.predictor.typical, self.predictor.points.group
        assert group is not None
        widest = max(typical, key=lambda own: len(own.factor[0]))
        (levels, codes), curves = widest.factor, {}
        values = {
            column: dict(zip(self.vectors[own.owner].levels, self.modes[self.vectors[own.owner].places].tolist()))
            for column, own in enumerate(typical, -len(typical))
            if own.index == widest.index
        }
        free = [code for code, level in enumerate(levels) if all(level in own for own in values.values())]
        first = next(iter(values.values()))
        free.sort(key=lambda code: first[levels[code]])
        count = min(len(free), MOST_CURVES)
        for code in (free[int((step + 0.5) * len(free) / count)] for step in range(count)):
            point = self.mode.copy()
            point[0, list(values)] = [own[levels[code]] for own in values.values()]
            curve = self.predictor.curves[group[np.argmax(codes == code)]]
            curves[levels[code]] = curve.value.on_rows(point)[0]
        return LevelCurves(widest.index, len(levels), curves)

    def _middle(self, owner: str) -> int:
        places = self.vectors[owner].places
        return int(places.start + np.argsort(self.modes[places])[(places.stop - places.start) // 2])

    def _completed(self, points: Array) -> Array:
        """From θ and the levels at `places`."""
        size = len(self.draws.model.names)
        known = size + len(self.predictor.levels)
        middles = iter(points[:, known:].T)
        typical = [
            self.populations[own.owner].medians(points[:, :size]) if own.owner in self.populations else next(middles)
            for own in self.predictor.typical
        ]
        return np.column_stack([points[:, :known], *typical])
