"""Do the stated errors cover the truth? Seeded models whose ln Z is known, renamed, rescaled and rewritten at random.

Exits with 1 if any ln Z is beyond five of its errors, or if fewer than 97% are given.
"""

import argparse
import os
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np
from known_models import FAMILIES, generated

MOST_ERRORS, LEAST_GIVEN = 5, 0.97


def calibrate(family: int, count: int) -> np.ndarray:
    """Print a family's row of the table, and return each ln Z's error in units of the stated one."""
    name = FAMILIES[family].__name__
    errors, kl = np.array([generated(family, seed).errors() for seed in range(count)]).T
    for seed in np.flatnonzero(~(abs(errors) <= MOST_ERRORS)):
        print(f"{name}, seed {seed}: {errors[seed]:.1f} errors".replace("nan errors", "withheld"), file=sys.stderr)
    given, kl = abs(errors[~np.isnan(errors)]), kl[~np.isnan(kl)]
    cells = [name, f"{len(given)} of {count}", (given < 3).sum(), f"{given.max(initial=0):.1f}"]
    cells += [len(kl), f"{max(kl, key=abs):+.0%}"] if len(kl) else ["", ""]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return errors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=130, help="models of each family (default: %(default)s)")
    count = parser.parse_args().count
    print("| Family | ln Z given | Within 3 errors | Worst, in errors | KL given | Worst KL |")
    print("|---|---|---|---|---|---|")
    errors = np.concatenate([calibrate(family, count) for family in range(len(FAMILIES))])
    sys.exit(int((abs(errors) > MOST_ERRORS).any() or np.isfinite(errors).mean() < LEAST_GIVEN))
