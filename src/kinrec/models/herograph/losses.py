"""Losses summed over all domains, in which an item competes only with those of its own.

Both take a row for each pair and then each item. `shares` says how much of the loss falls on each row,
which is what a penalty on a batch's own rows comes to on average.
"""

import numpy as np
import torch
from torch import Tensor

from kinrec.learn.bpr import TripleSampler, bpr_loss
from kinrec.learn.softmax import SoftmaxLoss
from kinrec.models.herograph.pairs import Pairs

STEPS_AN_EPOCH = 8


class JointBPR:
    def __init__(self, pairs: Pairs, device: torch.device) -> None:
        liked, domains = pairs.liked, pairs.item_domains
        self.sampler = TripleSampler(liked, device, domains)
        self.sides = liked.shape
        self.batch = max(1024, liked.nnz // STEPS_AN_EPOCH)
        as_liked = np.bincount(liked.indices, minlength=len(domains))
        as_other = (np.bincount(domains, as_liked) / np.bincount(domains))[domains]
        shares = np.concatenate([np.diff(liked.indptr), as_liked + as_other]) / liked.nnz
        self.shares = torch.tensor(shares, dtype=torch.float32, device=device)

    def __call__(self, rows: Tensor) -> Tensor:
        users, items = rows.split(self.sides)
        return bpr_loss(users, items, self.sampler.draw(self.batch))


class JointSoftmax:
    """A sampled softmax a domain, weighted so that every pair counts the same."""

    def __init__(self, pairs: Pairs, device: torch.device, negatives: int) -> None:
        self.parts: list[tuple[float, SoftmaxLoss]] = []
        self.shares = torch.zeros(sum(pairs.liked.shape), device=device)
        members = []
        for domain in np.unique(pairs.domains):
            rows, items = (np.flatnonzero(side == domain) for side in (pairs.domains, pairs.item_domains))
            weight = len(rows) / len(pairs)
            loss = SoftmaxLoss(pairs.liked[rows][:, items], device, negatives)
            members.append(torch.from_numpy(np.concatenate([rows, len(pairs) + items])).to(device))
            self.shares[members[-1]] = weight * loss.node_shares
            self.parts.append((weight, loss))
        self.by_domain, self.sizes = torch.cat(members), [len(rows) for rows in members]

    def __call__(self, rows: Tensor) -> Tensor:
        domains = zip(self.parts, rows.index_select(0, self.by_domain).split(self.sizes), strict=True)
        return torch.stack([weight * loss(nodes) for (weight, loss), nodes in domains]).sum()
