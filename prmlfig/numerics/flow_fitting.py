"""Fit a flow to a cloud of points, a layer at a time, by regression."""

from collections.abc import Iterator, Sequence
from functools import cache
from statistics import NormalDist

import numpy as np

from prmlfig.numerics import TINY, Array
from prmlfig.numerics.flows import Affine, Bend, Flow, Layer, Reshape, continued_powers
from prmlfig.numerics.student import Student, centre_and_width, fit_student

MOST_LAYERS = 6
LEAST_GAIN = 0.02  # in nats a point: a layer that gains less than this is not worth evaluating
SIGNIFICANT = 3.0  # standard errors, below which a coefficient is left at zero
# As a share of the median error. Resampling repeats a heavy draw, and the quantiles that fall on it only look exact.
LEAST_QUANTILE_ERROR = 0.1
LARGEST = 1e100  # a layer that throws a point further than this would overflow the next fit
TURNING_LAYERS = 2  # a rotation is costly to find, and is tried only for the first layers
POINTS_TO_TURN = 15  # effective points for each variable: with fewer, the rotation found is chance
CORRELATED = 0.5  # in nats: the volume that whitening must save for a bend to be tried after it
MOST_PIVOTS = 2  # each costs a regression and a fit
DEEPEST_RESIDUAL = 25  # in nats below the median: a smaller residual is an exact fit, whose logarithm would swamp all
RIDGE = 1e-13  # keeps a Gram matrix positive definite in spite of rounding
ICA_STEPS = 20
ICA_CLIP = 10  # in standard deviations, so that a single far point cannot set a direction


def fit_flow(x: Array, effective: float) -> tuple[Flow, float]:
    """A flow that takes `x` to a standard t, and that t's degrees of freedom. Layers are added while they pay."""
    layers: list[Layer] = []
    student = fit_student(x, effective)
    while len(layers) < MOST_LAYERS:
        best, best_gain = None, LEAST_GAIN
        for layer, parameters in _candidates(x, student, effective, may_turn=len(layers) < TURNING_LAYERS):
            y, log_slope = layer.forward(x)
            if np.abs(y).max() < LARGEST:
                after = fit_student(y, effective)
                gain = after.log_likelihood + np.mean(log_slope) - student.log_likelihood - parameters / effective
                if gain > best_gain:
                    best, best_gain = (layer, y, after), float(gain)
        if best is None:
            break
        layer, x, student = best
        layers.append(layer)
    return Flow((*layers, Affine.of(student.shape))), student.df


def _candidates(x: Array, student: Student, effective: float, may_turn: bool) -> Iterator[tuple[Layer, float]]:
    """Layers to try, each with the number of its parameters."""
    size = x.shape[1]
    reshape = _fit_reshape(x, effective)
    yield reshape, 2 * int(np.count_nonzero(reshape.skew + reshape.tail - 1))
    if size == 1:
        return
    for pivot in _likely_pivots(x, effective):
        bend = _fit_bend(x, pivot, effective)
        yield bend, _parameters(bend)
        # Among correlated variables, what bends may be a combination far narrower than any one of them.
        order = [pivot, *(i for i in range(size) if i != pivot)]
        first, back = student.shape.marginal(*order), np.argsort(order)
        if first.log_volume < np.log(first.sd).sum() - CORRELATED:
            whiten = Affine(
                student.shape.mean, first.cholesky[back][:, back], first.whitener[back][:, back], first.log_volume
            )
            bend = _fit_bend(whiten.forward(x)[0], pivot, effective)
            yield Flow((whiten, bend)), _parameters(bend) + size * size / 2
    if may_turn and effective > POINTS_TO_TURN * size:
        whiten = Affine.of(student.shape)
        whiten = whiten.turned(_independent_directions(whiten.forward(x)[0]))
        yield Flow((whiten, _fit_reshape(whiten.forward(x)[0], effective))), 2 * size + size * size


def _parameters(bend: Bend) -> int:
    return int(np.count_nonzero(bend.shift[2:]) + np.count_nonzero(bend.log_scale[1:]))


@cache
def _shapes() -> tuple[Array, Array, Array, Array]:
    """The levels of the quantiles, the skews and tails to try, and the quantiles of each. The normal comes first."""
    z = np.linspace(-2.6, 2.6, 15)
    grid = [(skew, tail) for skew in np.linspace(-1.2, 1.2, 25) for tail in np.geomspace(0.3, 1.5, 17)]
    skews, tails = np.array([(0.0, 1.0), *grid]).T
    quantiles = np.sinh((np.arcsinh(z) + skews[:, None]) / tails[:, None])
    return np.array([NormalDist().cdf(value) for value in z]), skews, tails, quantiles


def _fit_reshape(x: Array, effective: float) -> Reshape:
    """Fit by least squares on the quantiles, each weighted by its precision."""
    levels, skews, tails, shapes = _shapes()
    quantiles = np.sort(x, axis=0)[(levels * len(x)).astype(int)]
    errors = np.gradient(quantiles, levels, axis=0) * np.sqrt(levels * (1 - levels))[:, None]
    weights = np.maximum(errors / np.median(errors, axis=0), LEAST_QUANTILE_ERROR) ** -2
    weights /= weights.sum(axis=0)
    middle = (weights * quantiles).sum(axis=0)
    means, quantiles = shapes @ weights, quantiles - middle
    products = shapes @ (weights * quantiles)
    widths = products / (shapes**2 @ weights - means**2)
    misfits = 1 - widths * products / (weights * quantiles**2).sum(axis=0)
    best, each = np.where(misfits[0] * effective > SIGNIFICANT, misfits.argmin(axis=0), 0), np.arange(x.shape[1])
    return Reshape(middle - (widths * means)[best, each], widths[best, each], skews[best], tails[best])


def _likely_pivots(x: Array, effective: float) -> Sequence[int]:
    """The variables on which the others' spread, or their curve, depends most."""
    if x.shape[1] <= MOST_PIVOTS + 1:
        return range(x.shape[1])
    centre, width = centre_and_width(x)
    t = np.arcsinh((x - centre) / width / 2)
    line, square, spread = ((part - part.mean(axis=0)) / part.std(axis=0) for part in (t, t * t, np.abs(t) ** 0.5))
    linear = line.T @ line / len(x)
    links = (line.T @ spread / len(x)) ** 2 + (square.T @ line / len(x)) ** 2
    links += 0.05 * linear**20  # a thin ridge hides its bend, so a correlation near to ±1 counts as a weak link
    links = np.maximum(links - SIGNIFICANT**2 / effective, 0)
    np.fill_diagonal(links, 0)
    scores = links.sum(axis=1)
    return [int(i) for i in np.argsort(-scores, kind="stable")[:MOST_PIVOTS] if scores[i] > 0]


def _fit_bend(x: Array, pivot: int, effective: float) -> Bend:
    """Fit the shift by weighted least squares and ln scale by regressing ln |residual|, in turn."""
    span = (float(x[:, pivot].min()), float(x[:, pivot].max()))
    powers, centre = continued_powers(x[:, pivot], span), centre_and_width(x)[0]
    x = residuals = x - centre
    for _ in range(3):
        sizes = np.log(np.abs(residuals) + TINY)
        sizes = np.maximum(sizes, np.median(sizes[::4], axis=0) - DEEPEST_RESIDUAL)
        log_scale = _sparse_regression(powers[:, :3], sizes, np.ones((len(x), 1)), effective)
        logs = powers[:, :3] @ log_scale
        shift = _sparse_regression(powers, x, np.exp(-2 * (logs - logs.min(axis=0))), effective)
        residuals = x - powers @ shift
    shift[0] += centre
    shift[:, pivot] = log_scale[:, pivot] = 0
    return Bend(pivot, span, shift, log_scale)


def _sparse_regression(powers: Array, y: Array, weights: Array, effective: float) -> Array:
    """Regress each column of y on `powers`, up to the highest power that is significant for it.

    `weights` has a column for each of y's, or one for all.
    """
    count = powers.shape[1]
    grams = (weights.T @ (powers[:, :, None] * powers[:, None, :]).reshape(len(y), -1)).reshape(-1, count, count)
    inverses = np.linalg.inv(np.linalg.cholesky(grams + RIDGE * grams * np.eye(count)))
    weighted = weights * y
    effects = np.matvec(inverses, weighted.T @ powers)
    unexplained = np.maximum(np.einsum("ij,ij->j", weighted, y) - (effects**2).sum(axis=1), 0)
    is_clear = effects**2 > SIGNIFICANT**2 * unexplained[:, None] / effective
    is_clear[:, 0] = True
    is_kept = np.logical_or.accumulate(is_clear[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(np.vecmat(effects * is_kept, inverses).T)


def _independent_directions(z: Array) -> Array:
    """The rotation of whitened points that FastICA finds, with a contrast that responds to skew and to heavy tails."""
    z = np.clip(z / np.sqrt(np.mean(np.minimum(z * z, ICA_CLIP**2))), -ICA_CLIP, ICA_CLIP).astype(np.float32)
    rotation = np.eye(z.shape[1], dtype=np.float32)
    for _ in range(ICA_STEPS):
        y = z @ rotation.T
        contrast = np.tanh(y - np.float32(0.5) * np.sign((y * np.abs(y)).mean(axis=0)))
        moments = contrast.T @ y / len(z)
        slopes = 1 - (contrast * contrast).mean(axis=0)
        gaps = np.diag(moments) - slopes
        pull = moments - contrast.mean(axis=0)[:, None] * y.mean(axis=0) - slopes[:, None] * (y.T @ y / len(z))
        left, _, right = np.linalg.svd(np.sign(gaps)[:, None] * pull)
        rotation = left @ right @ rotation
    left, _, right = np.linalg.svd(rotation.astype(float))
    return np.asarray(left @ right)
