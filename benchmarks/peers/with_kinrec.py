"""kinrec, with no settings."""

import numba  # noqa: F401
import numpy as np
import polars as pl
import torch._dynamo  # noqa: F401
from scipy.sparse import csr_matrix

import kinrec
from benchmarks.peers.worker import K, Run

# kinrec imports on first use, which would be on the clock.
for name in kinrec.__all__:
    getattr(kinrec, name)


def model(liked: csr_matrix, run: Run, spec: str) -> np.ndarray:
    data = kinrec.read(liked)
    with run.timing("fit"):
        fitted = kinrec.fit(data, spec)
    with run.timing("lists"):
        lists = fitted.recommend_all(k=K)
    fitted.save(run.stem.with_suffix(".kinrec"))
    users, ranks, items = lists.select(pl.col("user", "rank", "item").cast(pl.Int64)).to_numpy().T
    table = np.full((liked.shape[0], K), -1)
    table[users, ranks - 1] = items
    return table[run.users]
