"""A sampled softmax that sees every liking in every step."""

import math
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import pad, softplus

from kinrec.graph.adjacency import normalized
from kinrec.learn.sparse import SparseGraph

_USERS_A_BLOCK = 256


class SoftmaxLoss:
    """The weighted mean, over all likings, of −ln(e^{u·i} / (e^{u·i} + c·mean_j e^{u·j})).

    The mean over the items j is estimated once a user, from `negatives` items that a block of users
    shares. A step then costs one dot product a liking, so a hundred full steps do the work of
    thousands of small batches. A user's likings together weigh their number to the `activity_power`.
    """

    def __init__(
        self,
        liked: csr_array,
        device: torch.device,
        negatives: int = 128,
        contrast: float = 128,
        activity_power: float = 0.0,
    ) -> None:
        weights = normalized(liked, rows=1 - activity_power, columns=0)
        weights /= weights.sum(dtype=np.float64)
        self.likings = SparseGraph(weights, device)
        shares = np.concatenate([weights.sum(axis=1), weights.sum(axis=0)])
        self.node_shares = torch.tensor(shares, dtype=torch.float32, device=device)
        n_users, n_items = liked.shape
        self.negatives = min(negatives, n_items)
        self.log_scale = math.log(contrast / self.negatives)
        # Enough blocks that every item is drawn in every step, if the users allow it.
        self.blocks = min(n_users, max(-(-n_users // _USERS_A_BLOCK), -(-n_items // self.negatives)))

    def __call__(self, users: Tensor, items: Tensor) -> Tensor:
        dim = users.shape[1]
        blocks = pad(users, (0, 0, 0, -len(users) % self.blocks)).view(self.blocks, -1, dim)
        others = items.index_select(0, self._draw(len(items))).view(self.blocks, self.negatives, dim)
        rivals = torch.bmm(blocks, others.transpose(1, 2)).logsumexp(dim=2).flatten() + self.log_scale
        margins = rivals.index_select(0, self.likings.rows) - self.likings.edge_dots(users, items)
        return self.likings.weights @ softplus(margins)

    def penalty(self, nodes: Tensor) -> Tensor:
        """Return the same weighted mean of (‖u‖² + ‖i‖²) / 2. `nodes` holds the users, then the items."""
        return weighted_squares(nodes, self.node_shares)

    def _draw(self, n_items: int) -> Tensor:
        """Draw in whole shuffles, which is less noisy than drawing with replacement."""
        wanted = self.blocks * self.negatives
        shuffles = torch.rand(-(-wanted // n_items), n_items, device=self.likings.device).argsort(dim=1)
        return shuffles.flatten()[:wanted]


def weighted_squares(table: Tensor, weights: Tensor) -> Tensor:
    """Return Σ w·‖row‖² / 2."""
    return _WeightedSquares.apply(table, weights)


class _WeightedSquares(torch.autograd.Function):
    """Makes one pass over the table in each direction where autograd makes several."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, weights: Tensor) -> Tensor:
        ctx.save_for_backward(table, weights)
        return weights @ torch.linalg.vector_norm(table, dim=1).square() / 2

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        table, weights = ctx.saved_tensors
        return table * (gradients[0] * weights)[:, None], None
