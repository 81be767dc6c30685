"""Kernels, from basis functions or given directly, and the views of one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from prmlfig import limits
from prmlfig.errors import InputError
from prmlfig.kernels.resolution import Function, find_fault, lattice, points_needed
from prmlfig.numerics import Array
from prmlfig.numerics.semidefinite import pivoted_cholesky

FEWEST_POINTS, MOST_POINTS = 201, 2001  # for the eigenvalues, whatever the grid, unless the kernel needs more
MOST_CURVE_POINTS = 40_001  # more would not show in print
CHORD_ERROR = 0.02  # of a curve's height: a straight segment that is off by less looks smooth
SLICE_SIDES = (101, 401)  # points along each of two inputs: from what looks smooth to what a page can show
FEWEST_DRAW_SIDES = 45  # for a draw in two inputs to look smooth
MOST_QR_COLUMNS = 500  # with more functions than this and than inputs, an SVD is far quicker
SHAKE = 4e-16  # two rounding errors, by which the design is changed to test an equivalent kernel
SHAKEN_POINTS = 37  # at which the two kernels are compared
SHAKEN_ERROR = 2e-3  # in correlation: a larger change would show in a figure
VANISHING = 1e-12  # a change this small is allowed even where the kernel is zero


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

    def on(self, x: Array) -> Kernel:
        return Kernel(self.name, x, self.xprimes, self.function)

    def curves(self, x: Array) -> Array:
        """What is drawn against x, one curve a column."""
        return self.function(x, self.xprimes)

    def refined(self) -> Kernel:
        """This kernel on a grid fine enough that straight segments follow its curves to within CHORD_ERROR."""
        count = min(max(len(self.x), self.points_needed), MOST_CURVE_POINTS // 8)
        fine = np.linspace(self.x[0], self.x[-1], 8 * (count - 1) + 1)
        curves = self.curves(fine)
        for stride in (8, 4, 2):
            chords = (curves[:-stride:stride] + curves[stride::stride]) / 2
            if np.abs(curves[stride // 2 :: stride] - chords).max() <= CHORD_ERROR * np.abs(curves).max():
                return self if stride == 8 and count == len(self.x) else self.on(fine[::stride])
        return self.on(fine)

    @cached_property
    def slices(self) -> Array:
        return self.at(self.xprimes)

    @cached_property
    def gram(self) -> Array:
        return self.function(self.x, self.x)

    @cached_property
    def points_needed(self) -> int:
        return points_needed(self.function, self.x[[0, -1], None])

    def require_resolved(self, most: int) -> None:
        if self.points_needed > most:
            reason = f"the kernel changes so fast that this range needs {self.points_needed:,} points"
            raise InputError(f"{reason}; the limit for this figure is {most:,}. Narrow the range", ("range",))

    @cached_property
    def fine_x(self) -> Array:
        """Points that resolve the kernel's own scale."""
        self.require_resolved(limits.RESOLVED_POINTS)
        return np.linspace(
            self.x[0], self.x[-1], max(self.points_needed, np.clip(len(self.x), FEWEST_POINTS, MOST_POINTS))
        )

    @cached_property
    def fine_gram(self) -> Array:
        return self.gram if len(self.fine_x) == len(self.x) else self.function(self.fine_x, self.fine_x)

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

    @cached_property
    def fault(self) -> str | None:
        """Why this is no valid kernel, if it is not."""
        return find_fault(self.function, self.x[[0, -1], None], self.points_needed)

    def draws(self, count: int, seed: int) -> Array:
        """Rows y(`fine_x`) = Σ √λᵢ wᵢ ψᵢ with w ~ N(0, I), whose covariance is k."""
        _require_valid(self.fault)
        values, functions = self.spectrum
        weights = np.random.default_rng(seed).standard_normal((count, len(values)))
        return np.asarray(weights * np.sqrt(np.maximum(values, 0)) @ functions.T)


@dataclass(frozen=True)
class BasisKernel(Kernel):
    """k(x, x′) = Σᵢ φᵢ(x) φᵢ(x′) (PRML 6.10)."""

    features: Callable[[Array], Array]

    @classmethod
    def of(cls, name: str, x: Array, xprimes: Array, features: Callable[[Array], Array]) -> BasisKernel:
        on_grid = features(x)

        def remembered(points: Array) -> Array:
            return on_grid if points is x else features(points)

        return cls(name, x, xprimes, lambda a, b: remembered(a) @ remembered(b).T, remembered)

    def on(self, x: Array) -> BasisKernel:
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

    def equivalent(self, alpha: float, beta: float, inputs: int | Array) -> BasisKernel:
        """k(x, x′) = β φ(x)ᵀ S φ(x′) with S⁻¹ = αI + βΦᵀΦ (PRML 3.62), for these inputs, or so many evenly spaced."""
        design = self.features(np.linspace(self.x[0], self.x[-1], inputs) if isinstance(inputs, int) else inputs)
        whiten = _whitener(design, alpha / beta)
        # Rounding errors of another pattern must lead to the same kernel.
        shaken = _whitener(design * (1 + SHAKE * np.random.default_rng(0).uniform(-1, 1, design.shape)), alpha / beta)
        phi = self.features(np.linspace(self.x[0], self.x[-1], SHAKEN_POINTS))
        gram, shaken_gram = (psi @ psi.T for psi in (whiten(phi), shaken(phi)))
        allowed = SHAKEN_ERROR * np.sqrt(np.outer(np.diag(gram), np.diag(gram))) + VANISHING
        if not (np.abs(gram - shaken_gram) <= allowed).all():
            reason = f"the {self.name} basis is so nearly dependent here that rounding would decide the kernel"
            raise InputError(f"{reason}; lower n, or use a range nearer to [-1, 1]", ("equivalent",))
        return BasisKernel.of(self.name, self.x, self.xprimes, lambda points: whiten(self.features(points)))


@dataclass(frozen=True)
class PlaneKernel:
    """k(x, x′) for several inputs. In two, arrays over the grid are indexed [x₁, x₂]; in more there is no grid."""

    name: str
    box: Array
    sides: int | None  # points along each input, if given
    xprimes: Array  # a point in each row
    function: Function

    @cached_property
    def points_needed(self) -> int:
        return points_needed(self.function, self.box)

    @cached_property
    def fault(self) -> str | None:
        return find_fault(self.function, self.box, self.points_needed)

    @cached_property
    def slices(self) -> Array:
        if self.box.shape[1] > 2:
            return np.empty((1, 0))
        sides = self.sides or int(np.clip(self.points_needed, *SLICE_SIDES)) | 1
        return self.function(lattice(self.box, sides), self.xprimes).T.reshape(-1, sides, sides)

    def draws(self, count: int, seed: int) -> Array:
        """On a grid half as fine as a curve would get, since the work grows with the sixth power of its side."""
        _require_valid(self.fault)
        limits.require(
            self.points_needed / 2, limits.RESOLVED_SIDE, "the points a side that draws of this kernel need", "range"
        )
        sides = int(np.clip(self.points_needed, FEWEST_DRAW_SIDES, limits.RESOLVED_SIDE))
        factor = pivoted_cholesky(self.function(*[lattice(self.box, sides)] * 2)).matrix
        weights = np.random.default_rng(seed).standard_normal((count, factor.shape[1]))
        return np.asarray((weights @ factor.T).reshape(count, sides, sides))


def _require_valid(fault: str | None) -> None:
    if fault:
        raise InputError(f"this is no valid kernel, so it has no draws: {fault}")


def partial_sums(phi: Array, weights: Array, counts: Array) -> Array:
    """The first `counts` terms of Σᵢ φᵢ(x) φᵢ(x′), with shape (counts, x′, x). `weights` is φ(x′); counts ascend."""
    starts = np.concatenate([[0], counts])
    return np.cumsum([weights[:, a:b] @ phi[:, a:b].T for a, b in zip(starts, counts)], axis=0)


def _whitener(design: Array, ridge: float) -> Callable[[Array], Array]:
    """φ → ψ such that ψᵀψ′ = φᵀ(ΦᵀΦ + ridge·I)⁻¹φ′, without forming ΦᵀΦ."""
    inputs, n = design.shape
    if n <= max(inputs, MOST_QR_COLUMNS):  # QR is not upset by columns of very different sizes, as powers have
        triangle = np.asarray(np.linalg.qr(np.vstack([design, np.sqrt(ridge) * np.eye(n)]), mode="r"))
        # Reversed, Rᵀ is upper triangular, so solving is plain substitution.
        upper = triangle.T[::-1, ::-1]

        def substitute(phi: Array) -> Array:
            reversed_rows = phi.T[::-1]
            solved: Array = np.linalg.solve(upper, reversed_rows)
            return solved.T

        return substitute
    _, singular, rows = np.linalg.svd(design, full_matrices=False)

    def whiten(phi: Array) -> Array:
        seen = phi @ rows.T
        return np.hstack([seen / np.hypot(np.sqrt(ridge), singular), (phi - seen @ rows) / np.sqrt(ridge)])

    return whiten
