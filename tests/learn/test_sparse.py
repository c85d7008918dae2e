import numpy as np
import torch
from scipy.sparse import random_array

from kinrec.learn.sparse import SparseGraph


def test_products_and_their_gradients_match_dense_ones():
    torch.manual_seed(0)
    matrix = random_array((9, 6), density=0.25, format="csr", rng=0, dtype=np.float32)
    graph = SparseGraph(matrix, torch.device("cpu"))
    edges = tuple(torch.tensor(side).long() for side in matrix.nonzero())
    inputs = left, right, weights = [
        torch.randn(shape, requires_grad=True) for shape in [(9, 4), (6, 4), matrix.nnz]
    ]

    sparse = graph @ right, graph.product(weights, right), graph.edge_dots(left, right)
    dense = (
        torch.tensor(matrix.toarray()) @ right,
        torch.zeros(9, 6).index_put(edges, weights) @ right,
        (left @ right.T)[edges],
    )
    torch.testing.assert_close(sparse, dense)
    gradients = [
        torch.autograd.grad(sum(out.sin().sum() for out in form), inputs) for form in (sparse, dense)
    ]
    torch.testing.assert_close(*gradients)
