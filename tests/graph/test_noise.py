import numpy as np
import pytest
from scipy.sparse import block_diag, csr_array

from kinrec.graph.adjacency import normalized
from kinrec.graph.noise import noise_level, signal_to_noise


def chance(rows, columns, density, seed=0):
    return csr_array((np.random.default_rng(seed).random((rows, columns)) < density).astype(np.float32))


@pytest.mark.parametrize(("rows", "columns", "density"), [(600, 300, 0.05), (200, 900, 0.03)])
def test_predicts_the_second_singular_value_of_a_random_matrix(rows, columns, density):
    edges = chance(rows, columns, density)
    second = np.linalg.svd(normalized(edges).toarray(), compute_uv=False)[1]
    assert noise_level(edges, activity_power=1) == pytest.approx(second, rel=0.12)


def test_signal_stands_out_only_as_far_as_the_structure_goes():
    clubs = block_diag([chance(60, 40, 0.5, seed) for seed in range(8)], format="csr")
    assert signal_to_noise(clubs, rank=8) == pytest.approx(1 / noise_level(clubs, 1), rel=0.02)
    assert signal_to_noise(clubs, rank=16) == 1
