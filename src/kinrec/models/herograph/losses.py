"""Losses summed over all domains, in which an item competes only with those of its own.

Both take the vectors of the pairs and of the items. `shares` says how much of the loss falls on each
pair, then on each item, which is what a penalty on a batch's own rows comes to on average.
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
        self.batch = max(1024, liked.nnz // STEPS_AN_EPOCH)
        as_liked = np.bincount(liked.indices, minlength=len(domains))
        as_other = (np.bincount(domains, as_liked) / np.bincount(domains))[domains]
        shares = np.concatenate([np.diff(liked.indptr), as_liked + as_other]) / liked.nnz
        self.shares = torch.tensor(shares, dtype=torch.float32, device=device)

    def __call__(self, pairs: Tensor, items: Tensor) -> Tensor:
        return bpr_loss(pairs, items, self.sampler.draw(self.batch))


class JointSoftmax:
    """A sampled softmax a domain, weighted so that every pair counts the same."""

    def __init__(self, pairs: Pairs, device: torch.device, negatives: int) -> None:
        self.parts: list[tuple[float, SoftmaxLoss]] = []
        self.shares = torch.zeros(sum(pairs.liked.shape), device=device)
        columns = []
        for domain in np.unique(pairs.domains):
            rows, items = (np.flatnonzero(side == domain) for side in (pairs.domains, pairs.item_domains))
            weight = len(rows) / len(pairs)
            loss = SoftmaxLoss(pairs.liked[rows][:, items], device, negatives)
            self.shares[np.concatenate([rows, len(pairs) + items])] = weight * loss.node_shares
            self.parts.append((weight, loss))
            columns.append(items)
        self.by_domain = torch.from_numpy(np.concatenate(columns)).to(device)
        self.pair_counts, self.item_counts = zip(*(loss.likings.shape for _, loss in self.parts), strict=True)

    def __call__(self, pairs: Tensor, items: Tensor) -> Tensor:
        items = items.index_select(0, self.by_domain)
        domains = zip(self.parts, pairs.split(self.pair_counts), items.split(self.item_counts), strict=True)
        return torch.stack([weight * loss(*vectors) for (weight, loss), *vectors in domains]).sum()
