"""Runs one system in this process. It needs no kinrec, so that RecBole's environment can run it.

A system is a function of the training matrix, a `Run` and its settings. It puts the matrix in its library's
own form off the clock, times "fit" and "lists", and returns K items a user, with -1 where it has too few.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from scipy.sparse import csr_matrix, load_npz

K = 20


@dataclass
class Run:
    stem: Path
    """What its files are called, before their endings."""
    users: np.ndarray
    """Who needs a list."""
    facts: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.facts[phase] = time.perf_counter() - started


if __name__ == "__main__":
    function, matrix, stem, stride, settings = json.load(sys.stdin)
    liked = csr_matrix(load_npz(matrix))
    run = Run(Path(stem), np.arange(0, liked.shape[0], stride))
    items = resolve_name(f"benchmarks.peers.{function}")(liked, run, **settings)
    np.savez(run.stem.with_suffix(".npz"), users=run.users, items=items)
    print(json.dumps(run.facts))
