import numpy as np
import pytest
from scipy.sparse import random_array

from kinrec.graph.product import sparse_product


@pytest.mark.parametrize("seed", range(20))
def test_it_is_the_product_with_no_entry_twice(seed):
    random = np.random.default_rng(seed)
    rows, middle, columns = random.integers(1, 40, size=3)
    left, right = (
        random_array(shape, density=random.choice([0, 0.1, 1]), format="csr", dtype=np.float32, rng=random)
        for shape in [(rows, middle), (middle, columns)]
    )
    product = sparse_product(left, right)
    np.testing.assert_allclose(product.toarray(), left.toarray() @ right.toarray(), rtol=1e-5)
    assert product.nnz == (left @ right).nnz
