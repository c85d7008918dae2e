"""HeroGRAPH's settings and its fit."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from kinrec.data.dataset import Dataset
from kinrec.graph.adjacency import bipartite, normalized
from kinrec.graph.noise import noise_level
from kinrec.learn.loop import seeded, train
from kinrec.learn.sparse import SparseGraph
from kinrec.models.base import Model, Run
from kinrec.models.herograph.losses import JointBPR, JointSoftmax
from kinrec.models.herograph.neighbours import NeighbourSampler
from kinrec.models.herograph.network import SampledNetwork
from kinrec.models.herograph.pairs import Pairs
from kinrec.models.herograph.vectors import JointVectors
from kinrec.models.ranges import Around, Between
from kinrec.models.sgcf.model import SGCF
from kinrec.models.sgcf.network import LinearConvolution
from kinrec.scoring.domain_factors import DomainFactorScorer
from kinrec.scoring.fading import item_bias

_START_SCALE = 0.1
_LAYER_RATE = 0.01  # a layer's weights touch every score, so they must move more slowly than a table's rows
_FINAL_DRAWS = 8


class HeroGRAPH(Model):
    """Tables for each domain, plus networks on one graph of all domains' users and items."""

    name = "herograph"
    paper: ClassVar[dict[str, Any] | None] = {
        "pooling": "attention",
        "plain_dim": 0,
        "loss": "bpr",
        "l2": 0.01,
        "popularity": 0.0,
        "recency": 0.0,
    }

    dim: int = Field(
        default=8, ge=1, le=4096, description="The width of each domain's tables and the network's."
    )
    pooling: Literal["attention", "max", "none"] = Field(
        default="none", description="How the paper's network pools neighbours; none leaves the network out."
    )
    rounds: int = Field(default=2, ge=1, description="Rounds in each layer, with pooling=attention.")
    hidden_dim: int = Field(default=64, ge=1, le=4096, description="The width of the network's first layer.")
    output_dim: int = Field(default=16, ge=1, le=4096, description="The width of its second layer.")
    neighbours: int = Field(default=10, ge=1, description="Neighbours sampled for a node.")
    far_neighbours: int = Field(default=5, ge=1, description="Neighbours sampled for each of those.")
    dropout: float = Field(
        default=0.2, ge=0, lt=1, description="The share of each layer's input that is dropped."
    )
    plain_dim: int = Field(
        default=64, ge=0, le=4096, description="The width of plain propagation; 0 leaves it out."
    )
    plain_layers: Annotated[int, Between(1, 4)] = Field(
        default=3, ge=0, le=16, description="Rounds of plain propagation."
    )
    popularity: Annotated[float, Between(0.0, 1.5)] = Field(
        default=1.0, ge=0, description="The weight of an item's log popularity in its score."
    )
    recency: Annotated[float, Between(0.0, 2.0)] = Field(
        default=1.0, ge=0, description="The weight of how new an item's likings are."
    )
    loss: Literal["softmax", "bpr"] = Field(
        default="softmax", description="Sampled softmax over all likings, or BPR; both within each domain."
    )
    l2: Annotated[float | None, Around(4)] = Field(
        default=None, ge=0, description="The penalty on the tables that are `dim` wide."
    )
    plain_l2: Annotated[float | None, Around(4)] = Field(
        default=None, ge=0, description="The penalty on plain propagation's table."
    )
    rate: float | None = Field(default=None, gt=0, description="Adam's learning rate for the tables.")
    steps: int | None = Field(default=None, ge=0, description="Training steps.")
    negatives: int | None = Field(
        default=None, ge=1, description="Items that the softmax samples for a user in a domain."
    )

    @model_validator(mode="after")
    def _uses_the_shared_graph(self) -> Self:
        if self.pooling == "none" and not self.plain_dim:
            raise ValueError("pooling=none with plain_dim=0 leaves nothing that the domains share")
        return self

    def resolved(self, data: Dataset, run: Run) -> Self:
        alike: dict[str, Any] = {"layers": self.plain_layers, "dim": self.plain_dim or 1, "loss": self.loss}
        plain = SGCF(**alike).resolved(data, run)
        softmax = self.loss == "softmax"
        return self.filled(
            l2=float(f"{0.13 * noise_level(data.liked, 0):.2g}"),
            plain_l2=plain.l2,
            rate=0.2 if softmax else 0.05,
            steps=60 if softmax else 160,
            negatives=plain.negatives,
        )

    def memory(self, data: Dataset) -> int:
        nodes = data.n_users + data.n_items
        rows = data.n_items + min(data.liked.nnz, data.n_users * max(1, len(data.domains)))
        a_node = self.plain_dim * (6 + self.plain_layers)
        if self.pooling != "none":
            samples = self.neighbours + self.far_neighbours
            a_node += 6 * (self.dim + self.hidden_dim + self.output_dim) + 16 * samples * (1 + self.rounds)
        a_row = 6 * (2 * self.dim + self.output_dim + self.plain_dim)
        return 4 * (nodes * a_node + rows * a_row) + 150 * data.liked.nnz

    def fit(self, data: Dataset, run: Run) -> DomainFactorScorer:
        assert self.steps is not None
        assert self.rate is not None
        pairs = Pairs.of(data.liked, data.item_domain)
        bias = item_bias(data, self.popularity)
        with seeded(run.seed, run.device) as device:
            vectors = self.vectors(data, pairs, bias, device)
            layers = [] if vectors.sampled is None else vectors.sampled.layers.parameters()
            train(
                vectors,
                self.losses(vectors, pairs, device),
                self.steps,
                self.rate,
                rate_factors=dict.fromkeys(layers, _LAYER_RATE / self.rate),
                description=f"Training {self.name}",
            )
            shared, local = vectors.shared(_FINAL_DRAWS).cpu().numpy(), vectors.local.detach().cpu().numpy()
        return DomainFactorScorer(
            data,
            user_vectors=shared[: data.n_users],
            item_vectors=shared[data.n_users :],
            item_bias=item_bias(data, self.popularity, self.recency),
            popularity=self.popularity,
            recency=self.recency,
            item_domains=pairs.item_domains,
            local_item_vectors=local[len(pairs) :],
            pair_users=pairs.users,
            pair_domains=pairs.domains,
            pair_vectors=local[: len(pairs)],
        )

    def vectors(self, data: Dataset, pairs: Pairs, bias: np.ndarray, device: torch.device) -> JointVectors:
        """Build the untrained model."""
        adjacency, sampled, plain = bipartite(data.liked), None, None
        if self.pooling != "none":
            sampled = SampledNetwork(
                NeighbourSampler(adjacency, device),
                _start(adjacency.shape[0], self.dim),
                widths=[self.hidden_dim, self.output_dim],
                samples=[self.far_neighbours, self.neighbours],
                rounds=self.rounds if self.pooling == "attention" else None,
                dropout=self.dropout,
            )
        if self.plain_dim:
            graph, start = (
                SparseGraph(normalized(adjacency), device),
                _start(adjacency.shape[0], self.plain_dim),
            )
            plain = LinearConvolution(graph, start, self.plain_layers, transform=False, combine="mean")
        local = _start(len(pairs) + data.n_items, self.dim)
        return JointVectors(pairs, local, sampled, plain, torch.from_numpy(bias), data.n_users).to(device)

    def losses(self, vectors: JointVectors, pairs: Pairs, device: torch.device) -> Iterator[Tensor]:
        """Yield each step's loss, which holds every domain."""
        assert self.l2 is not None
        assert self.plain_l2 is not None
        assert self.negatives is not None
        loss = JointBPR(pairs, device) if self.loss == "bpr" else JointSoftmax(pairs, device, self.negatives)
        while True:
            rows, penalty = vectors(loss.shares, self.l2, self.plain_l2)
            yield loss(rows) + penalty


def _start(rows: int, dim: int) -> Tensor:
    return _START_SCALE * torch.randn(rows, dim)
