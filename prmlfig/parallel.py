"""Run tasks in worker processes that never outlive their parent and never write a file."""

import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any
lazy import multiprocessing
lazy from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed

from prmlfig import progress, threads
from prmlfig.errors import PrmlfigError

MOST_CORES = 8  # more workers than this spend longer on starting than they save

_work: Callable[[Any], Any]


def use_cores(jobs: int | None) -> int:
    """The number of processes for `--jobs`, to which threads are held as well."""
    jobs = jobs or min(MOST_CORES, os.process_cpu_count() or 1)
    threads.allowed.set(jobs)
    return jobs


def forks() -> bool:
    """Whether a worker starts with everything that this process has loaded, or must start afresh.

    Forking is safe only on Linux, and only while no other thread, such as Jupyter's, could be holding a lock.
    The progress line's thread is paused for it.
    """
    return sys.platform == "linux" and len(sys._current_frames()) == 1 + bool(progress.line.thread)


def each[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int, chore: Callable[[], object] | None = None
) -> Iterator[tuple[Task, Result]]:
    """Each task with its result, as they finish. Where workers are spawned, `work` must pickle.

    If there are workers, this process does `chore()` meanwhile.
    """
    if min(jobs, len(tasks) + bool(chore)) <= 1:
        yield from ((task, work(task)) for task in tasks)
        return
    with _pool(work, min(jobs, len(tasks))) as pool:
        with _main_hidden(), progress.paused():  # the workers start as the tasks are submitted
            waiting = {pool.submit(_do, task): task for task in tasks}
        if chore:
            chore()
        for future in as_completed(waiting):
            yield waiting.pop(future), future.result()


def forked[Task, Result](
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    jobs: int,
    shared: Sequence[object],
    chore: Callable[[], object] | None,
) -> list[Result]:
    """Each task's result, from forks, while this process does `chore()`. All have `shared`, so it is not sent back."""
    places = {id(value): place for place, value in enumerate(shared)}

    class Sender(pickle.Pickler):
        def persistent_id(self, value: object) -> int | None:
            return places.get(id(value))

    class Receiver(pickle.Unpickler):
        def persistent_load(self, place: int) -> object:
            return shared[place]

    def packed(task: Task) -> bytes:
        Sender(file := BytesIO()).dump(work(task))
        return file.getvalue()

    with _pool(packed, min(jobs, len(tasks))) as pool:
        with progress.paused():
            futures = [pool.submit(_do, task) for task in tasks]
        if chore:
            chore()
        results = (Receiver(BytesIO(future.result())).load() for future in futures)
        return list(progress.counted(results, len(tasks), "fits"))


@contextmanager
def _pool(work: Callable[[Any], Any], jobs: int) -> Iterator[Executor]:
    context = multiprocessing.get_context("fork" if forks() else "spawn")
    with ProcessPoolExecutor(jobs, context, _adopt, (work, threads.allowed.get() // jobs)) as pool:
        try:
            yield pool
        except BrokenExecutor:
            raise PrmlfigError("a worker process was killed, perhaps for want of memory; try --jobs 1") from None
        except BaseException:
            pool.kill_workers()
            raise


@contextmanager
def _main_hidden() -> Iterator[None]:
    """A spawned worker runs the user's script again, which it has no need of, unless it cannot tell what that is."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = type(main)("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _adopt(work: Callable[[Any], Any], own_cores: int) -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _work
    _work = work
    threads.allowed.set(own_cores)
    progress.leave_to_parent()
    gc.freeze()  # collecting among the parent's objects would copy all their pages
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=follow_parent, daemon=True).start()


def _do(task: Any) -> Any:
    return _work(task)
