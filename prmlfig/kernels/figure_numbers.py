"""What the figures show of one kernel. Each part is computed once, before the first figure that needs it is drawn."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prmlfig.config.schema import Basis, DirectKernel, KernelConfig
from prmlfig.kernels.kernels import BasisKernel, Kernel
from prmlfig.numerics import Array

MAP_POINTS = 1000  # on each side of a heat map: no picture has room for more


class Curves(NamedTuple):
    x: Array
    xprimes: Array
    slices: Array  # a row for each x′
    phi: Array  # a column for each basis function; a direct kernel has none


class Gram(NamedTuple):
    x: Array
    values: Array


class Sweep(NamedTuple):
    """A row for each frame."""

    xprimes: Array
    slices: Array
    phi: Array  # at x′


@dataclass(frozen=True)
class FigureNumbers:
    config: KernelConfig
    settings: Basis | DirectKernel
    kernel: Kernel
    name: str  # for the CSV: never the user's own label, which a spreadsheet might run

    @property
    def has_basis(self) -> bool:
        return isinstance(self.kernel, BasisKernel)

    @cached_property
    def curves(self) -> Curves:
        return _curves(self._smooth)

    @cached_property
    def gram(self) -> Gram:
        return _gram(self._smooth)

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        return self.kernel.spectrum

    @cached_property
    def equivalent(self) -> tuple[Curves, Gram | None] | None:
        if not isinstance(self._smooth, BasisKernel):
            return None
        settings = self.config.equivalent
        kernel = self._smooth.equivalent(settings.alpha, settings.beta, settings.inputs)
        return _curves(kernel), _gram(kernel) if settings.heat_map else None

    @cached_property
    def draws(self) -> tuple[Array, Array] | None:
        """x, and a draw in each row; None if the kernel is not valid."""
        kernel, settings = self._smooth if self.has_basis else self.kernel, self.config.samples
        return None if self.kernel.fault else (kernel.fine_x, kernel.draws(settings.count, settings.seed))

    @cached_property
    def sweep(self) -> Sweep:
        xprimes = np.linspace(*self.config.range, self.config.animation.frames)
        return Sweep(xprimes, self._smooth.at(xprimes), _features(self._smooth, xprimes))

    @cached_property
    def buildup(self) -> Array:
        """φᵢ(x′), a row for each x′."""
        return _features(self._smooth, self.kernel.xprimes)

    @cached_property
    def _smooth(self) -> Kernel:
        """The kernel on as many points as its curves need to look smooth, unless `grid` was set."""
        return self.kernel if self.config.grid else self.kernel.refined()


def _features(kernel: Kernel, x: Array) -> Array:
    return kernel.features(x) if isinstance(kernel, BasisKernel) else np.empty((len(x), 0))


def _curves(kernel: Kernel) -> Curves:
    return Curves(kernel.x, kernel.xprimes, kernel.slices, _features(kernel, kernel.x))


def _gram(kernel: Kernel) -> Gram:
    if len(kernel.x) > MAP_POINTS:
        kernel = kernel.on(np.linspace(kernel.x[0], kernel.x[-1], MAP_POINTS))
    return Gram(kernel.x, kernel.gram)
