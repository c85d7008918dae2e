"""SGCF's settings and its fit."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Tensor

from kinrec.data.dataset import Dataset
from kinrec.graph.adjacency import bipartite, normalized, with_self_loops
from kinrec.graph.noise import noise_level, signal_to_noise
from kinrec.graph.partition import partition_vectors
from kinrec.learn.bpr import TripleSampler, bpr_loss, bpr_penalty
from kinrec.learn.loop import seeded, train
from kinrec.learn.share import split
from kinrec.learn.softmax import SoftmaxLoss
from kinrec.learn.sparse import SparseGraph
from kinrec.learn.tables import new_table
from kinrec.models.base import Model, Run
from kinrec.models.ranges import Among, Around, Between
from kinrec.models.sgcf.network import LinearConvolution
from kinrec.scoring.factors import FactorScorer

_START_SCALE = 0.1
_TRANSFORM_RATE = 0.01  # W touches every score, so it must move far more slowly than a row of the table


class SGCF(Model):
    """Linear graph convolution over the graph of users and the items that they like."""

    name = "sgcf"
    paper: ClassVar[dict[str, Any] | None] = {
        "layers": 2,
        "dim": 64,
        "self_loops": True,
        "transform": True,
        "combine": "concat",
        "start": "partition",
        "loss": "bpr",
    }

    layers: Annotated[int, Between(1, 5)] = Field(
        default=3, ge=0, le=16, description="Rounds of propagation, K."
    )
    dim: Annotated[int | None, Among(32, 64, 96, 128, 192)] = Field(
        default=None, ge=1, le=4096, description="The width of each layer."
    )
    self_loops: bool = Field(default=False, description="Propagate over A + I, not A.")
    transform: bool = Field(default=False, description="Give each layer a trained matrix W.")
    combine: Literal["mean", "concat"] = Field(default="mean", description="How the layers make one vector.")
    start: Literal["random", "partition"] = Field(
        default="random", description="Where the table's first values come from."
    )
    imbalance: float = Field(
        default=0.03, gt=0, lt=1, description="σ: how far a part may exceed the mean size."
    )
    loss: Literal["softmax", "bpr"] = Field(
        default="softmax", description="Sampled softmax over all likings, or BPR."
    )
    l2: Annotated[float | None, Around(4)] = Field(
        default=None, ge=0, description="The penalty on the table's squared norm."
    )
    rate: Annotated[float | None, Around(3)] = Field(default=None, gt=0, description="Adam's learning rate.")
    steps: int | None = Field(default=None, ge=0, description="Training steps.")
    negatives: Annotated[int | None, Around(2)] = Field(
        default=None, ge=1, description="Items that the softmax samples for each user."
    )

    def resolved(self, data: Dataset, run: Run) -> Self:
        likings, structure = data.liked.nnz, cache(partial(signal_to_noise, data.liked))
        # More width pays only where real structure overflows the usual 64 dimensions.
        dim = self.dim or (96 if structure(64) > 1.15 else 64)
        return self.filled(
            dim=dim,
            l2=self._suited_l2(data.liked, structure(dim)) if self.l2 is None else self.l2,
            rate=0.2 if self.loss == "softmax" else 0.15 if self.layers and self.combine == "mean" else 0.05,
            # Each step sees every liking, so the count need not grow. It eases off as steps get dearer.
            steps=int(np.clip(200 * (22_000 / (data.n_users + data.n_items)) ** 0.25, 100, 250)),
            negatives=int(np.clip(4 * likings / data.n_users, 128, 512)),
        )

    def memory(self, data: Dataset) -> int:
        tables = 8 + self.layers * (4 if self.combine == "concat" else self.transform)
        return 4 * (data.n_users + data.n_items) * (self.dim or 64) * tables + 100 * data.liked.nnz

    def splits_by_column(self, workers: int) -> bool:
        """Without W, the table's columns meet only in the logits, so each worker can hold some of them."""
        return not self.transform and workers <= (self.dim or 0)

    def fit(self, data: Dataset, run: Run) -> FactorScorer:
        assert self.steps is not None
        assert self.rate is not None
        assert self.dim is not None
        with seeded(run.seed, run.device) as device:
            network = self._network(bipartite(data.liked), run.seed, device)
            losses = self._bpr_losses if self.loss == "bpr" else self._softmax_losses
            train(
                network,
                losses(network, data, device),
                self.steps,
                self.rate,
                rate_factors=dict.fromkeys(network.transforms, _TRANSFORM_RATE),
                description=f"Training {self.name}",
            )
            with torch.no_grad():
                by_layer = network().unflatten(1, (-1, network.table.shape[1]))
                vectors = split().columns.joined(by_layer, self.dim).flatten(1).cpu().numpy()
        return FactorScorer(data, vectors[: data.n_users], vectors[data.n_users :])

    def _suited_l2(self, liked: csr_array, structure: float) -> float:
        """Set the penalty just strong enough to keep chance out of the vectors."""
        noise = 0.07 * noise_level(liked, 1) if self.loss == "bpr" else 0.83 * noise_level(liked, 0)
        # Propagation passes tastes and damps noise, so noise reaches the output through layer 0 alone.
        gain = 1 if self.combine == "concat" else (self.layers + 1) ** -2
        # Where real structure fills every dimension, the width already keeps noise out.
        return float(f"{noise * gain / structure:.2g}")

    def _network(self, adjacency: csr_array, seed: int, device: torch.device) -> LinearConvolution:
        graph = SparseGraph(normalized(with_self_loops(adjacency) if self.self_loops else adjacency), device)
        start = self._start(adjacency, seed)
        own = start[:, split().columns.of(start.shape[1])]
        table = new_table(own).copy_(own)
        return LinearConvolution(graph, table, self.layers, self.transform, self.combine).to(device)

    def _start(self, adjacency: csr_array, seed: int) -> Tensor:
        assert self.dim is not None
        start = torch.randn(adjacency.shape[0], self.dim)
        if self.start == "partition":
            # A little noise tells apart the nodes, and the columns, that the partition leaves equal.
            start = 0.1 * start + torch.from_numpy(
                partition_vectors(adjacency, self.dim, self.imbalance, seed)
            )
        return _START_SCALE * start

    def _softmax_losses(
        self, network: LinearConvolution, data: Dataset, device: torch.device
    ) -> Iterator[Tensor]:
        assert self.l2 is not None
        assert self.negatives is not None
        loss = SoftmaxLoss(data.liked, device, self.negatives)
        while True:
            yield loss(network()) + self.l2 * loss.penalty(network.table)

    def _bpr_losses(
        self, network: LinearConvolution, data: Dataset, device: torch.device
    ) -> Iterator[Tensor]:
        assert self.l2 is not None
        sampler, sides = TripleSampler(data.liked, device), [data.n_users, data.n_items]
        while True:
            triples = sampler.draw(max(1024, data.liked.nnz // 16))
            penalty = bpr_penalty(network.table, data.n_users, triples)
            users, items = network().split(sides)
            yield bpr_loss(users, items, triples) + self.l2 * penalty
