"""Adjacency matrices and their normal forms."""

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, eye_array


def bipartite(edges: csr_array) -> csr_array:
    """Return the symmetric adjacency whose nodes are the rows of `edges`, then its columns."""
    return block_array([[None, edges], [edges.T, None]], format="csr")


def with_self_loops(adjacency: csr_array) -> csr_array:
    return (adjacency + eye_array(adjacency.shape[0], dtype=adjacency.dtype)).tocsr()


def normalized(matrix: csr_array, rows: float = 0.5, columns: float = 0.5) -> csr_array:
    """Return D_r^-rows · A · D_c^-columns, for the row and column sums D. Empty rows stay empty."""
    left, right = inverse_power(matrix.sum(axis=1), rows), inverse_power(matrix.sum(axis=0), columns)
    scaled = (diags_array(left) @ matrix @ diags_array(right)).tocsr()
    scaled.sort_indices()
    return scaled


def transitions(adjacency: csr_array) -> csr_array:
    """Return the matrix whose rows are the steps of a random walk."""
    return normalized(adjacency, rows=1, columns=0)


def inverse_power(degrees: np.ndarray, power: float) -> np.ndarray:
    """Return degrees^-power, counting a degree of zero as one."""
    return (np.where(degrees > 0, degrees, 1.0) ** -power).astype(np.float32)
