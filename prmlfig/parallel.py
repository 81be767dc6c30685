"""Run tasks in worker processes that never outlive their parent and never write a file."""

import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any, TypeVar

from prmlfig.errors import PrmlfigError

Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[Iterable[Any], int], Iterable[Any]]  # passes items through, knowing how many to expect

_work: Callable[[Any], Any]


def silently(items: Iterable[Any], _: int) -> Iterable[Any]:
    return items


def cores() -> int:
    return min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def forks() -> bool:
    """Whether a worker starts with everything that this process has loaded. Forking is safe only on Linux."""
    import multiprocessing

    return multiprocessing.get_start_method(allow_none=True) in (None, "fork") and sys.platform == "linux"


def each(work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int) -> Iterator[tuple[Task, Result]]:
    """Each task with its result, as they finish. Where workers are spawned, `work` must pickle."""
    if min(jobs, len(tasks)) <= 1:
        yield from ((task, work(task)) for task in tasks)
        return
    from concurrent.futures import as_completed

    with _pool(work, min(jobs, len(tasks))) as pool:
        waiting = {pool.submit(_do, task): task for task in tasks}
        for future in as_completed(waiting):
            yield waiting.pop(future), future.result()


def overlapped(work: Callable[[], Result], chore: Callable[[], object], shared: object) -> Result:
    """`work()`, done in a fork while this process does `chore()`. Both have `shared`, so it is not sent back."""

    class Sender(pickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            return "shared" if value is shared and value is not None else None

    class Receiver(pickle.Unpickler):
        def persistent_load(self, _: str) -> object:
            return shared

    def packed(_: None) -> bytes:
        Sender(file := BytesIO()).dump(work())
        return file.getvalue()

    with _pool(packed, 1) as pool:
        future = pool.submit(_do, None)
        chore()
        result: Result = Receiver(BytesIO(future.result())).load()
    return result


@contextmanager
def _pool(work: Callable[[Any], Any], jobs: int) -> Iterator[Any]:
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork" if forks() else "spawn")
    with ProcessPoolExecutor(jobs, context, _adopt, (work,)) as pool:
        try:
            yield pool
        except BrokenExecutor:
            raise PrmlfigError("a worker process was killed, perhaps for want of memory; try --jobs 1") from None
        finally:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()


def _adopt(work: Callable[[Any], Any]) -> None:
    import multiprocessing
    import threading

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=follow_parent, daemon=True).start()


def _do(task: Any) -> Any:
    return _work(task)
