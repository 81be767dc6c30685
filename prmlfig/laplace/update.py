"""The prior and the likelihood on grids, to be drawn. Windows are (2, M) arrays on the original scale."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from prmlfig.formula.program import Program
from prmlfig.laplace import budgets
from prmlfig.laplace.fit import Fit
from prmlfig.laplace.gaps import across_gaps
from prmlfig.laplace.model import Model
from prmlfig.laplace.target import Variable
from prmlfig.numerics import Array
from prmlfig.numerics.regions import hull
from prmlfig.transforms import Scales, Transform

POINTS = {1: 601, 2: 301}  # an axis, by the number of variables
PROBES = 41  # an axis, to find where the likelihood is high
HIGH = 3.0  # in ln likelihood, below its highest
REACH = 1.5  # how many of its widths the posterior's window may grow on each side, before the posterior is a speck
NEAR = 0.2  # of a window's width
LONGEST_TAIL = 3.0  # of a prior, in interquartile ranges


class Field(NamedTuple):
    axes: list[Array]
    values: Array  # indexed [x₀] or [x₀, x₁]


class Update(NamedTuple):
    prior: Field
    likelihood: Field
    posterior: Field


class PriorAndMarginal(NamedTuple):
    x: Array
    prior: Array | None  # None if it is not a proper one
    name: str  # of the posterior: "p", or what stands in for it
    posterior: Array


@dataclass(frozen=True)
class Factors:
    model: Model
    fit: Fit
    scales: Scales  # of the axes

    def prior(self, window: Array) -> Field:
        """Per unit of the axes."""
        bayes = self.model.bayes
        axes, logs = self._on_grid(lambda x: bayes.log_prior(x) + self.scales.log_jacobian(x), window, self._size(1))
        return Field(axes, np.exp(logs))

    def likelihood(self, window: Array, of_last_row: bool = False, size: int | None = None) -> Field:
        """As a share of its highest value in the window. It is no density, so it takes no Jacobian."""
        bayes = self.model.bayes
        program = Program(bayes.log_likelihood(of_last_row), bayes.names, bayes.columns, is_summed=True)
        plain = tuple(Variable(name, Transform(*ends)) for name, ends in zip(bayes.names, bayes.bounds.T))
        target = replace(self.model.target, function=program, variables=plain)
        axes, logs = self._on_grid(target.log_f, window, size or self._size(program.cost))
        return Field(axes, np.exp(logs - logs[np.isfinite(logs)].max(initial=-np.finfo(float).max)))

    def prior_window(self) -> Array:
        """Where most of the prior lies; NaN for a variable that has none."""
        bayes = self.model.bayes
        least, low, high, most = np.quantile(self.scales.to_u(bayes.draws), [0.002, 0.25, 0.75, 0.998], axis=0)
        ends = np.clip([least, most], low - LONGEST_TAIL * (high - low), high + LONGEST_TAIL * (high - low))
        return self._allowed(ends + np.array([[-0.05], [0.05]]) * (ends[1] - ends[0]))

    def joint_window(self, posterior: Array, with_prior: bool = True, with_likelihood: bool = True) -> Array:
        """The `posterior`'s, widened towards the bulk of each factor."""
        own = self.scales.to_u(posterior)
        widest = self._allowed(own + np.array([[-REACH], [REACH]]) * (own[1] - own[0]))
        points = [posterior, *([self.prior_window()] if with_prior else [])]
        if with_likelihood:
            axes, values = self.likelihood(widest, size=PROBES)
            high = _points(axes)[values.ravel() > np.exp(-HIGH)]
            is_ridge = (high == widest[0]).any(axis=0) & (high == widest[1]).any(axis=0)  # more of it shows nothing new
            points.append(np.where(is_ridge, np.nan, high))
        every = np.concatenate(points)
        return self._allowed(self.scales.to_u(np.clip(hull(np.where(np.isnan(every), every[0], every)), *widest)))

    def _allowed(self, window_in_u: Array) -> Array:
        """Up to a bound that is near, but not beyond it; and with the ranges that are given."""
        bounds = self.model.bayes.bounds
        is_near = np.abs(window_in_u - self.scales.to_u(bounds)) < NEAR * (window_in_u[1] - window_in_u[0])
        window = np.where(is_near, bounds, np.clip(self.scales.to_x(window_in_u), *bounds))
        is_given = [variable.range is not None for variable in self.model.target.variables]
        return np.where(is_given, self.fit.search.window, window)

    def _size(self, cost: int) -> int:
        count = len(self.model.names)
        return self.model.config.grid or int(min(POINTS[count], budgets.PICTURE.points(max(cost, 1)) ** (1 / count)))

    def _on_grid(self, log_values: Callable[[Array], Array], window: Array, size: int) -> Field:
        axes = [self.scales.of(i).spaced(ends, size) for i, ends in enumerate(window.T)]
        if len(axes) == 1:  # a wide window must not miss a narrow peak
            q = self.fit.mode.gaussian
            peak = self.model.target.to_x(q.mean + np.linspace(-5, 5, 81)[:, None] * q.sd)[:, 0]
            axes = [np.union1d(axes[0], peak[(peak > window[0]) & (peak < window[1])])]
        points = _points(axes)
        if not self.scales:  # on a bound itself there may be no value
            low, high = self.model.bayes.bounds
            points += 1e-9 * (window[1] - window[0]) * (1.0 * (points == low) - (points == high))
        logs = across_gaps(log_values, points).reshape([len(x) for x in axes])
        return Field(axes, np.where(np.isnan(logs), -np.inf, logs))


def _points(axes: list[Array]) -> Array:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
