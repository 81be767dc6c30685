"""Data, and a Gaussian process by dense algebra, for the tests of regression."""

import numpy as np

import prmlfig

RBF = "a^2*rbf(x - x', l)"


def sine(rows, seed=0, noise=0.2):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, rows)
    return {"x": x, "y": np.sin(2 * np.pi * x) + noise * rng.normal(size=rows)}


def fit(data, kernel=RBF, **settings):
    return prmlfig.kernel(
        data=data, **{"figures": "none"} | ({} if "basis" in settings else {"kernel": kernel}) | settings
    )


def rbf(a, b, size, length):
    return size**2 * np.exp(-(np.subtract.outer(a, b) ** 2) / (2 * length**2))


def log_evidence(data, size, length, noise):
    covariance = rbf(data["x"], data["x"], size, length) + noise**2 * np.eye(len(data["x"]))
    return -(data["y"] @ np.linalg.solve(covariance, data["y"]) + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2


def moments(data, x, size, length, noise):
    between = rbf(x, data["x"], size, length)
    solved = np.linalg.solve(rbf(data["x"], data["x"], size, length) + noise**2 * np.eye(len(data["x"])), between.T).T
    return solved @ data["y"], np.sqrt(size**2 - (solved * between).sum(axis=1))


def raw_incomes():
    rng = np.random.default_rng(0)
    x = rng.lognormal(6.8, 0.45, 200)
    return {"x": x, "y": 30 + 0.7 * x - 8e-5 * x**2 + rng.normal(0, 80, 200)}
