import numpy as np
from scipy.sparse import csr_array

from kinrec.graph.pagerank import pagerank, restart_walks

EDGES = np.array([[1, 1, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0]], dtype=np.float32)
TO_COLUMNS = (EDGES / EDGES.sum(axis=1, keepdims=True).clip(1)).T
TO_ROWS = EDGES / EDGES.sum(axis=0)


def test_pagerank_solves_its_equations():
    rows, columns = pagerank(csr_array(EDGES), jump=0.3)
    np.testing.assert_allclose(rows, 0.7 * TO_ROWS @ columns + 0.3 / 5, atol=1e-5)
    np.testing.assert_allclose(columns, 0.7 * TO_COLUMNS @ rows + 0.3 / 4, atol=1e-5)
    assert (rows.argmax(), rows.argmin(), columns.argmax()) == (0, 4, 0)


def test_restart_walks_equal_the_closed_form_and_stay_in_their_piece():
    settled = restart_walks(csr_array(EDGES), np.array([1, 3]), restart=0.4)
    exact = 0.4 * np.linalg.inv(np.eye(5) - 0.6 * TO_ROWS @ TO_COLUMNS)
    np.testing.assert_allclose(settled, exact[:, [1, 3]], atol=1e-5)
    assert (settled > 0).T.tolist() == [[1, 1, 1, 0, 0], [0, 0, 0, 1, 0]]
