"""The product of two sparse matrices, in one pass and with no branch to mispredict. SciPy's takes two."""

import numpy as np
from scipy.sparse import csr_array

from kinrec.compiling import compiled


def sparse_product(left: csr_array, right: csr_array) -> csr_array:
    """Return left·right in float32. A row's entries are in no order."""
    values, columns, bounds = _product(
        left.indptr, left.indices, left.data, right.indptr, right.indices, right.data, right.shape[1]
    )
    return csr_array((values, columns, bounds), (left.shape[0], right.shape[1]))


@compiled
def _product(
    left_bounds: np.ndarray,
    left_columns: np.ndarray,
    left_values: np.ndarray,
    right_bounds: np.ndarray,
    right_columns: np.ndarray,
    right_values: np.ndarray,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_rows, most = len(left_bounds) - 1, 1
    for middle in left_columns:
        most += right_bounds[middle + 1] - right_bounds[middle]
    most = min(most, n_rows * width + 1)
    values, columns = np.empty(most, dtype=np.float32), np.empty(most, dtype=np.int32)
    bounds, sums = np.zeros(n_rows + 1, dtype=np.int32), np.zeros(width, dtype=np.float32)
    unseen, count = np.ones(width, dtype=np.uint8), np.uint64(0)
    for row in range(n_rows):
        for entry in range(left_bounds[row], left_bounds[row + 1]):
            middle, weight = left_columns[entry], left_values[entry]
            # Unsigned indices spare Numba's check for negative ones.
            for place in range(np.uint64(right_bounds[middle]), np.uint64(right_bounds[middle + 1])):
                column = np.uint64(right_columns[place])
                columns[count] = column  # It stays only if the column is new to the row.
                count += unseen[column]
                unseen[column] = 0
                sums[column] += weight * right_values[place]
        bounds[row + 1] = count
        for place in range(np.uint64(bounds[row]), count):
            column = np.uint64(columns[place])
            values[place], sums[column], unseen[column] = sums[column], 0, 1
    return values[:count], columns[:count], bounds
