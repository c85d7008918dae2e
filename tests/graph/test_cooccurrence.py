import numpy as np
import pytest
from scipy.sparse import random_array

from kinrec.graph import cooccurrence
from kinrec.graph.cooccurrence import regression_links, strongest_links


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(cooccurrence, "_PRODUCTS_A_BLOCK", 300)


@pytest.mark.parametrize("seed", range(10))
def test_the_strongest_links_are_those_of_the_dense_product(seed):
    random = np.random.default_rng(seed)
    sources, targets = (random_array((50, 30), density=0.15, format="csr", rng=random) for _ in range(2))
    keep = int(random.choice([1, 4, 100]))
    expected = sources.toarray().T @ targets.toarray()
    np.fill_diagonal(expected, 0)
    np.put_along_axis(expected, np.argsort(-expected)[:, keep:], 0, axis=1)
    np.testing.assert_allclose(strongest_links(sources, targets, keep).toarray(), expected)


def test_each_column_of_the_regression_is_a_ridge_fit_on_the_others():
    random = np.random.default_rng(0)
    matrix = random_array((80, 12), density=0.3, format="csr", dtype=np.float32, rng=random)
    penalties, dense = random.uniform(1, 5, 12), matrix.toarray()
    links = regression_links(matrix, penalties)
    assert not links.diagonal().any()
    for column in range(12):
        others = np.delete(dense, column, axis=1)
        gram = others.T @ others + np.diag(np.delete(penalties, column))
        expected = np.linalg.solve(gram, others.T @ dense[:, column])
        np.testing.assert_allclose(np.delete(links[:, column], column), expected, atol=1e-5)
