"""A quasi-Newton search within a box.

scipy's L-BFGS-B would slow a kernel fit by about a fifth, and cannot start from a known Hessian.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prmlfig.numerics import Array

LONGEST = 1.5  # step in any one variable, so that a search stays in the basin where it starts
SETTLED = 1e-7  # the gain that a step must promise
STEP_SHARES = 0.35 ** np.arange(10)  # tried in turn until the gain is sufficient
SUFFICIENT_GAIN = 1e-4  # Armijo's condition: the share of the promised gain that a step must achieve
LEAST_COSINE = 1e-8  # between a step and the change of gradient, below which the update would be singular
RIDGE = 1e-12  # of its trace, added to the estimate's diagonal so that it can be inverted


class Maximum(NamedTuple):
    point: Array
    value: float
    inverse: Array  # −Hessian⁻¹


def maximize(
    function: Callable[[Array], tuple[float, Array]],
    start: Array,
    box: Array,
    steps: int = 100,
    inverse: Array | None = None,
    is_done: Callable[[float, float], bool] = lambda value, promise: False,
) -> Maximum:
    """`function` gives a value, −∞ if it has none, and a gradient. `inverse` is a guess at −Hessian⁻¹.

    `is_done` may end the search sooner, given the value and the gain that the next step promises.
    """
    point = np.clip(start, *box)
    value, gradient = function(point)
    is_guessed = inverse is None
    inverse = np.eye(len(point)) / max(1.0, np.abs(gradient).max(initial=0)) if inverse is None else inverse
    for _ in range(steps if value > -np.inf else 0):
        is_free = ~(((point <= box[0]) & (gradient < 0)) | ((point >= box[1]) & (gradient > 0)))
        direction = inverse @ gradient
        if not is_free.all():
            direction[~is_free] = 0
            direction[is_free] = np.linalg.solve(np.linalg.inv(inverse)[is_free][:, is_free], gradient[is_free])
        if (promise := direction @ gradient) < SETTLED or is_done(value, promise):
            break
        direction *= min(1.0, LONGEST / np.abs(direction).max())
        for length in STEP_SHARES:
            step = np.clip(point + length * direction, *box) - point
            new_value, new_gradient = function(point + step)
            if new_value > value + SUFFICIENT_GAIN * max(0.0, step @ gradient):
                break
        else:
            break
        change = gradient - new_gradient
        point, value, gradient = point + step, new_value, new_gradient
        if (curvature := step @ change) > LEAST_COSINE * np.linalg.norm(step) * np.linalg.norm(change):
            if is_guessed:
                inverse, is_guessed = np.eye(len(point)) * curvature / (change @ change), False
            projector = np.eye(len(point)) - np.outer(step, change) / curvature
            inverse = projector @ inverse @ projector.T + np.outer(step, step) / curvature
            inverse += RIDGE * np.trace(inverse) * np.eye(len(point))
        else:
            inverse = 2 * inverse  # still curving upwards, so stride out
    return Maximum(point, value, inverse)
