import numpy as np
import pytest
from scipy.sparse import csr_array

from kinrec.graph.partition import condense, embed_by_walks, partition, smooth

PATH = csr_array(np.eye(4, k=1) + np.eye(4, k=-1))


def test_cuts_a_ring_of_cliques_between_the_cliques():
    pytest.importorskip("pymetis")
    cliques = np.kron(np.eye(4), 1 - np.eye(25))
    for node in range(0, 100, 25):
        cliques[node, node - 1] = cliques[node - 1, node] = 1
    parts = partition(csr_array(cliques), 4, 0.03, seed=0).reshape(4, 25)
    assert (parts == parts[:, :1]).all()
    assert sorted(parts[:, 0]) == [0, 1, 2, 3]


def test_a_condensed_edge_counts_the_edges_between_its_parts():
    assert condense(PATH, np.array([0, 1, 0, 2])).tolist() == [[0, 2, 1], [2, 0, 0], [1, 0, 0]]


def test_walks_follow_the_weights():
    weights = np.kron(np.eye(2), np.full((3, 3), 100.0)) + 1
    np.fill_diagonal(weights, 0)
    vectors = embed_by_walks(weights, dim=16, seed=0)
    likeness = vectors @ vectors.T
    assert vectors.shape == (6, 16)
    assert likeness[:3, :3].min() > 5 * likeness[:3, 3:].max()


def test_smoothing_averages_a_node_with_the_mean_of_its_neighbours():
    assert smooth(PATH, np.array([[8.0], [0], [0], [4]]), rounds=1).ravel().tolist() == [4, 2, 1, 2]
