"""Starting vectors from a graph partition (GPA: Lin et al., WSDM 2020)."""

import math

import numpy as np
from scipy.sparse import csr_array

from kinrec.errors import KinrecError
from kinrec.graph.adjacency import transitions

_WINDOW = 5
_SMOOTHING_ROUNDS = 4


def partition_vectors(adjacency: csr_array, dim: int, imbalance: float, seed: int) -> np.ndarray:
    """Cut the graph into ⌈√|V|⌉ parts, embed the graph of the parts, and smooth that back to the nodes.

    Returns (nodes, dim), with a root mean square of one or, for a graph with no structure, zero.
    """
    parts = partition(adjacency, math.ceil(math.sqrt(adjacency.shape[0])), imbalance, seed)
    vectors = smooth(adjacency, embed_by_walks(condense(adjacency, parts), dim, seed)[parts])
    vectors -= vectors.mean(axis=0)
    return vectors / max(float(vectors.std()), 1e-6)


def partition(adjacency: csr_array, n_parts: int, imbalance: float, seed: int) -> np.ndarray:
    """Return each node's part. METIS cuts few edges, and holds parts to (1 + imbalance) times the mean."""
    try:
        import pymetis
    except ImportError:
        raise KinrecError(
            "The partition start needs PyMetis. Install pymetis, or set start=random."
        ) from None
    # METIS gives the seeds 0 and 1 the same cut.
    options = pymetis.Options(seed=seed + 1, ufactor=max(1, round(1000 * imbalance)))
    index_type = pymetis.zero_copy_dtype()
    graph = pymetis.CSRAdjacency(adjacency.indptr.astype(index_type), adjacency.indices.astype(index_type))
    return np.asarray(pymetis.part_graph(n_parts, graph, options=options, recursive=False).vertex_part)


def condense(adjacency: csr_array, parts: np.ndarray) -> np.ndarray:
    """Return the graph with a node a part, where an edge weighs the number of edges between two parts."""
    membership = csr_array((np.ones(len(parts)), (np.arange(len(parts)), parts)))
    between = (membership.T @ adjacency @ membership).toarray()
    np.fill_diagonal(between, 0)
    return between


def embed_by_walks(weights: np.ndarray, dim: int, seed: int) -> np.ndarray:
    """Embed a small weighted graph by how much more than by chance its random walks join two nodes.

    That is what skip-gram learns from sampled walks (Qiu et al., WSDM 2018). Here the graph is small
    enough to take all the walks at once, as powers of its transition matrix.
    """
    weights = weights + np.diag(weights.sum(axis=1) == 0)  # a walk from a lone node stays there
    degrees = weights.sum(axis=1)
    step, reached, visits = weights / degrees[:, None], np.eye(len(weights)), np.zeros_like(weights)
    for _ in range(_WINDOW):
        reached = reached @ step
        visits += reached / _WINDOW
    values, vectors = np.linalg.eigh(np.log1p(visits * degrees.sum() / degrees))
    factors = vectors[:, -dim:] * np.sqrt(np.abs(values[-dim:]))
    # A random rotation fills every column, even where there are fewer parts than dimensions.
    rotation, _ = np.linalg.qr(np.random.default_rng(seed).standard_normal((dim, factors.shape[1])))
    return (factors @ rotation.T).astype(np.float32)


def smooth(adjacency: csr_array, vectors: np.ndarray, rounds: int = _SMOOTHING_ROUNDS) -> np.ndarray:
    """Repeat e ← (e + mean of the neighbours) / 2. The limit is a constant, so this stops early."""
    mean_of_neighbours = transitions(adjacency)
    for _ in range(rounds):
        vectors = (vectors + mean_of_neighbours @ vectors) / 2
    return vectors
