"""C = K + diag(noise) for a sum of Matérn kernels in one input, solved by Kalman's filter in time linear in the rows.

The sorted rows are cut into chunks, and each step of a recursion is taken in all chunks at once. A first pass finds
what each chunk does to any state that enters it, an associative scan joins the chunks (Särkkä and García-Fernández
2021), and a second pass starts each from its true state. The smoother is the filter's adjoint (de Jong 1989), so that
no covariance is inverted, and inputs may be as close as they like.

An array "in chunks" has the step as its first axis, and the chunk as its last.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from prmlfig.numerics import Array
from prmlfig.numerics.matern import FORGOTTEN, Matern
from prmlfig.numerics.semidefinite import ROUNDING

CHUNKS_PER_STEP = 30  # a step costs about as much in calls to numpy as joining so many chunks
SEAM = 1e-4  # of a row's variance: the most by which a chunk's end may differ from where the next was started

type Maps = tuple[Array, ...]  # the parts of a map for each chunk, along their first axis


class Chunks:
    """Inputs, sorted and cut into chunks. The last chunk is padded."""

    def __init__(self, x: Array) -> None:
        self.x = x
        steps = 1 + int(np.sqrt(len(x) / CHUNKS_PER_STEP))
        order = np.pad(np.argsort(x, kind="stable"), (0, -len(x) % steps), constant_values=len(x))
        self._rows = order.reshape(-1, steps).T.copy()
        self._places = np.empty(len(x) + 1, dtype=int)
        self._places[self._rows.ravel()] = np.arange(order.size)
        gaps = np.diff(np.append(x, x.max())[order], prepend=-np.inf)
        self.gaps = gaps.reshape(-1, steps).T.copy()  # before each row

    def cut(self, values: Array, padding: float = 0.0) -> Array:
        """From a value for each row."""
        return np.asarray(np.append(values, padding)[self._rows])

    def joined(self, values: Array) -> Array:
        """To a value for each row."""
        return np.asarray(values.ravel()[self._places[:-1]])


class Gradient(NamedTuple):
    """Of ln N(y | 0, C)."""

    by_log_variances: Array  # of each term
    by_log_lengths: Array
    by_noise: Array  # by each row's noise variance


class Filter:
    """Raises LinAlgError unless C is plainly positive definite. A row of infinite noise is not observed."""

    @np.errstate(all="ignore")
    def __init__(self, terms: Sequence[Matern], chunks: Chunks, noise: Array | float) -> None:
        if not all(0 <= term.variance < np.inf and term.length > 0 for term in terms):
            raise np.linalg.LinAlgError
        self.terms, self.chunks, self.noise = terms, chunks, np.broadcast_to(noise, len(chunks.x))
        ends = list(accumulate(term.size for term in terms))
        self._blocks = [slice(end - term.size, end) for term, end in zip(terms, ends)]
        self._reading = np.concatenate([np.eye(term.size)[0] for term in terms])  # h: the process is hᵀz
        self._times = [term.times(chunks.gaps) for term in terms]
        self._transitions, self._diffusions = zip(*(term.steps(times) for term, times in zip(terms, self._times)))
        (steps, count), size = chunks.gaps.shape, ends[-1]
        self._covariances = np.empty((steps, size, size, count))  # P: of the state, given the rows before
        self._gains = np.empty((steps, size, count))  # k = Ph/s
        self._variances = np.empty((steps, count))  # s: of y, given the rows before
        noises = chunks.cut(self.noise, np.inf)

        transition, covariance, information = self._chunk_maps(noises)
        starts = _entering(_compose_filters, (transition, covariance, information))
        # What a chunk does to the mean that enters it, and what it says of that mean, at its true starting covariance.
        damping = np.linalg.inv(np.eye(size) + _by_chunk(starts) @ information)
        self._carries, self._informations = transition @ damping, information @ damping
        covariance = starts
        for step in range(steps):
            covariance = self._update(step, covariance, noises[step])

        seams = np.abs(self._reading @ (self._reading @ (covariance[..., :-1] - starts[..., 1:])))
        least = ROUNDING * sum(term.variance for term in terms)
        if not ((self._variances > least).all() and (seams <= SEAM * self._variances[0, 1:]).all()):
            raise np.linalg.LinAlgError

    @property
    def log_determinant(self) -> float:
        return float(np.log(self._variances[self._variances < np.inf]).sum())

    def whiten(self, y: Array) -> Array:
        """L⁻¹y, for a root LLᵀ = C."""
        return self.chunks.joined(self._filter(y)[1] / np.sqrt(self._variances))

    def solve(self, y: Array) -> Array:
        """C⁻¹y."""
        return self.chunks.joined(self._smooth(self._filter(y)[1])[1])

    @cached_property
    def inverse_diagonal(self) -> Array:
        return self.chunks.joined(np.array([diagonal for _, _, diagonal in self._curvatures()][::-1]))

    def gradient(self, y: Array) -> Gradient:
        """With r and G = ½(rrᵀ − N) the gradients by a row's predicted mean m and covariance P.

        A longer gap moves those by dm = Am dτ and dP = (AP + PAᵀ + diffusion) dτ.
        """
        means, innovations = self._filter(y)
        slopes, solved = self._smooth(innovations)
        by_variances, by_lengths = np.zeros((2, len(self.terms)))
        by_noise = solved**2 / 2
        for step, curvature, diagonal in self._curvatures():
            slope = slopes[step]
            by_covariance = (slope[:, None] * slope - curvature) / 2
            by_noise[step] -= diagonal / 2
            for index, (term, block) in enumerate(zip(self.terms, self._blocks)):
                own, times = by_covariance[block, block], self._times[index][step]
                by_variances[index] += np.vdot(own, self._diffusions[index][step])
                by_drift = 2 * _product(by_covariance[block], self._covariances[step, :, block])
                by_drift += slope[block, None] * means[step, block]
                by_time = np.einsum("ij,ijc->c", term.drift, by_drift) + term.diffusion * own[-1, -1]
                by_lengths[index] -= by_time @ np.where(times < FORGOTTEN, times, 0)
        return Gradient(by_variances, by_lengths, self.chunks.joined(by_noise))

    def including(self, x: Array) -> Filter:
        """With rows at `x` after the others, which are not observed."""
        noise = np.append(self.noise, np.full(len(x), np.inf))
        return Filter(self.terms, Chunks(np.append(self.chunks.x, x)), noise)

    def mean(self, y: Array, chosen: Array) -> Array:
        """At each row, given y, of the sum of the terms for which `chosen` is true: m + Pr."""
        means, innovations = self._filter(y)
        reading, slopes = self._reading_of(chosen), self._smooth(innovations)[0]
        shifts = np.einsum("sic,sic->sc", reading @ self._covariances, slopes)
        return self.chunks.joined(reading @ means + shifts)

    def variance(self, chosen: Array) -> Array:
        """Of the same sum: P − PNP."""
        reading, variances = self._reading_of(chosen), np.empty_like(self._variances)
        for step, curvature, _ in self._curvatures():
            spread = reading @ self._covariances[step]
            variances[step] = reading @ spread - np.einsum("ic,ijc,jc->c", spread, curvature, spread)
        return np.maximum(self.chunks.joined(variances), 0)

    def draws(self, y: Array, count: int, rng: np.random.Generator) -> Iterator[Array]:
        """Of the process at each row, given y: a draw of the prior, plus the mean given what it leaves of y."""
        roots = [_lower_root(covariance) for covariance in self._diffusions]
        steps, size, chunks = self._gains.shape
        carries = np.repeat(np.eye(size)[..., None], chunks, axis=2)
        for step in range(steps):
            carries = self._moved(step, carries)
        noise_sd, everything = np.sqrt(np.nan_to_num(self.noise, posinf=0)), np.ones(len(self.terms), dtype=bool)
        for _ in range(count):
            kicks = [np.einsum("sijc,sjc->sic", root, rng.standard_normal(root[:, 0].shape)) for root in roots]
            prior = self._path(np.concatenate(kicks, axis=1), _by_chunk(carries))
            yield prior + self.mean(y - prior - noise_sd * rng.standard_normal(len(y)), everything)

    def _path(self, kicks: Array, carries: Array) -> Array:
        """hᵀz at each row, where z moves to Fz + kick."""
        path = np.empty_like(self._variances)

        def sweep(state: Array) -> Array:
            for step, kick in enumerate(kicks):
                state = self._moved(step, state) + kick
                path[step] = self._reading @ state
            return state

        _sweep_twice(sweep, carries)
        return self.chunks.joined(path)

    def _reading_of(self, chosen: Array) -> Array:
        return np.asarray(self._reading * np.repeat(chosen, [term.size for term in self.terms]))

    def _moved(self, step: int, states: Array, backwards: bool = False) -> Array:
        """F·states, or Fᵀ·states."""
        moved, rule = np.empty(states.shape), "jic,j...c->i...c" if backwards else "ijc,j...c->i...c"
        for block, transition in zip(self._blocks, self._transitions):
            np.einsum(rule, transition[step], states[block], out=moved[block])
        return moved

    def _update(self, step: int, covariance: Array, noise: Array) -> Array:
        """From the state's covariance after the last row to that after this one. Stores P, k and s."""
        covariance = self._moved(step, self._moved(step, covariance).swapaxes(0, 1))
        for block, diffusion in zip(self._blocks, self._diffusions):
            covariance[block, block] += diffusion[step]
        self._covariances[step] = covariance = (covariance + covariance.swapaxes(0, 1)) / 2
        spread = self._reading @ covariance
        self._variances[step] = self._reading @ spread + noise
        self._gains[step] = spread / self._variances[step]
        return np.asarray(covariance - self._gains[step, :, None] * spread)

    def _chunk_maps(self, noises: Array) -> Maps:
        """A, B and J, such that a chunk takes the covariance P to B + A(P⁻¹ + J)⁻¹Aᵀ."""
        transition, covariance, information = np.zeros((3, *self._covariances.shape[1:]))
        transition += np.eye(len(transition))[..., None]
        for step, noise in enumerate(noises):
            covariance = self._update(step, covariance, noise)
            transition = self._moved(step, transition)
            seen = np.einsum("i,ijc->jc", self._reading, transition)
            information += seen[:, None] * (seen / self._variances[step])
            transition -= self._gains[step, :, None] * seen
        return _by_chunk(transition), _by_chunk(covariance), _by_chunk(information)

    def _filter(self, y: Array) -> tuple[Array, Array]:
        """The state's mean m given the rows before, and the innovation y − hᵀm."""
        targets, means, innovations = self.chunks.cut(y), np.empty_like(self._gains), np.empty_like(self._variances)

        def sweep(mean: Array) -> Array:
            for step, target in enumerate(targets):
                means[step] = mean = self._moved(step, mean)
                innovations[step] = target - self._reading @ mean
                mean = mean + self._gains[step] * innovations[step]
            return mean

        _sweep_twice(sweep, self._carries)
        return means, innovations

    def _smooth(self, innovations: Array) -> tuple[Array, Array]:
        """r = ∂ ln N(y | 0, C)/∂m, and C⁻¹y."""
        scaled, slopes, solved = innovations / self._variances, np.empty_like(self._gains), np.empty_like(innovations)

        def sweep(slope: Array) -> Array:
            slope = slope[:, ::-1]
            for step in reversed(range(len(scaled))):
                solved[step] = scaled[step] - np.einsum("ic,ic->c", self._gains[step], slope)
                slopes[step] = slope + self._reading[:, None] * solved[step]
                slope = self._moved(step, slopes[step], backwards=True)
            return slope[:, ::-1]

        _sweep_twice(sweep, self._carries[::-1].mT)
        return slopes, solved

    def _curvatures(self) -> Iterator[tuple[int, Array, Array]]:
        """From the last step to the first: the step, N = −∂r/∂m, and the diagonal of C⁻¹."""
        maps = self._carries[::-1].mT, self._informations[::-1]
        curvature, reading = _entering(_compose_covariances, maps)[..., ::-1], self._reading[:, None]
        for step in reversed(range(len(self._gains))):
            pull = np.einsum("ijc,jc->ic", curvature, self._gains[step])
            diagonal = 1 / self._variances[step] + np.einsum("ic,ic->c", self._gains[step], pull)
            half = reading[:, None] * (reading * diagonal / 2 - pull)
            curvature = curvature + half + half.swapaxes(0, 1)
            yield step, curvature, diagonal
            curvature = self._moved(step, self._moved(step, curvature, True).swapaxes(0, 1), True)
            curvature = (curvature + curvature.swapaxes(0, 1)) / 2


def _by_chunk(matrices: Array) -> Array:
    return np.moveaxis(matrices, -1, 0).copy()


def _product(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("ijc,jkc->ikc", left, right))


def _lower_root(covariances: Array) -> Array:
    """Cholesky's factors, in chunks. Where an input is repeated the matrix is 0, which LAPACK refuses."""
    root, rest = np.zeros_like(covariances), covariances.copy()
    for i in range(root.shape[1]):
        pivot = rest[:, i, i, None]
        root[:, :, i] = rest[:, :, i] / np.sqrt(np.where(pivot > 0, pivot, np.inf))
        rest -= root[:, :, i, None] * root[:, None, :, i]
    return root


def _sweep_twice(sweep: Callable[[Array], Array], carries: Array) -> None:
    """`sweep` takes the vector that enters each chunk to the one that leaves: carry·vector + what it makes of 0."""
    ends = sweep(np.zeros((carries.shape[1], len(carries))))
    sweep(_entering(_compose_means, (carries, _by_chunk(ends[:, None])))[:, 0])


def _entering(compose: Callable[[Maps, Maps], Maps], maps: Maps) -> Array:
    """What enters each chunk (the last axis) if 0 enters the first. A map takes 0 to its second part."""
    leaving = _scan(compose, maps)[1]
    entering = np.concatenate([np.zeros_like(leaving[:1]), leaving[:-1]])
    return np.moveaxis(entering, 0, -1).copy()


def _scan(compose: Callable[[Maps, Maps], Maps], maps: Maps) -> Maps:
    """Each map composed with all before it, by halving: neighbours are paired, and the pairs are scanned."""
    count = len(maps[0])
    if count == 1:
        return maps
    odd = _scan(compose, compose(_sliced(maps, slice(0, -1, 2)), _sliced(maps, slice(1, None, 2))))
    even = compose(_sliced(odd, slice((count - 1) // 2)), _sliced(maps, slice(2, None, 2)))
    scanned = tuple(part.copy() for part in maps)
    for part, odd_part, even_part in zip(scanned, odd, even):
        part[1::2], part[2::2] = odd_part, even_part
    return scanned


def _sliced(maps: Maps, which: slice) -> Maps:
    return tuple(part[which] for part in maps)


def _compose_means(first: Maps, second: Maps) -> Maps:
    """Of maps m → Am + b."""
    return second[0] @ first[0], second[0] @ first[1] + second[1]


def _compose_covariances(first: Maps, second: Maps) -> Maps:
    """Of maps P → APAᵀ + B."""
    return second[0] @ first[0], second[0] @ first[1] @ second[0].mT + second[1]


def _compose_filters(first: Maps, second: Maps) -> Maps:
    """Of maps P → B + A(P⁻¹ + J)⁻¹Aᵀ."""
    (a1, b1, j1), (a2, b2, j2) = first, second
    damping = np.linalg.inv(np.eye(a1.shape[1]) + b1 @ j2)
    carry = a2 @ damping
    return carry @ a1, carry @ b1 @ a2.mT + b2, a1.mT @ j2 @ damping @ a1 + j1
