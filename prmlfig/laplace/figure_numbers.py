"""What the Laplace figures show. Each part is computed once, before the first figure that needs it is drawn."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prmlfig.laplace.density_grid import DensityGrid
from prmlfig.laplace.derived import Draws
from prmlfig.laplace.fit import Fit
from prmlfig.laplace.iterates import Iterate, MethodTrace, iterate, method_traces, thinned
from prmlfig.laplace.latent.approximate import LatentFit
from prmlfig.laplace.marginals import Curves, Marginals, Pairs
from prmlfig.laplace.model import Model
from prmlfig.laplace.scores import Check
from prmlfig.laplace.search import SearchResult
from prmlfig.laplace.summaries import Quantity, reasons, summarise
from prmlfig.laplace.window import around_path
from prmlfig.numerics import Array
from prmlfig.numerics.distribution import Distribution
from prmlfig.numerics.gaussian import Gaussian
from prmlfig.numerics.regions import Polyline
from prmlfig.transforms import LINEAR, Scales
lazy from prmlfig.laplace.levels import ConditionalCurves, Levels, ordered_levels, worst_conditionals
lazy from prmlfig.laplace.predictive import Prediction, predict
lazy from prmlfig.laplace.update import Factors, Field, PriorAndMarginal, Update

SHARES = (0.5, 0.8, 0.95)  # of the regions in `comparison`
WIDEST = 3  # how many times an animation's window may grow to take in the path
HIGHEST_STEP = 500  # in E, above the mode
USUAL_PAIRS = 6
MOST_DENSITIES = 9  # beyond so many quantities, `marginals` draws intervals
SAME = 0.005  # in total variation: a nested posterior this near to p would be drawn on top of it
CONDITIONALS = 3  # levels


class Route(NamedTuple):
    """The search on E. In two variables, `pieces` has its path, start and end within the window, each with its E."""

    grid: DensityGrid
    pieces: list[tuple[Polyline, Array]]


class Regions(NamedTuple):
    """In two variables: by name, a log density on the grid and the levels that enclose `shares`; and both marginals."""

    shares: tuple[float, ...]
    contours: dict[str, tuple[Array, Array]]
    marginals: list[Curves]


class Convergence(NamedTuple):
    methods: list[MethodTrace]
    window: Array
    grid: DensityGrid | None  # in two variables


@dataclass(frozen=True)
class FigureNumbers:
    model: Model
    outcome: Fit | SearchResult

    @property
    def fit(self) -> Fit:
        assert isinstance(self.outcome, Fit)
        return self.outcome

    @property
    def is_p_withheld(self) -> bool:
        """Whether figures show the nested posterior in p's place."""
        return isinstance(self.outcome, LatentFit) and self.outcome.reference.log_z is None

    @cached_property
    def pictured(self) -> Fit:
        """The fit whose reference is drawn as p."""
        fit = self.fit
        if not (isinstance(fit, LatentFit) and self.is_p_withheld):
            return fit
        approximations = [fit.of_nested.laplace, *fit.approximations[1:]]
        return replace(fit.of_nested, search=fit.search, approximations=approximations)

    @property
    def search(self) -> SearchResult:
        return self.outcome.search if isinstance(self.outcome, Fit) else self.outcome

    @cached_property
    def scales(self) -> Scales:
        """Of the axes: the variables' transforms, unless the window reaches a bound, which those cannot show."""
        target = self.model.target
        is_possible = isinstance(self.outcome, Fit) and np.isfinite(target.to_u(self.search.window)).all()
        return target.transforms if target.is_drawn_in_u and is_possible else LINEAR

    @cached_property
    def path(self) -> Array:
        """The iterates, on the original scale."""
        return self.model.target.to_x(self.search.trace.points)

    @cached_property
    def first_shown(self) -> int:
        """The first step that pictures take in. A start of our own choosing may lie so high that the mode is lost."""
        energies = self.search.trace.energies
        if not isinstance(self.outcome, Fit) or any(
            variable.start is not None for variable in self.model.target.variables
        ):
            return 0
        return int((energies < energies[-1] + HIGHEST_STEP).argmax())

    @cached_property
    def grid(self) -> DensityGrid:
        return self._grid_over(self.search.window)

    @cached_property
    def route(self) -> Route | None:
        """None in three or more variables."""
        target = self.model.target
        if target.dimensions > 2:
            return None
        grid = self.grid if self._with_path is None else self._energy_over(self._with_path, self.first_shown)
        if target.dimensions == 1:
            return Route(grid, [])
        lines = [self.scales.clip(part, grid.window) for part in (self.path, self.path[:1], self.path[-1:])]
        return Route(grid, [(line, target.energies(target.to_u(line.points))[0]) for line in lines])

    @cached_property
    def last_iterate(self) -> Iterate:
        return iterate(self.search.trace, self.search.trace.steps)

    @cached_property
    def animation_grid(self) -> DensityGrid:
        # A wider window would change a p that is normalised on it.
        if self.grid.is_windowed or self._with_path is None:
            return self.grid
        wider, usual = np.ptp(self.scales.to_u(np.array([self._with_path, self.search.window])), axis=1)
        return self.grid if (wider > WIDEST * usual).any() else self._grid_over(self._with_path)

    @cached_property
    def iterates(self) -> list[Iterate]:
        path, window = map(self.scales.to_u, (self.path, self.animation_grid.window))
        steps = thinned(path, window, self.model.config.animation.frames)
        return [iterate(self.search.trace, step) for step in steps]

    @cached_property
    def regions(self) -> Regions | None:
        if self.model.target.dimensions == 1:
            return None
        grid, approximations = self.grid, self.fit.approximations
        shares = SHARES if len(approximations) == 1 else SHARES[1:2]  # more would be a tangle
        contours = {"p": self._contours(shares, None)}
        contours |= {approximation.name: self._contours(shares, approximation.q) for approximation in approximations}
        marginals = Marginals(self.pictured, self.scales)
        return Regions(shares, contours, [marginals.single(i, grid.window[:, i]) for i in range(2)])

    def _contours(self, shares: tuple[float, ...], q: Distribution | None) -> tuple[Array, Array]:
        """A log density on the grid, p's unless `q` is given, and the levels that enclose `shares` of it."""
        grid, is_in_u = self.grid, bool(self.scales)
        stretch = 0 if is_in_u else self.model.target.log_jacobian(self.model.target.to_x(grid.u))
        levels = grid.reference.levels(shares, q, is_in_u)
        if q is not None:
            return q.log_pdf(grid.u) - stretch, levels
        log_p = grid.log_p + grid.log_z if self.model.latent else -grid.energy - stretch
        return np.fmax(log_p, levels.min() - 50), levels

    @cached_property
    def regions_of_factorized(self) -> list[tuple[Array, Array] | None]:
        """Of p; and of the factorized Gaussians, if they exist, of least KL(q‖p) and of least KL(p‖q) (PRML 10.17)."""
        check = self.pictured.laplace.check
        narrow = next((other.q for other in self.fit.approximations if other.name == "factorized"), None)
        wide = None
        if check.mean is not None and check.covariance is not None:
            wide = Gaussian.from_factor(check.mean, np.diag(np.sqrt(np.diag(check.covariance))))
        return [self._contours(SHARES, None), *(self._contours(SHARES, q) if q else None for q in (narrow, wide))]

    @cached_property
    def prior(self) -> Field:
        return self._factors.prior(self._factors.prior_window())

    @cached_property
    def likelihood(self) -> Field:
        if self.model.bayes.is_sequential:
            return self._factors.likelihood(self.search.window, of_last_row=True)
        return self._factors.likelihood(self._factors.joint_window(self.search.window, with_prior=False))

    @cached_property
    def update(self) -> Update | None:
        """None if one picture cannot hold every variable."""
        if not self.model.is_plane:
            return None
        # A wider window would change a p that is normalised on it.
        grid = self.grid if self.grid.is_windowed else self._grid_over(self._factors.joint_window(self.search.window))
        return Update(self._factors.prior(grid.window), self._factors.likelihood(grid.window), Field(grid.axes, grid.p))

    @cached_property
    def priors_and_marginals(self) -> dict[str, PriorAndMarginal]:
        """What `update` shows otherwise: the variables that `marginals` lists, or else the first few."""
        if self.model.is_plane:
            return {}
        names, chosen = self.model.names, set(self.model.config.marginals or [])
        listed = [name for name in names if {name, name.partition("[")[0]} & chosen]
        spans = {own.name: _span(own) for own in self.quantities if own.name in names and own.under}
        posterior = np.transpose([spans.get(name, ends) for name, ends in zip(names, self.search.window.T)])
        window = Factors(self.model, self.fit, LINEAR).joint_window(posterior, with_likelihood=False)
        known = "p" if "p" in self.pictured.measured else "laplace"
        marginals, drawn_as = Marginals(self.pictured), "nested" if self.is_p_withheld and known == "p" else known
        found = {}
        for name in (listed or names)[:MOST_DENSITIES]:
            x, posterior = marginals.single(names.index(name), window[:, names.index(name)], [known])[known]
            found[name] = PriorAndMarginal(x, self.model.bayes.marginal_prior(name, x), drawn_as, posterior)
        return found

    @property
    def _factors(self) -> Factors:
        return Factors(self.model, self.fit, self.scales)

    @cached_property
    def log_densities(self) -> dict[str, Array]:
        """Of each approximation, on the grid."""
        return {approximation.name: self.grid.log_density(approximation) for approximation in self.fit.approximations}

    @cached_property
    def convergence(self) -> Convergence:
        target, search = self.model.target, self.search
        methods = method_traces(search.trace, self.model.config.optimizer, self.fit.mode.gaussian)
        arrived = np.concatenate([method.trace.points for method in methods if method.outcome == "arrived"])
        window = around_path(target, arrived, search.window, self.scales)
        return Convergence(methods, window, self._energy_over(window, 0) if target.dimensions == 2 else None)

    @cached_property
    def pairs(self) -> Pairs:
        names = self.model.names
        distances = self.pictured.laplace.marginal_distances
        worst = np.arange(len(names)) if distances is None else np.argsort(-distances.round(2), kind="stable")
        shown = [names.index(name) for name in self.model.config.pairs or []] or sorted(worst[:USUAL_PAIRS].tolist())
        return Marginals(self.pictured, self.scales).pairs(shown)

    @cached_property
    def quantities(self) -> list[Quantity]:
        return summarise(self.model, self.fit, self.draws)

    @cached_property
    def draws(self) -> Draws:
        return Draws(self.model, self.fit)

    @cached_property
    def check(self) -> Check:
        """Laplace's, with the reasons for what the marginals lack too."""
        check = self.fit.laplace.check
        return replace(check, reasons=check.reasons | reasons(self.quantities, self.fit))

    @cached_property
    def chosen_quantities(self) -> list[Quantity]:
        """Those that the setting `marginals` names, or else all but the latent levels."""
        chosen = self.model.config.marginals
        return [
            quantity
            for quantity in self.quantities
            if quantity.under
            and (
                {quantity.name, quantity.name.partition("[")[0]} & set(chosen)
                if chosen
                else not self._is_by_level(quantity.name)
            )
        ]

    @cached_property
    def marginals(self) -> list[tuple[Quantity, Curves]]:
        """What `marginals` shows. There are curves only if it is few enough, and never of a yes or no."""
        shown, marginals = list(map(self._as_drawn, self.chosen_quantities)), Marginals(self.fit)
        return [
            (quantity, self._curves_of(quantity, marginals) if len(shown) <= MOST_DENSITIES else {})
            for quantity in shown
        ]

    def _is_by_level(self, name: str) -> bool:
        """Whether it is a latent level, or a definition at one."""
        return "[" in name and name in self.model.derived and self.draws.holds_levels(self.model.derived[name])

    def _as_drawn(self, quantity: Quantity) -> Quantity:
        """Without the nested posterior, if that would only hide p."""
        nested = self.fit.nested if isinstance(self.fit, LatentFit) else None
        distance = nested.check.total_variation if nested else None
        if distance is None or distance > SAME or "p" not in quantity.under:
            return quantity
        return replace(quantity, under={name: own for name, own in quantity.under.items() if name != "nested"})

    def _curves_of(self, quantity: Quantity, marginals: Marginals) -> Curves:
        model, span = self.model, _span(quantity)
        if quantity.is_binary or not span[1] > span[0]:
            return {}
        if quantity.name in model.derived:
            return marginals.derived(self.draws, model.derived[quantity.name], list(quantity.under), span)
        index = model.names.index(quantity.name)
        variable = model.target.variables[index]
        if variable.is_transformed:
            span = np.clip(span, *variable.support)
        curves = marginals.single(index, variable.range or span)
        if "nested" in quantity.under and isinstance(self.fit, LatentFit):
            curves["nested"] = Marginals(self.fit.of_nested).single(index, variable.range or span, ["p"])["p"]
        return curves

    @cached_property
    def levels(self) -> list[Levels]:
        assert self.model.latent and isinstance(self.fit, LatentFit)
        return ordered_levels(self.model.latent, self.fit, self.quantities)

    @cached_property
    def conditionals(self) -> list[ConditionalCurves]:
        assert self.model.joint and isinstance(self.fit, LatentFit)
        return worst_conditionals(self.model.joint, self.fit.conditionals, CONDITIONALS)

    @cached_property
    def prediction(self) -> Prediction | None:
        return predict(self.model.predictor, self.draws) if self.model.predictor else None

    def _grid_over(self, window: Array, energy_range: float | None = None) -> DensityGrid:
        outcome = self.pictured if isinstance(self.outcome, Fit) else self.outcome
        return DensityGrid(self.model.target, outcome, window, self.model.config.grid, self.scales, energy_range)

    def _energy_over(self, window: Array, first_step: int) -> DensityGrid:
        return self._grid_over(window, float(np.ptp(self.search.trace.energies[first_step:])))

    @cached_property
    def _with_path(self) -> Array | None:
        """The window, widened to take in the search; None if it does so already."""
        wider = around_path(
            self.model.target, self.search.trace.points[self.first_shown :], self.search.window, self.scales
        )
        return wider if isinstance(self.outcome, Fit) and (wider != self.search.window).any() else None


def _span(quantity: Quantity) -> Array:
    """Every 95% interval with a margin; but a tail far longer than the middle half is cut, so that the rest shows."""
    quantiles = np.array([summary.quantiles for summary in quantity.under.values()])
    low, high = quantiles[:, 1].min(), quantiles[:, 3].max()
    ends = np.clip([quantiles[:, 0].min(), quantiles[:, -1].max()], low - 2.5 * (high - low), high + 2.5 * (high - low))
    return np.asarray(ends + np.array([-0.3, 0.3]) * np.ptp(ends))
