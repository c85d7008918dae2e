"""PageRank and walks with restart, which are one iteration with different restarts."""

import numpy as np
from scipy.sparse import csr_array

from kinrec.graph.adjacency import transitions

_TOLERANCE = 1e-6
_MOST_ROUNDS = 500


def pagerank(edges: csr_array, jump: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the ranks of the rows and of the columns of a bipartite graph.

    u = (1 − α)·P_IUᵀ·i + α/M and i = (1 − α)·P_UIᵀ·u + α/N, where α is `jump`.
    """
    n_rows, n_columns = edges.shape
    return _settle(edges, np.full(n_rows, 1 / n_rows), jump, column_jump=jump, column_target=1 / n_columns)


def restart_walks(edges: csr_array, homes: np.ndarray, restart: float) -> np.ndarray:
    """Return (rows, homes): where on its own side a walk from each row in `homes` settles.

    u = (1 − β)·P_IUᵀ·i + β·q and i = P_UIᵀ·u, where β is `restart` and q marks the home.
    """
    targets = np.zeros((edges.shape[0], len(homes)), dtype=np.float32)
    targets[homes, np.arange(len(homes))] = 1
    return _settle(edges, targets, restart)[0]


def _settle(
    edges: csr_array, targets: np.ndarray, jump: float, column_jump: float = 0, column_target: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    to_columns, to_rows = transitions(edges).T, transitions(edges.T.tocsr()).T
    rows = targets
    for _ in range(_MOST_ROUNDS):
        columns = (1 - column_jump) * (to_columns @ rows) + column_jump * column_target
        rows, before = (1 - jump) * (to_rows @ columns) + jump * targets, rows
        if (np.abs(rows - before).sum(axis=0) < _TOLERANCE).all():
            break
    return rows, columns
