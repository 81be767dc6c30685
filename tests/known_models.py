"""Seeded models whose ln Z is known, and changes to them that must leave the answer as it was."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

import prmlfig

LOG = {"transform": "log"}
NAME = r"\b[A-Za-z]\w*\b(?!\()"


class Model(NamedTuple):
    settings: dict[str, Any]
    log_z: float
    kl: float | None = None

    @property
    def variables(self) -> dict[str, dict[str, Any]]:
        names = sorted({*re.findall(NAME, self.settings["log_density"])} - {"pi", *self.settings.get("data", {})})
        return {name: {} for name in names} | self.settings.get("variables", {})

    def changed(self, **settings: Any) -> Model:
        return self._replace(settings=self.settings | settings)

    def errors(self) -> tuple[float, float]:
        """ln Z's error in units of the stated one, and KL's relative error; NaN for what was withheld."""
        try:
            check = prmlfig.laplace(figures="none", **self.settings).check
        except prmlfig.NoApproximation:
            return math.nan, math.nan
        given = check.log_z is not None and check.domain == "support"
        return (
            (check.log_z - self.log_z) / check.log_z_error if given else math.nan,
            check.kl / self.kl - 1 if check.kl and self.kl else math.nan,
        )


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


# Densities of t > 0 given a shape k, in forms that cancel as k grows.
HAND_WRITTEN = [
    "log((1 + t/k)^(-k - 1))",
    "-(k + 1)*log(1 + t/k)",
    "(k + 1)*log(k/(k + t))",
    "lgamma(k + 3) - lgamma(k) - log(2*k) + 2*log(t/(t + k)) + (k + 1)*log(k/(t + k))",
    "lgamma((k + 1)/2) - lgamma(k/2) - log(k*pi/4)/2 - (k + 1)/2*log(1 + t^2/k)",
]


def hand_written(rng: np.random.Generator) -> Model:
    """A shape's prior times a density given that shape, so Z = 1."""
    text = f"{rng.choice(HAND_WRITTEN)} + lognormal_lpdf(k, {rng.uniform(1.5, 4):.2f}, {rng.uniform(0.3, 1):.2f})"
    if rng.random() < 0.5:
        text += " + log(exp(-z)/(1 + exp(-z))^2)"
    return Model({"log_density": text, "variables": {"k": LOG, "t": LOG}}, 0.0)


def hand_written_counts(rng: np.random.Generator) -> Model:
    """A negative binomial. Its probability has a beta prior and is integrated exactly, and its shape by a fine sum."""
    y = rng.negative_binomial(shape := rng.uniform(1, 10), shape / (shape + rng.uniform(2, 12)), rng.integers(8, 40))
    width = round(rng.uniform(1, 3), 2)
    text = (
        "sum(lgamma(y + r) - lgamma(r) + r*log(r/(r + m)) + y*log(m/(r + m)))"
        f" + log(r/(r + m)^2) + lognormal_lpdf(r, 1, {width})"
    )
    log_r, step = np.linspace(-12, 12, 2401, retstep=True)
    r = np.exp(log_r)
    rising = sum((y > j).sum() * np.log(r + j) for j in range(y.max()))
    logs = rising + special.betaln(len(y) * r + 1, y.sum() + 1) + stats.norm.logpdf(log_r, 1, width)
    settings = {"log_density": text, "data": {"y": y}, "variables": {"m": LOG, "r": LOG}}
    return Model(settings, special.logsumexp(logs) + math.log(step))


# A shape in x and m, as a formula and as a function.
SHAPES = {
    "exp(-(x - m)^2/8)": lambda x, m: np.exp(-((x - m) ** 2) / 8),
    "1/(1 + ((x - m)/2)^2)": lambda x, m: 1 / (1 + ((x - m) / 2) ** 2),
    "tanh((x - m)/2)/2": lambda x, m: np.tanh((x - m) / 2) / 2,
    "cos(x*m/100)/3": lambda x, m: np.cos(x * m / 100) / 3,
}


def rival_signals(rng: np.random.Generator) -> Model:
    """One line, step or wave fitted to data with two. The amplitude is integrated exactly, the place by a fine sum."""
    shape = SHAPES[text := str(rng.choice(list(SHAPES)))]
    x, places = np.sort(rng.uniform(0, 100, 80)), rng.uniform([10, 55], [45, 90])
    y = rng.normal((rng.uniform(1.5, 3, 2) * rng.choice([-1, 1], 2)) @ shape(x, places[:, None]), 0.3)
    m, step = np.linspace(0, 100, 10_001, retstep=True)
    signals = shape(x, m[:, None])
    precision = (signals**2).sum(axis=1) / 0.3**2 + 1 / 5**2
    logs = (signals @ y / 0.3**2) ** 2 / precision / 2 - np.log(precision * 5**2) / 2
    log_z = stats.norm.logpdf(y, 0, 0.3).sum() + logs.max() + math.log(np.trapezoid(np.exp(logs - logs.max()), dx=step))
    settings = {
        "log_density": f"sum(normal_lpdf(y, a*{text}, 0.3)) + normal_lpdf(a, 0, 5)",
        "data": {"x": x, "y": y},
        "variables": {"m": {"support": [0, 100]}},
    }
    return Model(settings, log_z)


def rival_peaks(rng: np.random.Generator) -> Model:
    """A mixture of Gaussians of unlike widths, far apart along a variable with a bounded support."""
    size, weights = rng.integers(1, 5), rng.uniform(0.1, 1, rng.integers(2, 5)).round(2)
    terms = []
    for weight in weights:
        centres, widths = [rng.uniform(-80, 80), *rng.normal(0, 3, size - 1)], 10 ** rng.uniform(-1, 0.3, size)
        factors = [f"normal_lpdf(x{i}, {centres[i]:.2f}, {widths[i]:.2f})" for i in range(size)]
        terms.append(f"{weight}*exp({' + '.join(factors)})")
    settings = {"log_density": f"log({' + '.join(terms)})", "variables": {"x0": {"support": [-100, 100]}}}
    return Model(settings, math.log(weights.sum()))


def _replaced(model: Model, texts: dict[str, str]) -> str:
    return re.sub(NAME, lambda found: texts.get(found[0], found[0]), model.settings["log_density"])


def renamed(model: Model, rng: np.random.Generator) -> Model:
    """The new names sort in another order."""
    names = {name: f"v{i}" for name, i in zip(model.variables, rng.permutation(len(model.variables)))}
    variables = {names[name]: entry for name, entry in model.variables.items() if entry}
    return model.changed(log_density=_replaced(model, names), variables=variables)


def reordered(model: Model, rng: np.random.Generator) -> Model:
    return model.changed(
        variables={str(name): model.variables[name] for name in rng.permutation(list(model.variables))}
    )


def rescaled(model: Model, rng: np.random.Generator) -> Model:
    """One variable in other units, and from another origin unless it is a logarithm."""
    name = str(rng.choice(list(model.variables)))
    entry, scale = model.variables[name], 10.0 ** int(rng.integers(-4, 5))
    shift = 0 if entry.get("transform") == "log" else scale * round(rng.normal(0, 100))
    if "support" in entry:
        entry = entry | {"support": [shift + scale * end for end in entry["support"]]}
    text = _replaced(model, {name: f"(({name} - {shift})/{scale})" if shift else f"({name}/{scale})"})
    return model.changed(log_density=f"{text} - log({scale})", variables=model.variables | {name: entry})


def shuffled(model: Model, rng: np.random.Generator) -> Model:
    if not (data := model.settings.get("data")):
        return model
    order = rng.permutation(len(data["y"]))
    return model.changed(data={name: column[order] for name, column in data.items()})


def reseeded(model: Model, rng: np.random.Generator) -> Model:
    return model.changed(seed=int(rng.integers(1, 10**6)))


def rewritten(model: Model, rng: np.random.Generator) -> Model:
    """The same formula by other algebra."""
    forms = ["log(exp({0}))", "2*log(sqrt(exp({0})))", "({0})/4 + 3*({0})/4", "-log(1/exp({0}))"]
    return model.changed(log_density=rng.choice(forms).format(model.settings["log_density"]))


FAMILIES = [
    regression,
    skewed_product,
    t_product,
    multivariate_t,
    hand_written,
    hand_written_counts,
    rival_signals,
    rival_peaks,
]
CHANGES = [renamed, reordered, rescaled, shuffled, reseeded, rewritten]


def generated(family: int, seed: int) -> Model:
    """A model with a seed of its own, and each other change made to it or not, by the toss of a coin."""
    rng = np.random.default_rng([family, seed])
    model = FAMILIES[family](rng).changed(seed=seed)
    for change in CHANGES:
        model = change(model, rng) if rng.random() < 0.5 else model
    return model
