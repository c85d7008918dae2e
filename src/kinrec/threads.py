"""Runs array work on every core. NumPy and SciPy let go of the interpreter's lock for it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from kinrec.progress import track

T = TypeVar("T")
R = TypeVar("R")

_WORTH_A_BAR = 100
_cores_taken = Lock()


def in_threads(work: Callable[[T], R], jobs: Sequence[T], description: str | None = None) -> list[R]:
    """Return `work` of each job, in order, on as many threads as the matrix library would use.

    That library keeps to one thread meanwhile. A second caller finds the cores taken, and works alone.
    """
    if len(jobs) < 2 or not _cores_taken.acquire(blocking=False):
        return [work(job) for job in jobs]
    pool = ThreadPoolExecutor(max((library.num_threads for library in _blas().lib_controllers), default=2))
    try:
        with _blas().limit(limits=1):
            done = pool.map(work, jobs)
            return list(
                track(done, description, len(jobs)) if description and len(jobs) > _WORTH_A_BAR else done
            )
    finally:
        pool.shutdown(cancel_futures=True)
        _cores_taken.release()


@cache
def _blas() -> Any:
    import numpy  # noqa: F401  (loads the library that is looked for)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
