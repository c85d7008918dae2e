"""Lists for very many users: from `Terms` where the scorer has them, on every core or on a GPU."""

from collections.abc import Callable
from functools import partial
from operator import matmul

import numpy as np

from kinrec.errors import check_device
from kinrec.progress import log
from kinrec.recommender.ranker import Ranker, Selection
from kinrec.scoring.scorer import Query
from kinrec.scoring.terms import Product, Terms
from kinrec.scoring.topk import Top
from kinrec.threads import in_threads

Lister = Callable[[Query], Top]

_WORTH_COMPILED_CODE = 400_000_000
"""Fewer scores are ranked before Numba would have loaded."""
_LONGEST_TILED = 200
_GPU_SCORES = 50_000_000
"""A block of them takes about 1.5 GB."""


def bulk_lister(
    ranker: Ranker, selection: Selection, k: int, per_domain: bool, n_users: int, device: str
) -> Lister:
    """Return the quickest way to make the lists of `n_users` users, given in queries with no recent items."""
    plain = partial(ranker.lists, selection=selection, k=k, per_domain=per_domain)
    gpu, n_items = _gpu(device), ranker.data.n_items
    if per_domain or ranker.scorer.terms(Query(np.zeros(1, dtype=np.int64))) is None:
        if gpu is not None:
            log.warning("These lists have no form for a GPU, so the processor makes them.")
        return plain
    top: Callable[[Terms, int], Top]
    product: Product
    if gpu is not None:
        top, product, size = gpu, matmul, max(1, _GPU_SCORES // n_items)
    elif k <= _LONGEST_TILED and n_users * n_items >= _WORTH_COMPILED_CODE:
        from kinrec.graph.product import sparse_product
        from kinrec.scoring.tiled import ROWS, tiled_top

        top, product, size = tiled_top, sparse_product, ROWS
    else:
        return plain

    def lists(query: Query) -> Top:
        def block(rows: np.ndarray) -> Top:
            return top(ranker.terms(query[rows], selection, product), k).at(rows)

        known = ranker.scored(query)
        rows, strangers = np.flatnonzero(known), np.flatnonzero(~known)
        cut = [rows[start : start + size] for start in range(0, len(rows), size)]
        tops = in_threads(block, cut) if gpu is None else list(map(block, cut))
        return Top.interleaved([*tops, plain(query[strangers]).at(strangers)])

    return lists


def _gpu(device: str) -> Callable[[Terms, int], Top] | None:
    check_device(device)
    if device == "cpu":
        return None
    from kinrec.learn.ranking import DeviceTop

    top = DeviceTop(device)
    return top if top.device.type == "cuda" else None
