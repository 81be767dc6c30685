"""Maximise the evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from prmlfig import progress
from prmlfig.kernels.evidence import Evidence
from prmlfig.kernels.observations import Observations
from prmlfig.kernels.periods import Aliases
from prmlfig.kernels.starts import starts
from prmlfig.numerics import TINY, Array
from prmlfig.numerics.bfgs import Maximum, maximize
from prmlfig.numerics.regions import hull

SUBSET = 200  # rows on which optima are looked for, before the best are refined on all
REACH = 9.0  # how far a logarithm may go beyond its starts; a value that gets there is taken to run to 0 or ∞
LEVEL = 2e-3  # in ln evidence: less than this is no difference
DEPTH = 12.0  # in ln evidence: what is further than this below the top is of no interest
MOST_PEAKS = 3  # of one scan, that are searched from: along a period there is no end to them
SCAN = 1.5 * np.arange(40)  # in a logarithm: far enough for the powers of a raw input
SCAN_DEPTH = 5 * DEPTH  # a scan goes further down than that, since another peak may follow a valley
UPTURN = 0.3  # a second difference along a scan, which suggests that a peak follows
SPARSE_STRIDE, DENSE_STRIDE = 8, 2  # between the lesser starts that are tried, where searches are costly and cheap
VALLEY_SHARES = (0.1, 0.3, 0.6)  # of the way to a higher optimum: a valley usually lies nearer to the lower
SOME_NOISE = 1e-3  # of y's spread: a fit with less noise has none
STILL_GROWING = 0.5  # in ln evidence, as the noise falls by a factor of e: one repeated row gives 1
ALIAS_GAIN = 3.0  # in ln evidence: what an alias may gain by chance, from rows that are not quite evenly spaced
NOISE_BONUS = 0.5  # in ln evidence, for each factor of e in the noise: it carries a search along a level ridge
QUIETER = 0.8  # a ratio of two noise levels that a hundred rows would not give by chance

MOST_RANKED, MOST_RIVALS = 4, 3  # optima of the subset that are valued on all rows, and that are then refined
THINNING = 8  # the ratio of the rows in one stage of refining to those in the last
NOISE_RISES = range(0, 12, 2)  # in its logarithm
GAIN_PER_ROW = 0.03  # in ln evidence: what refining an optimum of the subset may still gain

NEAR_PROBE, FAR_PROBE = 0.5, 3  # in a logarithm: where the evidence must be level for there to be no best value
RIDGE_STEPS = 25  # of a search that starts beside a ridge, and needs few
RIDGE_FALL = 0.1  # in ln evidence: so short a search may end this far below a level ridge


class Optimum(NamedTuple):
    logs: Array
    log_evidence: float


@dataclass(frozen=True)
class Optima:
    found: list[Optimum]  # the best first; none if it has no value anywhere; ∞ if it has no bound
    limits: dict[str, str]  # the hyperparameters that have no best value: "0", "inf", or "any"
    box: Array
    is_cut_short: bool = False  # a better optimum may lie where rounding hides it


def find_optima(evidence: Evidence) -> Optima:
    if not evidence.hyperparameters:
        return Optima([Optimum(np.zeros(0), evidence.value(np.zeros(0)))], {}, np.zeros((2, 0)))
    progress.stage("maximising the evidence")
    few = _on_subset(evidence, SUBSET)
    points, aliases = starts(evidence), Aliases(evidence)
    box = (hull(points) + np.array([[-REACH], [REACH]])).clip(*evidence.bounds)
    searches = _with_longest_periods(few, aliases, _from_starts(few, points, box), box)
    if periods := [wave.hyperparameter for wave in aliases.waves]:
        # A start's period is rough, which hides any optimum with a sharp pattern. So start again with the best's.
        points[:, periods] = max(searches, key=lambda search: search.value).point[periods]
        searches += _searches(few, _promising(few, points, SPARSE_STRIDE), box)
    scans = _scans(few, max(searches, key=lambda search: search.value).point)
    further = [*scan.peaks[:MOST_PEAKS] for scan in scans]
    box = hull(np.vstack([box, *(point + side * REACH for point in further for side in (-1, 1))])).clip(
        *evidence.bounds
    )
    searches += [maximize(few, point, box) for point in further]
    found = _distinct(few, _with_longest_periods(few, aliases, searches, box))
    if found and few is not evidence:
        near = replace(evidence, data=evidence.data.take(_neighbours(evidence.data, SUBSET // 2)))
        box = hull(np.vstack([box, *(starts(near) + side * REACH / 2 for side in (-1, 1))])).clip(*evidence.bounds)
        found = _on_all_rows(evidence, near, found, len(few.data), box)
        found = _distinct(evidence, _with_longest_periods(evidence, aliases, found, box))
        found[:1] = [_brought_back(evidence, best, hull(points), box) for best in found[:1]]
    if not found:
        return Optima([], {}, box)
    if evidence.fits_noise and (endless := _as_the_noise_falls(evidence, found[0], box)):
        best = Optimum(endless.point, np.inf)
        return Optima([best], _limits(evidence, best._replace(log_evidence=endless.value), box) | {"noise": "0"}, box)
    # A noise that runs to 0 ends at rounding too, and does no harm.
    is_noisy = evidence.typical_noise(found[0].point) > SOME_NOISE * evidence.data.residuals.std()
    is_cut_short = is_noisy and any(scan.is_cut_short for scan in (_scans(few, found[0].point) if further else scans))
    optima = [Optimum(peak.point, peak.value) for peak in found]
    limits = _limits(evidence, optima[0], box)
    may_be_white = evidence.fits_noise and any(limits[name] == "0" for name in limits.keys() - {"noise"})
    if may_be_white and (noisier := _as_noise(evidence, optima[0], box)):
        optima[0], limits = noisier, _limits(evidence, noisier, box)
    return Optima(optima, limits, box, bool(is_cut_short))


def _as_noise(evidence: Evidence, best: Optimum, box: Array) -> Optimum | None:
    """An optimum that is as good, and has more noise. A term whose length is 0 is only noise by another name."""

    def favouring_noise(point: Array) -> tuple[float, Array]:
        value, gradient = evidence(point)
        return value + NOISE_BONUS * point[-1], gradient + NOISE_BONUS * np.eye(len(point))[-1]

    other = maximize(favouring_noise, best.logs, box)
    other = maximize(evidence, other.point, box, inverse=other.inverse)
    is_tie = other.value > best.log_evidence - LEVEL and other.point[-1] > best.logs[-1] + LEVEL
    return Optimum(other.point, other.value) if is_tie else None


def _as_the_noise_falls(evidence: Evidence, best: Maximum, box: Array) -> Maximum | None:
    """Where the evidence still grows at the least noise that can be reached: an exact curve, or rows given twice."""
    data, spread = evidence.data, evidence.data.residuals.std()
    if evidence.bounds[0, -1] > -np.inf:
        return None
    order = np.lexsort(data.x.T)
    is_repeat = ~np.diff(data.x[order], axis=0).any(axis=1)
    if is_repeat.any() and not np.diff(data.y[order])[is_repeat].any():
        quiet = maximize(evidence, np.append(best.point[:-1], np.log(SOME_NOISE**2 * spread)), box)
        best = max(best, quiet, key=lambda peak: peak.value)
    is_quiet = not evidence.typical_noise(best.point) > SOME_NOISE * (spread or np.inf)
    return best if is_quiet and evidence(best.point)[1][-1] < -STILL_GROWING else None


def _from_starts(evidence: Evidence, points: Array, box: Array) -> list[Maximum]:
    """Where rows are few, searches are cheap and optima are many, so some also start far from the usual scales."""
    if len(evidence.data) > SUBSET / 2:
        return _searches(evidence, _promising(evidence, points, SPARSE_STRIDE), box)
    reach = (hull(points) + np.array([[-REACH], [REACH]]) / 2).clip(*box)
    wide = np.random.default_rng(0).uniform(reach[0], reach[1], (2 * len(points), box.shape[1]))
    chosen = [*_promising(evidence, some, DENSE_STRIDE) for some in (points, wide)]
    return _searches(evidence, np.array(chosen), box)


def _searches(evidence: Evidence, points: Array, box: Array) -> list[Maximum]:
    """From each point. One that settles level with an earlier one has found the same optimum, and is not polished."""
    found: list[Maximum] = []
    polished: list[float] = []

    def is_known(value: float, promise: float) -> bool:
        return promise < LEVEL and any(abs(known - value) < LEVEL for known in polished)

    for point in points:
        progress.stage(f"maximising the evidence, from start {len(found) + 1} of {len(points)}")
        found.append(maximize(evidence, point, box, is_done=is_known))
        polished += [] if is_known(found[-1].value, 0) else [found[-1].value]
    return found


def _on_all_rows(evidence: Evidence, near: Evidence, found: list[Maximum], rows: int, box: Array) -> list[Maximum]:
    """Refine on all rows what was `found` on a subset of so many `rows`.

    Among scattered rows a short length scale looks like noise, so a cluster of `near` rows is searched as well.
    """
    progress.stage(f"maximising the evidence on all {len(evidence.data):,} rows")
    ranked = sorted((_valued(evidence, peak) for peak in found[:MOST_RANKED]), key=lambda pair: -pair[0])
    lowest = ranked[0][0] - DEPTH - GAIN_PER_ROW * len(evidence.data)
    rivals = [peak for value, peak in ranked[:MOST_RIVALS] if value > lowest]
    found = [_refined(evidence, peak, rows, box) for peak in rivals]
    local = _searches(near, _promising(near, starts(near), SPARSE_STRIDE), box)
    best = max(found or local, key=lambda peak: peak.value)
    # An optimum of the neighbours is followed up if it has less noise than the best, or if they clearly prefer it.
    bar = maximize(near, best.point, box).value + DEPTH / 3
    closer = [peak for peak in _distinct(near, local) if peak.value > bar or _is_quieter(evidence, peak, best)]
    return [*found, *(maximize(evidence, peak.point, box) for peak in closer[:1])]


def _valued(evidence: Evidence, peak: Maximum) -> tuple[float, Maximum]:
    """On all rows. They lie closer than a subset's, so a noise that ran to 0 may have to rise above their rounding."""
    for rise in NOISE_RISES if evidence.fits_noise else [0]:
        point = np.append(peak.point[:-1], peak.point[-1] + rise)
        if (value := evidence.value(point)) > -np.inf:
            break
    return value, peak._replace(point=point)


def _refined(evidence: Evidence, peak: Maximum, rows: int, box: Array) -> Maximum:
    """From an optimum of so many `rows`. If they are very many more, most steps are taken on a share of them."""
    if (between := len(evidence.data) // THINNING) > THINNING * rows:
        nearer = _refined(_on_subset(evidence, between), peak, rows, box)
        if evidence.value(nearer.point) > evidence.value(peak.point):
            peak, rows = nearer, between
    return maximize(evidence, peak.point, box, inverse=peak.inverse * rows / len(evidence.data))


def _brought_back(evidence: Evidence, best: Maximum, usual: Array, box: Array) -> Maximum:
    """A value that ran off on a subset is left where the evidence is level, though all rows may have a peak for it.

    So each one outside the `usual` range is scanned back towards it.
    """
    for index, axis in enumerate(np.eye(len(best.point))):
        way = best.point.clip(*usual)[index] - best.point[index]
        top, highest = best.value + LEVEL, None
        for distance in SCAN[(SCAN > 0) & (abs(way) > SCAN)]:
            point = best.point + np.sign(way) * distance * axis
            if not (value := evidence.value(point)) > best.value - DEPTH:
                break
            if value > top:
                top, highest = value, point
        best = best if highest is None else maximize(evidence, highest, box)
    return best


def _with_longest_periods(evidence: Evidence, aliases: Aliases, peaks: list[Maximum], box: Array) -> list[Maximum]:
    def longest(peak: Maximum) -> Maximum:
        if (point := aliases.longest(peak.point)) is peak.point:
            return peak
        alias = maximize(evidence, point, box)
        return alias if alias.value > peak.value - ALIAS_GAIN else peak

    return [longest(peak) for peak in peaks]


def _is_quieter(evidence: Evidence, peak: Maximum, other: Maximum) -> bool:
    return evidence.typical_noise(peak.point) < QUIETER * evidence.typical_noise(other.point)


def _promising(evidence: Evidence, points: Array, stride: int) -> Array:
    """The best starts often share a basin, so some come from further down."""
    order, best = np.argsort([-evidence.value(point) for point in points], kind="stable"), 1 + points.shape[1]
    chosen: list[int] = order[:best].tolist() + order[best : len(order) // 2 : stride].tolist()
    return points[chosen]


class _Scan(NamedTuple):
    """The evidence along a hyperparameter, one way from an optimum. Each power of a raw input makes its own peak."""

    points: Array
    values: Array
    is_of_kernel: bool  # a mean or a noise may simply be undefined further on

    @property
    def peaks(self) -> Array:
        """The highest first."""
        is_rising = np.diff(self.values, append=-np.inf) > LEVEL
        places = 1 + np.flatnonzero(is_rising[:-1] & ~is_rising[1:])
        return np.asarray(self.points[places[np.argsort(-self.values[places], kind="stable")]])

    @property
    def is_cut_short(self) -> bool:
        """Whether rounding takes over at once, or while the evidence is still high and is turning upwards."""
        *known, last = self.values
        if last > -np.inf or not self.is_of_kernel or known[-1] < known[0] - DEPTH:
            return False
        return len(known) == 1 or (len(known) > 2 and np.diff(known, 2)[-1] > UPTURN)


def _scans(evidence: Evidence, logs: Array) -> list[_Scan]:
    """Scan along each hyperparameter but the noise, until the evidence is level or far down."""
    top, scans = evidence.value(logs), []
    steps = np.eye(len(logs))[:-1] if evidence.fits_noise else np.eye(len(logs))
    for step in [*steps, *-steps]:
        points, values = logs + np.outer(SCAN, step), [top]
        for point in points[1:]:
            values.append(evidence.value(point))
            if not values[-1] > top - SCAN_DEPTH or (len(values) > 3 and np.ptp(values[-3:]) < LEVEL):
                break
        scans.append(_Scan(points[: len(values)], np.array(values), not step[evidence.signed].any()))
    return scans


def _on_subset(evidence: Evidence, rows: int) -> Evidence:
    """Rows from all over for the long scales, and a cluster of neighbours for the short."""
    data = evidence.data
    if len(data) <= 1.5 * rows:
        return evidence
    scattered = np.random.default_rng(0).choice(len(data), 3 * rows // 4, replace=False)
    return replace(evidence, data=data.take(np.union1d(_neighbours(data, rows // 4), scattered)))


def _neighbours(data: Observations, count: int) -> Array:
    """The rows nearest to the middle."""
    x = (data.x - np.median(data.x, axis=0)) / (data.x.std(axis=0) + TINY)
    return np.argsort((x * x).sum(axis=1), kind="stable")[:count]


def _distinct(evidence: Evidence, searches: list[Maximum]) -> list[Maximum]:
    """The optima, best first. Two are the same if they are level, or if no valley lies between them."""

    def is_apart(peak: Maximum, higher: Maximum) -> bool:
        between = (evidence.value(peak.point + share * (higher.point - peak.point)) for share in VALLEY_SHARES)
        return higher.value - peak.value > LEVEL and min(between) < peak.value - LEVEL

    kept: list[Maximum] = []
    for peak in sorted(searches, key=lambda peak: -peak.value):
        if peak.value > -np.inf and all(is_apart(peak, higher) for higher in kept):
            kept.append(peak)
    return kept


def _limits(evidence: Evidence, best: Optimum, box: Array) -> dict[str, str]:
    def is_open(i: int, side: int) -> bool:
        if np.isfinite(evidence.bounds[int(side > 0), i]) or evidence.signed.start <= i < evidence.signed.stop:
            return False
        step, room = side * np.eye(len(best.logs))[i], abs(best.logs[i] - box[int(side > 0), i])
        if room > REACH / 4:
            distances = (NEAR_PROBE, FAR_PROBE, max(FAR_PROBE, room - REACH))
            return all(
                evidence.value(best.logs + distance * step) > best.log_evidence - LEVEL for distance in distances
            )
        # It is near the edge of the box, perhaps on a ridge. Move it further, and let the others follow.
        further = best.logs + FAR_PROBE * step
        held = np.where(step, further, (box + np.array([[-REACH], [REACH]])).clip(*evidence.bounds))
        value = maximize(evidence, further, held, RIDGE_STEPS).value
        return not -np.inf < value < best.log_evidence - RIDGE_FALL

    words = {(True, True): "any", (True, False): "0", (False, True): "inf"}
    found = {name: words.get((is_open(i, -1), is_open(i, 1))) for i, name in enumerate(evidence.hyperparameters)}
    return {name: word for name, word in found.items() if word} | dict.fromkeys(_vanishing(evidence, best), "0")


def _vanishing(evidence: Evidence, best: Optimum) -> Iterator[str]:
    """Each scatter in the noise that the evidence can do without."""
    if noise := evidence.noise:
        values = noise.values(evidence.split(best.logs).noise)
        for name in noise.even:
            without = noise.coordinates(np.where(np.array(noise.names) == name, 0, values))
            if evidence.value(np.append(best.logs[: -len(values)], without)) > best.log_evidence - LEVEL:
                yield name
