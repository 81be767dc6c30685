"""How much work each stage may spend on f. Work is counted in operations, never in seconds, so results repeat."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    """So many operations, shared out over at least `fewest` and at most `most` points."""

    operations: float
    fewest: int
    most: int

    def points(self, cost: float) -> int:
        """`cost` is the operations at one point."""
        return int(min(max(self.operations / cost, self.fewest), self.most))


# Some 10⁹ operations take a second. Stages that every run goes through get a few hundredths of that.
STARTS = Budget(3e6, 3, 200)  # for each strategy
TAIL_PROBES = Budget(1e6, 1, 100)  # on each ray, at each distance
QUADRATURE = {1: Budget(1e9, 3_000, 2_000_000), 2: Budget(1e9, 100_000, 2_000_000)}  # by the number of variables
PILOT = Budget(2e8, 1_000, 100_000)  # the first draws, which are enough where q is near to p
DRAWS = Budget(2e9, 1_000, 50_000)
DRAWS_IN_MANY_VARIABLES = Budget(2e9, 1_000, 30_000)  # there the proposal's own density is the greater cost
SAMPLING = 2e10  # for all rounds together
VARIATIONAL = Budget(5e7, 400, 12_000)  # at each step
SCAN = Budget(2e8, 100, 20_000)  # along the variables that have a range
ADAPTING = Budget(4e6, 16, 1_000)  # of one scan's points, at which the other variables adapt
SEARCH_STEPS = Budget(3e7, 200, 2_500)  # towards other modes; each looks at some tens of points
PICTURE = Budget(4e8, 25**2, 801**2)
NESTED_CURVE = Budget(4e8, 61, 601)  # of f̃ in one variable

# Thresholds on the operations at one point.
WORTH_INTERPOLATING = 300  # below this, the formula is as quick as a polynomial that stands in for it
COSTLY = 10_000  # from here on, optional probes and searches are cut down
TOO_COSTLY_FOR_A_PLANE = 20_000  # quadrature with the formula itself would take minutes
