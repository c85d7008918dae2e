"""A sampled softmax that sees every liking in every step."""

import math

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import pad, softplus

from kinrec.graph.adjacency import normalized
from kinrec.learn.share import split
from kinrec.learn.sparse import SparseGraph
from kinrec.learn.tables import chunks, new_table, weighted_squares, with_gradient

_USERS_A_BLOCK = 256


class SoftmaxLoss:
    """The weighted mean, over all likings, of −ln(e^{u·i} / (e^{u·i} + c·mean_j e^{u·j})).

    The mean over the items j is estimated once a user, from `negatives` items that a block of users
    shares. A step then costs one dot product a liking, so a hundred full steps do the work of
    thousands of small batches. A user's likings together weigh their number to the `activity_power`.

    Wherever it takes `nodes`, they are the users' vectors and then the items'.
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
        shares = np.concatenate([weights.sum(axis=1), weights.sum(axis=0)])
        self.node_shares = torch.tensor(shares, dtype=torch.float32, device=device)
        self.n_users, self.n_items = n_users, n_items = liked.shape
        self.negatives = min(negatives, n_items)
        self.log_scale = math.log(contrast / self.negatives)
        # Enough blocks that every item is drawn in every step, if the users allow it.
        self.blocks = min(n_users, max(-(-n_users // _USERS_A_BLOCK), -(-n_items // self.negatives)))
        self.block_size = -(-n_users // self.blocks)
        batch = split().batch
        self.own_blocks = batch.of(-(-n_users // self.block_size))
        self.own_users = self._users_in(self.own_blocks, n_users)
        self.likings = SparseGraph(weights[self.own_users] * batch.workers, device)

    def __call__(self, nodes: Tensor) -> Tensor:
        return with_gradient(nodes, *self._worked_out(nodes.detach()))

    def penalty(self, nodes: Tensor) -> Tensor:
        """Return the same weighted mean of (‖u‖² + ‖i‖²) / 2."""
        return weighted_squares(nodes, self.node_shares)

    def _worked_out(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """Return the loss and its gradient, found a few blocks at a time, so that no logits are kept."""
        likings, columns, drawn = self.likings, split().columns, self._draw()[self.own_blocks]
        gradient, loss = new_table(nodes).zero_(), nodes.new_zeros(())
        users, items = nodes[self.own_users], nodes[self.n_users :]
        for_users, for_items = gradient[self.own_users], gradient[self.n_users :]
        dots = columns.summed(likings.dots(users, items))
        slopes = torch.empty_like(dots)
        for chunk in chunks(len(drawn), self.block_size * self.negatives, nodes.device):
            rows = self._users_in(chunk, len(users))
            edges, owners = likings.edges_of(rows)
            blocks = _in_blocks(users[rows], self.block_size)
            others = _in_blocks(items.index_select(0, drawn[chunk].flatten()), self.negatives)

            logits = columns.summed(blocks @ others.mT)
            peaks = logits.amax(dim=2, keepdim=True)
            odds = logits.sub_(peaks).exp_()
            totals = odds.sum(dim=2, keepdim=True)
            rivals = (totals.log() + peaks).flatten() + self.log_scale
            margins = rivals.index_select(0, owners) - dots[edges]
            loss += likings.weights[edges] @ softplus(margins)

            slopes[edges] = likings.weights[edges] * margins.sigmoid()
            for_rivals = torch.zeros_like(rivals).index_add_(0, owners, slopes[edges])
            for_logits = odds.mul_(for_rivals.view_as(totals) / totals)
            for_users[rows] = (for_logits @ others).flatten(0, 1)[: rows.stop - rows.start]
            for_items.index_add_(0, drawn[chunk].flatten(), (for_logits.mT @ blocks).flatten(0, 1))
        likings.multiply(slopes.neg_(), items, onto=for_users)
        likings.multiply_transposed(slopes, users, onto=for_items)
        return loss, gradient

    def _users_in(self, blocks: slice, n_users: int) -> slice:
        return slice(blocks.start * self.block_size, min(blocks.stop * self.block_size, n_users))

    def _draw(self) -> Tensor:
        """Return (blocks, negatives), from whole shuffles, which is less noisy than with replacement."""
        wanted = self.blocks * self.negatives
        shuffles = torch.rand(-(-wanted // self.n_items), self.n_items, device=self.likings.device)
        return shuffles.argsort(dim=1).flatten()[:wanted].view(self.blocks, -1)


def _in_blocks(rows: Tensor, size: int) -> Tensor:
    """Return (blocks, size, dim), filling the last block with zeros."""
    missing = -len(rows) % size
    return (pad(rows, (0, 0, 0, missing)) if missing else rows).unflatten(0, (-1, size))
