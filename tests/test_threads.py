import threading
from contextvars import copy_context

import numpy as np
import pytest

import prmlfig
from prmlfig import threads

MUCH = threads.WORTH_SHARING


def with_cores(count, function):
    context = copy_context()
    context.run(threads.allowed.set, count)
    return context.run(function)


def test_work_is_shared_in_order_under_the_callers_error_state_and_no_thread_is_left():
    both, before = threading.Barrier(2, timeout=10), threading.active_count()

    def work(item):
        both.wait()
        return np.float64(item) / 0, threads.allowed.get()

    with np.errstate(all="ignore"):
        assert with_cores(2, lambda: threads.each(work, [1, -1], MUCH)) == [(np.inf, 1), (-np.inf, 1)]
    assert threading.active_count() == before


@pytest.mark.parametrize(("cores", "operations"), [(1, MUCH), (2, MUCH / 2)])
def test_one_core_or_little_work_starts_no_thread(cores, operations):
    names = with_cores(cores, lambda: threads.each(lambda _: threading.get_ident(), range(4), operations))
    assert set(names) == {threading.get_ident()}


def test_the_numbers_do_not_depend_on_the_threads():
    rng = np.random.default_rng(0)
    groups = rng.integers(40, size=800)
    settings = {
        "data": {"g": groups, "y": 1 * (rng.logistic(rng.normal(size=40)[groups]) > 0), "x": rng.normal(size=800)},
        "log_density": "sum(bernoulli_logit_lpmf(y, a + b*x + u[g])) + sum(normal_lpdf(u, 0, s))",
        "latent": ["u"],
    }
    one, three = (with_cores(count, lambda: prmlfig.laplace(**settings).result) for count in (1, 3))
    assert one == three
