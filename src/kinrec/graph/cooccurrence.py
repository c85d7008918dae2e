"""Links between the columns of a sparse matrix that share rows."""

from itertools import pairwise

import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_array, vstack

from kinrec.threads import in_threads

_PRODUCTS_A_BLOCK = 2_000_000


def strongest_links(sources: csr_array, targets: csr_array, keep: int) -> csr_array:
    """Return sourcesᵀ·targets with no diagonal, and only the `keep` largest values of each row.

    The whole product is never held.
    """
    sources = sources.T.tocsr()

    def block(rows: slice) -> csr_array:
        return _pruned(sources[rows] @ targets, rows.start, keep)

    return vstack(in_threads(block, _blocks(sources, targets)), format="csr")


def regression_links(matrix: csr_array, penalties: np.ndarray) -> np.ndarray:
    """Return the dense B with a zero diagonal that minimises ‖X − X·B‖² + Σᵢ penaltyᵢ·‖Bᵢ‖² (Steck, 2019)."""
    columns, gram = matrix.T.tocsr(), np.empty((len(penalties),) * 2, dtype=np.float32)
    in_threads(lambda rows: (columns[rows] @ matrix).toarray(out=gram[rows]), _blocks(columns, matrix))
    gram[np.diag_indices_from(gram)] += penalties
    # The transpose is the same matrix in the order that LAPACK can invert in place.
    links = inv(gram.T, overwrite_a=True, check_finite=False, assume_a="pos").T
    links /= -links.diagonal().copy()
    np.fill_diagonal(links, 0)
    return links


def _blocks(left: csr_array, right: csr_array) -> list[slice]:
    """Cut the rows of `left` so that each block's product with `right` is about the same work."""
    work = np.concatenate([[0], np.diff(right.indptr)[left.indices].cumsum(dtype=np.int64)])[left.indptr]
    cuts = np.flatnonzero(np.diff(work[:-1] // _PRODUCTS_A_BLOCK)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), left.shape[0]])]


def _pruned(block: csr_array, first_row: int, keep: int) -> csr_array:
    """Cut each row to one more than `keep`, then drop the diagonal or else the weakest."""
    places = [
        start + block.data[start:stop].argpartition(-keep - 1)[-keep - 1 :]
        if stop - start > keep
        else np.arange(start, stop)
        for start, stop in pairwise(block.indptr.tolist())
    ]
    kept, lengths = np.concatenate(places), np.minimum(np.diff(block.indptr), keep + 1)
    bounds = np.concatenate([[0], lengths.cumsum()]).astype(block.indptr.dtype)
    cut = csr_array((block.data[kept], block.indices[kept], bounds), block.shape)
    rows = np.arange(len(lengths)).repeat(lengths)
    diagonal = cut.indices == first_row + rows
    overfull = lengths > keep
    overfull[rows[diagonal]] = False
    cut.data[diagonal] = cut.data[bounds[:-1][overfull]] = 0  # `argpartition` put the weakest first.
    cut.eliminate_zeros()
    return cut
