"""Share array work between cores. numpy lets go of Python's lock while it computes."""

import math
import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
lazy from concurrent.futures import ThreadPoolExecutor

MOST_THREADS = 4  # more would mostly wait for the lock
WORTH_SHARING = 1e6  # operations: a millisecond or so, against a fifth of that to start the threads

allowed = ContextVar("allowed", default=os.process_cpu_count() or 1)


def each[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], operations: float = math.inf
) -> list[Result]:
    """`work` on every item, which takes so many `operations` in all. No thread outlives the call, so forks are safe."""
    count = min(allowed.get(), MOST_THREADS, len(items))
    if count <= 1 or operations < WORTH_SHARING:
        return [work(item) for item in items]
    context = copy_context()  # it holds numpy's error state
    context.run(allowed.set, 1)
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda item: context.copy().run(work, item), items))
