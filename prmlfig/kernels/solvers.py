"""C = K + diag(noise²), factored. Each solver does that its own way, for a few columns of targets T at once."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
lazy from scipy.linalg import blas, lapack

from prmlfig.kernels.designs import Covariance, Design
from prmlfig.kernels.priors import Features
from prmlfig.numerics import Array
from prmlfig.numerics.semidefinite import ROUNDING, pivoted_cholesky, solve_lower


class Solver(ABC):
    """Making one raises LinAlgError unless C is plainly positive definite."""

    whitened: Array  # any matrix whose Gram matrix is TᵀC⁻¹T
    log_determinant: float
    solved: Array  # C⁻¹T
    inverse_diagonal: Array  # of C⁻¹
    block = 1000  # inputs that are predicted at once, to bound the memory

    @abstractmethod
    def gradient(self, mix: Array) -> tuple[Array, Array]:
        """Of ln N(T·mix | 0, C): by the covariance's hyperparameters, and by each row's noise variance.

        This may use up the factor, so nothing else can be asked afterwards.
        """

    @abstractmethod
    def moments(self, x: Array, term: int | None = None) -> tuple[Array, Array]:
        """The function's mean given each column of T, and its variance (PRML 6.66, 6.67); or those of one term."""

    @abstractmethod
    def draws(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        """Of the function less its mean, a row each."""


class Whitening(Solver):
    """One that can whiten any columns, and so predicts from k(rows, x) itself."""

    covariance: Covariance
    x: Array

    @abstractmethod
    def whiten(self, columns: Array) -> Array: ...

    @cached_property
    def _targets(self) -> Array:
        """Whitened as `whiten` does it."""
        return self.whitened

    def moments(self, x: Array, term: int | None = None) -> tuple[Array, Array]:
        covariance = self.covariance.term(term)
        seen = self.whiten(covariance(self.x, x))
        variances: Array = covariance.diagonal(x) - (seen * seen).sum(axis=0)
        return seen.T @ self._targets, variances.clip(min=0)

    def draws(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        """By a symmetric root, so that they change smoothly when a setting does."""
        seen = self.whiten(self.covariance(self.x, x))
        variances, shapes = np.linalg.eigh(self.covariance(x, x) - seen.T @ seen)
        draws: Array = rng.standard_normal((count, len(x))) @ shapes * np.sqrt(variances.clip(min=0)) @ shapes.T
        return draws


class Dense(Whitening):
    """C = LLᵀ."""

    def __init__(self, covariance: Covariance, x: Array, noise: Array, targets: Array) -> None:
        self.covariance, self.x, matrix = covariance, x, covariance.upper_triangle(x)
        matrix[np.diag_indices(len(x))] += noise**2
        largest = matrix.diagonal().max(initial=0)
        self.lower, failed = lapack.dpotrf(matrix.T, lower=1, clean=1, overwrite_a=1)
        if failed or not (self.lower.diagonal() ** 2 > ROUNDING * largest).all():
            raise np.linalg.LinAlgError
        self.whitened, self.log_determinant = self.whiten(targets), 2 * float(np.log(self.lower.diagonal()).sum())

    def whiten(self, columns: Array) -> Array:
        return solve_lower(self.lower, columns)

    @cached_property
    def solved(self) -> Array:  # type: ignore[override]
        return solve_lower(self.lower, self.whitened, transposed=True)

    @cached_property
    def inverse_diagonal(self) -> Array:  # type: ignore[override]
        inverse = lapack.dtrtri(self.lower, lower=1)[0]
        squares: Array = np.einsum("ij,ij->j", inverse, inverse)
        return squares

    def gradient(self, mix: Array) -> tuple[Array, Array]:
        """∂/∂C = ½(C⁻¹ttᵀC⁻¹ − C⁻¹) (PRML 6.70), folded into one triangle."""
        solved = self.solved @ mix
        inverse, _ = lapack.dpotri(self.lower, lower=1, overwrite_c=1)
        weights = np.asarray(blas.dsyr(-1.0, solved, lower=1, a=inverse, overwrite_a=1))
        weights *= -1
        weights[np.diag_indices(len(weights))] /= 2
        return self.covariance.gradient(self.x, weights.T), weights.diagonal()


class Interpolating(Dense):
    """With no noise, rows that the others determine are left out. It can predict, but it has no evidence."""

    def __init__(self, covariance: Covariance, x: Array, targets: Array) -> None:
        factor = pivoted_cholesky(covariance(x, x))
        self.covariance, self.x, self.lower = covariance, x[factor.pivots], factor.matrix[factor.pivots]
        self.whitened, self.log_determinant = self.whiten(targets[factor.pivots]), np.inf


class Weights(Whitening):
    """For K = ΦΦᵀ (PRML 3.53, 3.54 and 3.86). It works by QR, which columns of very different sizes do not upset."""

    def __init__(self, covariance: Covariance, x: Array, noise: Array, targets: Array, design: Design) -> None:
        self.covariance, self.x, self.noise, self.targets, self.design = covariance, x, noise, targets, design
        size, count = design.matrix.shape[1], targets.shape[1]
        beside: Array = np.hstack([design.matrix, targets])
        scaled: Array = beside / noise[:, None]
        stacked: Array = np.vstack([scaled, np.eye(size + count)])
        stacked[len(x) + size :] = 0
        if not np.isfinite(stacked).all():
            raise np.linalg.LinAlgError
        upper = np.asarray(np.linalg.qr(stacked, mode="r"))
        self.factor = solve_lower(upper[:size, :size].T, np.eye(size)).T  # of the weights' covariance
        projected: Array = upper[:size, size:]
        self.weights: Array = self.factor @ projected
        self.whitened: Array = upper[size:, size:]
        pivots: Array = abs(upper.diagonal()[:size])
        self.log_determinant = 2 * float(np.log(pivots).sum() + np.log(noise).sum())

    @cached_property
    def _spread(self) -> Array:
        """Its rows' squares sum to the function's variance on each row, over the noise's."""
        spread: Array = self.design.matrix @ self.factor / self.noise[:, None]
        return spread

    @cached_property
    def solved(self) -> Array:  # type: ignore[override]
        solved: Array = (self.targets - self.design.matrix @ self.weights) / self.noise[:, None] ** 2
        return solved

    @cached_property
    def inverse_diagonal(self) -> Array:  # type: ignore[override]
        diagonal: Array = (1 - (self._spread**2).sum(axis=1)) / self.noise**2
        return diagonal

    def whiten(self, columns: Array) -> Array:
        """The residuals over the noise, above the weights."""
        scaled = columns / self.noise[:, None]
        projected = self._spread.T @ scaled
        return np.vstack([scaled - self._spread @ projected, self.factor @ projected])

    @cached_property
    def _targets(self) -> Array:
        return np.vstack([self.solved * self.noise[:, None], self.weights])

    def gradient(self, mix: Array) -> tuple[Array, Array]:
        solved = self.solved @ mix
        by_design = np.outer(solved, self.weights @ mix) - self._spread @ self.factor.T / self.noise[:, None]
        return self.design.gradient(by_design), (solved**2 - self.inverse_diagonal) / 2

    def moments(self, x: Array, term: int | None = None) -> tuple[Array, Array]:
        if not isinstance(self.covariance.prior, Features):
            return super().moments(x, term)
        phi = self.covariance.features(x)
        return phi @ self.weights, ((phi @ self.factor) ** 2).sum(axis=1)

    def draws(self, x: Array, count: int, rng: np.random.Generator) -> Array:
        if not isinstance(self.covariance.prior, Features):
            return super().draws(x, count, rng)
        draws: Array = rng.standard_normal((count, len(self.factor))) @ (self.covariance.features(x) @ self.factor).T
        return draws
