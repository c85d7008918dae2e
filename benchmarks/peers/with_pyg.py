"""PyG's LightGCN. To be fair to it, the adjacency is CSR and is normalised once, not in every step."""

import numpy as np
import torch
from scipy.sparse import csr_array, csr_matrix
from torch_geometric.nn import LightGCN

from benchmarks.peers.loops import best_unseen, train
from benchmarks.peers.worker import Run
from kinrec.graph.adjacency import bipartite, normalized


def lightgcn(
    liked: csr_matrix, run: Run, layers: int, batch: int, rate: float, l2: float, budget: float | None = None
) -> np.ndarray:
    torch.manual_seed(0)
    n_users, n_items = liked.shape
    users, items = (torch.tensor(side).long() for side in liked.nonzero())

    def loss(rows: torch.Tensor) -> torch.Tensor:
        others = torch.randint(n_items, rows.shape)
        pairs = torch.stack([users[rows].repeat(2), n_users + torch.cat([items[rows], others])])
        return model.recommendation_loss(*model(adjacency, pairs).chunk(2), pairs.unique(), lambda_reg=l2)

    with run.timing("fit"):
        graph = normalized(bipartite(csr_array(liked)))
        positions = (torch.tensor(part).long() for part in (graph.indptr, graph.indices))
        adjacency = torch.sparse_csr_tensor(*positions, torch.tensor(graph.data), graph.shape)
        model = LightGCN(n_users + n_items, embedding_dim=64, num_layers=layers, normalize=False)
        run.facts["epochs"] = train(model, loss, lambda: torch.randperm(liked.nnz).split(batch), rate, budget)
    with run.timing("lists"), torch.no_grad():
        user_vectors, item_vectors = model.get_embedding(adjacency).split([n_users, n_items])
        return best_unseen(lambda some: user_vectors[some] @ item_vectors.T, liked, run.users)
