"""How much of a sparse matrix is chance."""

import numpy as np
from scipy.linalg import lu
from scipy.sparse import csr_array

from kinrec.graph.adjacency import normalized


def noise_level(edges: csr_array, activity_power: float) -> float:
    """Return the largest singular value that chance alone gives a normalised matrix of this shape.

    That is (√rows + √columns) / √n, for n edges of equal weight (Marchenko and Pastur). Here a row's
    edges together weigh their number to the `activity_power`, so n is their effective number.
    A squared penalty on two factors drops the singular values below it, so this is its natural scale.
    """
    degrees = np.diff(edges.indptr).astype(np.float64)
    degrees = degrees[degrees > 0]
    weights = degrees**activity_power
    effective = weights.sum() ** 2 / (weights**2 / degrees).sum()
    return float((len(degrees) ** 0.5 + edges.shape[1] ** 0.5) / effective**0.5)


def signal_to_noise(edges: csr_array, rank: int) -> float:
    """Return how many times the noise level the `rank`-th singular value is, or one if it is below.

    A few rounds of subspace iteration find it closely enough, erring on the low side.
    """
    if rank >= min(edges.shape):
        return 1.0
    tall = normalized(edges if edges.shape[0] > edges.shape[1] else edges.T.tocsr())
    basis = np.random.default_rng(0).standard_normal((tall.shape[1], rank), dtype=np.float32)
    for _ in range(5):
        basis, _ = lu(tall.T @ (tall @ basis), permute_l=True)
    image = tall @ np.linalg.qr(basis).Q
    weakest = max(float(np.linalg.eigvalsh(image.T @ image)[0]), 0.0) ** 0.5
    return max(1.0, weakest / noise_level(edges, activity_power=1))
