"""Runs array work on every core. NumPy and SciPy let go of the interpreter's lock for it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
    """Return `work` of each job, in order, on as many threads as the matrix library would use."""
    if len(jobs) < 2:
        return [work(job) for job in jobs]
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    threads = max((library.num_threads for library in blas.lib_controllers), default=2)
    # The first job fills the caches that the others share.
    first = work(jobs[0])
    with blas.limit(limits=1), ThreadPoolExecutor(threads) as pool:
        return [first, *pool.map(work, jobs[1:])]
