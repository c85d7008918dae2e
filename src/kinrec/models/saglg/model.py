"""SAGLG's settings and its fit."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

import torch
from pydantic import Field, model_validator
from scipy.sparse import vstack
from torch import Tensor
from torch.nn.functional import normalize

from kinrec.data.dataset import Dataset
from kinrec.graph.adjacency import bipartite
from kinrec.learn.bpr import TripleSampler, bpr_loss
from kinrec.learn.loop import seeded, train
from kinrec.learn.softmax import SoftmaxLoss
from kinrec.models.base import Run
from kinrec.models.node2vec import WalkingModel
from kinrec.models.ranges import Among, Around, Between
from kinrec.models.saglg.mining import Groups, mine_groups
from kinrec.models.saglg.network import Network
from kinrec.scoring.groups import GroupScorer

_CONTRAST = 1024
_ACTIVITY_POWER = 0.75


class SAGLG(WalkingModel):
    """Self-attentive graph convolution over node2vec vectors and the vectors of latent groups."""

    name = "saglg"
    paper: ClassVar[dict[str, Any] | None] = {
        "pairing": "random",
        "dim": 64,
        "group_dim": 32,
        "layers": 3,
        "pool_input": False,
        "init": "xavier",
        "dropout": 0.1,
        "loss": "bpr",
        "rate": 0.005,
        "shared_rate": 1.0,
        "start_scale": 0.35,
    }

    groups: Annotated[int, Among(10, 20, 40)] = Field(
        default=20, ge=1, le=1000, description="Latent groups, K."
    )
    membership: float = Field(
        default=0.25, gt=0, le=1, description="μ: the share of the groups that a node joins."
    )
    jump: float = Field(default=0.8, ge=0.05, lt=1, description="α: PageRank's chance of a jump to any node.")
    restart: float = Field(
        default=0.5, ge=0.05, lt=1, description="β: the chance that a walk returns to its anchor."
    )
    pairing: Literal["matched", "random"] = Field(
        default="matched", description="Pair anchor users and items by what their groups like, or at random."
    )
    dim: Annotated[int, Among(64, 128, 192)] = Field(
        default=128, ge=1, le=4096, description="The width of the input and of each layer."
    )
    group_dim: int | None = Field(
        default=None,
        ge=0,
        description="How much of the input is the groups' vector; the rest is the node's own.",
    )
    start: Literal["node2vec", "random"] = Field(default="node2vec", description="Where own vectors start.")
    start_scale: float = Field(
        default=0.1, gt=0, description="The root mean square of own vectors at the start."
    )
    layers: Annotated[int, Between(1, 3)] = Field(default=1, ge=1, le=16, description="Attention layers, L.")
    pool_input: bool = Field(default=True, description="Count the input in the mean of the layers.")
    init: Literal["identity", "xavier"] = Field(
        default="identity", description="Start with W₁ = I and W₂ = 0, or at random."
    )
    dropout: Annotated[float, Between(0.0, 0.4)] = Field(
        default=0.0, ge=0, lt=1, description="Dropout on each layer's input."
    )
    loss: Literal["softmax", "bpr"] = Field(
        default="softmax", description="Sampled softmax over all likings, or BPR."
    )
    l2: Annotated[float | None, Around(4)] = Field(
        default=None, ge=0, description="The penalty: on the output with softmax, on all parameters with BPR."
    )
    rate: Annotated[float, Around(3)] = Field(default=0.04, gt=0, description="Adam's learning rate.")
    shared_rate: float = Field(
        default=0.1, ge=0, description="The factor on that rate for the layers' weights."
    )
    steps: int | None = Field(default=None, ge=0, description="Training steps.")

    @model_validator(mode="after")
    def _groups_fit_in_the_input(self) -> Self:
        if (self.group_dim or 0) > self.dim:
            raise ValueError(
                f"group_dim={self.group_dim} is a part of dim={self.dim}, so it cannot be larger"
            )
        return self

    def resolved(self, data: Dataset, run: Run) -> Self:
        settings = self.filled(group_dim=self.dim // 8)
        if self.loss == "bpr":
            return settings.filled(l2=1e-6, steps=min(100 + data.liked.nnz // 100, 400))
        # The more likings a vector is learnt from, the less it needs holding back.
        likings_a_node = data.liked.nnz / (data.n_users + data.n_items)
        return settings.filled(l2=round(0.23 / (1 + likings_a_node / 75), 3), steps=160)

    def memory(self, data: Dataset) -> int:
        per_node = 4 * self.dim * (12 + 8 * self.layers) + 24 * self.groups
        per_liking = 100 + 30 * self.layers
        training = (data.n_users + data.n_items) * per_node + data.liked.nnz * per_liking
        return max(training, self.walk_memory(data, self.dim))

    def fit(self, data: Dataset, run: Run) -> GroupScorer:
        assert self.steps is not None
        groups = mine_groups(
            data.liked,
            self.groups,
            self.membership,
            jump=self.jump,
            restart=self.restart,
            pairing=self.pairing,
            seed=run.seed,
        )
        with seeded(run.seed, run.device) as device:
            network = self._network(data, groups, run.seed, device)
            losses = self._bpr_losses if self.loss == "bpr" else self._softmax_losses
            train(
                network,
                losses(network, data, device),
                self.steps,
                self.rate,
                rate_factors=dict.fromkeys(network.layers.parameters(), self.shared_rate),
                description=f"Training {self.name}",
            )
            with torch.no_grad():
                vectors = network().cpu().numpy()
        return GroupScorer(data, vectors[: data.n_users], vectors[data.n_users :], *groups)

    def _network(self, data: Dataset, groups: Groups, seed: int, device: torch.device) -> Network:
        assert self.group_dim is not None
        own_dim = self.dim - self.group_dim
        if self.start == "node2vec" and own_dim:
            directions = self.embed(data, own_dim, seed, device)
        else:
            directions = normalize(torch.randn(data.n_users + data.n_items, own_dim, device=device))
        return Network(
            bipartite(data.liked),
            directions * (self.start_scale * own_dim**0.5),
            torch.from_numpy(vstack([groups.user_groups, groups.item_groups]).toarray() > 0),
            dim=self.dim,
            layers=self.layers,
            dropout=self.dropout,
            pool_input=self.pool_input,
            identity=self.init == "identity",
        )

    def _softmax_losses(self, network: Network, data: Dataset, device: torch.device) -> Iterator[Tensor]:
        assert self.l2 is not None
        loss = SoftmaxLoss(
            data.liked, device, _negatives(data), contrast=_CONTRAST, activity_power=_ACTIVITY_POWER
        )
        while True:
            vectors = network()
            yield loss(vectors) + self.l2 * loss.penalty(vectors)

    def _bpr_losses(self, network: Network, data: Dataset, device: torch.device) -> Iterator[Tensor]:
        assert self.l2 is not None
        sampler, likings = TripleSampler(data.liked, device), data.liked.nnz
        batch = max(likings // 50, min(likings, 8192))
        while True:
            users, items = network().split([data.n_users, data.n_items])
            penalty = sum(parameter.square().sum() for parameter in network.parameters())
            yield bpr_loss(users, items, sampler.draw(batch)) + self.l2 * penalty


def _negatives(data: Dataset) -> int:
    """With few users, few blocks draw negatives, so each must draw more for every item to be met often."""
    return min(max(2**23 // data.n_users, 256), 1024)
