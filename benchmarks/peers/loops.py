"""For peers that leave the loops to their user: training within a budget, and top-k in batches."""

import time
from collections.abc import Callable, Collection
from itertools import count
from typing import Any

import numpy as np
import torch
import torch._dynamo  # The first optimiser would import it on the clock.
from scipy.sparse import csr_matrix

from benchmarks.peers.worker import K

_USERS_A_BATCH = 256


def train(
    model: torch.nn.Module,
    loss: Callable[[Any], torch.Tensor],
    batches: Callable[[], Collection[Any]],
    rate: float,
    budget: float | None,
) -> float:
    """Run Adam for `budget` seconds of processor time, or without one for an epoch. Return the epochs."""
    optimizer, started = torch.optim.Adam(model.parameters(), lr=rate), time.process_time()
    for epoch in count() if budget else [0]:
        steps = batches()
        for step, batch in enumerate(steps, 1):
            optimizer.zero_grad()
            loss(batch).backward()
            optimizer.step()
            if budget and time.process_time() - started > budget:
                return epoch + step / len(steps)
    return 1


@torch.no_grad()
def best_unseen(scores: Callable[[np.ndarray], Any], liked: csr_matrix, users: np.ndarray) -> np.ndarray:
    lists = []
    for batch in np.split(users, range(_USERS_A_BATCH, len(users), _USERS_A_BATCH)):
        block = torch.as_tensor(scores(batch))
        block[liked[batch].nonzero()] = -torch.inf
        lists.append(block.topk(K).indices.numpy())
    return np.concatenate(lists)
