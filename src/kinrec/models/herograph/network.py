"""The shared graph's network: layers that pool sampled neighbours by recurrent attention or by maximum."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from kinrec.models.herograph.neighbours import Neighbours, NeighbourSampler

_ATTENTION_WIDTH = 8


class RecurrentAttention(nn.Module):
    """a = softmax(v·tanh(W_q·q + W_k·K)), `rounds` times over, with q ← R(q + K·a) in between.

    q starts as the node's own vector and K holds its neighbours'. Returns a, (neighbours, nodes).
    """

    def __init__(self, dim: int, width: int, rounds: int) -> None:
        super().__init__()
        self.width, self.rounds = width, rounds
        self.query, self.key = nn.Linear(dim, width, bias=False), nn.Linear(dim, width, bias=False)
        self.vote = nn.Parameter(torch.randn(width) / width**0.5)
        self.recur = nn.Parameter(torch.eye(dim))

    def forward(self, nodes: Tensor, neighbours: Neighbours) -> Tensor:
        # q is only ever seen as W_q·q, so keep W_q·Rʲ·q for each round j to come, and never q itself.
        views = [self.query.weight]
        for _ in range(self.rounds - 1):
            views.append(views[-1] @ self.recur)
        # Nodes are columns here, and slots go one at a time: long rows vectorise, and stay in the cache.
        projected, *seen = (2 * torch.cat([self.key.weight, *views]) @ nodes.T).split(self.width)
        keys = [projected.index_select(1, slot) for slot in neighbours.slots]
        queries = seen
        while True:
            # tanh(x) = 2·σ(2x) − 1, which is three times faster; the softmax ignores the constant.
            logits = [2 * self.vote @ (key + queries[0]).sigmoid_() for key in keys]
            weights = torch.stack(logits).softmax(dim=0)
            if len(queries) == 1:
                return weights
            ahead = zip(queries[1:], seen[1:], strict=False)
            queries = [query + neighbours.mix(weights, view.T).T for query, view in ahead]


class GraphLayer(nn.Module):
    """G = ReLU(W·[q; o] + w), where V = P·K + p, and o is V·a or, with no attention, max(V).

    (nodes, dim_in) to (nodes, dim_out). V has the narrower of the two widths.
    """

    def __init__(self, dim_in: int, dim_out: int, rounds: int | None, dropout: float) -> None:
        super().__init__()
        width = min(dim_in, dim_out)
        self.dropout = dropout
        self.attention = RecurrentAttention(dim_in, _ATTENTION_WIDTH, rounds) if rounds else None
        self.value = nn.Linear(dim_in, width)
        self.own, self.pooled = nn.Linear(dim_in, dim_out), nn.Linear(width, dim_out, bias=False)

    def forward(self, nodes: Tensor, neighbours: Neighbours) -> Tensor:
        if self.training and self.dropout:  # PyTorch's own dropout takes twice as long on a CPU.
            nodes = nodes * torch.rand_like(nodes).ge_(self.dropout).div_(1 - self.dropout)
        values = self.value(nodes)
        if self.attention is None:
            pooled = embedding_bag(neighbours.slots.T, values, mode="max")
        else:
            pooled = neighbours.mix(self.attention(nodes, neighbours), values)
        return self.own(nodes).addmm_(pooled, self.pooled.weight.T).relu_()


class SampledNetwork(nn.Module):
    """A table that begins as `start`, and a layer for each of `widths`. Every call draws new neighbours."""

    def __init__(
        self,
        sampler: NeighbourSampler,
        start: Tensor,
        widths: Sequence[int],
        samples: Sequence[int],
        rounds: int | None,
        dropout: float,
    ) -> None:
        super().__init__()
        self.sampler, self.samples = sampler, samples
        self.table = nn.Parameter(start)
        self.layers = nn.ModuleList(
            GraphLayer(*ends, rounds, dropout) for ends in pairwise([start.shape[1], *widths])
        )

    def forward(self) -> Tensor:
        nodes: Tensor = self.table
        for layer, size in zip(self.layers, self.samples, strict=True):
            nodes = layer(nodes, self.sampler.draw(size))
        return nodes
