"""node2vec (Grover and Leskovec, KDD 2016) on the graph of likings: a baseline, and SAGLG's start."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from kinrec.data.dataset import Dataset
from kinrec.graph.adjacency import bipartite
from kinrec.graph.walks import biased_walks
from kinrec.learn.loop import seeded
from kinrec.learn.skipgram import skip_gram
from kinrec.models.base import Model, Run
from kinrec.models.ranges import Among, Around, Between
from kinrec.scoring.factors import FactorScorer


class WalkingModel(Model):
    """The settings of a model that embeds users and items by node2vec."""

    walks: int = Field(default=10, ge=1, le=1000, description="Walks from each user and item.")
    walk_length: int = Field(default=20, ge=2, le=200, description="Nodes in a walk.")
    window: Annotated[int, Between(2, 10)] = Field(
        default=10, ge=1, le=200, description="How far apart on a walk two nodes still count as close."
    )
    p: Annotated[float, Around(4)] = Field(
        default=1.0, ge=1e-3, le=1e3, description="A walk's step back weighs 1/p."
    )
    q: Annotated[float, Around(4)] = Field(
        default=1.0, ge=1e-3, le=1e3, description="A walk's step onward weighs 1/q."
    )
    walk_rate: float = Field(default=0.1, gt=0, description="Learning rate of the skip-gram.")

    def embed(self, data: Dataset, dim: int, seed: int, device: torch.device) -> Tensor:
        """Return a unit vector for each user, then each item; zero for those with no liking."""
        walks = biased_walks(bipartite(data.liked), self.walks, self.walk_length, seed, self.p, self.q)
        return normalize(
            skip_gram(walks, data.n_users + data.n_items, dim, self.window, self.walk_rate, device)
        )

    def walk_memory(self, data: Dataset, dim: int) -> int:
        places = self.walks * self.walk_length
        return (data.n_users + data.n_items) * (places * (12 + (dim + self.walk_length) // 4) + 32 * dim)


class Node2Vec(WalkingModel):
    """Scores by the cosine of node2vec's vectors."""

    name = "node2vec"

    dim: Annotated[int, Among(16, 32, 64, 128)] = Field(
        default=32, ge=1, le=4096, description="Numbers in a vector."
    )

    def memory(self, data: Dataset) -> int:
        return self.walk_memory(data, self.dim)

    def fit(self, data: Dataset, run: Run) -> FactorScorer:
        with seeded(run.seed, run.device) as device:
            vectors = self.embed(data, self.dim, run.seed, device).cpu().numpy()
        return FactorScorer(data, vectors[: data.n_users], vectors[data.n_users :])
