"""implicit, with BLAS on one thread as it asks: it spreads the work over the cores itself."""

from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.peers.worker import K, Run


def als(liked: csr_matrix, run: Run, **settings: Any) -> np.ndarray:
    with threadpool_limits(1, "blas"):
        return _lists(AlternatingLeastSquares(random_state=0, **settings), liked, run)


def bm25(liked: csr_matrix, run: Run, **settings: Any) -> np.ndarray:
    return _lists(BM25Recommender(**settings), liked.astype(np.float64), run)


def cosine(liked: csr_matrix, run: Run, **settings: Any) -> np.ndarray:
    return _lists(CosineRecommender(**settings), liked.astype(np.float64), run)


def _lists(model: Any, liked: csr_matrix, run: Run) -> np.ndarray:
    seen = liked[run.users]
    with run.timing("fit"):
        model.fit(liked, show_progress=False)
    with run.timing("lists"):
        return model.recommend(run.users, seen, N=K)[0]
