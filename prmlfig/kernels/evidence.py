"""ln evidence as a function of the logarithms of what is fitted, with its exact gradient."""

from dataclasses import dataclass

import numpy as np

from prmlfig.kernels.likelihoods import Dense, Weights, linear_regression, logistic_regression
from prmlfig.kernels.observations import Observations
from prmlfig.kernels.priors import Features, Pairwise, Prior
from prmlfig.numerics import Array
from prmlfig.numerics.semidefinite import Factor, low_rank_cholesky, pivoted_cholesky, solve_lower

LOW_RANK_FROM = 300  # rows, from which a smooth kernel is quicker by a few of its rows than by all
LEFT_OVER = 1e-7  # the variance that such a factor may leave out on a row, as a share of the noise's
STRIP = 400  # rows of a triangle that are worked out at once
ROWS_PER_PIVOT = 5  # with fewer rows for each of its columns, a factor is no quicker than the whole matrix
FEW_FUNCTIONS = 50  # up to here the weights are solved for directly, even if they outnumber the rows


@dataclass(frozen=True)
class Evidence:
    """`alpha` and `noise` are None where they are fitted. Only a basis has an alpha, and only a regression a noise."""

    prior: Prior
    data: Observations
    alpha: float | None
    noise: float | None

    @property
    def fits_alpha(self) -> bool:
        return isinstance(self.prior, Features) and self.alpha is None

    @property
    def fits_noise(self) -> bool:
        return not self.data.classes and self.noise is None

    @property
    def hyperparameters(self) -> list[str]:
        return [
            *self.prior.hyperparameters,
            *(["alpha"] if self.fits_alpha else []),
            *(["noise"] if self.fits_noise else []),
        ]

    def split(self, logs: Array) -> tuple[Array, float, float]:
        """The prior's own values, alpha and the noise."""
        values, count = np.exp(logs), len(self.prior.hyperparameters)
        alpha = values[count] if self.fits_alpha else self.alpha if isinstance(self.prior, Features) else 1
        return values[:count], float(alpha or 1), float(values[-1] if self.fits_noise else self.noise or 0)

    def value(self, logs: Array) -> float:
        return self(logs, with_gradient=False)[0]

    def __call__(self, logs: Array, with_gradient: bool = True) -> tuple[float, Array]:
        """−∞ where the matrix is not positive definite, as far as rounding can tell."""
        values, alpha, noise = self.split(logs)
        try:
            if isinstance(self.prior, Features):
                value, gradient, by_noise = self._of_basis(self.prior, values, alpha, noise)
            else:
                value, gradient, by_noise = self._of_kernel(self.prior, values, noise, with_gradient)
        except np.linalg.LinAlgError:
            return -np.inf, np.zeros(len(logs))
        gradient = np.append(gradient, by_noise) if self.fits_noise else gradient
        return (value, gradient) if np.isfinite([value, *gradient]).all() else (-np.inf, np.zeros(len(logs)))

    def weights(self, design: Array, noise: float) -> Weights:
        if not np.isfinite(design).all():
            raise np.linalg.LinAlgError
        return (
            logistic_regression(design, self.data)
            if self.data.classes
            else linear_regression(design, self.data.residuals, noise)
        )

    def factor(self, prior: Pairwise, values: Array, noise: float) -> Factor | None:
        """K ≈ LLᵀ: for two classes always, and for a regression if it has few columns."""
        x, factor = self.data.x, None
        tolerance = LEFT_OVER * (1 if self.data.classes else noise**2)
        if len(x) >= LOW_RANK_FROM and tolerance:
            program, points = prior.against(x), prior.points(x, values)
            diagonal, most = prior.diagonal(x, values), len(x) // ROWS_PER_PIVOT
            factor = low_rank_cholesky(diagonal, lambda row: program.on_rows(points[row : row + 1])[0], tolerance, most)
            factor = factor if factor and np.isfinite(factor.matrix).all() else None
        return factor or (pivoted_cholesky(prior(x, x, values), tolerance) if self.data.classes else None)

    def _of_basis(self, prior: Features, values: Array, alpha: float, noise: float) -> tuple[float, Array, float]:
        design = prior(self.data.x, values) / np.sqrt(alpha)
        if self.data.classes or (noise and design.shape[1] <= max(len(design), FEW_FUNCTIONS)):
            _, _, value, by_design, by_noise = self.weights(design, noise)
        else:
            dense = Dense.of(design @ design.T, self.data.residuals, noise)
            value, by_matrix = dense.log_evidence, dense.by_matrix()
            by_design, by_noise = (by_matrix + by_matrix.T) @ design, 2 * noise**2 * float(np.trace(by_matrix))
        gradient = prior.gradient(self.data.x, values, by_design / np.sqrt(alpha))
        return value, np.append(gradient, -(by_design * design).sum() / 2) if self.fits_alpha else gradient, by_noise

    def _of_kernel(
        self, prior: Pairwise, values: Array, noise: float, with_gradient: bool
    ) -> tuple[float, Array, float]:
        x, gradient = self.data.x, np.zeros(len(values))
        if factor := self.factor(prior, values, noise):
            _, _, value, by_design, by_noise = self.weights(factor.matrix, noise)
            if with_gradient and len(factor.pivots):
                # L = K(x, pivots)·R⁻ᵀ with RRᵀ = K(pivots, pivots), so only those columns of K count.
                lower = factor.matrix[factor.pivots]
                weights = solve_lower(lower, by_design.T, transposed=True)
                weights[:, factor.pivots] -= solve_lower(lower, (weights @ factor.matrix).T, transposed=True) / 2
                gradient = prior.gradient(x[factor.pivots], x, values, weights)
            return value, gradient, by_noise
        dense = Dense.of(self.upper_triangle(prior, values), self.data.residuals, noise)
        value = dense.log_evidence
        if not with_gradient:
            return value, gradient, 0.0
        by_matrix = dense.by_matrix().T
        for start in range(0, len(x), STRIP):
            gradient += prior.gradient(
                x[start : start + STRIP], x[start:], values, by_matrix[start : start + STRIP, start:]
            )
        return value, gradient, float(2 * noise**2 * np.trace(by_matrix))

    def upper_triangle(self, prior: Pairwise, values: Array) -> Array:
        """The upper triangle of K, which is all that is read of it."""
        x = self.data.x
        matrix = np.zeros((len(x), len(x)))
        for start in range(0, len(x), STRIP):
            matrix[start : start + STRIP, start:] = prior(x[start : start + STRIP], x[start:], values)
        return matrix
