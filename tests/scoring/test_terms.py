"""Every way to rank `Terms` gives the lists of the one top-k."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from kinrec.learn.ranking import DeviceTop
from kinrec.scoring.terms import Terms
from kinrec.scoring.tiled import tiled_top
from kinrec.scoring.topk import EXCLUDED, top_k

ON_A_GPU = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))


def random_terms(random):
    """Small whole numbers add up exactly in any order, and tie often."""
    rows, n_items = 6, random.choice([1, 7, 1024, 1025, 3001])
    spread = random.choice([1, 2, 30])

    def numbers(*shape):
        return random.integers(-spread + 1, spread, size=shape).astype(np.float32)

    products = [(numbers(rows, 3), numbers(n_items, 3)) for _ in range(random.integers(3))]
    sparse = [
        numbers(rows, n_items) * (random.random((rows, n_items)) < 0.1) for _ in range(random.integers(3))
    ]
    seen = random.random((rows, n_items)) < np.array([0, 0, 0.3, 0.9, 0.999, 1])[:, None]
    sparse.append(np.where(seen, np.float32(EXCLUDED), np.float32(0)))
    bias = np.where(random.random(n_items) < 0.2, np.float32(EXCLUDED), numbers(n_items))
    written_out = bias + sum(left @ right.T for left, right in products) + sum(sparse)
    return Terms(rows, bias, products, list(map(csr_array, sparse))), written_out


@pytest.mark.parametrize("way", ["dense", "tiled", "cpu", ON_A_GPU])
def test_the_lists_are_those_of_the_written_out_scores(way):
    ways = {"dense": lambda terms, k: top_k(terms.dense(), k), "tiled": tiled_top}
    top = ways.get(way) or DeviceTop(way)
    for seed in range(60):
        random = np.random.default_rng(seed)
        (terms, scores), k = random_terms(random), int(random.choice([1, 3, 20, 200]))
        for found, expected in zip(top(terms, k), top_k(scores, k), strict=True):
            np.testing.assert_array_equal(found, expected, f"seed {seed}")
