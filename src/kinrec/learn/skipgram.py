"""Skip-gram with negative sampling, a whole walk at a time."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from kinrec.learn.loop import train
from kinrec.learn.share import split

STEPS = 100
_NEGATIVES_A_PAIR = 5
_SHARED_NEGATIVES = 12


def skip_gram(
    walks: np.ndarray, n_nodes: int, dim: int, window: int, rate: float, device: torch.device
) -> Tensor:
    """Return (nodes, dim) vectors that are close where nodes meet in `walks`. Zero for a node in none.

    The loss is word2vec's. But all the places of a walk share their negatives, which makes the walk's
    logits one small matrix product. Steps are synchronous, so all cores work and a seed has one result.
    """
    counts = np.bincount(walks.ravel(order="K"), minlength=n_nodes)
    visited = torch.from_numpy(counts > 0)[:, None]
    centres = nn.Parameter((torch.randn(n_nodes, dim) * visited * 0.1).to(device))
    contexts = nn.Parameter((torch.randn(n_nodes, dim) * 0.1).to(device))
    noise = torch.from_numpy(counts**0.75)
    attraction, weights = (table.to(device) for table in _pair_weights(walks.shape[1], window))
    batches = np.array_split(walks, min(STEPS, len(walks))) if len(walks) else []
    share = split().batch

    def losses() -> Iterator[Tensor]:
        for batch in batches:
            nodes = torch.from_numpy(batch)
            negatives = torch.multinomial(noise, len(nodes) * _SHARED_NEGATIVES, replacement=True)
            others = torch.cat([nodes, negatives.view(len(nodes), -1)], dim=1)
            own = share.of(len(nodes))
            logits = _rows(centres, nodes[own]) @ _rows(contexts, others[own]).mT
            # Only the loss's gradient matters, and writing it out spares a logarithm for every pair.
            slopes = logits.detach().sigmoid().mul_(weights).sub_(attraction)
            yield logits.flatten() @ slopes.flatten() * share.workers

    train(nn.ParameterList([centres, contexts]), losses(), len(batches), rate, description="Skip-gram")
    return centres.detach()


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


def _rows(table: Tensor, nodes: Tensor) -> Tensor:
    return table.index_select(0, nodes.flatten().to(table.device, torch.int64)).unflatten(0, nodes.shape)
