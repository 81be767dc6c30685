"""Choose the part of the space to show, where no `range` is given. Boxes are (2, M) arrays on the original scale."""

import numpy as np

from prmlfig.laplace import budgets
from prmlfig.laplace.modes import Mode
from prmlfig.laplace.reference.base import Reference
from prmlfig.laplace.scores import Check
from prmlfig.laplace.target import Target
from prmlfig.numerics import Array
from prmlfig.numerics.regions import hull, inside
from prmlfig.transforms import LINEAR, Scales

WIDTH = 3.5  # standard deviations
FURTHEST = {1: 300, 2: 80}  # of those, by the variables on one panel: any wider, and q would be a speck


def around_modes(reference: Reference, check: Check) -> Array:
    """Wide enough for q, for every other peak that matters, and for a tail of p that is longer than q's."""
    target, peaks, q, bulk = reference.target, reference.modes, reference.frame, reference.bulk()
    heaviest = max(peak.log_z for peak in peaks)

    def is_near(point: Array) -> bool:
        return bool((np.abs(point - q.mean) < FURTHEST[min(2, len(q.mean))] * q.sd).all())

    shown = [q, *(peak.gaussian for peak in peaks[1:] if peak.log_z > heaviest - 5 and is_near(peak.gaussian.mean))]
    points = [peak.mean + side * WIDTH * peak.sd for peak in shown for side in (-1, 1)]
    if check.mean is not None and check.covariance is not None:
        reach = check.mean + np.outer([-2, 2], np.sqrt(np.diag(check.covariance)))
        points += list(reach) if all(map(is_near, reach)) else []
    tail = np.empty((0, len(q.mean))) if bulk is None else bulk
    points += list(tail)
    tops = np.array([peak.gaussian.mean for peak in peaks])
    points += list(_padded(hull(tops[inside(tops, hull(np.array(points)))])))  # or narrow peaks would touch the frame
    probes, heights = q.mean[None], np.zeros(1)
    if len(q.mean) <= 2:
        steps = np.linspace(-3.0, 3.0, 201 if len(q.mean) == 1 else 41 if target.cost < budgets.COSTLY else 13)
        probes = q.to_u(np.stack(np.meshgrid(*[np.sinh(steps)] * len(q.mean)), axis=-1).reshape(-1, len(q.mean)))
        heights = target.log_f(probes) + peaks[0].energy
        points += list(probes[heights > -4.5])
    box = target.to_x(np.clip(hull(np.array(points)), *target.support))
    if target.is_drawn_in_u and target.is_transformed:  # a range's end on a bound has no place on such an axis
        given = _with_given(target, box)
        return np.where(np.isfinite(target.to_u(given)), given, box)
    for i, variable in enumerate(target.variables):
        if variable.transform.has_long_tail:
            # On the original scale a far tail in u is long and low: stop where q, and p, fall to a few per cent.
            ends = [peak.mean[i] + peak.sd[i] * max(1.2, 3 - peak.sd[i]) for peak in shown]
            ends += [*probes[heights - (probes[:, i] - q.mean[i]) > -3.5, i], *tail[:, i]]
            box[1, i] = min(box[1, i], variable.transform.to_x(max(ends)))
        if variable.is_transformed:
            width = box[1, i] - box[0, i]
            box[:, i] = np.where(np.abs(box[:, i] - variable.support) < 0.25 * width, variable.support, box[:, i])
    return _with_given(target, box)


def around_mode(target: Target, peak: Mode) -> Array:
    """For an f that has no finite integral, and so no bulk to frame."""
    box = peak.gaussian.mean + np.array([[-WIDTH], [WIDTH]]) * peak.gaussian.sd
    return _with_given(target, target.to_x(np.clip(box, *target.support)))


def around_path(target: Target, trace: Array, box: Array | None = None, scales: Scales = LINEAR) -> Array:
    """`box` widened to take in a search's path, up to where that runs away."""
    if scales and box is not None:
        wider = hull(np.concatenate([scales.to_u(box), _padded(hull(trace))]))
        wider = scales.to_x(np.clip(wider, *target.support))
        is_kept = np.array([bool(variable.range) for variable in target.variables]) | ~np.isfinite(scales.to_u(wider))
        return np.where(is_kept | np.isclose(wider, box, rtol=1e-12, atol=0), box, wider)
    path = target.to_x(trace)
    path = path[np.isfinite(path).all(axis=1)]
    if box is None:
        origin = path[:1] if len(path) else target.to_x(np.clip(np.zeros((1, trace.shape[1])), *target.support))
        distance = np.abs(path - origin).max(axis=1)
        near = path[distance <= 1e3 * (1 + np.abs(origin).max())]
        extent = hull(np.concatenate([origin, near]))
        width = extent[1] - extent[0]
        margin = np.where(width > 1e-9 * np.abs(extent).max(axis=0), 0.6 * width, 2 + np.abs(extent[0]) / 2)
        box = extent + np.array([[-1], [1]]) * margin
        if len(target.variables) == 1:  # a bound is drawn, with some of what lies beyond it
            return _with_given(target, box)
    elif len(path):
        box = hull(np.concatenate([box, _padded(hull(path))]))
    clipped = np.clip(box, *np.array([variable.support for variable in target.variables]).T)
    return _with_given(target, np.where(clipped[1] > clipped[0], clipped, box))


def _padded(box: Array) -> Array:
    return np.asarray(box + np.array([[-0.08], [0.08]]) * (box[1] - box[0]))


def _with_given(target: Target, box: Array) -> Array:
    return np.array([variable.range or box[:, i] for i, variable in enumerate(target.variables)], dtype=float).T
