"""Skip-gram with negative sampling, a whole walk at a time."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, softplus

from kinrec.learn.loop import train
from kinrec.learn.share import split
from kinrec.learn.tables import chunks, new_table, with_gradient

STEPS = 100
_NEGATIVES_A_PAIR = 5
_SHARED_NEGATIVES = 12
_WALKS_MEASURED = 32


def skip_gram(
    walks: np.ndarray, n_nodes: int, dim: int, window: int, rate: float, device: torch.device
) -> Tensor:
    """Return (nodes, dim) vectors that are close where nodes meet in `walks`. Zero for a node in none.

    The loss is word2vec's. But all the places of a walk share their negatives, which makes the walk's
    logits one small matrix product. Steps are synchronous, so all cores work and a seed has one result.
    """
    counts = np.bincount(walks.ravel(order="K"), minlength=n_nodes)
    visited = torch.from_numpy(counts > 0)[:, None]
    # A row for each node as a centre, then for each as a context.
    table = nn.Parameter(
        torch.cat([torch.randn(n_nodes, dim) * visited, torch.randn(n_nodes, dim)]).mul_(0.1).to(device)
    )
    noise = torch.from_numpy(counts**0.75)
    share = split().batch
    attraction, weights = (
        pairs.to(device) * share.workers for pairs in _pair_weights(walks.shape[1], window)
    )
    batches = np.array_split(walks, min(STEPS, len(walks))) if len(walks) else []

    def losses() -> Iterator[Tensor]:
        for batch in batches:
            nodes = torch.from_numpy(batch).long()
            negatives = torch.multinomial(noise, len(nodes) * _SHARED_NEGATIVES, replacement=True)
            others = n_nodes + torch.cat([nodes, negatives.view(len(nodes), -1)], dim=1)
            centres, contexts = (side[share.of(len(nodes))].to(device) for side in (nodes, others))
            yield with_gradient(table, *_worked_out(table.detach(), centres, contexts, attraction, weights))

    train(nn.ParameterList([table]), losses(), len(batches), rate, description="Skip-gram")
    return table.detach()[:n_nodes]


def _worked_out(
    table: Tensor, centres: Tensor, contexts: Tensor, attraction: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the mean loss of a pair, and the gradient of its sum over all pairs.

    The mean is only shown, and costs a logarithm a pair, so a few of the walks stand for all.
    """
    gradient, mean = new_table(table).zero_(), table.new_zeros(())
    for walks in chunks(len(centres), contexts.shape[1] * table.shape[1], table.device):
        near, far = embedding(centres[walks], table), embedding(contexts[walks], table)
        logits = near @ far.mT
        slopes = logits.sigmoid().mul_(weights).sub_(attraction)
        if walks.start == 0:
            some = logits[:_WALKS_MEASURED]
            mean = (weights * softplus(some) - attraction * some).mean(dim=0).sum() / weights.sum()
        gradient.index_add_(0, centres[walks].flatten(), (slopes @ far).flatten(0, 1))
        gradient.index_add_(0, contexts[walks].flatten(), (slopes.mT @ near).flatten(0, 1))
    return mean, gradient


def _pair_weights(length: int, window: int) -> tuple[Tensor, Tensor]:
    """Return how often each place meets each place and negative: as a true pair, and in all."""
    places = torch.arange(length)
    gaps = (places[:, None] - places).abs()
    # word2vec draws each window's width from 1 to `window`. This is the chance that it spans the gap.
    true = ((window + 1 - gaps) / window).clamp(min=0).fill_diagonal_(0)
    false = (true.sum(dim=1, keepdim=True) * _NEGATIVES_A_PAIR / _SHARED_NEGATIVES).repeat(
        1, _SHARED_NEGATIVES
    )
    return torch.cat([true, torch.zeros_like(false)], dim=1), torch.cat([true, false], dim=1)
