"""Find the modes of f, by local searches from points that no known mode explains."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from prmlfig import progress
from prmlfig.config.schema import USUAL_ITERATIONS, Optimizer
from prmlfig.laplace import budgets
from prmlfig.laplace.diagnosis import Diagnosis, diagnose
from prmlfig.laplace.hints import Symmetry
from prmlfig.laplace.optimize import Trace, minimize
from prmlfig.laplace.point import Point
from prmlfig.laplace.scans import Scan, scan
from prmlfig.laplace.starts import scatter
from prmlfig.laplace.steps import cautious_newton
from prmlfig.laplace.target import Target
from prmlfig.numerics import LOG_ZERO, Array
from prmlfig.numerics.gaussian import Gaussian

FIRST_LOOK = 12  # searches before it is known whether f has a finite integral, and so an end to its modes
MOST_MODES = 400  # a periodic f has no end of them
MISSES = 5  # searches in a row that must find nothing new, before the search is over
MISSES_PER_FIND = 3  # more for each mode that a scattered start has found, since others are then likely
SHORT = 60  # steps, for a search that is only a look
OWN_STEPS = 10  # before a search may join another's path: the first steps are long, and may still go anywhere
CAUTIOUS_STEPS = 120  # twice as many, since each is short
MATTERS = 12.0  # a mode with less than e⁻¹² of the heaviest's mass changes no number
HIGHER = 1e-3  # in ln f: a smaller gain does not make a summit the higher one
EQUAL = 1e-6  # in ln f and in ln Z, beyond rounding
GUESSED_IMAGES = 4  # of each of the first modes, under maps that are not exact symmetries
FIRST_MODES = 3  # on which every map is tried; later modes get only the maps that still promise something
MOST_SCANS = 8  # each new highest summit is scanned through, and a scan costs as much as many searches
FIRST_PEAKS = 3  # of a scan, that are searched from at once, however low they are
WORTH_A_SEARCH = 20  # how far below the highest summit a scan's other peaks may be, in ln f
OPPOSITE_DISTANCE = 100  # standard deviations, which is well outside the first mode's own slopes
SAME_PLACE = 0.01  # standard deviations, within which two searches have ended on the same mode
FURTHEST_PATH = 10.0  # standard deviations: far from a mode, one Newton step can span several peaks
SAME_HEIGHT = 1e-8  # in ln f: the searches settle no more finely than this
RELATIVE_ROUNDING = 1e-13  # of E, where its own rounding error is not at hand
SAFETY = 10  # times its rounding error, by which a height may have been overstated
COARSE = 1e3  # times the least rounding error among equal summits, from which a summit is passed over
LINE_SHARES = np.array([0, 1e-4, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1])  # closest at the ends, where dips hide
LEAST_DIP, LEAST_RELATIVE_DIP = 1e-9, 1e-12  # in ln f along a line: a smaller dip is rounding error


@dataclass(frozen=True)
class Mode:
    gaussian: Gaussian  # its Laplace approximation
    energy: float

    @classmethod
    def at(cls, mode: Point) -> Mode:
        return cls(mode.gaussian, mode.energy)

    @property
    def log_z(self) -> float:
        """ln Z ≈ ln f(u₀) + (M/2) ln 2π − ½ ln|A|."""
        return -self.energy - self.gaussian.log_peak

    def is_at(self, u: Array) -> bool:
        return bool(self.gaussian.radius_squared(u) < SAME_PLACE**2)

    def is_as_high_as(self, other: Mode) -> bool:
        return abs(self.energy - other.energy) < EQUAL + RELATIVE_ROUNDING * abs(self.energy)


@dataclass(frozen=True)
class LocalSearch:
    trace: Trace
    diagnosis: Diagnosis

    @cached_property
    def log_f_at_least(self) -> float:
        return _log_f_at_least(self.trace.end)


def _log_f_at_least(here: Point) -> float:
    """ln f, less all that rounding may have added."""
    return -here.energy - SAFETY * here.rounding


def local_search(target: Target, start: Array, max_iter: int = USUAL_ITERATIONS) -> LocalSearch:
    trace = minimize(target, start, Optimizer(max_iter=max_iter))
    return LocalSearch(trace, diagnose(trace))


def first_search(target: Target, start: Array, max_iter: int) -> LocalSearch:
    """Search by Newton's steps, and by short ones if those fail: a long step can jump over a peak onto a plateau."""
    found = local_search(target, start, max_iter)
    if found.diagnosis.status in ("ok", "bad_start", "boundary"):
        return found
    trace = minimize(target, start, Optimizer(max_iter=CAUTIOUS_STEPS), step=cautious_newton)
    is_better = trace.end.energy < found.trace.end.energy and trace.end.is_mode
    return LocalSearch(trace, Diagnosis("ok")) if is_better else found


class Multistart:
    """The searches so far, and the starts that are waiting.

    Starts with a reason, from a scan or a symmetry, go first and are all tried. Scattered ones are tried until they
    stop finding modes that matter.
    """

    def __init__(self, target: Target, first: LocalSearch) -> None:
        self.target = target
        self.searches: list[LocalSearch] = []
        self.modes: list[Mode] = []
        self._paths: list[LocalSearch] = []  # those of the searches that were followed to their own end
        self._reasoned: deque[tuple[Array, Symmetry | None]] = deque()
        self._fruitful: list[Symmetry] = []
        self._scans: list[Scan] = []
        self._scanned_height = -np.inf
        self._misses = self._lucky_finds = self._steps = 0
        end = first.trace.end
        is_mode = first.diagnosis.status == "ok"
        centre = end.u if is_mode else np.nan_to_num(first.trace.points[0], posinf=0, neginf=0)
        points = scatter(target, centre, end.gaussian.sd if is_mode else 1.0)
        heights = target.log_f(points)
        order = np.argsort(-heights, kind="stable")
        self._scattered = points[order[np.isfinite(heights[order])]]
        self._add(first)
        self._scan_highest()
        if not is_mode or any(found.rugged for found in self._scans):  # the first search may have gone anywhere
            self._scan(first.trace.points[0])
            self._scan_highest()
        if is_mode and target.dimensions > 2 and target.cost < budgets.COSTLY:
            # In many variables a straight line misses a second peak, but one of two opposite directions leads to it.
            away = OPPOSITE_DISTANCE * (end.gaussian.draw(1, np.random.default_rng(0)) - end.u)
            starts = np.vstack([end.u + away, end.u - away])
            self._reasoned.extend((start, None) for start in starts[np.isfinite(target.log_f(starts))])
        self.explore(len(self.searches) - 1 + FIRST_LOOK)

    @property
    def is_complete(self) -> bool:
        """The more modes the scattered starts have found, the longer they must go without finding another."""
        is_dry = self._misses >= MISSES + MISSES_PER_FIND * self._lucky_finds or not len(self._scattered)
        return is_dry and not self._reasoned

    @property
    def is_thorough(self) -> bool:
        """Whether all the rival peaks lie along one variable, and that was scanned from end to end."""
        rugged = {*found.rugged for found in self._scans}
        return len(rugged) <= 1 and all(found.is_fine for found in self._scans) and not self._lucky_finds

    @property
    def _is_affordable(self) -> bool:
        return self._steps < budgets.SEARCH_STEPS.points(self.target.cost) and len(self.modes) < MOST_MODES

    def explore(self, most: int | None = None) -> bool:
        """Go on until there have been `most` searches, or the budget's. True if anything that matters was found."""
        found = False
        while not self.is_complete and (len(self.searches) <= most if most else self._is_affordable):
            progress.stage(f"looking for other peaks, from start {len(self.searches) + 1}")
            if self._reasoned:
                start, symmetry = self._reasoned.popleft()
                is_news = not self._is_known(start) and self.try_from(start)
                if is_news and symmetry and not any(symmetry is known for known in self._fruitful):
                    self._fruitful.append(symmetry)
            else:
                # The highest points crowd around the known modes, so every other search starts further down the list.
                pick = 0 if len(self.searches) % 2 else len(self._scattered) // 3
                start, self._scattered = self._scattered[pick], np.delete(self._scattered, pick, axis=0)
                is_news = self.try_from(start)
                if is_news:
                    self._misses = 0
                    self._lucky_finds += 1
                else:
                    self._misses += 1
            found |= is_news | self._scan_highest()
        return found

    def follow(self, points: Array) -> bool:
        """Search from those of `points` that no mode explains. True if anything that matters was found."""
        found = False
        for point in points:
            nearest = min(self.modes, key=lambda mode: float(mode.gaussian.radius_squared(point)))
            if not _on_slopes_of(self.target, nearest.gaussian.mean, point[None])[0]:
                found |= self.try_from(point)
        return found

    def highest(self) -> LocalSearch:
        """The search that reached the highest summit; among equals a smooth peak, and then the earliest."""
        summits = [search for search in self.searches if search.diagnosis.is_summit]
        if not summits:
            return self.searches[0]
        top = max(search.log_f_at_least for search in summits) - SAME_HEIGHT
        equals = [search for search in summits if -search.trace.end.energy >= top]
        precision = COARSE * min(search.trace.end.rounding for search in equals) + EQUAL
        return min(equals, key=lambda search: (search.trace.end.rounding > precision, search.diagnosis.status != "ok"))

    def higher_place(self, mode: Mode) -> Diagnosis | None:
        """Somewhere that f is surely higher than at `mode`, but has no Gaussian."""
        higher = [search.diagnosis for search in self.searches if search.log_f_at_least > HIGHER - mode.energy]
        return next((diagnosis for diagnosis in higher if diagnosis.status != "ok"), None)

    def try_from(self, start: Array) -> bool:
        """True if anything that matters was found. A search that meets an earlier one's path ends as that did."""
        joined: LocalSearch | None = None

        def is_over(here: Point, steps: int) -> bool:
            nonlocal joined
            joined = self._path_through(here) if steps >= OWN_STEPS else None
            return joined is not None or (steps == SHORT and _log_f_at_least(here) <= self._record - MATTERS)

        trace = minimize(self.target, start, Optimizer(max_iter=USUAL_ITERATIONS), until=is_over)
        if len(self.searches) >= FIRST_LOOK:
            self._steps += 1 + trace.steps
        return self._add(joined or LocalSearch(trace, diagnose(trace)))

    def _path_through(self, here: Point) -> LocalSearch | None:
        """A finished search that passed within one Newton step of here, at a point to which f rises all the way."""
        if not (self._paths and here.is_known and here.decrement < np.inf):
            return None
        points = np.concatenate([path.trace.points for path in self._paths])
        is_lower = np.concatenate([path.trace.energies for path in self._paths]) < here.energy
        lengths = here.curvature.lengths(points - here.u)
        is_near = is_lower & (lengths < min(here.decrement, FURTHEST_PATH))
        nearest = np.where(is_near, lengths, np.inf).argmin()
        if not (is_near[nearest] and _on_slopes_of(self.target, points[nearest], here.u[None])[0]):
            return None
        ends = np.cumsum([len(path.trace.points) for path in self._paths])
        return self._paths[int(np.searchsorted(ends, nearest, side="right"))]

    def _is_known(self, start: Array) -> bool:
        return any(mode.gaussian.radius_squared(start) < 1 for mode in self.modes)

    def _scan_highest(self) -> bool:
        """Scan through the highest summit, until that leads to none higher. True if anything that matters was found."""
        found = False
        while len(self._scans) < MOST_SCANS:
            best = self.highest()
            if not (best.diagnosis.is_summit and best.log_f_at_least > self._scanned_height + HIGHER):
                break
            self._scanned_height = best.log_f_at_least
            found |= self._scan(best.trace.end.u)
        return found

    def _scan(self, through: Array) -> bool:
        """Search from a scan's best peaks now, and leave the others waiting."""
        self._scans.append(found := scan(self.target, through))
        unknown = (peak for peak in found.peaks if not self._is_known(peak))
        news = [self.try_from(peak) for peak in islice(unknown, FIRST_PEAKS)]
        least = max((-mode.energy for mode in self.modes), default=np.inf) - WORTH_A_SEARCH
        heights = self.target.log_f(np.reshape([start for start, _ in self._reasoned], (-1, len(through))))
        self._reasoned = deque(item for item, height in zip(self._reasoned, heights) if item[1] or height > least)
        self._reasoned.extend((peak, None) for peak in unknown if self.target.log_f(peak[None])[0] > least)
        return any(news)

    @property
    def _record(self) -> float:
        return max((search.log_f_at_least for search in self.searches), default=-np.inf)

    def _add(self, found: LocalSearch) -> bool:
        """True if it ended higher than any before it, or on a new mode that matters."""
        end, is_record = found.trace.end, found.log_f_at_least > self._record + HIGHER
        self.searches.append(found)
        if any(found is path for path in self._paths):
            return False
        if not found.trace.exhausted:
            self._paths.append(found)
        if any(mode.is_at(end.u) for mode in self.modes):
            return False
        if len(self.searches) <= 2 * FIRST_LOOK:
            self._scattered = self._scattered[~_on_slopes_of(self.target, end.u, self._scattered)]
        if found.diagnosis.status != "ok":
            return is_record and found.diagnosis.is_summit
        self.modes.append(mode := Mode.at(end))
        is_highest = all(mode.energy < other.energy - HIGHER for other in self.modes[:-1])
        if not (is_highest or mode.log_z > max(other.log_z for other in self.modes) - MATTERS):
            return False
        if is_highest:  # the images of lower modes give way to those of this one
            self._reasoned = deque(item for item in self._reasoned if item[1] is None)
        tries_all = is_highest or len(self.modes) <= FIRST_MODES
        self._queue_images(mode, self.target.hints.symmetries if tries_all else self._kept)
        return True

    @property
    def _kept(self) -> list[Symmetry]:
        """The maps that have led to a mode, or may yet."""
        waiting = (symmetry for _, symmetry in self._reasoned if symmetry)
        return list({id(symmetry): symmetry for symmetry in [*self._fruitful, *waiting]}.values())

    def _queue_images(self, mode: Mode, symmetries: list[Symmetry]) -> None:
        target, u = self.target, mode.gaussian.mean
        if not symmetries:
            return
        # A sign changes u, which for a logit is the reflection w → 1 − w.
        images = np.array([signs * target.to_u(target.to_x(u)[order]) for order, signs in symmetries])
        heights = np.nan_to_num(target.log_f(images) + mode.energy, nan=-np.inf)
        is_new = np.isfinite(heights) & (heights > LOG_ZERO)
        for known in self.modes:
            is_new &= known.gaussian.radius_squared(images) > 1
        order = [i for i in np.argsort(-heights, kind="stable") if is_new[i]]
        exact = [i for i in order if heights[i] > -EQUAL]
        others = np.array([i for i in order if heights[i] <= -EQUAL][: budgets.STARTS.points(target.cost)], dtype=int)
        others = others[~_on_slopes_of(target, u, images[others])]
        # Of the guesses: the highest, and the largest exchanges of variables, which come first among the hints.
        guesses = dict.fromkeys([*np.sort(others)[: GUESSED_IMAGES // 2], *others[: GUESSED_IMAGES // 2]])
        proven = [i for i in others if any(symmetries[i] is known for known in self._fruitful)]
        self._reasoned.extend((images[i], symmetries[i]) for i in dict.fromkeys([*exact, *proven, *guesses]))


class SingleStart(Multistart):
    """For an f that is too costly to search any further."""

    is_complete, is_thorough = True, False

    def __init__(self, target: Target, first: LocalSearch) -> None:
        self.target, self.searches, self.modes = target, [first], [Mode.at(first.trace.end)]

    def follow(self, points: Array) -> bool:
        return False


def _on_slopes_of(target: Target, summit: Array, points: Array) -> Array:
    """Whether f rises all the way along the straight line from each point to `summit`."""
    shares = LINE_SHARES[:, None, None]
    heights = target.unchecked_log_f((points + shares * (summit - points)).reshape(-1, len(summit))).reshape(
        len(shares), -1
    )
    return np.asarray((np.diff(heights, axis=0) >= -LEAST_DIP - LEAST_RELATIVE_DIP * np.abs(heights[1:])).all(axis=0))
