"""Cornac. It ranks one user a call, so its fitted arrays are ranked in batches instead, which is faster."""

from typing import Any

import numpy as np
from cornac.data import Dataset
from cornac.models import BPR, EASE
from scipy.sparse import csr_matrix

from benchmarks.peers.loops import best_unseen
from benchmarks.peers.worker import Run


def bpr(liked: csr_matrix, run: Run, **settings: Any) -> np.ndarray:
    model = _fitted(BPR(**settings), liked, run)  # A seed would hold it to one thread.
    with run.timing("lists"):
        return best_unseen(
            lambda users: model.u_factors[users] @ model.i_factors.T + model.i_biases, liked, run.users
        )


def ease(liked: csr_matrix, run: Run, **settings: Any) -> np.ndarray:
    model = _fitted(EASE(verbose=False, **settings), liked, run)
    with run.timing("lists"):
        return best_unseen(lambda users: model.U[users] @ model.B, liked, run.users)


def _fitted(model: Any, liked: csr_matrix, run: Run) -> Any:
    ids = ({index: index for index in range(size)} for size in liked.shape)
    data = Dataset(*liked.shape, *ids, (*liked.nonzero(), np.ones(liked.nnz)))
    with run.timing("fit"):
        return model.fit(data)
