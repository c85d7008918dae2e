"""Scores kept as the parts that they are a sum of, so that lists need not write every score out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

Product = Callable[[csr_array, csr_array], csr_array]
"""Multiplies two sparse matrices."""


class Terms(NamedTuple):
    """scores = bias + Σ left·rightᵀ + Σ sparse, all in float32."""

    rows: int
    bias: np.ndarray
    """(items,)"""
    products: Sequence[tuple[np.ndarray, np.ndarray]] = ()
    """Each is (rows, width) and (items, width)."""
    sparse: Sequence[csr_array] = ()
    """Each is (rows, items), with no entry twice."""

    def multiply(self, items: slice, out: np.ndarray) -> np.ndarray:
        """Write the sum of the products for these items into `out`."""
        if not self.products:
            out.fill(0)
            return out
        (left, right), *others = self.products
        np.matmul(left, right[items].T, out=out)
        for left, right in others:
            out += left @ right[items].T
        return out

    def dense(self) -> np.ndarray:
        scores = self.multiply(slice(None), np.empty((self.rows, len(self.bias)), dtype=np.float32))
        for matrix in self.sparse:
            starts = np.arange(0, scores.size, len(self.bias)).repeat(np.diff(matrix.indptr))
            np.add.at(scores.reshape(-1), starts + matrix.indices, matrix.data)
        scores += self.bias
        return scores
