"""Kernels, from basis functions or given directly, and the views of one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from prmlfig.errors import InputError
from prmlfig.numerics import Array

ROUNDING = 1e-10  # relative to the largest eigenvalue, or entry
FEWEST_POINTS, MOST_POINTS = 201, 2001  # for the eigenvalues, and so for validity, whatever the grid


@dataclass(frozen=True)
class Kernel:
    """k(x, x′) on the points `x`, looked at from `xprimes`."""

    name: str
    x: Array
    xprimes: Array
    function: Callable[[Array, Array], Array]  # the matrix of k for every pair

    def at(self, xprimes: ArrayLike) -> Array:
        """k(x, x′), one row for each x′."""
        return self.function(self.x, np.ravel(xprimes).astype(float)).T

    def on(self, x: Array) -> "Kernel":
        return Kernel(self.name, x, self.xprimes, self.function)

    def curves(self, x: Array) -> Array:
        """What is drawn against x, one curve a column."""
        return self.function(x, self.xprimes)

    def refined(self) -> "Kernel":
        """This kernel on a grid fine enough that straight segments follow its curves to within 2%."""
        fine = np.linspace(self.x[0], self.x[-1], 8 * (len(self.x) - 1) + 1)
        curves = self.curves(fine)
        for stride in (8, 4, 2):
            chords = (curves[:-stride:stride] + curves[stride::stride]) / 2
            if np.abs(curves[stride // 2 :: stride] - chords).max() <= 0.02 * np.abs(curves).max():
                return self if stride == 8 else self.on(fine[::stride])
        return self.on(fine)

    @cached_property
    def slices(self) -> Array:
        return self.at(self.xprimes)

    @cached_property
    def gram(self) -> Array:
        return self.function(self.x, self.x)

    @cached_property
    def fine_x(self) -> Array:
        return np.linspace(self.x[0], self.x[-1], np.clip(len(self.x), FEWEST_POINTS, MOST_POINTS))

    @cached_property
    def fine_gram(self) -> Array:
        return self.gram if len(self.fine_x) == len(self.x) else self.function(self.fine_x, self.fine_x)

    @cached_property
    def asymmetry(self) -> float:
        return float(np.abs(self.fine_gram - self.fine_gram.T).max())

    @property
    def is_symmetric(self) -> bool:
        return bool(self.asymmetry <= ROUNDING * np.abs(self.fine_gram).max())

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """λᵢ, largest first, and the columns ψᵢ of ∫ k(x, x′) ψ(x′) dx′ = λ ψ(x), by the trapezoid rule on `fine_x`."""
        weights = np.full(len(self.fine_x), self.fine_x[1] - self.fine_x[0])
        weights[[0, -1]] /= 2
        root = np.sqrt(weights)[:, None]
        values, vectors = self._eigen(root)
        functions = vectors / root
        # An eigenvector's sign is arbitrary: make its rightmost large value positive.
        rightmost = (np.abs(functions) > 0.5 * np.abs(functions).max(axis=0))[::-1].argmax(axis=0)
        return values, functions * np.sign(functions[-1 - rightmost, np.arange(len(values))])

    def _eigen(self, root: Array) -> tuple[Array, Array]:
        values, vectors = np.linalg.eigh(root * (self.fine_gram / 2 + self.fine_gram.T / 2) * root.T)
        return values[::-1], vectors[:, ::-1]

    @property
    def is_indefinite(self) -> bool:
        values = self.spectrum[0]
        return bool(values[-1] < -ROUNDING * np.abs(values).max())

    @cached_property
    def fault(self) -> str | None:
        """Why this is no valid kernel, if it is not."""
        if not self.is_symmetric:
            return f"it is not symmetric: k(x, x′) and k(x′, x) differ by up to {self.asymmetry:.3g}"
        if self.is_indefinite:
            return f"it is not positive semi-definite: it has the eigenvalue {self.spectrum[0][-1]:.3g}"
        return None

    def draws(self, count: int, seed: int) -> Array:
        """Rows y(`fine_x`) = Σ √λᵢ wᵢ ψᵢ with w ~ N(0, I), whose covariance is k."""
        if self.fault:
            raise InputError(f"this is no valid kernel, so it has no draws: {self.fault}")
        values, functions = self.spectrum
        weights = np.random.default_rng(seed).standard_normal((count, len(values)))
        return np.asarray(weights * np.sqrt(np.maximum(values, 0)) @ functions.T)


@dataclass(frozen=True)
class BasisKernel(Kernel):
    """k(x, x′) = Σᵢ φᵢ(x) φᵢ(x′) (PRML 6.10)."""

    features: Callable[[Array], Array]

    @classmethod
    def of(cls, name: str, x: Array, xprimes: Array, features: Callable[[Array], Array]) -> "BasisKernel":
        on_grid = features(x)

        def remembered(points: Array) -> Array:
            return on_grid if points is x else features(points)

        return cls(name, x, xprimes, lambda a, b: remembered(a) @ remembered(b).T, remembered)

    def on(self, x: Array) -> "BasisKernel":
        return BasisKernel.of(self.name, x, self.xprimes, self.features)

    def curves(self, x: Array) -> Array:
        return self.features(x)

    @property
    def phi(self) -> Array:
        return self.features(self.x)

    @cached_property
    def fault(self) -> None:
        return None  # a sum of squares

    @property
    def _fine_phi(self) -> Array:
        return self.phi if len(self.fine_x) == len(self.x) else self.features(self.fine_x)

    def _eigen(self, root: Array) -> tuple[Array, Array]:
        phi = self._fine_phi
        if 2 * phi.shape[1] > len(phi):
            return super()._eigen(root)
        vectors, singular, _ = np.linalg.svd(root * phi, full_matrices=False)  # the other eigenvalues are 0
        return singular**2, vectors

    def draws(self, count: int, seed: int) -> Array:
        """Rows y = Φw with w ~ N(0, I) (PRML 6.51)."""
        phi = self._fine_phi
        return np.asarray(np.random.default_rng(seed).standard_normal((count, phi.shape[1])) @ phi.T)

    def equivalent(self, alpha: float, beta: float, inputs: int) -> "BasisKernel":
        """k(x, x′) = β φ(x)ᵀ S φ(x′) with S⁻¹ = αI + βΦᵀΦ (PRML 3.62), for evenly spaced inputs."""
        design = self.features(np.linspace(self.x[0], self.x[-1], inputs))
        whiten = _whitener(design, alpha / beta)
        # Rounding errors of another pattern must lead to the same kernel.
        shaken = _whitener(design * (1 + 4e-16 * np.random.default_rng(0).uniform(-1, 1, design.shape)), alpha / beta)
        phi = self.features(np.linspace(self.x[0], self.x[-1], 37))
        one, other = (psi @ psi.T for psi in (whiten(phi), shaken(phi)))
        if not (np.abs(one - other) <= 2e-3 * np.sqrt(np.outer(np.diag(one), np.diag(one))) + 1e-12).all():
            reason = f"the {self.name} basis is so nearly dependent here that rounding would decide the kernel"
            raise InputError(f"{reason}; lower n, or use a range nearer to [-1, 1]", ("equivalent",))
        return BasisKernel.of(self.name, self.x, self.xprimes, lambda points: whiten(self.features(points)))


def partial_sums(phi: Array, weights: Array, counts: Array) -> Array:
    """The first `counts` terms of Σᵢ φᵢ(x) φᵢ(x′), with shape (counts, x′, x). `weights` is φ(x′); counts ascend."""
    starts = np.concatenate([[0], counts])
    return np.cumsum([weights[:, a:b] @ phi[:, a:b].T for a, b in zip(starts, counts)], axis=0)


def _whitener(design: Array, ridge: float) -> Callable[[Array], Array]:
    """φ → ψ such that ψᵀψ′ = φᵀ(ΦᵀΦ + ridge·I)⁻¹φ′, without forming ΦᵀΦ."""
    inputs, n = design.shape
    if n <= max(inputs, 500):  # QR is not upset by columns of very different sizes, such as powers have
        triangle = np.asarray(np.linalg.qr(np.vstack([design, np.sqrt(ridge) * np.eye(n)]), mode="r"))
        # Reversed, Rᵀ is upper triangular, so solving is plain substitution.
        return lambda phi: np.asarray(np.linalg.solve(triangle.T[::-1, ::-1], phi.T[::-1]).T)
    _, singular, rows = np.linalg.svd(design, full_matrices=False)

    def whiten(phi: Array) -> Array:
        seen = phi @ rows.T
        return np.hstack([seen / np.hypot(np.sqrt(ridge), singular), (phi - seen @ rows) / np.sqrt(ridge)])

    return whiten
