"""node2vec's biased random walks."""

import numpy as np
from scipy.sparse import csr_array


def biased_walks(
    adjacency: csr_array, per_node: int, length: int, seed: int, p: float = 1.0, q: float = 1.0
) -> np.ndarray:
    """Return (walks, length) in random order: `per_node` walks from each node that has an edge.

    The way back weighs 1/p and every other edge 1/q. That is node2vec's whole rule on a graph with no
    triangles, such as a bipartite one, so no tables are needed. `adjacency` is symmetric and unweighted.
    """
    random = np.random.default_rng(seed)
    degrees = np.diff(adjacency.indptr)
    starts = random.permutation(np.flatnonzero(degrees).repeat(per_node))
    walks = np.empty((length, len(starts)), dtype=np.int32)
    walks[0] = starts

    def any_neighbour(nodes: np.ndarray) -> np.ndarray:
        offsets = (random.random(len(nodes)) * degrees[nodes]).astype(np.int32)
        return adjacency.indices[adjacency.indptr[nodes] + offsets]

    for step in range(1, length):
        here = walks[step - 1]
        walks[step] = any_neighbour(here)
        if step > 1 and p != q:
            before = walks[step - 2]
            returns = random.random(len(here)) * (q + p * (degrees[here] - 1.0)) <= q
            walks[step, returns] = before[returns]
            redraw = np.flatnonzero(~returns)
            while len(redraw := redraw[walks[step, redraw] == before[redraw]]):
                walks[step, redraw] = any_neighbour(here[redraw])
    return walks.T
