"""Do the stated errors cover the truth? Seeded models with closed forms, each sampled with its own seed.

python benchmarks/calibration.py [MODELS A FAMILY]
"""

import math
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from scipy import special, stats

import prmlfig


class Model(NamedTuple):
    settings: dict[str, Any]
    log_z: float
    kl: float | None = None


def regression(rng: np.random.Generator) -> Model:
    """Unknown noise, on 4 to 200 rows, with a flat prior on the weights and on σ or on ln σ."""
    rows = round(4 * 50 ** rng.random() ** 2)
    size = int(rng.integers(2, min(5, rows - 2) + 1))
    design = np.column_stack([np.ones(rows), rng.normal(rng.normal(0, 2), 1, (rows, size - 1))])
    y = design @ rng.normal(size=size) + rng.normal(size=rows) * 10 ** rng.uniform(-1, 1)
    power, transform = int(rng.integers(2)), str(rng.choice(["none", "log"]))
    line = " + ".join(f"w{i}*x{i}" for i in range(size))
    half, squares = (rows - size + power - 1) / 2, np.linalg.lstsq(design, y)[1][0]
    log_z = math.lgamma(half) - half * math.log(squares / 2) - math.log(2) - (rows - size) / 2 * math.log(2 * math.pi)
    settings = {
        "log_density": f"sum(normal_lpdf(y, {line}, s)) - {power}*log(s)",
        "data": {"y": y, **{f"x{i}": design[:, i] for i in range(size)}},
        "variables": {"s": {"transform": transform}},
    }
    return Model(settings, log_z - np.linalg.slogdet(design.T @ design)[1] / 2)


def rotated(rng: np.random.Generator, size: int) -> tuple[list[str], float]:
    """Formulas for independent factors in terms of mixed variables, and the ln Z that the mixing adds."""
    matrix = np.linalg.qr(rng.normal(size=(size, size))).Q * 10 ** rng.uniform(-1, 1, size)
    matrix = matrix.round(3)
    factors = ["(" + " ".join(f"{weight:+g}*x{j}" for j, weight in enumerate(row)) + ")" for row in matrix]
    return factors, -np.linalg.slogdet(matrix)[1]


def skewed_product(rng: np.random.Generator, size: int = 0) -> Model:
    """Logarithms of gamma variables, rotated."""
    size = size or int(rng.integers(3, 13))
    (factors, log_volume), shapes = rotated(rng, size), rng.uniform(1, 8, size).round(2)
    text = " + ".join(f"{a}*{z} - exp{z}" for a, z in zip(shapes, factors))
    squares = special.polygamma(1, shapes) + (special.digamma(shapes) - np.log(shapes)) ** 2
    kl = (np.log(2 * np.pi / shapes) + shapes * squares) / 2 - stats.loggamma(shapes).entropy()
    return Model({"log_density": text}, log_volume + special.gammaln(shapes).sum(), kl.sum())


def t_product(rng: np.random.Generator, size: int = 0) -> Model:
    """Student t variables, rotated."""
    size = size or int(rng.integers(3, 9))
    (factors, log_volume), dfs = rotated(rng, size), rng.uniform(2.5, 12, size).round(2)
    text = " + ".join(f"student_t_lpdf({z}, {df}, 0, 1)" for df, z in zip(dfs, factors))
    kl = (np.log(2 * np.pi * dfs / (dfs + 1)) + (dfs + 1) / (dfs - 2)) / 2 - stats.t(dfs).entropy()
    return Model({"log_density": text}, log_volume, kl.sum())


def multivariate_t(rng: np.random.Generator, size: int = 0) -> Model:
    size, df = size or int(rng.integers(3, 21)), round(rng.uniform(2.5, 12), 2)
    text = f"-{(df + size) / 2}*log1p(({' + '.join(f'x{i}^2' for i in range(size))})/{df})"
    family = stats.multivariate_t(np.zeros(size), df=df)
    kl = size * (np.log(2 * np.pi * df / (df + size)) + (df + size) / (df - 2)) / 2 - family.entropy()
    return Model({"log_density": text}, -family.logpdf(np.zeros(size)), kl)


FAMILIES = [regression, skewed_product, t_product, multivariate_t]


def errors(family: int, seed: int) -> tuple[float, float]:
    """ln Z's error in units of the stated one, and KL's relative error; NaN for what was withheld."""
    model = FAMILIES[family](np.random.default_rng([family, seed]))
    check = prmlfig.laplace(figures="none", seed=seed, **model.settings).check
    given = check.log_z is not None and check.domain == "support"
    return (
        (check.log_z - model.log_z) / check.log_z_error if given else math.nan,
        check.kl / model.kl - 1 if check.kl and model.kl else math.nan,
    )


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 80
    print(
        "| Family | ln Z given | Within 3 errors | Worst, in errors | KL given | Worst KL |\n|---|---|---|---|---|---|"
    )
    with ProcessPoolExecutor() as pool:
        for index, family in enumerate(FAMILIES):
            z, kl = (
                part[~np.isnan(part)] for part in np.array(list(pool.map(errors, [index] * count, range(count)))).T
            )
            worst = f"{max(kl, key=abs):+.0%}" if len(kl) else ""
            cells = [
                family.__name__,
                f"{len(z)} of {count}",
                (abs(z) < 3).sum(),
                f"{abs(z).max():.1f}",
                len(kl) or "",
                worst,
            ]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)
