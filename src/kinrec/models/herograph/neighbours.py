"""Neighbours drawn once for every node, in the place of a tree for every example."""

from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor

from kinrec.learn.sparse import SparseGraph


class Neighbours:
    """The same number of neighbours for each node."""

    def __init__(self, table: np.ndarray, device: torch.device) -> None:
        self._table, self._device = table, device
        self.slots = torch.from_numpy(np.ascontiguousarray(table.T, dtype=np.int64)).to(device)
        """(neighbours, nodes)"""

    def mix(self, weights: Tensor, vectors: Tensor) -> Tensor:
        """Return each node's sum of its neighbours' `vectors`, with `weights` shaped like `slots`."""
        return self._graph.product(weights.T.flatten(), vectors)

    @cached_property
    def _graph(self) -> SparseGraph:
        nodes, size = self._table.shape
        edges = np.ones(nodes * size, dtype=np.float32), self._table.ravel()
        starts = np.arange(nodes + 1, dtype=np.int32) * size
        return SparseGraph(csr_array((*edges, starts), (nodes, nodes)), self._device)


class NeighbourSampler:
    """Draws uniformly, with replacement. A node without neighbours gets itself."""

    def __init__(self, adjacency: csr_array, device: torch.device) -> None:
        self.adjacency = (adjacency + diags_array(np.diff(adjacency.indptr) == 0, dtype=np.float32)).tocsr()
        self.device = device
        self.random = np.random.default_rng(int(torch.randint(2**62, ())))

    def draw(self, size: int) -> Neighbours:
        starts = self.adjacency.indptr
        size = min(size, len(starts) - 1)  # PyTorch refuses a sparse matrix with more entries than cells.
        offsets = self.random.random((len(starts) - 1, size)) * np.diff(starts)[:, None]
        edges = starts[:-1, None] + offsets.astype(starts.dtype)
        return Neighbours(self.adjacency.indices.take(edges).astype(np.int32, copy=False), self.device)
