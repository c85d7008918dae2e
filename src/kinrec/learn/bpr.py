"""Bayesian personalised ranking: a liked item should outscore one that is not."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import softplus

from kinrec.learn.share import split
from kinrec.learn.tables import weighted_squares

_REDRAWS = 3


class Triples(NamedTuple):
    users: Tensor
    liked: Tensor
    others: Tensor


class TripleSampler:
    """Draws likings uniformly, each with an item that its user does not like.

    With `item_groups`, a number for each item, the other item comes from the liked item's group.
    """

    def __init__(self, liked: csr_array, device: torch.device, item_groups: np.ndarray | None = None) -> None:
        self.device, self.n_items = device, liked.shape[1]
        users = np.repeat(np.arange(liked.shape[0]), np.diff(liked.indptr))
        self.pairs = np.sort(users * self.n_items + liked.indices)
        self.groups = np.zeros(self.n_items, dtype=np.int32) if item_groups is None else item_groups
        self.by_group = np.argsort(self.groups, kind="stable")
        self.group_sizes = np.bincount(self.groups)
        self.group_starts = self.group_sizes.cumsum() - self.group_sizes
        self.random = np.random.default_rng(int(torch.randint(2**62, ())))

    def draw(self, size: int) -> Triples:
        # Sorted draws keep the look-ups here, and the gathers after, in the cache.
        chosen = np.sort(self.random.integers(len(self.pairs), size=size))
        users, liked = np.divmod(self.pairs[chosen], self.n_items)
        others, pending = liked.copy(), np.arange(size)
        for _ in range(1 + _REDRAWS):
            groups = self.groups[liked[pending]]
            offsets = self.random.integers(self.group_sizes[groups])
            others[pending] = self.by_group[self.group_starts[groups] + offsets]
            drawn = users[pending] * self.n_items + others[pending]
            pending = pending[self.pairs.take(np.searchsorted(self.pairs, drawn), mode="clip") == drawn]
        # A user may like nearly everything. An item against itself has no gradient, which ends the search.
        others[pending] = liked[pending]
        return Triples(*(torch.from_numpy(array).to(self.device) for array in (users, liked, others)))


def bpr_loss(user_vectors: Tensor, item_vectors: Tensor, triples: Triples) -> Tensor:
    """Return the mean of −ln σ(u·i − u·j)."""
    batch, columns = split()
    own = batch.of(len(triples.users))
    users, liked, others = gather(user_vectors, item_vectors, Triples(*(side[own] for side in triples)))
    margins = columns.summed((users * (others - liked)).sum(dim=1))
    return softplus(margins).sum() / (len(triples.users) / batch.workers)


def bpr_penalty(table: Tensor, n_users: int, triples: Triples) -> Tensor:
    """Return the mean of (‖u‖² + ‖i‖² + ‖j‖²) / 2 over the triples' rows of `table`: users, then items."""
    rows = torch.cat([triples.users, n_users + triples.liked, n_users + triples.others])
    return weighted_squares(table, torch.bincount(rows, minlength=len(table)).float()) / len(triples.users)


def gather(user_vectors: Tensor, item_vectors: Tensor, triples: Triples) -> tuple[Tensor, Tensor, Tensor]:
    # Unlike x[index], index_select has a backward pass that is repeatable on a CPU.
    items = item_vectors.index_select(0, torch.cat([triples.liked, triples.others]))
    liked, others = items.split([len(triples.liked)] * 2)
    return user_vectors.index_select(0, triples.users), liked, others
