import numpy as np
import pytest
from scipy.sparse import csr_array

from kinrec.graph.adjacency import bipartite
from kinrec.graph.walks import biased_walks

# Node 0 is a hub with the neighbours 3 to 6. Node 2 has no edge.
GRAPH = bipartite(csr_array(np.array([[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 0, 0]], dtype=np.float32)))


@pytest.mark.parametrize(("p", "q"), [(1, 1), (1000, 0.001)])
def test_walks_follow_edges_from_every_node_that_has_one(p, q):
    walks = biased_walks(GRAPH, 7, 9, seed=0, p=p, q=q)
    assert walks.shape == (42, 9)
    assert np.bincount(walks[:, 0]).tolist() == [7, 7, 0, 7, 7, 7, 7]
    assert GRAPH.toarray()[walks[:, :-1], walks[:, 1:]].all()


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 1), (4, 0.5), (1, 3)])
def test_a_step_back_weighs_one_over_p_and_the_others_one_over_q(p, q):
    walks = biased_walks(GRAPH, 20_000, 3, seed=0, p=p, q=q)
    onward = walks[(walks[:, 0] == 5) & (walks[:, 1] == 0), 2]
    weights = np.array([1 / q, 1 / q, 1 / p, 1 / q])
    np.testing.assert_allclose(np.bincount(onward)[3:] / len(onward), weights / weights.sum(), atol=0.01)


def test_the_seed_decides_the_walks():
    first, again, other = (biased_walks(GRAPH, 5, 6, seed, p=2) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
