import prmlfig
from prmlfig.laplace.iterates import PATIENCE


def outcomes(**settings):
    methods = prmlfig.laplace(**settings).computed.numbers.convergence.methods
    return {method.trace.method: (method.outcome, method.trace.steps) for method in methods}


def test_a_method_that_is_stuck_on_a_plateau_is_given_up_and_a_slow_one_is_not():
    outcome, steps = outcomes(log_density="5*exp(-x^2/2) - log(1 + x^2)/1e4", start=0.9, learning_rate=4)["gd"]
    assert outcome == "failed" and steps < 2 * PATIENCE
    outcome, steps = outcomes(log_density="-x^2/2", start=3, learning_rate=0.02)["gd"]
    assert outcome == "arrived" and steps > 10 * PATIENCE
